package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/calls"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Invocation is one call of a function, with its values.
type Invocation struct {
	Function  string
	At        At // after the prologue
	End       At // back in the caller; zero if it never returned
	Arguments []Argument
	Result    string // empty if there is none, or if its place is not certain
	Caller    Frame  // the innermost in the program's own code from the caller on, else the caller
	Goroutine int64
	Inlined   bool

	inner *calls.Call
}

// Argument is the value of a parameter.
type Argument = calls.Argument

// String is like "price(item = 617) = -1851".
func (c Invocation) String() string { return c.inner.String() }

// Calls is a list of calls.
type Calls struct {
	Title string // what was asked for, or the function whose callees they are
	Count uint64
	Calls []Invocation // limited and ordered as in a History
	Note  string
}

func callOf(c calls.Call) Invocation {
	return Invocation{c.Function, At(c.At), At(c.End), c.Arguments, c.Result, Frame(c.Caller), c.Goroutine, c.Inlined, &c}
}

func callsOf(l calls.List) Calls { return Calls{l.Title, l.Count, convert(l.Calls, callOf), l.Note} }

// Calls finds every call of a function in the current process. The name may be followed by "if CONDITION", which may
// use $result. each is as for History.
func (s *Session) Calls(ctx context.Context, function string, each func(Invocation)) (Calls, error) {
	l, err := calls.Of(ctx, s.cursor, function, converting(each, callOf))
	return callsOf(l), err
}

// Callees finds the calls that parent makes itself, or if that is nil those of the selected frame's call.
func (s *Session) Callees(ctx context.Context, parent *Invocation, each func(Invocation)) (Calls, error) {
	var inner *calls.Call
	if parent != nil {
		inner = parent.inner
	}
	l, err := calls.Callees(ctx, s.cursor, inner, converting(each, callOf))
	return callsOf(l), err
}

// SeekInvocation moves to a call's At, with that call as frame 0.
func (s *Session) SeekInvocation(ctx context.Context, call Invocation) (State, error) {
	return moved(calls.Seek(ctx, s.cursor, *call.inner))
}

// What one call runs of its function.
type (
	Lines     = calls.Lines
	LineCount = calls.LineCount
)

// Lines counts the lines that the selected frame's call runs, from its entry to its return. It replays all of that.
// If reach is not zero, it fails for a call that goes on for more ticks than that from the cursor.
func (s *Session) Lines(ctx context.Context, reach Tick) (Lines, error) {
	return calls.LinesOf(ctx, s.cursor, reach)
}

// FrameKey returns the number that tells the selected frame from every other that is live, as in Lines.
func (s *Session) FrameKey(ctx context.Context) (uint64, error) {
	return cursor.Look(ctx, s.cursor, func(scope inspect.Scope) (uint64, error) { return scope.Calls().Frame(scope.Focus.Frame).Key(), nil })
}

// SeekPass moves to the next or previous time that the selected frame's call runs a line of its file.
func (s *Session) SeekPass(ctx context.Context, line int, direction Direction) (State, error) {
	return moved(calls.SeekPass(ctx, s.cursor, line, direction))
}
