// Package action is the one table of what the user can do. Keys, hints, help, the command prompt, remapping and the
// key reference are all made from it.
package action

// Action is something that a key does. Its value is its name in the config file and at the command prompt.
type Action string

// The actions.
const (
	ScrubBack        Action = "scrub-back"
	ScrubForward     Action = "scrub-forward"
	ScrubBackFine    Action = "scrub-back-fine"
	ScrubForwardFine Action = "scrub-forward-fine"
	Start            Action = "start"
	End              Action = "end"
	Failure          Action = "failure"
	Goto             Action = "goto"
	ZoomIn           Action = "zoom-in"
	ZoomOut          Action = "zoom-out"
	ZoomReset        Action = "zoom-reset"
	Lanes            Action = "lanes"
	Undo             Action = "undo"
	Redo             Action = "redo"
	Bookmark         Action = "bookmark"
	Bookmarks        Action = "bookmarks"

	Next            Action = "next"
	ReverseNext     Action = "reverse-next"
	Step            Action = "step"
	ReverseStep     Action = "reverse-step"
	StepI           Action = "stepi"
	ReverseStepI    Action = "reverse-stepi"
	Finish          Action = "finish"
	ReverseFinish   Action = "reverse-finish"
	Continue        Action = "continue"
	ReverseContinue Action = "reverse-continue"
	NextEvent       Action = "next-event"
	PreviousEvent   Action = "previous-event"

	LastWrite     Action = "last-write"
	NextWrite     Action = "next-write"
	Heap          Action = "heap"
	Check         Action = "check"
	LastRead      Action = "last-read"
	NextRead      Action = "next-read"
	History       Action = "history"
	Origin        Action = "origin"
	Explain       Action = "explain"
	Waits         Action = "waits"
	Calls         Action = "calls"
	Callees       Action = "callees"
	Lines         Action = "lines"
	LastPass      Action = "last-pass"
	NextPass      Action = "next-pass"
	Log           Action = "log"
	Search        Action = "search"
	NextMatch     Action = "next-match"
	PreviousMatch Action = "previous-match"
	EventData     Action = "event-data"
	Connection    Action = "connection"

	Break          Action = "break"
	Watch          Action = "watch"
	Print          Action = "print"
	Pin            Action = "pin"
	Remove         Action = "remove"
	Examine        Action = "examine"
	Select         Action = "select"
	Open           Action = "open"
	Copy           Action = "copy"
	CopyPosition   Action = "copy-position"
	FullName       Action = "full-name"
	Syntax         Action = "syntax"
	OuterFrame     Action = "outer-frame"
	InnerFrame     Action = "inner-frame"
	PreviousThread Action = "previous-thread"
	NextThread     Action = "next-thread"

	Pane1        Action = "pane-1"
	Pane2        Action = "pane-2"
	Pane3        Action = "pane-3"
	Pane4        Action = "pane-4"
	Pane5        Action = "pane-5"
	Pane6        Action = "pane-6"
	Pane7        Action = "pane-7"
	NextPane     Action = "next-pane"
	PreviousPane Action = "previous-pane"
	Maximise     Action = "maximise"
	Layout       Action = "layout"
	Up           Action = "move-up"
	Down         Action = "move-down"
	Left         Action = "move-left"
	Right        Action = "move-right"
	PageUp       Action = "page-up"
	PageDown     Action = "page-down"
	Top          Action = "move-top"
	Bottom       Action = "move-bottom"
	Enter        Action = "enter"

	Command Action = "command"
	Help    Action = "help"
	Theme   Action = "theme"
	Cancel  Action = "cancel"
	Redraw  Action = "redraw"
	Suspend Action = "suspend"
	Quit    Action = "quit"
)

// Binding is an action and its default keys, separated by blanks.
type Binding struct {
	Action Action
	Keys   string
}

// Row is an action, or a few that are explained together, such as a move and its reverse.
type Row struct {
	Hint     string // a word or two for the bottom row of the screen
	Help     string
	Bindings []Binding
}

// Group is a heading and its rows.
type Group struct {
	Title string
	Rows  []Row
}

// Table lists every action, in the order of the help.
var Table = []Group{
	{"Travel", []Row{
		{"scrub", "Scrub back, forward (or click, drag)", []Binding{{ScrubBack, "left"}, {ScrubForward, "right"}}},
		{"fine", "Scrub finely", []Binding{{ScrubBackFine, "shift+left"}, {ScrubForwardFine, "shift+right"}}},
		{"start/end", "Go to the start, the end", []Binding{{Start, "<"}, {End, ">"}}},
		{"failure", "Go to the failure", []Binding{{Failure, "!"}}},
		{"go to", "Go to a position, event, tick or N%", []Binding{{Goto, "g"}}},
		{"zoom", "Zoom the timeline in, out", []Binding{{ZoomIn, "+ ="}, {ZoomOut, "-"}}},
		{"whole run", "Show the whole run", []Binding{{ZoomReset, "0"}}},
		{"lanes", "Make the lanes goroutines, or threads", []Binding{{Lanes, "G"}}},
		{"undo", "Undo, redo a move in time", []Binding{{Undo, "u"}, {Redo, "U"}}},
		{"bookmark", "Set a bookmark, list bookmarks", []Binding{{Bookmark, "m"}, {Bookmarks, "'"}}},
	}},
	{"Ask", []Row{
		{"explain", "Explain the failure, back to its cause", []Binding{{Explain, "X"}}},
		{"last write", "Last write, next write of the selection", []Binding{{LastWrite, "w"}, {NextWrite, "W"}}},
		{"last read", "Last read, next read of the selection", []Binding{{LastRead, "r"}, {NextRead, "R"}}},
		{"history", "History: every write of the selection", []Binding{{History, "H"}}},
		{"origin", "Origin of the selection or a bad address", []Binding{{Origin, "O"}}},
		{"waits", "Waits: who is blocked, and by whom", []Binding{{Waits, "B"}}},
		{"calls", "Calls of a function; callees of this call", []Binding{{Calls, "("}, {Callees, ")"}}},
		{"lines", "Count the lines that a long call runs", []Binding{{Lines, "#"}}},
		{"heap", "Who allocated and freed the selection", []Binding{{Heap, "A"}}},
		{"check", "Check the run for misuse of the heap", []Binding{{Check, "M"}}},
		{"log", "Log: add a print statement afterwards", []Binding{{Log, "L"}}},
		{"search", "Search events and their data as you type", []Binding{{Search, "/"}}},
		{"match", "Next, previous match", []Binding{{NextMatch, "ctrl+n"}, {PreviousMatch, "ctrl+p"}}},
		{"data", "An event's data; again for hex or text", []Binding{{EventData, "D"}}},
		{"connection", "Only the calls on an event's descriptor", []Binding{{Connection, "*"}}},
	}},
	{"Step (Shift reverses time)", []Row{
		{"next", "Next line, over calls", []Binding{{Next, "n"}, {ReverseNext, "N"}}},
		{"step", "Step a line, into calls", []Binding{{Step, "s"}, {ReverseStep, "S"}}},
		{"instruction", "Step an instruction", []Binding{{StepI, "i"}, {ReverseStepI, "I"}}},
		{"finish", "Finish: to the return, to the call", []Binding{{Finish, "f"}, {ReverseFinish, "F"}}},
		{"continue", "Continue to a breakpoint or watchpoint", []Binding{{Continue, "c"}, {ReverseContinue, "C"}}},
		{"pass", "Next, previous pass of the selected line", []Binding{{NextPass, "."}, {LastPass, ","}}},
		{"event", "Next, previous event", []Binding{{NextEvent, "e"}, {PreviousEvent, "E"}}},
	}},
	{"Inspect", []Row{
		{"break", "Toggle a breakpoint on the selected line", []Binding{{Break, "b"}}},
		{"watch", "Watch the selection for changes", []Binding{{Watch, "a"}}},
		{"print", "Evaluate an expression", []Binding{{Print, "p"}}},
		{"pin", "Pin an expression to Variables", []Binding{{Pin, "P"}}},
		{"remove", "Remove a pin, breakpoint or bookmark", []Binding{{Remove, "d delete"}}},
		{"memory", "Show memory at the selection", []Binding{{Examine, "x"}}},
		{"size", "Select 1, 2, 4, 8 or 16 bytes in Memory", []Binding{{Select, "v"}}},
		{"open", "Open a file or function", []Binding{{Open, "o"}}},
		{"copy", "Copy the selection, the position", []Binding{{Copy, "y"}, {CopyPosition, "Y"}}},
		{"full name", "Show a shortened name in full", []Binding{{FullName, "K"}}},
		{"syntax", "Switch between Intel and AT&T syntax", []Binding{{Syntax, "t"}}},
		{"frame", "Caller's frame, callee's frame", []Binding{{OuterFrame, "["}, {InnerFrame, "]"}}},
		{"thread", "Previous, next thread", []Binding{{PreviousThread, "{"}, {NextThread, "}"}}},
	}},
	{"Panes", []Row{
		{"pane", "Focus a pane; again for its next tab", []Binding{
			{Pane1, "1"}, {Pane2, "2"}, {Pane3, "3"}, {Pane4, "4"}, {Pane5, "5"}, {Pane6, "6"}, {Pane7, "7"},
		}},
		{"pane", "Focus the next, previous pane", []Binding{{NextPane, "tab"}, {PreviousPane, "shift+tab"}}},
		{"maximise", "Maximise the pane, or restore it", []Binding{{Maximise, "z"}}},
		{"layout", "Give the room to source, or the machine", []Binding{{Layout, "V"}}},
		{"move", "Move up, down", []Binding{{Up, "up k"}, {Down, "down j"}}},
		{"fold", "Move left, right; collapse, expand", []Binding{{Left, "h"}, {Right, "l"}}},
		{"page", "Move a page up, down", []Binding{{PageUp, "pgup ctrl+u"}, {PageDown, "pgdown ctrl+d"}}},
		{"ends", "Move to the first, last row", []Binding{{Top, "home"}, {Bottom, "end"}}},
		{"go", "Expand the row, or go to its moment", []Binding{{Enter, "enter"}}},
	}},
	{"General", []Row{
		{"command", "Run a command or any action by name", []Binding{{Command, ":"}}},
		{"help", "Show this help", []Binding{{Help, "?"}}},
		{"theme", "Choose a theme", []Binding{{Theme, "T"}}},
		{"cancel", "Cancel a prompt, running work, a filter", []Binding{{Cancel, "esc"}}},
		{"redraw", "Redraw the screen", []Binding{{Redraw, "ctrl+l"}}},
		{"suspend", "Suspend to the shell", []Binding{{Suspend, "ctrl+z"}}},
		{"quit", "Quit", []Binding{{Quit, "q ctrl+c"}}},
	}},
}

// All lists every action.
func All() []Action {
	var all []Action
	for _, group := range Table {
		for _, row := range group.Rows {
			for _, binding := range row.Bindings {
				all = append(all, binding.Action)
			}
		}
	}
	return all
}

// Row returns the row that holds the action, or false if there is no such action.
func (a Action) Row() (Row, bool) {
	for _, group := range Table {
		for _, row := range group.Rows {
			for _, binding := range row.Bindings {
				if binding.Action == a {
					return row, true
				}
			}
		}
	}
	return Row{}, false
}
