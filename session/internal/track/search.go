package track

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
)

// change is a new value, and the one before it.
type change struct{ old, new *sample }

func changesIn(samples []*sample) (changes []change) {
	for i := 1; i < len(samples); i++ {
		if samples[i].isNewAfter(samples[i-1]) && samples[i].holds {
			changes = append(changes, change{samples[i-1], samples[i]})
		}
	}
	return changes
}

// search finds changes ever further from a moment of the call, in one direction.
type search struct {
	*Variable
	replay    Replay
	condition Condition
	direction engine.Direction

	start, reached, limit engine.Position
	done                  bool
	edge                  *sample // the furthest so far, or nil
	stops                 int     // about how many one walk may make
	least                 float64 // progress that the caller knows of

	// Backwards, the next walk covers ticks, unless that goes more than half way to where a walk made too many stops.
	ticks, crowded engine.Tick
}

const (
	firstTicks = 64
	firstStops = 256
)

// newSearch starts at a moment of the call. It may move the replay.
func (v *Variable) newSearch(ctx context.Context, r Replay, direction engine.Direction, from engine.Position, condition Condition) (*search, error) {
	image := r.Recording.Image(from.Image)
	s := &search{Variable: v, replay: r, condition: condition, direction: direction, start: from, reached: from, limit: image.End,
		stops: firstStops, ticks: firstTicks}
	if direction == engine.Backward {
		s.limit = image.Start
	}
	switch {
	case v.call.began && from == v.call.first && v.call.first != image.Start:
		s.edge, s.done = nothing, direction == engine.Backward
		return s, nil
	case v.call.ended && from == v.call.last:
		s.done = direction == engine.Forward
		return s, nil
	case r.Position() != from:
		if err := r.Engine.Seek(ctx, from); err != nil {
			return nil, err
		}
	}
	// A thread may have been switched out just short of a point.
	if k, n := v.call.find(r.Moment); n == 0 || n > 0 && direction == engine.Forward {
		now := s.newSampler()
		now.read(r.Moment, k, n, engine.Hit{At: from, TID: engine.TID(k.Thread.ID())})
		if len(now.samples) > 0 && v.isDescribedAt(k, n) {
			s.edge = now.samples[0]
		}
	}
	if s.edge == nil && direction == engine.Forward {
		var err error
		s.edge, err = v.lastSample(ctx, r, from)
		return s, err
	}
	return s, nil
}

// lastSample returns the latest value that is known at a moment of the call, or nil if the recording starts too late.
func (v *Variable) lastSample(ctx context.Context, r Replay, at engine.Position) (*sample, error) {
	s, err := v.newSearch(ctx, r, engine.Backward, at, nil)
	for err == nil && s.edge == nil && !s.done {
		var samples []*sample
		if samples, err = s.walkBack(ctx); len(samples) > 0 {
			return samples[len(samples)-1], err
		}
	}
	if err != nil {
		return nil, err
	}
	return s.edge, nil
}

func (s *search) newSampler() *sampler {
	return &sampler{Variable: s.Variable, moment: s.replay.Moment, condition: s.condition}
}

// next makes one more walk, and returns the changes that it shows, nearest first.
func (s *search) next(ctx context.Context) ([]change, error) {
	walk := s.walkOn
	if s.direction == engine.Backward {
		walk = s.walkBack
	}
	samples, err := walk(ctx)
	changes := changesIn(samples)
	if s.direction == engine.Backward {
		slices.Reverse(changes)
	}
	return changes, err
}

// walkOn goes forwards until it has made its stops, or has found a change and made a few more.
func (s *search) walkOn(ctx context.Context) ([]*sample, error) {
	const patience = 4 << 10 // ticks
	sampler, paused := s.newSampler(), false
	if s.edge != nil {
		sampler.samples = []*sample{s.edge}
	}
	visit := func(view engine.View, hit engine.Hit) *engine.Probes {
		if s.call.endsAt(view) {
			return nil
		}
		sampler.visit(view, hit)
		if paused = len(sampler.samples) > s.stops; paused {
			return nil
		}
		return sampler.arm(view)
	}
	// Walks grow, so that a change is not kept back for long while nothing more is found.
	to, tick := s.limit, s.reached.Tick+max(s.ticks, patience)
	if tick < to.Tick {
		to = engine.AtTick(to.Image, tick)
	}
	whole := progress(s.start.Tick, s.limit.Tick)
	_, last, err := s.replay.Engine.Walk(ctx, engine.Walk{From: s.reached, To: to, Probes: sampler.arm, Visit: visit,
		Progress: func(now engine.Tick) float64 { return max(s.least, whole(now)) }})
	if err != nil {
		return nil, err
	}
	if last.Compare(s.call.last) > 0 {
		s.call.last = last
	}
	s.ticks, s.reached = 4*distance(s.start.Tick, last.Tick), last
	s.done = s.call.ended && last == s.call.last || !paused && to == s.limit
	if n := len(sampler.samples); n > 0 {
		s.edge = sampler.samples[n-1]
	}
	return sampler.samples, nil
}

// walkBack replays a stretch that ends where the last one began. It gives up one that needs too many stops.
func (s *search) walkBack(ctx context.Context) ([]*sample, error) {
	const fewestTicks = 4
	end, ticks := s.reached, s.ticks
	if s.crowded != 0 && s.crowded < end.Tick {
		ticks = min(ticks, max((end.Tick-s.crowded)/2, fewestTicks))
	}
	from := s.limit
	if end.Tick-s.limit.Tick > ticks {
		from = engine.AtTick(end.Image, end.Tick-ticks)
	}
	sampler, crowded := s.newSampler(), false
	var began *engine.Position
	visit := func(view engine.View, hit engine.Hit) *engine.Probes {
		here := view.Position()
		if s.call.ended && here == s.call.last {
			return nil
		}
		if hit.Cause == engine.AtBreakpoint && s.call.edgeAt(view) == beginning {
			sampler.restart()
			began = &here
		}
		sampler.visit(view, hit)
		if crowded = sampler.stops > s.stops && end.Tick-here.Tick > fewestTicks; crowded {
			return nil
		}
		return sampler.arm(view)
	}
	whole := progress(s.start.Tick, s.limit.Tick)
	first, last, err := s.replay.Engine.Walk(ctx, engine.Walk{From: from, To: end, Probes: sampler.arm, Visit: visit,
		Progress: func(now engine.Tick) float64 { return max(s.least, whole(end.Tick-(now-from.Tick))) }})
	if err != nil {
		return nil, err
	}
	if crowded {
		s.crowded = last.Tick
		return nil, nil
	}
	if began != nil {
		first = *began
		s.call.first, s.call.began = first, true
	} else if first.Compare(s.call.first) < 0 {
		s.call.first = first
	}
	s.reached, s.ticks, s.done = first, 4*ticks, began != nil || from == s.limit
	if sampler.stops > s.stops/4 && len(sampler.samples) < 2 {
		s.stops *= 2 // the stops are needed, and small walks would only add seeks to them
	}
	samples := sampler.samples
	if n := len(samples); s.edge != nil && (n == 0 || !s.edge.equals(samples[n-1])) {
		samples = append(samples, s.edge)
	}
	if len(samples) > 0 {
		s.edge = samples[0]
	}
	return samples, nil
}
