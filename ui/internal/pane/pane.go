// Package pane has one model for each pane of the screen.
//
// A pane is given data, keeps its own selection and scrolling, and draws lines. It never calls the session: when a
// key needs more than the pane has, it returns a Request.
package pane

import (
	"fmt"
	"path/filepath"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Pane is what the screen needs of every pane.
type Pane interface {
	Resize(width, height int)
	// View draws at most the pane's height of lines. The frame fits them to its width.
	View(focused bool) []text.Line
	// Caption gives the text that follows the pane's name, and that of its bottom edge.
	Caption(focused bool) (title, footer text.Line)
	// Act handles moving, Enter, and the other actions that only a pane can give a meaning.
	Act(a action.Action) Request
	// Click selects what is at a cell, and reports whether it was selected already.
	Click(x, y int) (again bool)
	Selection() Selection
	Hints() []Hint
}

// Selection is what the selected row means to the actions that take a subject. What does not apply is empty.
type Selection struct {
	Place    string // memory, for watching and finding writes
	Value    string // an expression: the place, or a register
	Address  string // an expression for where Memory should look
	Byte     string // the address of the selected byte, in Memory
	Location string // for a breakpoint
	Text     string // for the clipboard
}

// Hint is an action worth mentioning. An empty label means the table's, with the keys of its whole row.
type Hint struct {
	Action action.Action
	Label  string
}

// Request is something that a pane asks of the screen. It may be nil.
type Request interface{ request() }

type (
	// Refresh asks for a new snapshot, since the pane's wants have changed.
	Refresh struct{}
	// GoTo asks to move to a moment.
	GoTo struct{ Position session.Position }
	// GoToEvent asks to move to just before an event.
	GoToEvent struct{ Event session.Event }
	// GoToPrint asks to move to where a line of output was produced.
	GoToPrint struct{ Line session.OutputLine }
	// GoToWrite asks to move to just before a write, and to give that as the reason.
	GoToWrite struct{ Write session.Write }
	// GoToCall asks to move to the beginning of a call.
	GoToCall struct{ Call session.Call }
	// GoToSite asks to move to a moment, and to select a frame there.
	GoToSite struct {
		Position session.Position
		Frame    int
	}
	// FollowOperand asks for the chain of an operand that Origin lists.
	FollowOperand struct{ Number int }
	// RunTo asks to move to the nearest time at which a location is reached.
	RunTo struct{ Location string }
	// Open asks to show a location in Source.
	Open struct{ Location string }
	// Run asks for a line of the command language to be run.
	Run struct{ Line string }
	// Examine asks Memory to follow an expression.
	Examine struct{ Expression string }
	// DeleteBookmark asks for a bookmark to be removed.
	DeleteBookmark struct{ Name string }
	// LoadEvents asks for the events around a number; for the last ones if it is 0.
	LoadEvents struct{ Around session.EventNumber }
	// LoadData asks for another window on an event's data.
	LoadData struct {
		Event  session.EventNumber
		Offset int64
	}
)

func (Refresh) request()        {}
func (GoTo) request()           {}
func (GoToEvent) request()      {}
func (GoToPrint) request()      {}
func (GoToWrite) request()      {}
func (GoToCall) request()       {}
func (GoToSite) request()       {}
func (FollowOperand) request()  {}
func (RunTo) request()          {}
func (Open) request()           {}
func (Run) request()            {}
func (Examine) request()        {}
func (DeleteBookmark) request() {}
func (LoadEvents) request()     {}
func (LoadData) request()       {}

func run(format string, args ...any) Run { return Run{fmt.Sprintf(format, args...)} }

// The marks that panes share. Each says without colour what a colour also says.
const (
	markNow        = "▶"
	markNear       = "▷" // the next to come, or a caller's line
	markBreakpoint = "●"
	markBookmark   = "◆"
	markCatch      = "!"
	markWrite      = "w"
	markMatch      = "/"
	markChanged    = "*"
)

// waiting is what a pane shows before the first snapshot.
const waiting = "Replaying…"

// fileLine gives a short name for a place in the source, or nothing.
func fileLine(file string, line int) string {
	if file == "" {
		return ""
	}
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

// where names a place in the code as well as it is known.
func where(function, file string, line int, pc uint64) text.Line {
	out := text.Line(nil).AddName(themes.Function, function)
	if function == "" {
		out = out.Addf(themes.Address, "%#x", pc)
	}
	if file != "" {
		out = out.Add(themes.Faint, " "+fileLine(file, line))
	}
	return out
}

func whereAt(at session.At) text.Line { return where(at.Function, at.File, at.Line, uint64(at.PC)) }

func whereIn(l session.Location) text.Line {
	out := where(l.Function, l.File, l.Line, l.PC)
	if l.File == "" && l.Module != "" {
		out = out.Add(themes.Faint, " "+filepath.Base(l.Module))
	}
	return out
}

// mark returns a one-cell column that holds a mark or a blank.
func mark(on bool, role themes.Role, glyph string) text.Line {
	if !on {
		glyph = " "
	}
	return text.New(role, glyph)
}

// changes remembers the values of the stop before this one.
type changes[K, V comparable] struct {
	at          session.Position
	before, now map[K]V
}

// visit starts on a snapshot. Another one of the same moment is compared with the same earlier stop.
func (c *changes[K, V]) visit(at session.Position) {
	if c.now == nil || at != c.at {
		c.at, c.before, c.now = at, c.now, map[K]V{}
	}
}

// note records a value, and returns the earlier one if that differs.
func (c *changes[K, V]) note(key K, value V) (was V, changed bool) {
	c.now[key] = value
	was, known := c.before[key]
	return was, known && was != value
}
