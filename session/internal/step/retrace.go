package step

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// isAstray reports whether the thread has jumped or returned to where there is no code. Its stack then says nothing
// about where it came from.
func (t *stepper) isAstray() bool {
	mapping, mapped := inspect.MappingAt(t.replay.View().Mappings(), engine.Addr(t.start.Frame(0).PC))
	return t.from.Parked == 0 && !(mapped && mapping.Execute)
}

// backFromAstray undoes the instruction that went astray, and goes to the start of its line.
func (l *lineStepper) backFromAstray(ctx context.Context) (*cursor.StopInfo, error) {
	t := l.stepper
	if stop, err := l.runner.step(ctx, t.from.TID); stop != nil || err != nil {
		return stop, err
	}
	t.owner = owner{tid: t.from.TID}
	return l.previousLineFrom(ctx, l.shownScope(nil))
}

// retrace makes a step back. Steps forwards may stop several times at one moment, once for each inlined call that
// begins there. Which of those they make depends on where they come from, so that is tried.
func (l *lineStepper) retrace(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	t, here := l.stepper, l.replay.Position()
	_, isStatement := sc.statementAt(t.pc())
	caller := t.start.Find(1, sc.shows)
	mayStopAgain := isStatement && sc.inside() && len(sc.inlined) > 0 && caller > 0 && t.start.CalleeOf(caller) == nil
	stop, err := l.previousLine(ctx, sc)
	if err != nil || !mayStopAgain {
		return stop, err
	}
	earlier := l.replay.Position()
	motion := Next
	if l.into {
		motion = Step
	}
	forwards := &runner{replay: l.replay, code: l.runner.code, direction: engine.Forward, start: earlier, ignoreStops: true}
	again, err := forwards.move(ctx, motion, stop.Focus)
	if err != nil {
		return nil, err
	}
	if l.replay.Position() == here && again.Focus.Hidden > t.from.Hidden {
		return done(t.from.Hidden + caller), nil
	}
	return stop, l.replay.Seek(ctx, earlier)
}
