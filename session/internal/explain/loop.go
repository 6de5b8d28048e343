package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
)

// busyLoop finds the innermost call in own code that has run for a good part of a hang, and shows the tests of its last round.
func busyLoop(q *inquiry) *finding {
	const maxTests = 24
	if q.failure.Kind != Hang || len(q.failure.Waits.Busy) == 0 && q.failure.Waits.Waits != nil && !q.failure.Waits.Waits[0].Timed {
		return nil
	}
	stuck, since, ok := q.longCall()
	if !ok || !q.seek(q.start) {
		return nil
	}
	s := q.sceneOf(q.failure.Focus)
	n := s.find(stuck)
	f, ok := flowAt(s.stack.Program, s.stack.PCOf(n))
	if !ok {
		return nil
	}
	steps := []Step{s.inFrame(s.hosted(n)).step(Failed, "%s; this call has run for at least the last %d%% of the run's branches, without returning",
		q.failure.Headline, 100*(q.start.Tick-since.Tick)/q.start.Tick)}
	var leads []lead
	var seen []engine.Addr
	for len(seen) < maxTests && q.backInCall(s, n, f, f.conditionals()) {
		at := q.replay.Position()
		if before(at, since) || slices.Contains(seen, at.PC) {
			break
		}
		seen = append(seen, at.PC)
		if s = q.backToComparison(); s == nil {
			break
		}
		if !sameLine(s.site, steps[len(steps)-1].Site) || len(steps) == 1 {
			steps = append(steps, s.step(Looping, "the loop's last round makes this test%s", operandsText(", on ", s.usage().Operands)))
			steps[len(steps)-1].cost = len(seen) / 4
		}
		leads = append(leads, s.leads(lead{forked: true}, s.usage().Operands...)...)
		if n = s.find(stuck); n < 0 {
			break
		}
	}
	return q.pursue(steps, leads)
}

// hosted returns the innermost own frame that is inlined into machine frame n, or else n.
func (s *scene) hosted(n int) int {
	best := n
	for n--; n >= 0 && s.stack.Frame(n).Inlined; n-- {
		if s.stack.Frame(n).IsOwn() {
			best = n
		}
	}
	return best
}

// longCall returns the innermost call in own code that has lasted from a moment well before the end.
func (q *inquiry) longCall() (stuck call, since engine.Position, ok bool) {
	const part = 10
	s := q.sceneOf(q.failure.Focus)
	who, image := s.who, q.replay.Recording.Image(q.start.Image)
	var candidates []call
	for n := 0; n < inspect.SearchDepth && s.stack.Frame(n) != nil; n++ {
		if f := s.stack.Frame(n); !f.Inlined && !f.Tail && s.hostsOwn(n) {
			candidates = append(candidates, callOf(f))
		}
	}
	if q.start.Tick == 0 || !q.ok(q.replay.SeekTick(q.ctx, image.ID, q.start.Tick-(q.start.Tick-image.Start.Tick+part-1)/part)) {
		return stuck, since, false
	}
	since = q.replay.Position()
	for _, c := range candidates {
		if !q.seek(since) {
			break
		}
		focus, err := who.Focus(q.replay.Moment)
		if err != nil {
			break // it had not been started
		}
		if s = q.sceneOf(focus); s.find(c) >= 0 && q.outlives(s, s.find(c), q.start) {
			return c, since, true
		}
	}
	return stuck, since, false
}

// outlives reports whether the call that is frame n has yet to end at a later moment.
func (q *inquiry) outlives(s *scene, n int, until engine.Position) bool {
	live, err := track.NewCall(s.Moment, s.stack, n).Outlives(q.ctx, q.replay.Tracked(), until)
	return q.ok(err) && live
}
