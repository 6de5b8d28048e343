package session

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine"
)

// Motion is a way of moving through the program.
type Motion int

// The motions, named as gdb's commands are.
const (
	StepInstruction Motion = iota
	NextInstruction
	Step
	Next
	Finish
	Continue
)

// Move makes a motion count times, or until a breakpoint, a watch, a fault or an end stops it.
// Continue passes count-1 breakpoints and watches.
func (s *Session) Move(ctx context.Context, motion Motion, direction Direction, count uint64) (State, error) {
	return s.travel(ctx, func(ctx context.Context) (arrival, error) {
		r := s.newRunner(direction)
		a := &arrival{stop: StopDone, focus: s.State().focus}
		if motion == StepInstruction && len(r.user) == 0 {
			return r.stepInstructions(ctx, a.focus, count)
		}
		for ; count > 0; count-- {
			var err error
			if a, err = r.move(ctx, motion, a.focus); err != nil {
				return arrival{}, err
			}
			if a.stop != StopDone && (motion != Continue || a.breakpoint == 0) {
				break
			}
		}
		return *a, nil
	})
}

// move makes a motion once.
func (r *runner) move(ctx context.Context, motion Motion, from focus) (*arrival, error) {
	if motion == Continue {
		return r.resume(ctx)
	}
	if from.tid == 0 {
		from.tid = r.replay.View().Current().TID
	}
	t, err := r.newStepper(from)
	if err != nil {
		return nil, err
	}
	a, err := t.move(ctx, motion)
	if err != nil {
		return nil, err
	}
	return r.pastEdge(ctx, a, from)
}

// stepInstructions leaves the counting to the engine.
func (r *runner) stepInstructions(ctx context.Context, from focus, count uint64) (arrival, error) {
	if from.parked != 0 {
		return arrival{}, errParked(from)
	}
	cause, err := r.replay.Step(ctx, r.direction, from.tid, count)
	if err != nil {
		return arrival{}, err
	}
	a, err := r.pastEdge(ctx, &arrival{stop: stopOf[cause]}, from)
	if err != nil {
		return arrival{}, err
	}
	return *a, nil
}

func errParked(f focus) error {
	return fmt.Errorf("goroutine %d is not on a thread at the cursor, so it has no registers or next instruction", f.parked)
}

// pastEdge finishes a step that ran out of image: it ends with its thread, or else goes on through an exec.
func (r *runner) pastEdge(ctx context.Context, a *arrival, from focus) (*arrival, error) {
	if a.stop != StopEnd && a.stop != StopStart {
		return a, nil
	}
	if from.parked == 0 && threadIndex(r.replay.View().Threads(), from.tid) < 0 {
		if a.stop == StopStart {
			return r.seekThreadStart(ctx, from.tid)
		}
		return r.seekThreadExit(ctx, from.tid)
	}
	if crossed, err := r.crossExec(ctx, a); crossed {
		return &arrival{stop: StopDone, note: "exec"}, err
	}
	if a.stop == StopEnd && r.signalHere() != nil && r.here() != r.State().Position {
		a.stop = StopSignal
	}
	return a, nil
}

func (r *runner) seekThreadExit(ctx context.Context, tid TID) (*arrival, error) {
	start := r.State().Position
	for event, err := range r.events(ctx, engine.EventRange{Image: start.Image, From: start.Event}) {
		if err != nil {
			return nil, err
		}
		if event.TID == tid && (event.Kind == engine.ExitEvent || event.Name() == "execve" && event.Error() == "") {
			return &arrival{stop: StopEnd, note: fmt.Sprintf("end of thread %d", tid)}, r.seek(ctx, event.Position)
		}
	}
	return &arrival{stop: StopEnd}, nil
}

// seekThreadStart goes from the start of an image to the moment at which a thread first has the turn.
func (r *runner) seekThreadStart(ctx context.Context, tid TID) (*arrival, error) {
	for event, err := range r.events(ctx, engine.EventRange{Image: r.here().Image}) {
		if err != nil {
			return nil, err
		}
		if event.NextThread() != tid {
			continue
		}
		err = r.seek(ctx, event.Position)
		for _, direction := range []Direction{Forward, Backward} {
			if err == nil {
				_, err = r.replay.Step(ctx, direction, tid, 1)
			}
		}
		if start := r.State().Position; err == nil && r.here().Compare(start) > 0 {
			err = r.seek(ctx, start) // the thread has yet to run
		}
		return &arrival{stop: StopStart, note: fmt.Sprintf("start of thread %d", tid), focus: focus{tid: tid}}, err
	}
	return &arrival{stop: StopStart}, nil
}
