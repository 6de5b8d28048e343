package step

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
)

// The engine does not look out for events. The log says where they are, and a move that has passed one is taken back to it.

// caught is an event that a catchpoint matches.
type caught struct {
	engine.Event
	at engine.Position
	id int
}

func catchesEvents(b *cursor.Breakpoint) bool { return b.Catch != nil && b.Catch.Events != nil }

// nearestCaught returns the first caught event after from, on the way to a limit, or nil.
func (r *runner) nearestCaught(ctx context.Context, from, limit engine.Position) (nearest *caught, _ error) {
	recording := r.replay.Recording
	for _, b := range slices.Backward(r.active()) { // so that the lowest id wins a tie
		if !catchesEvents(b) {
			continue
		}
		event, err := recording.Nearest(ctx, b.Catch.Events, from, limit, func(e engine.Event) bool { return recording.MomentOf(e) != from })
		if err != nil {
			return nil, err
		} else if event != nil {
			limit = recording.MomentOf(*event)
			nearest = &caught{*event, limit, b.ID}
		}
	}
	return nearest, nil
}

func (r *runner) stopAtCaught(ctx context.Context, c *caught) (*cursor.StopInfo, error) {
	event, err := r.replay.Recording.Describe(ctx, c.Event)
	if err != nil {
		return nil, err
	}
	r.skipWrite = false
	stop, err := cursor.SeekEvent(ctx, r.replay, c.Event)
	stop.Stop, stop.Breakpoint, stop.Note = cursor.StopBreakpoint, c.id, event.Text
	return &stop, err
}

// catchingEvents makes a move, and ends it at the first caught event that it came to.
func (r *runner) catchingEvents(ctx context.Context, move func() (*cursor.StopInfo, error)) (*cursor.StopInfo, error) {
	from := r.replay.Position()
	stop, err := move()
	if err != nil || !slices.ContainsFunc(r.active(), catchesEvents) || r.replay.Position().Image != from.Image {
		return stop, err
	}
	c, err := r.nearestCaught(ctx, from, r.replay.Position())
	if err != nil || c == nil || c.at == r.replay.Position() && stop != nil && (stop.Breakpoint != 0 || stop.Stop == cursor.StopSignal) {
		return stop, err
	}
	return r.stopAtCaught(ctx, c)
}

// runFarCatching is runFar, but goes straight to a caught event if nothing stops it on the way.
func (r *runner) runFarCatching(ctx context.Context) (*cursor.StopInfo, error) {
	from := r.replay.Position()
	c, err := r.nearestCaught(ctx, from, edgeOf(r.replay, r.direction))
	if err != nil {
		return nil, err
	}
	if c != nil && len(r.variables()) == 0 {
		onlyEvents := !slices.ContainsFunc(r.active(), func(b *cursor.Breakpoint) bool { return !catchesEvents(b) })
		hit := false
		if onlyEvents {
			hit, err = faultsBetween(ctx, r.replay, from, c.at)
		} else {
			hit, err = r.hitsBetween(ctx, from, c.at)
		}
		if err != nil {
			return nil, err
		} else if !hit {
			return r.stopAtCaught(ctx, c)
		}
	}
	if c == nil {
		return r.runFar(ctx)
	}
	return r.catchingEvents(ctx, func() (*cursor.StopInfo, error) { return r.runFar(ctx) })
}

func edgeOf(r *cursor.Replay, direction engine.Direction) engine.Position {
	image := r.Recording.Image(r.Position().Image)
	if direction == engine.Backward {
		return image.Start
	}
	return image.End
}

// faultsBetween reports whether a signal would stop a run from one position to another.
func faultsBetween(ctx context.Context, r *cursor.Replay, from, to engine.Position) (bool, error) {
	fault, err := r.Recording.Nearest(ctx, nil, from, to, func(e engine.Event) bool {
		signal, ok := e.Signal()
		return ok && (signal.Fault || signal.Fatal) && e.Position != from
	})
	return fault != nil, err
}
