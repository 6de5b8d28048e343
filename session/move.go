package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
)

// Stop says why a move ended.
type Stop string

// The reasons for a move to end.
const (
	StopDone       = Stop(cursor.StopDone)
	StopBreakpoint = Stop(cursor.StopBreakpoint)
	StopWatchpoint = Stop(cursor.StopWatchpoint)
	StopSignal     = Stop(cursor.StopSignal)
	StopStart      = Stop(cursor.StopStart)
	StopEnd        = Stop(cursor.StopEnd)
)

// Motion is a way of moving through the program.
type Motion int

// The motions, named as gdb's commands are.
const (
	StepInstruction = Motion(step.StepInstruction)
	NextInstruction = Motion(step.NextInstruction)
	Step            = Motion(step.Step)
	Next            = Motion(step.Next)
	Finish          = Motion(step.Finish)
	Continue        = Motion(step.Continue)
)

// State is the cursor, the focus, and why the cursor is there.
type State struct {
	At
	Stop       Stop
	Breakpoint int     // the id of the breakpoint or watch that ended the move, or 0
	Signal     *Signal // set whenever the cursor is just before a signal, however it got there
	Write      *Write  // set when a write ended the move
	Read       *Read   // or a read
	Note       string  // any other reason, such as a panic's message

	Thread, Threads int   // the focused thread's place among the live ones, from 1, and their number
	Goroutine       int64 // the goroutine in focus, or 0
	Frame           Frame // the selected frame

	Event EventNumber // that the latest move went to, if it went to one

	focus inspect.Focus
}

func stateOf(s cursor.State) State {
	out := State{At(s.At), Stop(s.Stop), s.Breakpoint, (*Signal)(s.Signal), nil, nil, s.Note, s.Thread, s.Threads, s.Goroutine, Frame(s.Frame), s.Event, s.Focus}
	if s.Write != nil {
		out.Write = new(writeOf(*s.Write))
	}
	if r := s.Read; r != nil {
		out.Read = &Read{At(r.At), r.Place, r.Span, r.Value, r.Syscall, Frame(r.Own), r.Goroutine}
	}
	return out
}

func (s State) internal() cursor.State {
	in := cursor.State{
		At: inspect.At(s.At), Stop: cursor.Stop(s.Stop), Breakpoint: s.Breakpoint, Signal: (*cursor.Signal)(s.Signal), Note: s.Note,
		Thread: s.Thread, Threads: s.Threads, Goroutine: s.Goroutine, Frame: inspect.Frame(s.Frame), Focus: s.focus, Event: s.Event,
	}
	if w := s.Write; w != nil {
		in.Write = &inspect.Write{
			At: inspect.At(w.At), Place: w.Place, Span: w.Span, Old: w.Old, New: w.New, Syscall: w.Syscall, Event: w.Event,
			Own: inspect.Frame(w.Own), Goroutine: w.Goroutine, Holder: w.holder,
		}
	}
	if r := s.Read; r != nil {
		in.Read = &inspect.Read{
			At: inspect.At(r.At), Place: r.Place, Span: r.Span, Value: r.Value, Syscall: r.Syscall, Own: inspect.Frame(r.Own), Goroutine: r.Goroutine,
		}
	}
	return in
}

func moved(s cursor.State, err error) (State, error) { return stateOf(s), err }

// Reason says in a few words why the cursor is there: "SIGSEGV accessing 0x8", "limit: 4096 → 17". It may be empty.
func (s State) Reason() string { return s.internal().Reason() }

// State returns the state that the last call left. Before any replay it has only a position and ids.
func (s *Session) State() State { return stateOf(s.cursor.State()) }

// Where returns the state, replaying to the cursor if need be.
func (s *Session) Where(ctx context.Context) (State, error) { return moved(s.cursor.Where(ctx)) }

// Move makes a motion count times, or until a breakpoint, a watch, a fault or an end stops it.
// Continue passes count-1 breakpoints and watches.
func (s *Session) Move(ctx context.Context, motion Motion, direction Direction, count uint64) (State, error) {
	return moved(s.steps.Move(ctx, step.Motion(motion), direction, count))
}

// RunTo continues to a trap, a fault, a fatal signal or an end of the current image; it does not pass an exec.
// The session's own breakpoints are ignored. After a watch, the Span of State.Write or State.Read is the one that was hit.
func (s *Session) RunTo(ctx context.Context, direction Direction, traps Traps) (State, error) {
	return moved(s.steps.RunTo(ctx, direction, step.Traps(traps)))
}

// TouchedBetween returns the first of the traps' Reads and Accesses that is hit from one moment of an image up to a
// later one, or an empty span.
func (s *Session) TouchedBetween(ctx context.Context, from, to Position, traps Traps) (Span, error) {
	return s.steps.TouchedBetween(ctx, from, to, step.Traps(traps))
}

// RunToLocation goes to the next time that a location is reached in the current image, else to the last.
func (s *Session) RunToLocation(ctx context.Context, location string) (State, error) {
	return moved(s.steps.RunToLocation(ctx, location))
}

// Seek moves to a position in any process.
func (s *Session) Seek(ctx context.Context, to Position) (State, error) {
	return moved(s.cursor.Seek(ctx, to))
}

// SeekEvent moves to just before an event of any process.
func (s *Session) SeekEvent(ctx context.Context, n EventNumber) (State, error) {
	return moved(s.cursor.SeekEvent(ctx, n))
}

// SeekEdge moves to the end of the current process, or Backward to its start.
func (s *Session) SeekEdge(ctx context.Context, direction Direction) (State, error) {
	return moved(s.cursor.SeekEdge(ctx, direction))
}

// SeekFraction moves to a point on a timeline's axis. A run of these is undone as one move.
func (s *Session) SeekFraction(ctx context.Context, t *Timeline, x float64) (State, error) {
	return moved(s.cursor.SeekFraction(ctx, t.timeline, x, 0))
}

// Scrub is SeekFraction, but ends at the start of a line of the program's own code if one is within reach on the axis.
func (s *Session) Scrub(ctx context.Context, t *Timeline, x, reach float64) (State, error) {
	return moved(s.cursor.SeekFraction(ctx, t.timeline, x, reach))
}

// Heading returns the point of a timeline's axis that a seek is on its way to, if one is.
func (s *Session) Heading(t *Timeline) (x float64, ok bool) { return s.cursor.Heading(t.timeline) }

// Search moves to the nearest event of any process that matches; a nil query matches all.
// With wrap it goes on from the other end. It fails with ErrNoMatch.
func (s *Session) Search(ctx context.Context, q *Query, direction Direction, wrap bool) (State, error) {
	return moved(s.cursor.Search(ctx, (*events.Query)(q), direction, wrap))
}

// Restore goes back to an earlier state, with its focus and its reason. Undo takes no notice of it.
func (s *Session) Restore(ctx context.Context, state State) (State, error) {
	return moved(s.cursor.Restore(ctx, state.internal()))
}

// Undo goes back to the state before the latest move in time. It fails with ErrNoMove.
func (s *Session) Undo(ctx context.Context) (State, error) { return moved(s.cursor.Undo(ctx)) }

// Redo takes back the latest Undo, if there has been no move since. It fails with ErrNoMove.
func (s *Session) Redo(ctx context.Context) (State, error) { return moved(s.cursor.Redo(ctx)) }

// ForgetMoves leaves nothing to undo or redo.
func (s *Session) ForgetMoves(ctx context.Context) error { return s.cursor.ForgetMoves(ctx) }

// SelectFrame chooses the frame in which expressions are evaluated.
func (s *Session) SelectFrame(ctx context.Context, n int) (State, error) {
	return moved(s.cursor.SelectFrame(ctx, n))
}

// SelectThread focuses on a live thread. The cursor stays.
func (s *Session) SelectThread(ctx context.Context, tid TID) (State, error) {
	return moved(s.cursor.SelectThread(ctx, tid))
}
