package events

import (
	"context"

	"github.com/ttd/ttd/engine"
)

// Nearest returns the event of one image that is nearest to from, matches a query and is accepted, or nil.
// It looks from one position to another, in either direction, with both included.
func (r *Recording) Nearest(ctx context.Context, q *Query, from, to engine.Position, accept func(engine.Event) bool) (found *engine.Event, err error) {
	backward := to.Compare(from) < 0
	first, last := from, to
	if backward {
		first, last = to, from
	}
	lowest := r.firstEventFrom(first)
	within := engine.EventRange{Image: from.Image, From: lowest, Backward: backward}
	if backward {
		within.From = last.Event
	}
	inRange := func(e engine.Event) bool { return lowest <= e.Position.Event && e.Position.Event <= last.Event }
	err = r.eachMatchWhile(ctx, q, within, inRange, func(c *candidate) bool {
		if at := r.MomentOf(c.Event); first.Compare(at) <= 0 && at.Compare(last) <= 0 && accept(c.Event) {
			found = new(c.Event)
		}
		return found == nil
	})
	return found, err
}

// MomentsOf adds the moments of an image's matching events to a sample.
func (r *Recording) MomentsOf(ctx context.Context, q *Query, image engine.ImageID, into *Sample) error {
	return r.eachMatch(ctx, q, engine.EventRange{Image: image}, func(c *candidate) bool {
		into.Add(r.MomentOf(c.Event))
		return true
	})
}

// Sample keeps all of some positions, or a few thousand spread evenly.
type Sample struct {
	Count     uint64
	Positions []engine.Position
	halvings  int
}

// Add takes the next position.
func (s *Sample) Add(p engine.Position) {
	const most = 8192
	if len(s.Positions) == most {
		for n := range most / 2 {
			s.Positions[n] = s.Positions[2*n]
		}
		s.Positions = s.Positions[:most/2]
		s.halvings++
	}
	if s.Count%(1<<s.halvings) == 0 {
		s.Positions = append(s.Positions, p)
	}
	s.Count++
}
