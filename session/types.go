package session

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/analysis"
	"github.com/ttd/ttd/session/internal/command"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/symbols"
)

// The types of the layers below that a client of a session meets.
type (
	Addr        = engine.Addr
	Span        = engine.Span
	Tick        = engine.Tick
	TID         = engine.TID
	ImageID     = engine.ImageID
	EventNumber = engine.EventNumber
	Position    = engine.Position
	Direction   = engine.Direction
	Info        = engine.Info
	Image       = engine.Image
	Mapping     = engine.Mapping
	Registers   = engine.Registers
	Vector      = engine.Vector
	Progress    = engine.Progress
	PathRule    = symbols.PathRule
	Location    = symbols.Location
	Source      = symbols.Source
	Goroutine   = symbols.Goroutine
	NameKind    = symbols.NameKind
)

// What a session answers with. The internal types document the fields.
type (
	// At is a moment, and where one thread is then.
	At inspect.At
	// Frame is one call on a stack.
	Frame inspect.Frame
	// Thread is a live thread.
	Thread inspect.Thread
	// Variable is a node in a tree of values.
	Variable inspect.Variable
	// Memory is a range of the program's memory, which may have gaps.
	Memory inspect.Memory
	// Instruction is one line of disassembly.
	Instruction inspect.Instruction
	// Signal is a signal about to be delivered.
	Signal cursor.Signal
	// Breakpoint is a breakpoint or a watch.
	Breakpoint cursor.BreakpointInfo
	// Traps are breakpoints and watches by address, for a front end that keeps its own.
	Traps step.Traps
	// Executable is how the current image was started.
	Executable analysis.Executable
	// Process is one recorded process.
	Process events.Process
	// Event is a decoded event.
	Event events.Event
	// EventData is a part of what a call read or wrote.
	EventData analysis.EventData
	// Query selects events. A nil Query selects all.
	Query events.Query
	// Matches sums up the events that match a query.
	Matches events.Matches
	// OutputLine is a line that the program printed.
	OutputLine events.OutputLine
	// Lane shows when a thread is running, or when a process is alive.
	Lane events.Lane
	// Wait is a system call in which a thread was blocked for long.
	Wait events.Wait
	// Point is about what lies at a point of a timeline's axis.
	Point events.Point
	// Command describes one command of the language.
	Command command.Command
)

var (
	// ErrNoMatch is the error of a search that finds nothing.
	ErrNoMatch = events.ErrNoMatch
	// ErrNoMove is the error of Undo and Redo when they have run out.
	ErrNoMove = cursor.ErrNoMove
)

// The directions of time.
const (
	Forward  = engine.Forward
	Backward = engine.Backward
)

// The kinds of name that Session.Names lists.
const (
	FunctionNames = symbols.FunctionNames
	VariableNames = symbols.VariableNames
	FileNames     = symbols.FileNames
)
