package command

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/step"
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
		{Name: "where", Summary: "Show the cursor", run: runWhere},
		{Name: "goto", Usage: "start | end | main | failure | panic | N% | tick N | event N | time T | bookmark NAME | POSITION",
			Summary: "Jump to a moment", Moves: true, takes: takesTarget, run: runJump},
	}
	for _, m := range []struct {
		motion                   step.Motion
		name, short, ahead, back string
	}{
		{step.Continue, "continue", "c", "Run to the next breakpoint, watch or fault", "Run back to the previous breakpoint, watch or fault"},
		{step.Next, "next", "n", "Go to the next line, over calls", "Go back to the start of a line, over calls"},
		{step.Step, "step", "s", "Go to the next line, into calls", "Go back to the start of a line, into calls"},
		{step.Finish, "finish", "fin", "Run until the selected frame returns", "Run back to the call that made the selected frame"},
		{step.StepInstruction, "stepi", "si", "Execute one instruction", "Undo one instruction"},
		{step.NextInstruction, "nexti", "ni", "Execute one instruction, or a whole call", "Undo one instruction, or a whole call"},
	} {
		all = append(all,
			Command{Name: m.name, Short: short(m.short), Usage: "[N]", Summary: m.ahead, Moves: true, run: moveBy(m.motion, engine.Forward)},
			Command{Name: "reverse-" + m.name, Short: short("r" + m.short), Usage: "[N]", Summary: m.back, Moves: true, run: moveBy(m.motion, engine.Backward)})
	}
	return append(all,
		Command{Name: "run-to", Usage: "LOCATION", Summary: "Go to the next time that a location is reached, else to the last",
			Moves: true, takes: takesLocation, run: runTo},
		Command{Name: "undo", Summary: "Go back to where the latest move started", Moves: true, run: runUndo},
		Command{Name: "redo", Summary: "Take back an undo", Moves: true, run: runRedo})
}

var breakpointCommands = []Command{
	{Name: "break", Short: short("b", "br"), Usage: "LOCATION [thread TID | goroutine ID] [if EXPR]", Summary: "Stop at a function, file:line or *0xADDR",
		takes: takesLocation, run: runSetBreakpoint},
	{Name: "watch", Usage: "PLACE [thread TID | goroutine ID] [if EXPR]", Summary: "Stop when a variable or the bytes of a place change", takes: takesExpression, run: runSetWatch},
	{Name: "catch", Usage: "throw | panic | QUERY", Summary: "Stop at C++ throws, at Rust and Go panics, or at matching events", takes: takesQuery, run: runCatch},
	{Name: "delete", Short: short("d"), Usage: "[ID…]", Summary: "Remove breakpoints and watches; all of them if none is named", run: runDelete},
	{Name: "breakpoints", Summary: "List the breakpoints and watches", run: runListBreakpoints},
}

var questionCommands = []Command{
	{Name: "last-write", Short: short("lw"), Usage: "[PLACE]", Summary: "Go to just before the latest write to a place",
		Moves: true, takes: takesExpression, run: seekWrite(engine.Backward)},
	{Name: "next-write", Short: short("nw"), Usage: "[PLACE]", Summary: "Go to just before the next write to a place",
		Moves: true, takes: takesExpression, run: seekWrite(engine.Forward)},
	{Name: "last-read", Short: short("lr"), Usage: "[PLACE]", Summary: "Go to just before the latest read of a place",
		Moves: true, takes: takesExpression, run: seekRead(engine.Backward)},
	{Name: "next-read", Short: short("nr"), Usage: "[PLACE]", Summary: "Go to just before the next read of a place",
		Moves: true, takes: takesExpression, run: seekRead(engine.Forward)},
	{Name: "history", Usage: "[PLACE]", Summary: "List every write to a place", takes: takesExpression, run: runHistory},
	{Name: "origin", Usage: "[PLACE | $REGISTER]", Summary: "Follow a value, a pending write or a fault's bad address back through its copies",
		takes: takesExpression, run: runOrigin},
	{Name: "operand", Usage: "N", Summary: "Follow an operand of the arithmetic at which an origin has ended", run: runOperand},
	{Name: "heap", Usage: "ADDRESS", Summary: "List every heap block that ever holds an address, and who allocated and freed it",
		takes: takesExpression, run: runHeap},
	{Name: "check", Usage: "[leaks]", Summary: "List the overflows, uses after free and bad frees of all processes, as ttd check does", run: runCheck},
	{Name: "log", Usage: "LOCATION [if EXPR], EXPR[, EXPR…]", Summary: "Print expressions each time the process passes a location",
		takes: takesLocation, run: runLog},
	{Name: "calls", Usage: "FUNCTION [if EXPR]", Summary: "List every call of a function with its arguments and result; EXPR may use $result",
		takes: takesLocation, run: runCalls},
	{Name: "callees", Summary: "List the calls that this call of the selected frame makes", run: runCallees},
	{Name: "lines", Summary: "Count the lines that this call of the selected frame runs", run: runLines},
	{Name: "next-pass", Usage: "[LINE]", Summary: "Go to the next time that this call runs a line; the selected frame's if LINE is left out",
		Moves: true, run: seekPass(engine.Forward)},
	{Name: "last-pass", Usage: "[LINE]", Summary: "Go to the previous time that this call ran a line", Moves: true, run: seekPass(engine.Backward)},
	{Name: "printed", Usage: "TEXT", Summary: "Go to where the program produced a text of its output", Moves: true, run: runPrinted},
	{Name: "search", Usage: "QUERY", Summary: "Go to the next event that matches", Moves: true, takes: takesQuery, run: search(engine.Forward)},
	{Name: "reverse-search", Usage: "QUERY", Summary: "Go to the previous event that matches", Moves: true, takes: takesQuery, run: search(engine.Backward)},
	{Name: "data", Usage: "[hex] [EVENT] [from OFFSET | QUERY]", Summary: "Show all that a call read or wrote, or the part that matches", run: runData},
}

var lookingCommands = []Command{
	{Name: "print", Short: short("p"), Usage: "EXPR", Summary: "Evaluate an expression in the selected frame; print/x shows it in hex, and there are also /o /t /d /u /c /a /s",
		takes: takesExpression, run: withLastValue(calling(runPrint))},
	{Name: "ptype", Usage: "EXPR | TYPE", Summary: "Show a type with its fields and their offsets", takes: takesExpression, run: looking(runPrintType)},
	{Name: "set", Usage: "$NAME = EXPR", Summary: "Keep a value for use at other moments; the word set may be left out", takes: takesExpression, run: calling(runSet)},
	{Name: "locals", Summary: "Show the arguments and variables of the selected frame", run: runLocals},
	{Name: "backtrace", Short: short("bt"), Usage: "[N]", Summary: "List the innermost N frames; 10,000 if N is left out", run: looking(runBacktrace)},
	{Name: "list", Short: short("l"), Usage: "[LOCATION]", Summary: "Show the source around the selected frame's line, or a location",
		takes: takesLocation, run: looking(runListSource)},
	{Name: "registers", Short: short("regs"), Summary: "Show the focused thread's registers", run: looking(runRegisters)},
	{Name: "memory", Short: short("x"), Usage: "ADDRESS LENGTH", Summary: "Show bytes; the address may be an expression",
		takes: takesExpression, run: looking(runMemory)},
	{Name: "disassemble", Short: short("disas"), Usage: "[N]", Summary: "Show N instructions from the pc on; 10 if N is left out", run: looking(runDisassembly)},
	{Name: "mappings", Summary: "List the address space", run: looking(runMappings)},
}

var focusCommands = []Command{
	{Name: "frame", Short: short("f"), Usage: "[N]", Summary: "Select a frame; 0 is the innermost", run: runFrame},
	{Name: "up", Usage: "[N]", Summary: "Select the caller", run: shiftFrame(1)},
	{Name: "down", Usage: "[N]", Summary: "Select the callee", run: shiftFrame(-1)},
	{Name: "threads", Summary: "List the live threads", run: looking(runThreads)},
	{Name: "thread", Usage: "TID", Summary: "Focus on a thread", run: runThread},
	{Name: "goroutines", Summary: "List the live goroutines", run: looking(runListGoroutines)},
	{Name: "goroutine", Usage: "ID", Summary: "Focus on a goroutine", run: runGoroutine},
	{Name: "explain", Summary: "Walk back to the cause of the fault at the cursor, else of the failure", run: runExplain},
	{Name: "waits", Summary: "List who waits for what, who holds it and where it was taken; deadlocks first", run: runWaits},
	{Name: "processes", Summary: "List the recorded processes", run: looking(runListProcesses)},
	{Name: "process", Usage: "PID", Summary: "Go to a process, at the moment nearest the cursor", Moves: true, run: runProcess},
}

var otherCommands = []Command{
	{Name: "bookmark", Usage: "[NAME]", Summary: "Name this moment, and save that with the recording", run: runBookmark},
	{Name: "bookmarks", Summary: "List the bookmarks", run: runListBookmarks},
	{Name: "delete-bookmark", Usage: "NAME", Summary: "Remove a bookmark", takes: takesBookmark, run: runDeleteBookmark},
	{Name: "index", Summary: "Wait until the background pass has covered the current process", run: runAwaitIndex},
	{Name: "help", Short: short("h"), Usage: "[COMMAND]", Summary: "List the commands, or describe one", takes: takesCommand, run: runHelp},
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
	if strings.HasPrefix(name, "$") {
		name, arguments = "print", strings.TrimSpace(line)
	} else if word, format, ok := strings.Cut(name, "/"); ok && slices.Contains([]string{"print", "p", "ptype"}, word) {
		name, arguments = word, strings.TrimSpace("/"+format+" "+arguments)
	}
	if topic, rest := cutWord(arguments); (name == "info" || name == "i") && infoTopics[topic] != "" {
		name, arguments = infoTopics[topic], rest
	}
	n := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name || slices.Contains(c.Short, name) })
	if n < 0 {
		return Command{}, "", false
	}
	return commands[n], arguments, true
}

// Synopsis returns the name and the arguments.
func (c Command) Synopsis() string { return strings.TrimSpace(c.Name + " " + c.Usage) }
