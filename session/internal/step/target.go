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
	Reads       []engine.Span // likewise by a read
	Accesses    []engine.Span // likewise by a read or any write
}

// watches gives each watch its number in the list, from 1.
func (traps Traps) watches() (list []engine.Watch) {
	for access, spans := range [...][]engine.Span{engine.Writes: traps.Watches, engine.Reads: traps.Reads, engine.ReadsAndWrites: traps.Accesses} {
		for _, span := range spans {
			list = append(list, engine.Watch{ID: len(list) + 1, Span: span, Access: engine.Access(access), Changes: engine.Access(access) == engine.Writes})
		}
	}
	return list
}

// TouchedBetween returns the first of the Reads and Accesses that is hit from one moment up to another, or an empty span.
func (d *Driver) TouchedBetween(ctx context.Context, from, to engine.Position, traps Traps) (engine.Span, error) {
	traps.Watches = nil
	probes := &engine.Probes{Watches: traps.watches()}
	if len(probes.Watches) == 0 {
		return engine.Span{}, nil
	}
	return cursor.UseAtCursor(ctx, d.Cursor, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (span engine.Span, err error) {
		_, _, err = r.Engine.Walk(ctx, engine.Walk{
			From: from, To: to,
			Probes: func(engine.View) *engine.Probes { return probes },
			Visit: func(_ engine.View, hit engine.Hit) *engine.Probes {
				span = probes.Watches[hit.ID-1].Span
				return nil
			},
		})
		return span, err
	})
}

// RunTo continues to a trap, a fault, a fatal signal or an end of the current image, past the user's breakpoints.
func (d *Driver) RunTo(ctx context.Context, direction engine.Direction, traps Traps) (cursor.State, error) {
	return d.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (cursor.StopInfo, error) {
		return traps.run(ctx, r, direction)
	})
}

func (traps Traps) probes() engine.Probes {
	var breakpoints []engine.Breakpoint
	for _, addr := range traps.Breakpoints {
		breakpoints = append(breakpoints, engine.Breakpoint{Addr: addr})
	}
	return engine.Probes{Signals: true, Watches: traps.watches(), Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return breakpoints }}
}

func (traps Traps) run(ctx context.Context, r *cursor.Replay, direction engine.Direction) (cursor.StopInfo, error) {
	probes := traps.probes()
	// A front end that compares values itself has seen the old one, so a write at the cursor is not skipped.
	hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: direction, Probes: probes, AfterWrite: true})
	stop := cursor.StopInfo{Stop: cursor.StopOf[hit.Cause]}
	if err != nil || !hit.Cause.IsAccess() {
		return stop, err
	}
	span := probes.Watches[hit.ID-1].Span
	place := &inspect.Place{Text: fmt.Sprintf("%#x:%d", span.Addr, span.Len), Span: span}
	if hit.Cause == engine.AtWrite {
		stop.Write = r.DescribeWrite(place, hit)
	} else {
		stop.Read = r.DescribeRead(place, hit)
	}
	return stop, nil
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
		probes := traps.probes()
		probes.Signals = false // the program may handle a fault, and go on
		for _, direction := range []engine.Direction{engine.Forward, engine.Backward} {
			if err := r.Seek(ctx, from.Position); err != nil {
				return none, err
			}
			if hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: direction, Probes: probes}); err != nil || hit.Cause == engine.AtBreakpoint {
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
