package step

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
)

// SyscallStop is a stop just before a system call, or just after it.
type SyscallStop struct {
	Number   uint64
	Returned bool
}

// RunToSyscall is RunTo, but also stops on each side of the system calls that are wanted. It then says which.
func (d *Driver) RunToSyscall(ctx context.Context, direction engine.Direction, traps Traps, wanted func(number uint64) bool) (cursor.State, *SyscallStop, error) {
	var reached *SyscallStop
	state, err := d.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (none cursor.StopInfo, _ error) {
		side, to, err := nextSyscallSide(ctx, r, direction, wanted)
		if err != nil {
			return none, err
		}
		if side != nil {
			if hit, err := traps.hitBetween(ctx, r, from.Position, to); err != nil {
				return none, err
			} else if !hit {
				reached = side
				return cursor.StopInfo{Stop: cursor.StopDone}, r.Seek(ctx, to)
			}
		}
		if err := r.Seek(ctx, from.Position); err != nil {
			return none, err
		}
		return traps.run(ctx, r, direction)
	})
	return state, reached, err
}

// nextSyscallSide finds the nearest such stop, if there is one. It may move the replay.
func nextSyscallSide(ctx context.Context, r *cursor.Replay, direction engine.Direction, wanted func(uint64) bool) (*SyscallStop, engine.Position, error) {
	from, end := r.Position(), r.Recording.Image(r.Position().Image).End
	event, err := r.Recording.Nearest(ctx, nil, from, edgeOf(r, direction), func(e engine.Event) bool {
		number, isCall := e.Syscall()
		_, unfinished := e.CutOff()
		passed := e.Position == from && (direction == engine.Backward || from == end)
		return isCall && !unfinished && !passed && e.Position == r.Recording.MomentOf(e) && wanted(number)
	})
	if event == nil || err != nil {
		return nil, from, err
	}
	number, _ := event.Syscall()
	entry := &SyscallStop{Number: number}
	if direction == engine.Forward && event.Position != from || direction == engine.Backward && event.Kind != engine.SyscallEvent {
		return entry, event.Position, nil
	}
	if err := r.Seek(ctx, event.Position); err != nil {
		return nil, from, err
	}
	if event.Kind != engine.SyscallEvent { // it ends the thread, so it has no other side: look on from the next event
		return afterLastCall(ctx, r, *event, wanted)
	}
	if _, err := r.Engine.Step(ctx, engine.Forward, event.TID, 1); err != nil {
		return nil, from, err
	}
	if direction == engine.Backward && r.Position().Compare(from) >= 0 {
		return entry, event.Position, nil
	}
	return &SyscallStop{Number: number, Returned: true}, r.Position(), nil
}

func afterLastCall(ctx context.Context, r *cursor.Replay, last engine.Event, wanted func(uint64) bool) (*SyscallStop, engine.Position, error) {
	event, err := r.Recording.Nearest(ctx, nil, last.Position, edgeOf(r, engine.Forward), func(e engine.Event) bool {
		number, isCall := e.Syscall()
		_, unfinished := e.CutOff()
		return isCall && !unfinished && e.Position != last.Position && wanted(number)
	})
	if event == nil || err != nil {
		return nil, last.Position, err
	}
	number, _ := event.Syscall()
	return &SyscallStop{Number: number}, event.Position, nil
}

// hitBetween reports whether a trap or a fault would stop a run from one position to another.
func (traps Traps) hitBetween(ctx context.Context, r *cursor.Replay, from, to engine.Position) (found bool, err error) {
	probes := traps.probes()
	if len(traps.Breakpoints) == 0 && len(probes.Watches) == 0 {
		return faultsBetween(ctx, r, from, to)
	}
	walk := engine.Walk{From: from, To: to, Probes: func(engine.View) *engine.Probes { return &probes }}
	if to.Compare(from) < 0 {
		walk.From, walk.To = to, from
	}
	walk.Visit = func(_ engine.View, hit engine.Hit) *engine.Probes {
		if hit.At == from && (hit.Cause == engine.AtBreakpoint || hit.Cause == engine.AtSignal) {
			return &probes
		}
		found = true
		return nil
	}
	_, _, err = r.Engine.Walk(ctx, walk)
	return found, err
}
