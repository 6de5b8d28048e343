package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/lazy"
)

// busyLoop finds the innermost call in own code that has run for a good part of a hang, and shows what a round does.
func busyLoop(q *inquiry) *finding {
	if q.failure.Kind != Hang || len(q.failure.Waits.Busy) == 0 && q.failure.Waits.Waits != nil && !q.failure.Waits.Waits[0].Timed {
		return nil
	}
	stuck, entry, ok := q.longCall()
	if !ok {
		return nil
	}
	r := q.earlyRound(stuck, entry)
	if r == nil || !q.travel.seek(q.travel.start) {
		return nil
	}
	s := q.travel.sceneOf(q.failure.Focus)
	first := s.inFrame(hosted(s, s.find(stuck))).step(Failed, "%s; %s has run for the last %d%% of the run's branches, without returning",
		q.failure.Headline, stuck.function, 100*(q.travel.start.Tick-entry.Tick)/q.travel.start.Tick)
	first.toReason = 0
	t := q.newTrail([]Step{first}, nil)
	var tests tested
	for _, p := range r.passes {
		if p.Conditional && !r.Asserts(p.Branch) {
			tests.add(q.travel.codeAt(p.PC), slices.Contains(r.exits, p.PC))
		}
	}
	for _, p := range r.passes {
		from := lead{path: t.start, distance: r.distanceOf(p, tests.bearingOf(q.travel.codeAt(p.PC))), forked: true}
		t.later(from, p.at, func(l *lead) { t.tellPass(l, p) })
		if p.Call && p.Target != 0 {
			t.later(from.besides(toOperand), p.at, func(l *lead) { t.advancesIn(l, p) })
		}
	}
	if s = q.travel.revisit(first); s != nil {
		for n := hosted(s, s.find(stuck)); n <= s.find(stuck); n++ {
			t.steps = append(t.steps, s.inFrame(n).withoutCode()...)
		}
	}
	return t.run()
}

var jumping = lazy.Regexp(`\b(continue|goto|break|for|while)\b`)

// tellPass tells of a branch or a line of a loop, and queues the operands of a test.
func (t *trail) tellPass(l *lead, p pass) {
	s := t.q.travel.visit(p.at)
	if s != nil && p.Conditional {
		s = t.q.decisions.backToComparison()
	}
	if s == nil || !s.hasOwn() {
		return
	}
	from, step := *l, s.step(Looping, "the loop runs this line")
	switch callee := s.stack.Program.LocationAt(uint64(p.Target)).Function; {
	case p.Conditional:
		step = s.testStep(Looping, "the loop makes this test")
	case p.Call && callee != "":
		step = s.step(Looping, "the loop calls %s", Brief(callee))
	case !p.Call && p.Target != 0 && s.isInDoubt() && !jumping().MatchString(s.line().code):
		return // the compiler's own jump
	}
	if !p.Conditional {
		step.worth = plain
	}
	if following().MatchString(s.line().code) && !onLineOf(t.steps, step) {
		t.later(lead{path: append(slices.Clip(l.path), step), distance: toOperand}, s.Position(), t.circle)
	}
	t.add(l, step)
	if own := s.site.Own; own.Inlined && s.stack.Frame(own.Number+1).IsOwn() && s.stack.Frame(own.Number+1).Function != own.Function {
		call, caller := s.inFrame(own.Number+1).step(Looping, "the loop runs code of %s, which is inlined here", Brief(own.Function)), from
		call.distance = forCall
		t.add(&caller, call)
	}
	if p.Conditional {
		t.enqueue(*l, s.leads(from, s.usage().Operands...))
	}
}

// hosted returns the innermost own frame that is inlined into machine frame n, or else n.
func hosted(s *scene, n int) int {
	best := n
	for n--; n >= 0 && s.stack.Frame(n).Inlined; n-- {
		if s.stack.Frame(n).IsOwn() {
			best = n
		}
	}
	return best
}

// longCall returns the innermost call in own code that has lasted for a good part of the run, and when it began.
func (q *inquiry) longCall() (stuck call, entry engine.Position, ok bool) {
	const part, deepest = 10, 64
	for n := 0; n < deepest && q.travel.seek(q.travel.start); n++ {
		s := q.travel.sceneOf(q.failure.Focus)
		frame := s.stack.Frame(n)
		if frame == nil {
			break
		}
		f, ok := flow.At(s.stack.Program, s.stack.PCOf(n))
		if !ok || frame.Inlined || frame.Tail || !s.hostsOwn(n) {
			continue
		}
		stuck = callOf(frame)
		if _, loops := f.LoopAround(engine.Addr(f.Entry)); loops && !f.Go && s.who == q.travel.here().who {
			q.travel.backToCall(s.stack, n) // each round passes its entry
		} else {
			q.decisions.backInCall(s, n, f, nil)
		}
		if entry = q.travel.replay.Position(); entry.Image != q.travel.start.Image {
			entry = q.travel.earlier(q.travel.start, q.travel.length())
		}
		if q.travel.start.Tick-entry.Tick > q.travel.length()/part {
			return stuck, entry, q.travel.err == nil
		}
	}
	return stuck, entry, false
}

// earlyRound returns a round that is like the last. From an early one, a search for what the loop never changes need not cross
// all the spinning.
func (q *inquiry) earlyRound(c call, entry engine.Position) *round {
	spin := q.travel.start.Tick - entry.Tick
	last := q.roundAt(c, q.travel.earlier(q.travel.start, min(spin/2, roundTicks)))
	// The end may lie in one long call, such as that which enlarges a buffer.
	for back := 4 * roundTicks; last == nil && back < spin; back *= 4 {
		last = q.roundAt(c, q.travel.earlier(q.travel.start, back))
	}
	for _, part := range []engine.Tick{1 << 15, 256, 16} {
		if r := q.roundAt(c, q.travel.earlier(q.travel.start, spin-spin/part)); last != nil && last.isLike(r) {
			return r
		}
	}
	return last
}

// hangerAt shows the thread or goroutine that hangs at an earlier moment, or returns nil.
func (q *inquiry) hangerAt(at engine.Position) *scene {
	if !q.travel.seek(at) {
		return nil
	}
	focus, err := q.travel.first.Who.Focus(q.travel.replay.Moment)
	if err != nil {
		return nil // it had not been started
	}
	return q.travel.sceneOf(focus)
}
