package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
)

// round is what a call does in a stretch of its loop.
type round struct {
	flow.Graph
	exits  []engine.Addr // the tests with a way out of the function that the round does not come back from
	since  engine.Position
	passes []pass // by address
}

const roundTicks engine.Tick = 1 << 20

// pass is one time that a branch has run, or the start of a line, which has only a PC.
type pass struct {
	engine.Branch
	at engine.Position
}

// roundAt returns the first pass of each branch and line that a call makes from a moment on, or nil if it is not live then.
func (q *inquiry) roundAt(c call, since engine.Position) *round {
	s := q.hangerAt(since)
	if s == nil || !s.isIn(c) {
		return nil
	}
	n := s.find(c)
	f, ok := flow.At(s.stack.Program, s.stack.PCOf(n))
	if !ok {
		return nil
	}
	left := map[engine.Addr]engine.Branch{}
	for _, row := range s.stack.Program.Statements(f.Entry) {
		left[engine.Addr(row.Start)] = engine.Branch{PC: engine.Addr(row.Start)}
	}
	for _, b := range f.Branches {
		left[b.PC] = b
	}
	r := &round{Graph: f, since: s.Position()}
	conditions := map[engine.Addr]engine.Condition{}
	for pc := range left {
		conditions[pc] = engine.Condition{Thread: s.who.TID, If: inCallAt(s, uint64(pc), n)}
	}
	// A breakpoint goes once it has been hit, so that a hot one costs few stops.
	var probes *engine.Probes
	renew := func(engine.View) *engine.Probes {
		var list []engine.Breakpoint
		for _, pc := range slices.Sorted(maps.Keys(left)) {
			list = append(list, engine.Breakpoint{Addr: pc, Condition: conditions[pc]})
		}
		probes = &engine.Probes{Breakpoints: breakpointsAt(list)}
		return probes
	}
	end := q.travel.start
	if end.Tick-r.since.Tick > roundTicks {
		end = engine.AtTick(end.Image, r.since.Tick+roundTicks)
	}
	isSame, repeats := inFrame(s, n), 0
	_, _, err := q.travel.replay.Engine.Walk(q.travel.ctx, engine.Walk{From: r.since, To: end, Probes: renew, Visit: func(view engine.View, hit engine.Hit) *engine.Probes {
		const enough = 32 // stops that cost as much as a change of the breakpoints
		if b, isNew := left[hit.At.PC]; isNew && isSame(view, hit) {
			r.passes = append(r.passes, pass{b, hit.At})
			delete(left, hit.At.PC)
		} else if repeats++; repeats%enough == 0 {
			return renew(view)
		}
		return probes
	}})
	if !q.travel.ok(err) || r.passes == nil {
		return nil
	}
	slices.SortFunc(r.passes, func(a, b pass) int { return cmp.Compare(a.PC, b.PC) })
	r.exits = f.Exits(func(b engine.Branch) bool { return r.runs(b.PC) })
	return r
}

// isLike reports whether two rounds run nearly the same code.
func (r *round) isLike(other *round) bool {
	const part = 8
	if other == nil {
		return false
	}
	shared := 0
	for _, p := range r.passes {
		if other.runs(p.PC) {
			shared++
		}
	}
	return len(r.passes)+len(other.passes)-2*shared <= shared/part
}

func (r *round) runs(pc engine.Addr) bool {
	return slices.ContainsFunc(r.passes, func(p pass) bool { return p.PC == pc })
}

// distanceOf puts first the tests that would end the loop, if they came out the other way, and then the lines that bear on them.
func (r *round) distanceOf(p pass, bears bearing) distance {
	const ends, jump, untaken, other, line, check distance = 1, 3, 4, 8, 6, 12
	isUntaken := func(pc engine.Addr) bool {
		b, ok := r.Next(pc)
		return !ok || !r.runs(b.PC)
	}
	switch {
	case !p.Conditional && !p.Call && p.Target != 0: // it may be a continue that should not be there
		return jump
	case !p.Conditional && bears != unrelated:
		return untaken - distance(bears)
	case !p.Conditional && len(r.passes) > 4*MaxSteps:
		return check
	case !p.Conditional:
		return line
	case r.Asserts(p.Branch):
		return check
	case slices.Contains(r.exits, p.PC):
		return ends
	case isUntaken(p.Target) || isUntaken(p.Next):
		return untaken
	}
	return other
}
