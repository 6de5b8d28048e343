package session

import (
	"context"
	"fmt"
	"syscall"

	"github.com/ttd/ttd/engine"
)

// At is a moment, and where one thread is then. Function, File and Line are zero where unknown.
type At struct {
	Position Position
	PID, TID TID
	PC       Addr
	Function string
	File     string
	Line     int
}

// Stop says why a move ended.
type Stop string

// The reasons for a move to end.
const (
	StopDone       Stop = "done"
	StopBreakpoint Stop = "breakpoint"
	StopWatchpoint Stop = "watchpoint"
	StopSignal     Stop = "signal"
	StopStart      Stop = "start"
	StopEnd        Stop = "end"
)

var stopOf = map[engine.Cause]Stop{
	engine.Done: StopDone, engine.AtBreakpoint: StopBreakpoint, engine.AtWrite: StopWatchpoint,
	engine.AtSignal: StopSignal, engine.AtStart: StopStart, engine.AtEnd: StopEnd,
}

// Signal is a signal about to be delivered.
type Signal struct {
	Name         string // "SIGSEGV"
	Number       int
	Addr         Addr // of a fault
	Fault, Fatal bool

	detail string
}

// Write is one write to watched bytes.
type Write struct {
	At       At     // just before it
	Place    string // as the user named it
	Span     Span
	Old, New string // as print shows them
	Syscall  string // the system call that wrote, if one did
	Event    string // the kind of event that wrote, if no instruction did
}

// change describes the write without its place.
func (w Write) change() string {
	text := w.Old + " → " + w.New
	switch {
	case w.Syscall != "":
		text += " by " + w.Syscall + "()"
	case w.Event != "":
		text += " by a " + w.Event + " event"
	}
	return text
}

// State is the cursor, the focus, and why the cursor is there.
type State struct {
	At
	Stop       Stop
	Breakpoint int     // the id of the breakpoint or watch that ended the move, or 0
	Signal     *Signal // set whenever the cursor is just before a signal, however it got there
	Write      *Write  // set when a write ended the move
	Note       string  // any other reason, such as a panic's message

	Thread, Threads int   // the focused thread's place among the live ones, from 1, and their number
	Goroutine       int64 // the goroutine in focus, or 0
	Frame           Frame // the selected frame

	focus focus
	event EventNumber
}

// Reason says in a few words why the cursor is there: "SIGSEGV accessing 0x8", "limit: 4096 → 17". It may be empty.
func (s State) Reason() string {
	switch {
	case s.Write != nil && s.Note != "":
		return s.Write.Place + ": " + s.Write.change() + "; " + s.Note
	case s.Write != nil:
		return s.Write.Place + ": " + s.Write.change()
	case s.Note != "":
		return s.Note
	case s.Signal != nil:
		return s.Signal.Name + s.Signal.detail
	case s.Stop == StopBreakpoint:
		return fmt.Sprintf("breakpoint %d", s.Breakpoint)
	case s.Stop == StopStart || s.Stop == StopEnd:
		return string(s.Stop)
	}
	return ""
}

// beforeWrite reports whether the cursor came to rest on a write that has yet to happen.
func (s State) beforeWrite() bool { return s.Write != nil && s.Write.At.Position == s.Position }

// focus is what the user looks at, at one moment. The zero value is the top of the thread that has the turn.
type focus struct {
	tid    TID
	parked int64 // a goroutine that is on no thread
	// hidden counts the inlined calls that begin at the pc and have not been stepped into.
	hidden int
	frame  int
	choice choice
}

// choice says who picks the selected frame.
type choice uint8

const (
	byDefault choice = iota
	byUser           // steps start from frame 0 all the same, as in gdb
	byFailure        // the innermost frame of the user's own
)

// arrival is what a move knows about where it has left the replay.
type arrival struct {
	stop       Stop
	breakpoint int
	write      *Write
	note       string
	event      EventNumber // that it went to
	focus      focus
}

func (s State) arrival() arrival {
	return arrival{s.Stop, s.Breakpoint, s.Write, s.Note, s.event, s.focus}
}

// State returns the state that the last call left. Before any replay it has only a position and ids.
func (s *Session) State() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Where returns the state, replaying to the cursor if need be.
func (s *Session) Where(ctx context.Context) (State, error) {
	return atCursor(ctx, s, func(context.Context) (State, error) { return s.State(), nil })
}

// Restore goes back to an earlier state, with its focus and its reason. It serves undo and redo.
func (s *Session) Restore(ctx context.Context, state State) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		return state.arrival(), s.seek(ctx, state.Position)
	})
}

// mover takes the replay somewhere.
type mover func(context.Context) (arrival, error)

// jump makes a move that does not depend on where the replay is.
func (s *Session) jump(ctx context.Context, move mover) (State, error) {
	return s.orUnmoved(inTurn(ctx, s, s.published(move)))
}

// travel makes a move that starts at the cursor.
func (s *Session) travel(ctx context.Context, move mover) (State, error) {
	return s.orUnmoved(atCursor(ctx, s, s.published(move)))
}

// refocus changes the focus, and keeps the cursor and its reason.
func (s *Session) refocus(ctx context.Context, change func(*focus) error) (State, error) {
	return s.travel(ctx, func(context.Context) (arrival, error) {
		a := s.State().arrival()
		err := change(&a.focus)
		return a, err
	})
}

func (s *Session) published(move mover) func(context.Context) (State, error) {
	return func(ctx context.Context) (State, error) {
		a, err := move(ctx)
		s.stack = nil
		if err != nil {
			return State{}, err
		}
		return s.settle(a)
	}
}

func (s *Session) orUnmoved(state State, err error) (State, error) {
	if err != nil {
		return s.State(), err
	}
	return state, nil
}

// settle puts the cursor where the replay is.
func (s *Session) settle(a arrival) (State, error) {
	view := s.replay.View()
	if a.focus.tid == 0 {
		a.focus.tid = view.Current().TID
	}
	stack, err := s.stackOf(s.replay.View, a.focus)
	if err != nil {
		return State{}, err
	}
	a.focus.frame = s.chooseFrame(stack, a.focus)
	threads := view.Threads()
	state := State{
		At:   s.at(view, view.Position(), a.focus.tid, stack.location(0)),
		Stop: a.stop, Breakpoint: a.breakpoint, Write: a.write, Note: Escape(a.note), Signal: s.signalHere(),
		Thread: threadIndex(threads, a.focus.tid) + 1, Threads: max(len(threads), 1),
		Goroutine: a.focus.parked, Frame: stack.describe(a.focus.frame),
		focus: a.focus, event: a.event,
	}
	if state.Goroutine == 0 {
		state.Goroutine = stack.program.GoroutineID(stack.thread)
	}
	s.stack = stack
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.Preload && s.program != stack.program {
		stack.program.Preload()
	}
	s.state, s.program = state, stack.program
	return state, nil
}

func (s *Session) at(view engine.View, position Position, tid TID, where Location) At {
	at := At{
		Position: position, PID: s.image(position.Image).PID, TID: tid,
		PC: Addr(where.PC), Function: Escape(where.Function), File: where.File, Line: where.Line,
	}
	threads := view.Threads()
	if n := threadIndex(threads, tid); n >= 0 {
		at.PID = threads[n].PID
	}
	return at
}

// atPosition describes a moment near the view's, at which a thread had the turn.
func (s *Session) atPosition(view engine.View, position Position, tid TID) At {
	return s.at(view, position, tid, s.programOf(view).LocationAt(uint64(position.PC)))
}

// kernelCode is the si_code of a fault for which the processor gives no address.
const kernelCode = 0x80

// signalHere returns the signal that is due at the replay's position, if any.
func (s *Session) signalHere() *Signal {
	here := s.here()
	if s.nextEvent.Position.Event != here.Event {
		event, err := s.recording.Event(here.Event)
		if err != nil {
			return nil // a recording that was cut short has moments after its last event
		}
		s.nextEvent = event
	}
	if s.nextEvent.Position != here {
		return nil
	}
	info, ok := s.nextEvent.Signal()
	if !ok {
		return nil
	}
	signal := &Signal{Name: signalName(info.Number), Number: info.Number, Addr: info.Addr, Fault: info.Fault, Fatal: info.Fatal}
	if number := syscall.Signal(info.Number); info.Fault && (number == syscall.SIGSEGV || number == syscall.SIGBUS) {
		switch {
		case info.Code == kernelCode:
			signal.detail = " on an invalid address"
		case info.Addr == here.PC:
			signal.detail = fmt.Sprintf(" executing %#x", info.Addr)
		default:
			signal.detail = fmt.Sprintf(" accessing %#x", info.Addr)
		}
	}
	return signal
}
