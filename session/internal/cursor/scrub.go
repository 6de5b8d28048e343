package cursor

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
)

// SeekFraction moves to a point on a timeline's axis, or to the start of a line of own code within reach of it.
func (c *Cursor) SeekFraction(ctx context.Context, t *events.Timeline, x, reach float64) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, _ State) (StopInfo, error) {
		if x >= 1 {
			return StopInfo{Stop: StopEnd, kind: scrubMove}, r.Seek(ctx, t.Process.Last().End)
		}
		if !(x > 0) {
			return StopInfo{Stop: StopStart, kind: scrubMove}, r.Seek(ctx, t.Process.First().Start)
		}
		stop := StopInfo{Stop: StopDone, kind: scrubMove}
		to, byTick, err := t.Locate(ctx, x)
		switch {
		case err != nil:
		case byTick:
			err = r.SeekTick(ctx, to.Image, to.Tick)
		default:
			err = r.Seek(ctx, to)
		}
		if err != nil || reach <= 0 {
			return stop, err
		}
		first, last := t.Around(to.Image, x, reach)
		stop.Focus.Choice = inspect.ByOwnCode
		return stop, r.seekOwnLine(ctx, first, last)
	})
}

// Heading returns the point of a timeline's axis that a seek is on its way to, if one is. It does not wait.
func (c *Cursor) Heading(t *events.Timeline) (x float64, ok bool) {
	switch goal := c.replay.goal.Load(); {
	case goal == nil:
		return 0, false
	case goal.Event == 0:
		return t.FractionOfTick(goal.Image, goal.Tick), t.Process.IndexOf(goal.Image) >= 0
	default:
		return t.Fraction(*goal), true
	}
}

// seekOwnLine goes to where a line begins in one of the own functions on the stack, if one does between two ticks.
func (r *Replay) seekOwnLine(ctx context.Context, first, last engine.Tick) error {
	const farthest engine.Tick = 1 << 20 // so that it adds little to a seek
	stack, err := r.Stack(inspect.Focus{})
	if err != nil {
		return err
	}
	here, starts := r.Position(), stack.OwnLineStarts()
	if len(starts) == 0 || slices.Contains(starts, here.PC) {
		return nil
	}
	breakpoints := make([]engine.Breakpoint, len(starts))
	for n, pc := range starts {
		breakpoints[n].Addr = pc
	}
	_, err = r.Engine.RunNearby(ctx, breakpoints, max(first, here.Tick-min(here.Tick, farthest)), min(last, here.Tick+farthest))
	return err
}
