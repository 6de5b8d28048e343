package cursor

import (
	"context"
	"fmt"
	"sync/atomic"
	"syscall"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
)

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

// StopOf translates the engine's causes.
var StopOf = map[engine.Cause]Stop{
	engine.Done: StopDone, engine.AtBreakpoint: StopBreakpoint, engine.AtWrite: StopWatchpoint, engine.AtRead: StopWatchpoint,
	engine.AtSignal: StopSignal, engine.AtStart: StopStart, engine.AtEnd: StopEnd,
}

// Signal is a signal about to be delivered.
type Signal struct {
	Name         string // "SIGSEGV"
	Number       int
	Addr         engine.Addr // of a fault
	Fault, Fatal bool
	Info         [128]byte // its siginfo_t, as far as it was recorded

	detail string
}

// State is the cursor, the focus, and why the cursor is there.
type State struct {
	inspect.At
	Stop       Stop
	Breakpoint int            // the id of the breakpoint or watch that ended the move, or 0
	Signal     *Signal        // set whenever the cursor is just before a signal, however it got there
	Write      *inspect.Write // set when a write ended the move
	Read       *inspect.Read  // or a read
	Note       string         // any other reason, such as a panic's message

	Thread, Threads int           // the focused thread's place among the live ones, from 1, and their number
	Goroutine       int64         // the goroutine in focus, or 0
	Frame           inspect.Frame // the selected frame

	Focus inspect.Focus
	Event engine.EventNumber // that the move went to, or 0
}

// Reason says in a few words why the cursor is there: "SIGSEGV accessing 0x8", "limit: 4096 → 17". It may be empty.
func (s State) Reason() string {
	switch {
	case s.Write != nil && s.Note != "":
		return s.Write.Place + ": " + s.Write.Change() + "; " + s.Note
	case s.Write != nil:
		return s.Write.Place + ": " + s.Write.Change()
	case s.Read != nil:
		return s.Read.Place + ": " + s.Read.Summary()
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

// BeforeWrite reports whether the cursor came to rest on a write that has yet to happen.
func (s State) BeforeWrite() bool { return s.Write != nil && s.Write.At.Position == s.Position }

// StopInfo is what a move knows about where it has left the replay.
type StopInfo struct {
	Stop       Stop
	Breakpoint int
	Write      *inspect.Write
	Read       *inspect.Read
	Note       string
	Event      engine.EventNumber // that it went to
	Focus      inspect.Focus
	Panicked   bool // it is the call or fault that led to a panic of Go's or Rust's
	kind       moveKind
}

func (s State) stopInfo() StopInfo {
	return StopInfo{s.Stop, s.Breakpoint, s.Write, s.Read, s.Note, s.Event, s.Focus, false, plainMove}
}

// Replay is the engine's replay, for use by the holder of the cursor's lock. As a Moment it follows the replay,
// which during a move is not at the cursor.
type Replay struct {
	inspect.Moment
	Engine    *engine.Replayer
	goal      atomic.Pointer[engine.Position] // of the seek under way; with no event if it is to a tick
	nextEvent engine.Event                    // the latest one that was read to see whether it is a signal
}

// Tracked returns the replay as package track takes it.
func (r *Replay) Tracked() track.Replay { return track.Replay{Moment: r.Moment, Engine: r.Engine} }

// Seek takes the replay to a position, unless it is there.
func (r *Replay) Seek(ctx context.Context, to engine.Position) error {
	if view := r.View(); view != nil && view.Position() == to {
		return nil
	}
	r.goal.Store(&to)
	defer r.goal.Store(nil)
	return r.Engine.Seek(ctx, to)
}

// SeekTick takes the replay to the first moment of an image that has the given count.
func (r *Replay) SeekTick(ctx context.Context, image engine.ImageID, tick engine.Tick) error {
	r.goal.Store(&engine.Position{Image: image, Tick: tick})
	defer r.goal.Store(nil)
	return r.Engine.SeekTick(ctx, image, tick)
}

// kernelCode is the si_code of a fault for which the processor gives no address.
const kernelCode = 0x80

// Signal returns the signal that is due at the replay's position, if any.
func (r *Replay) Signal() *Signal {
	here := r.Position()
	if r.nextEvent.Position.Event != here.Event {
		event, err := r.Recording.File.Event(here.Event)
		if err != nil {
			return nil // a recording that was cut short has moments after its last event
		}
		r.nextEvent = event
	}
	if r.nextEvent.Position != here {
		return nil
	}
	info, ok := r.nextEvent.Signal()
	if !ok {
		return nil
	}
	signal := &Signal{Name: events.SignalName(info.Number), Number: info.Number, Addr: info.Addr, Fault: info.Fault, Fatal: info.Fatal,
		Info: r.nextEvent.SigInfo()}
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
