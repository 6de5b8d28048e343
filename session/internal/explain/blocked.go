package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/waits"
)

// blocked shows who waits for what when there is no cycle. A holder's own wait follows the wait for it.
func blocked(q *inquiry) *finding {
	const most = 4
	var steps []Step
	told := 0
	for all := slices.Clone(q.failure.Waits.Waits); len(all) > 0 && told < most; {
		w := all[0]
		all = all[1:]
		if !slices.ContainsFunc(steps, func(s Step) bool { return s.Role == Waiting && sameLine(s.Site, w.Site) }) {
			more := slices.DeleteFunc(q.waitSteps(w), func(s Step) bool { return s.Role == Holding && slices.ContainsFunc(steps, s.isAt) })
			steps, told = append(steps, more...), told+1
		}
		if n := slices.IndexFunc(all, func(other waits.Wait) bool { return len(w.Holders) > 0 && other.Who == w.Holders[0].Who }); n > 0 {
			all[0], all[n] = all[n], all[0]
		}
	}
	if steps == nil {
		return nil
	}
	return &finding{steps: q.whyBlocked(steps, "ttd found no cycle among the waits")}
}

// whyBlocked adds to some waits the tests that led to them, and why their locks were kept and their conditions not signalled.
func (q *inquiry) whyBlocked(steps []Step, end string) []Step {
	t := q.newTrail(steps, nil)
	for n, s := range steps {
		from := lead{path: steps[:n+1], distance: toOperand, aside: true, forked: true}
		if s.At.Position.Image != q.travel.start.Image {
			continue
		}
		outer := from
		outer.path = append(slices.Clip(from.path), q.unwrapped(s))
		if s.Role == Holding {
			t.later(outer, q.travel.start, t.unreleased)
			t.later(from, q.travel.start, t.callsSince)
			continue
		}
		t.later(from.besides(forCall), engine.Position{}, t.caller)
		t.later(from, q.travel.start, t.channels)
		t.later(from, q.travel.start, t.counted)
		t.later(from, q.travel.start, t.wokeAnother)
		t.later(from, engine.Position{}, t.deferred)
		for _, from := range []lead{outer, from} {
			if name := awaitedIn(from.path[len(from.path)-1].Source); name != "" {
				t.later(from, q.travel.start, func(l *lead) { t.unsignalled(l, name) })
				break
			}
		}
	}
	// A mistake that turns up on the way may not be why they wait, and does not take their place.
	more := slices.DeleteFunc(t.run().steps, func(s Step) bool { return slices.ContainsFunc(steps, s.isAt) })
	all := slices.Concat(steps, more)
	for n := range all {
		all[n].end = end
	}
	return all
}

// unwrapped moves a step that locks or waits out of the thin functions that only do so for their callers.
func (q *inquiry) unwrapped(step Step) Step {
	s := q.travel.revisit(step)
	for s != nil && step.isThin && s.callerFrame() >= 0 && lockingOrWait().MatchString(step.Own.Function+"(") && q.linesIn(s, unlocking()) == nil {
		if _, isUnderTest := s.line().statement.Outer(); isUnderTest && step.Role != Holding {
			break
		}
		s = s.inFrame(s.callerFrame())
		step = s.step(step.Role, "")
	}
	return step
}
