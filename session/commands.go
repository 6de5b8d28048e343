package session

import (
	"slices"
	"strings"
)

// Command describes one command of the language.
type Command struct {
	Name    string
	Short   []string // other names for it
	Usage   string   // its arguments
	Summary string
	Group   string
	Moves   bool // it may move the cursor

	takes argumentKind
	run   func(*call) error
}

// argumentKind says what to offer when completing a command's arguments.
type argumentKind uint8

const (
	takesOther argumentKind = iota
	takesLocation
	takesExpression
	takesQuery
	takesTarget
	takesBookmark
	takesCommand
)

var commands []Command

// The table is filled in here because help refers to it.
func init() {
	groups := []struct {
		name string
		list []Command
	}{
		{"Moving", movingCommands()}, {"Breakpoints", breakpointCommands}, {"Writes and events", questionCommands},
		{"Looking", lookingCommands}, {"Focus", focusCommands}, {"Other", otherCommands},
	}
	for _, group := range groups {
		for _, c := range group.list {
			c.Group = group.name
			commands = append(commands, c)
		}
	}
}

func short(names ...string) []string { return names }

func movingCommands() []Command {
	all := []Command{
		{Name: "where", Summary: "Show the cursor", run: (*call).where},
		{Name: "goto", Usage: "start | end | failure | N% | tick N | event N | bookmark NAME | POSITION",
			Summary: "Jump to a moment", Moves: true, takes: takesTarget, run: (*call).jump},
	}
	for _, m := range []struct {
		motion                   Motion
		name, short, ahead, back string
	}{
		{Continue, "continue", "c", "Run to the next breakpoint, watch or fault", "Run back to the previous breakpoint, watch or fault"},
		{Next, "next", "n", "Go to the next line, over calls", "Go back to the start of a line, over calls"},
		{Step, "step", "s", "Go to the next line, into calls", "Go back to the start of a line, into calls"},
		{Finish, "finish", "fin", "Run until the selected frame returns", "Run back to the call that made the selected frame"},
		{StepInstruction, "stepi", "si", "Execute one instruction", "Undo one instruction"},
		{NextInstruction, "nexti", "ni", "Execute one instruction, or a whole call", "Undo one instruction, or a whole call"},
	} {
		all = append(all,
			Command{Name: m.name, Short: short(m.short), Usage: "[N]", Summary: m.ahead, Moves: true, run: moveBy(m.motion, Forward)},
			Command{Name: "reverse-" + m.name, Short: short("r" + m.short), Usage: "[N]", Summary: m.back, Moves: true, run: moveBy(m.motion, Backward)})
	}
	return all
}

var breakpointCommands = []Command{
	{Name: "break", Short: short("b", "br"), Usage: "LOCATION [if EXPR]", Summary: "Stop at a function, file:line or *0xADDR",
		takes: takesLocation, run: (*call).setBreakpoint},
	{Name: "watch", Usage: "PLACE [if EXPR]", Summary: "Stop when the bytes of a place change", takes: takesExpression, run: (*call).setWatch},
	{Name: "delete", Short: short("d"), Usage: "[ID…]", Summary: "Remove breakpoints and watches; all of them if none is named", run: (*call).delete},
	{Name: "breakpoints", Summary: "List the breakpoints and watches", run: (*call).listBreakpoints},
}

var questionCommands = []Command{
	{Name: "last-write", Short: short("lw"), Usage: "[PLACE]", Summary: "Go to just before the latest write to a place",
		Moves: true, takes: takesExpression, run: seekWrite(Backward)},
	{Name: "next-write", Short: short("nw"), Usage: "[PLACE]", Summary: "Go to just before the next write to a place",
		Moves: true, takes: takesExpression, run: seekWrite(Forward)},
	{Name: "history", Usage: "[PLACE]", Summary: "List every write to a place", takes: takesExpression, run: (*call).history},
	{Name: "origin", Usage: "[PLACE | $REGISTER]", Summary: "Follow a value, or a fault's bad address, back through its copies",
		takes: takesExpression, run: (*call).origin},
	{Name: "log", Usage: "LOCATION [if EXPR], EXPR[, EXPR…]", Summary: "Print expressions each time the process passes a location",
		takes: takesLocation, run: (*call).log},
	{Name: "search", Usage: "QUERY", Summary: "Go to the next event that matches", Moves: true, takes: takesQuery, run: search(Forward)},
	{Name: "reverse-search", Usage: "QUERY", Summary: "Go to the previous event that matches", Moves: true, takes: takesQuery, run: search(Backward)},
}

var lookingCommands = []Command{
	{Name: "print", Short: short("p"), Usage: "EXPR", Summary: "Evaluate an expression in the selected frame", takes: takesExpression, run: (*call).print},
	{Name: "locals", Summary: "Show the arguments and variables of the selected frame", run: (*call).locals},
	{Name: "backtrace", Short: short("bt"), Usage: "[N]", Summary: "List the innermost N frames; 10,000 if N is left out", run: (*call).backtrace},
	{Name: "list", Short: short("l"), Usage: "[LOCATION]", Summary: "Show the source around the selected frame's line, or a location",
		takes: takesLocation, run: (*call).listSource},
	{Name: "registers", Short: short("regs"), Summary: "Show the focused thread's registers", run: (*call).registers},
	{Name: "memory", Short: short("x"), Usage: "ADDRESS LENGTH", Summary: "Show bytes; the address may be an expression",
		takes: takesExpression, run: (*call).memory},
	{Name: "disassemble", Short: short("disas"), Usage: "[N]", Summary: "Show N instructions from the pc on; 10 if N is left out", run: (*call).disassembly},
	{Name: "mappings", Summary: "List the address space", run: (*call).mappings},
}

var focusCommands = []Command{
	{Name: "frame", Short: short("f"), Usage: "[N]", Summary: "Select a frame; 0 is the innermost", run: (*call).frame},
	{Name: "up", Usage: "[N]", Summary: "Select the caller", run: shiftFrame(1)},
	{Name: "down", Usage: "[N]", Summary: "Select the callee", run: shiftFrame(-1)},
	{Name: "threads", Summary: "List the live threads", run: (*call).threads},
	{Name: "thread", Usage: "TID", Summary: "Focus on a thread", run: (*call).thread},
	{Name: "goroutines", Summary: "List the live goroutines", run: (*call).listGoroutines},
	{Name: "goroutine", Usage: "ID", Summary: "Focus on a goroutine", run: (*call).goroutine},
	{Name: "processes", Summary: "List the recorded processes", run: (*call).listProcesses},
	{Name: "process", Usage: "PID", Summary: "Go to a process, at the moment nearest the cursor", Moves: true, run: (*call).process},
}

var otherCommands = []Command{
	{Name: "bookmark", Usage: "[NAME]", Summary: "Name this moment, and save that with the recording", run: (*call).bookmark},
	{Name: "bookmarks", Summary: "List the bookmarks", run: (*call).listBookmarks},
	{Name: "delete-bookmark", Usage: "NAME", Summary: "Remove a bookmark", takes: takesBookmark, run: (*call).deleteBookmark},
	{Name: "index", Summary: "Wait until the background pass has covered the current process", run: (*call).awaitIndex},
	{Name: "help", Short: short("h"), Usage: "[COMMAND]", Summary: "List the commands, or describe one", takes: takesCommand, run: (*call).help},
}

// Commands lists the commands in the order of the reference.
func Commands() []Command { return slices.Clone(commands) }

// infoTopics are the words that may follow "info", which gdb's users type without thinking.
var infoTopics = map[string]string{
	"locals": "locals", "registers": "registers", "threads": "threads", "goroutines": "goroutines", "inferiors": "processes",
	"break": "breakpoints", "breakpoints": "breakpoints", "watchpoints": "breakpoints", "bookmarks": "bookmarks",
}

// LookupCommand finds the command that a line starts with, and returns the rest of the line.
func LookupCommand(line string) (command Command, arguments string, ok bool) {
	name, arguments := cutWord(line)
	if topic, rest := cutWord(arguments); (name == "info" || name == "i") && infoTopics[topic] != "" {
		name, arguments = infoTopics[topic], rest
	}
	n := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name || slices.Contains(c.Short, name) })
	if n < 0 {
		return Command{}, "", false
	}
	return commands[n], arguments, true
}

func (c Command) synopsis() string { return strings.TrimSpace(c.Name + " " + c.Usage) }
