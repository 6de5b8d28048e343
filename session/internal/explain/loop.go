package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

// busyLoop finds the innermost call in own code that has run for a good part of a hang, and shows what its last rounds do.
func busyLoop(q *inquiry) *finding {
	const followedTests = 3
	if q.failure.Kind != Hang || len(q.failure.Waits.Busy) == 0 && q.failure.Waits.Waits != nil && !q.failure.Waits.Waits[0].Timed {
		return nil
	}
	stuck, since, ok := q.longCall()
	if !ok || !q.travel.seek(q.travel.start) {
		return nil
	}
	s := q.travel.sceneOf(q.failure.Focus)
	n := s.find(stuck)
	f, ok := flowAt(s.stack.Program, s.stack.PCOf(n))
	if !ok {
		return nil
	}
	steps := []Step{s.inFrame(hosted(s, n)).step(Failed, "%s; %s has run for at least the last %d%% of the run's branches, without returning",
		q.failure.Headline, stuck.function, 100*(q.travel.start.Tick-since.Tick)/q.travel.start.Tick)}
	var round []Step
	var leads []lead
	tell := func(step Step) {
		if !slices.ContainsFunc(round, func(told Step) bool { return sameLine(told.Site, step.Site) }) {
			step.cost = len(round)
			round = append(round, step)
		}
	}
	for rank, b := range q.lastRound(s, n, f, since) {
		if s = q.travel.visit(b.at); s == nil {
			break
		}
		step := s.step(Looping, "the loop calls %s", s.stack.Program.LocationAt(uint64(b.Target)).Function)
		if b.Conditional {
			if s = q.decisions.backToComparison(); s == nil {
				break
			}
			step = s.step(Looping, "the loop makes this test%s", operandsText(", last on ", s.usage().Operands))
			if rank < followedTests {
				leads = append(leads, s.leads(lead{forked: true}, s.usage().Operands...)...)
			}
		}
		tell(step)
		if own := s.site.Own; own.Inlined && s.stack.Frame(own.Number+1).IsOwn() {
			tell(s.inFrame(own.Number+1).step(Looping, "calls %s, which is inlined, and in which the loop makes a test", own.Function))
		}
	}
	slices.SortStableFunc(round, newestFirst)
	return q.pursue(append(steps, round...), leads)
}

// pass is the latest time that a branch has run.
type pass struct {
	engine.Branch
	at engine.Position
}

// lastRound returns the tests and direct calls that frame n has made at the end of the run. First come the tests that jump back, the
// farthest first, since those close its outermost loop. Then come the other tests, in the order of the code.
func (q *inquiry) lastRound(s *scene, n int, f flow, since engine.Position) (all []pass) {
	const ticks, most = 1024, 16
	var list []engine.Breakpoint
	for i, b := range f.branches {
		if b.Conditional || b.Call && s.stack.Program.LocationAt(uint64(b.Target)).Function != "" {
			list = append(list, engine.Breakpoint{ID: i, Addr: b.PC, Condition: engine.Condition{Thread: s.who.TID}})
		}
	}
	program, id, latest := s.stack.Program, s.stack.Frame(n).ID(), map[int]engine.Position{}
	probes := &engine.Probes{Breakpoints: breakpointsAt(list)}
	// A call may take longer than the stretch, so that ends at the frame's own latest test.
	if !q.decisions.backInCall(s, n, f, f.conditionals()) || before(q.travel.replay.Position(), since) {
		return nil
	}
	end := q.travel.replay.Position()
	latest[f.next(end.PC)] = end
	ok := q.travel.walk(q.travel.earlier(end, ticks), end, probes, func(view engine.View, hit engine.Hit) bool {
		if now, _, err := program.FrameID(inspect.ThreadOf(view, hit.TID)); err == nil && now == id && !before(hit.At, since) {
			latest[hit.ID] = hit.At
		}
		return true
	})
	if !ok {
		return nil
	}
	for _, i := range slices.Sorted(maps.Keys(latest)) {
		all = append(all, pass{f.branches[i], latest[i]})
	}
	rank := func(p pass) int {
		if !p.Conditional {
			return 1
		}
		return min(int(p.Target)-int(p.PC), 0)
	}
	slices.SortStableFunc(all, func(a, b pass) int { return cmp.Compare(rank(a), rank(b)) })
	return all[:min(len(all), most)]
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

// longCall returns the innermost call in own code that has lasted from a moment well before the end.
func (q *inquiry) longCall() (stuck call, since engine.Position, ok bool) {
	const part = 10
	s := q.travel.sceneOf(q.failure.Focus)
	who, image := s.who, q.travel.replay.Recording.Image(q.travel.start.Image)
	var candidates []call
	for n := 0; n < inspect.SearchDepth && s.stack.Frame(n) != nil; n++ {
		if f := s.stack.Frame(n); !f.Inlined && !f.Tail && s.hostsOwn(n) {
			candidates = append(candidates, callOf(f))
		}
	}
	if q.travel.start.Tick == 0 || !q.travel.ok(q.travel.replay.SeekTick(q.travel.ctx, image.ID, q.travel.start.Tick-(q.travel.start.Tick-image.Start.Tick+part-1)/part)) {
		return stuck, since, false
	}
	since = q.travel.replay.Position()
	for _, c := range candidates {
		if !q.travel.seek(since) {
			break
		}
		focus, err := who.Focus(q.travel.replay.Moment)
		if err != nil {
			break // it had not been started
		}
		if s = q.travel.sceneOf(focus); s.find(c) >= 0 && q.travel.outlives(s, s.find(c), q.travel.start) {
			return c, since, true
		}
	}
	return stuck, since, false
}
