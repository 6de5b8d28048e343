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
		if err := r.seekPoint(ctx, t, x); err != nil || reach <= 0 {
			return stop, err
		}
		// Go's scheduler and collector run on stacks with no own code, between goroutines that have some.
		offsets := []float64{0}
		if r.Program().IsGo() {
			offsets = append(offsets, reach/2, -reach/2)
		}
		for _, offset := range offsets {
			if offset != 0 {
				if err := r.seekPoint(ctx, t, min(max(x+offset, 0), 1)); err != nil {
					return stop, err
				}
			}
			first, last := t.Around(r.Position().Image, x, reach)
			if inOwn, err := r.seekOwnLine(ctx, first, last); inOwn || err != nil {
				stop.Focus.Choice = inspect.ByOwnCode
				return stop, err
			}
		}
		if len(offsets) == 1 {
			return stop, nil
		}
		return stop, r.seekPoint(ctx, t, x)
	})
}

func (r *Replay) seekPoint(ctx context.Context, t *events.Timeline, x float64) error {
	switch to, byTick, err := t.Locate(ctx, x); {
	case err != nil:
		return err
	case byTick:
		return r.SeekTick(ctx, to.Image, to.Tick)
	default:
		return r.Seek(ctx, to)
	}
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
// It reports whether there are such functions.
func (r *Replay) seekOwnLine(ctx context.Context, first, last engine.Tick) (inOwn bool, _ error) {
	const farthest engine.Tick = 1 << 20 // so that it adds little to a seek
	stack, err := r.Stack(inspect.Focus{})
	if err != nil {
		return false, err
	}
	here, starts := r.Position(), stack.OwnLineStarts()
	if len(starts) == 0 || slices.Contains(starts, here.PC) {
		return len(starts) > 0, nil
	}
	breakpoints := make([]engine.Breakpoint, len(starts))
	for n, pc := range starts {
		breakpoints[n].Addr = pc
	}
	_, err = r.Engine.RunNearby(ctx, breakpoints, max(first, here.Tick-min(here.Tick, farthest)), min(last, here.Tick+farthest))
	return true, err
}
