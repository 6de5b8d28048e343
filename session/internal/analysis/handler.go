package analysis

import (
	"context"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// The functions here go from an end that a signal handler brought about to the signal that it was handling.

// seekCrash goes to the signal that killed a process, or to the fault if that signal is only a handler's repeat of it.
func seekCrash(ctx context.Context, r *cursor.Replay, p events.Process) (cursor.StopInfo, error) {
	stop := cursor.StopInfo{Stop: cursor.StopSignal, Focus: ownFocus}
	if err := r.Seek(ctx, p.Last().End); err != nil {
		return stop, err
	}
	if signal := r.Signal(); signal != nil && signal.Fault {
		return stop, nil
	}
	seen := map[engine.TID]bool{} // only a thread's last fault can be unresolved
	fault, err := latestSignal(ctx, r, func(event engine.Event, signal engine.Signal) bool {
		if !signal.Fault || signal.Number != int(p.Status.Signal()) || seen[event.TID] {
			return false
		}
		seen[event.TID] = true
		// The signal is blocked in its handler, so the repeat usually arrives on the return to the instruction.
		k, err := r.Stack(inspect.Focus{TID: event.TID})
		return err == nil && (k.Frame(0).PC == uint64(event.Position.PC) || isHandling(k, event))
	})
	if fault == nil {
		return stop, err
	}
	return stop, r.Seek(ctx, *fault)
}

// handledFault returns the fault whose handler the replay is in, as when that prints a backtrace and aborts, or nil.
func handledFault(ctx context.Context, r *cursor.Replay) (*engine.Position, error) {
	k := runningStack(r.Moment)
	if interruptedFrame(k) == nil || TimedOut(r.Recording) || !Failed(r.Recording) || r.Program().IsGo() {
		return nil, nil
	}
	return latestSignal(ctx, r, func(event engine.Event, signal engine.Signal) bool { return signal.Fault && isHandling(k, event) })
}

func interruptedFrame(k *inspect.Stack) *symbols.Frame {
	if handler := k.Find(0, func(f *symbols.Frame) bool { return f.Signal }); handler >= 0 {
		return k.Frame(handler + 1)
	}
	return nil
}

func isHandling(k *inspect.Stack, signal engine.Event) bool {
	f := interruptedFrame(k)
	return f != nil && f.PC == uint64(signal.Position.PC)
}

// seekGoSignal goes to a signal that Go could not turn into a panic, as in C code. Its handler names it, and exits.
func seekGoSignal(ctx context.Context, r *cursor.Replay, found report) (cursor.StopInfo, error) {
	if err := r.Seek(ctx, found.position); err != nil {
		return cursor.StopInfo{}, err
	}
	writer := r.View().Current().TID
	at, err := latestSignal(ctx, r, func(event engine.Event, _ engine.Signal) bool {
		return event.TID == writer && strings.HasPrefix(found.text, event.Name()+":")
	})
	if at == nil {
		return cursor.StopInfo{}, err
	}
	return cursor.StopInfo{Stop: cursor.StopSignal, Focus: ownFocus}, r.Seek(ctx, *at)
}

// latestSignal returns the last accepted signal shortly before the replay's position, or nil.
func latestSignal(ctx context.Context, r *cursor.Replay, accept func(engine.Event, engine.Signal) bool) (*engine.Position, error) {
	here, left := r.Position(), abortWindow
	for event, err := range r.Recording.Events(ctx, engine.EventRange{Image: here.Image, From: here.Event, Backward: true}) {
		if left--; err != nil || left < 0 {
			return nil, err
		}
		if signal, ok := event.Signal(); ok && event.Position.Compare(here) < 0 && accept(event, signal) {
			return &event.Position, nil
		}
	}
	return nil, nil
}
