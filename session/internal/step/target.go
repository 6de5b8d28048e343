package step

import (
	"context"
	"errors"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// Traps are breakpoints and watches by address, for a front end that keeps its own.
type Traps struct {
	Breakpoints []engine.Addr
	Watches     []engine.Span // hit by a change: after it going forwards, before it going backwards
}

// RunTo continues to a trap, a fault, a fatal signal or an end of the current image, past the user's breakpoints.
func (d *Driver) RunTo(ctx context.Context, direction engine.Direction, traps Traps) (cursor.State, error) {
	return d.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		return traps.run(ctx, r, direction)
	})
}

func (traps Traps) run(ctx context.Context, r *cursor.Replay, direction engine.Direction) (cursor.StopInfo, error) {
	probes := engine.Probes{Signals: true}
	var breakpoints []engine.Breakpoint
	for _, addr := range traps.Breakpoints {
		breakpoints = append(breakpoints, engine.Breakpoint{Addr: addr})
	}
	probes.Breakpoints = func([]engine.Mapping) []engine.Breakpoint { return breakpoints }
	for n, span := range traps.Watches {
		probes.Watches = append(probes.Watches, engine.Watch{ID: n + 1, Span: span, Changes: true})
	}
	// A front end that compares values itself has seen the old one, so a write at the cursor is not skipped.
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: direction, Probes: probes, AfterWrite: true})
	stop := cursor.StopInfo{Stop: cursor.StopOf[hit.Cause]}
	if err == nil && hit.Cause == engine.AtWrite {
		span := traps.Watches[hit.ID-1]
		stop.Write = r.DescribeWrite(&inspect.Place{Text: fmt.Sprintf("%#x:%d", span.Addr, span.Len), Span: span}, hit)
	}
	return stop, err
}

// RunToLocation goes to the next time that a location is reached, else to the last, past the user's breakpoints.
func (d *Driver) RunToLocation(ctx context.Context, location string) (cursor.State, error) {
	return d.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (none cursor.StopInfo, _ error) {
		places, err := r.Program().Resolve(inspect.CompleteLocation(location, from.Frame.File))
		if err != nil {
			return none, err
		}
		var traps Traps
		for _, place := range places {
			traps.Breakpoints = append(traps.Breakpoints, engine.Addr(place.PC))
		}
		for _, direction := range []engine.Direction{engine.Forward, engine.Backward} {
			if err := r.Seek(ctx, from.Position); err != nil {
				return none, err
			}
			if stop, err := traps.run(ctx, r, direction); err != nil || stop.Stop == cursor.StopBreakpoint {
				return cursor.StopInfo{Stop: cursor.StopDone}, err
			}
		}
		return none, errors.New("that is not reached at any other moment")
	})
}

// Probes returns what makes the engine report the hits of one breakpoint.
func Probes(r *cursor.Replay, b *cursor.Breakpoint) engine.Probes {
	probes := (&runner{replay: r, user: []*cursor.Breakpoint{b}}).probes(r.View(), traps{})
	probes.Signals = false
	return probes
}

// BackToCall takes the replay back to the call that made frame n of the running thread. Nothing else stops it.
func BackToCall(ctx context.Context, r *cursor.Replay, n int) error {
	back := &runner{replay: r, code: &codeCache{}, direction: engine.Backward, ignoreStops: true}
	t, err := back.newStepper(inspect.Focus{TID: r.View().Current().TID})
	if err == nil {
		_, err = t.finish(ctx, t.begin(n))
	}
	return err
}
