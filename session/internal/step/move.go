// Package step moves by instruction, line and frame, in both directions, and runs to breakpoints.
//
// A Driver makes each move under the cursor's lock, which also guards its cache of decoded functions. The rest lives
// for one move. A runner drives the engine and looks out for the user's breakpoints. A stepper keeps to one thread or
// goroutine, its owner, and runs it within a frame or out of it. A lineStepper finds the starts of lines with that.
//
// Most functions return a nil StopInfo to say that they got where they meant to, and nothing else stopped them.
package step

import (
	"context"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Driver moves a cursor through the program.
type Driver struct {
	Cursor      *cursor.Cursor
	Breakpoints *cursor.Breakpoints
	code        codeCache
}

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
func (d *Driver) Move(ctx context.Context, motion Motion, direction engine.Direction, count uint64) (cursor.State, error) {
	return d.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (cursor.StopInfo, error) {
		run := &runner{
			replay: r, code: &d.code, direction: direction, start: from.Position, user: d.Breakpoints.All(),
			skipWrite: direction == engine.Forward && from.BeforeWrite(),
		}
		stop := &cursor.StopInfo{Stop: cursor.StopDone, Focus: from.Focus}
		if motion == StepInstruction && len(run.user) == 0 {
			return run.stepInstructions(ctx, stop.Focus, count)
		}
		for ; count > 0; count-- {
			var err error
			if stop, err = run.move(ctx, motion, stop.Focus); err != nil {
				return cursor.StopInfo{}, err
			}
			if stop.Stop != cursor.StopDone && (motion != Continue || stop.Breakpoint == 0) {
				break
			}
		}
		return *stop, nil
	})
}

// move makes a motion once.
func (r *runner) move(ctx context.Context, motion Motion, from inspect.Focus) (*cursor.StopInfo, error) {
	if motion == Continue {
		return r.resume(ctx)
	}
	if from.TID == 0 {
		from.TID = r.replay.View().Current().TID
	}
	t, err := r.newStepper(from)
	if err != nil {
		return nil, err
	}
	stop, err := t.move(ctx, motion)
	if err != nil {
		return nil, err
	}
	return r.pastEdge(ctx, stop, from)
}

// stepInstructions leaves the counting to the engine.
func (r *runner) stepInstructions(ctx context.Context, from inspect.Focus, count uint64) (cursor.StopInfo, error) {
	if from.Parked != 0 {
		return cursor.StopInfo{}, inspect.ErrParked(from)
	}
	cause, err := r.replay.Engine.Step(ctx, r.direction, from.TID, count)
	if err != nil {
		return cursor.StopInfo{}, err
	}
	stop, err := r.pastEdge(ctx, &cursor.StopInfo{Stop: cursor.StopOf[cause]}, from)
	if err != nil {
		return cursor.StopInfo{}, err
	}
	return *stop, nil
}

// pastEdge finishes a step that ran out of image: it ends with its thread, or else goes on through an exec.
func (r *runner) pastEdge(ctx context.Context, stop *cursor.StopInfo, from inspect.Focus) (*cursor.StopInfo, error) {
	if stop.Stop != cursor.StopEnd && stop.Stop != cursor.StopStart {
		return stop, nil
	}
	if from.Parked == 0 && inspect.ThreadIndex(r.replay.View().Threads(), from.TID) < 0 {
		if stop.Stop == cursor.StopStart {
			return r.seekThreadStart(ctx, from.TID)
		}
		return r.seekThreadExit(ctx, from.TID)
	}
	if crossed, err := r.crossExec(ctx, stop); crossed {
		return &cursor.StopInfo{Stop: cursor.StopDone, Note: "exec"}, err
	}
	if stop.Stop == cursor.StopEnd && r.replay.Signal() != nil && r.replay.Position() != r.start {
		stop.Stop = cursor.StopSignal
	}
	return stop, nil
}

func (r *runner) seekThreadExit(ctx context.Context, tid engine.TID) (*cursor.StopInfo, error) {
	start := r.start
	for event, err := range r.replay.Recording.Events(ctx, engine.EventRange{Image: start.Image, From: start.Event}) {
		if err != nil {
			return nil, err
		}
		number, _ := event.Syscall()
		if event.TID == tid && (event.Kind == engine.ExitEvent || number == unix.SYS_EXECVE && event.Error() == "") {
			return &cursor.StopInfo{Stop: cursor.StopEnd, Note: fmt.Sprintf("end of thread %d", tid)}, r.replay.Seek(ctx, event.Position)
		}
	}
	return &cursor.StopInfo{Stop: cursor.StopEnd}, nil
}

// seekThreadStart goes from the start of an image to the moment at which a thread first runs.
func (r *runner) seekThreadStart(ctx context.Context, tid engine.TID) (*cursor.StopInfo, error) {
	for event, err := range r.replay.Recording.Events(ctx, engine.EventRange{Image: r.replay.Position().Image}) {
		if err != nil {
			return nil, err
		}
		if event.NextThread() != tid {
			continue
		}
		err = r.replay.Seek(ctx, event.Position)
		for _, direction := range []engine.Direction{engine.Forward, engine.Backward} {
			if err == nil {
				_, err = r.replay.Engine.Step(ctx, direction, tid, 1)
			}
		}
		if start := r.start; err == nil && r.replay.Position().Compare(start) > 0 {
			err = r.replay.Seek(ctx, start) // the thread has yet to run
		}
		return &cursor.StopInfo{Stop: cursor.StopStart, Note: fmt.Sprintf("start of thread %d", tid), Focus: inspect.Focus{TID: tid}}, err
	}
	return &cursor.StopInfo{Stop: cursor.StopStart}, nil
}
