package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/session/internal/waits"
	"github.com/ttd/ttd/symbols"
)

// A value that is wrong through a race has a sound history of its own. What is wrong is where its user let other threads in.

var (
	// waiting matches a wait on a condition variable that leaves the test to its caller.
	waiting = lazy.Regexp(`(?i)cond_\w*wait\(|(\.|->)wait\(\w+\)|(cond|cv)\w*\.wait\(\)`)
	// notLocking matches a try whose outcome is dropped, and a guard that ends at once for want of a name.
	notLocking    = lazy.Regexp(`(?i)^[\w.>-]*try_?r?lock\([^;]*\);?$|^(std::)?(lock_guard|unique_lock|scoped_lock)(<.*>)? ?[({]`)
	lockingOrWait = lazy.Regexp(`(?i)(lock|wait)\w* ?[({<]`)
)

// withInterleaving adds where the calls that are nearest the failure last gave up a lock.
func (q *inquiry) withInterleaving(found *finding) *finding {
	const maxCalls, deepest = 4, 2
	isSpinning := q.failure.Kind == Hang && found.steps[0].Role == Failed // each search would cross all of that
	if q.failure.Kind == Deadlock || isSpinning || len(q.travel.replay.Recording.Image(q.travel.start.Image).Threads) == 1 {
		return found
	}
	defer q.addEarlierWaits(found)
	asked := map[call]bool{} // and whether that was for a line that others can affect
	for _, of := range nearestFirst(found.steps) {
		for n, tried := of.Own.Number, 0; n >= 0 && tried < deepest && len(asked) < maxCalls && of.isOwn && of.Role != Waiting; tried++ {
			s := q.travel.revisit(of)
			if s == nil {
				return found
			}
			s, n = s.inFrame(n), s.stack.OwnFrame(n+1)
			c, isShared := callOf(s.frame()), s.mayUseShared()
			if wasShared, was := asked[c]; was && (wasShared || !isShared) || q.travel.here().who != s.who {
				continue
			}
			if lines := q.linesIn(s, lockingOrWait()); lines != nil {
				asked[c] = isShared
				for _, step := range guarding(of, q.openings(s, lines)) {
					found.insert(step)
				}
			}
		}
	}
	return found
}

// guarding gives some steps the distance of what could have kept another from going wrong.
func guarding(of Step, steps []Step) []Step {
	for n := range steps {
		steps[n].distance = min(of.distance, toSkipped) + toGuard
	}
	return steps
}

var waiters = []string{"pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", "sync.(*Cond).Wait"}

// addEarlierWaits looks at the last wait of each thread that takes part, in whichever call that was.
func (q *inquiry) addEarlierWaits(found *finding) {
	const maxThreads, maxWaits, reach = 4, 8, 1 << 20
	var asked []waits.Who
	for _, of := range nearestFirst(found.steps) {
		if !of.isOwn || of.Role == Waiting || slices.Contains(asked, of.Who) || len(asked) == maxThreads || !q.travel.seek(of.At.Position) {
			continue
		}
		asked = append(asked, of.Who)
		probes := engine.Probes{Breakpoints: breakpointsAt(inspect.EntriesOf(q.travel.replay.Program(), engine.Condition{Thread: of.Who.TID}, waiters...))}
		for n := 0; n < maxWaits; n++ {
			if _, waited := q.travel.runBackWithin(reach, q.travel.replay.Position(), probes); !waited {
				break
			} else if s := q.travel.here(); s.who == of.Who {
				s = q.travel.revisit(q.unwrapped(s.step(Checked, "")))
				found.insertNew(guarding(of, q.uncheckedWait(s, of)))
				break
			}
		}
	}
}

// mayUseShared reports whether the scene's line is not known to name only its call's own variables, and its results.
func (s *scene) mayUseShared() bool {
	mentions := s.line().mentions()
	return len(mentions) == 0 || slices.ContainsFunc(mentions, func(m mention) bool {
		isResult := m.text == s.line().assigned() && strings.HasPrefix(m.text, "*") && s.onStack(m.span.Addr)
		return m.span.Len > 0 && !s.isLocal(m.span.Addr) && !isResult
	})
}

// linesIn returns where the lines of a scene's function begin that match a pattern, and where they make their calls.
// An optimiser may begin one line before another, whose call comes first.
func (q *inquiry) linesIn(s *scene, pattern *regexp.Regexp) (addresses []engine.Addr) {
	own := s.site.Own
	f, _ := flow.At(s.stack.Program, s.stack.PCOf(own.Number)) // without one it holds nothing
	calls := s.callsByLine(f)
	for _, line := range q.travel.linesLike(own.File, own.Line, pattern) {
		addresses = append(addresses, calls[line.line]...)
		for _, place := range placesOf(s.stack.Program, own.File, line.line, "") { // it may begin in a function that is inlined
			if f.Holds(engine.Addr(place.PC)) {
				addresses = append(addresses, engine.Addr(place.PC))
			}
		}
	}
	return addresses
}

// openings goes back over some lines of a scene's call, to the last that locks. It tells of those that let other threads in.
func (q *inquiry) openings(s *scene, lines []engine.Addr) (steps []Step) {
	const maxLines = 3
	use, isShared := s.step(Called, ""), s.mayUseShared()
	f, _ := flow.At(s.stack.Program, s.stack.PCOf(use.Own.Number)) // the lines are in it
	for n, tried := use.Own.Number, 0; tried < maxLines && q.decisions.backInCall(s, n, f, lines); tried++ {
		s = q.travel.here()
		if n = s.stack.Find(0, func(f *symbols.Frame) bool { return f.Function == use.Own.Function }); n < 0 {
			break
		}
		switch at := s.inFrame(n); {
		case sameLine(at.site, use.Site) || at.line().names("defer"):
		case waiting().MatchString(at.line().code):
			return append(steps, q.uncheckedWait(at, use)...)
		case notLocking().MatchString(at.line().code):
			return append(steps, at.step(Checked, "%s may hold no lock after this, and goes on to %s", s.who, lineFrom(at, use)))
		case !unlocking().MatchString(at.line().code):
			return steps
		case isShared && steps == nil && !lockingOrWait().MatchString(use.Source):
			steps = []Step{at.step(Checked, "%s unlocks, and this call does not lock again before %s", s.who, lineFrom(at, use))}
		}
	}
	return steps
}

// uncheckedWait tells of the test that a scene's wait is under, if that is not made again before a later step.
func (q *inquiry) uncheckedWait(s *scene, use Step) []Step {
	const maxTests = 8
	if s == nil || !s.hasOwn() {
		return nil
	}
	wait := s.step(Checked, "%s waits, and does not make the test that led to that again before %s", s.who, lineFrom(s, use))
	g := newGoal(s, wait)
	for n, tests := wait.Own.Number, 0; tests < maxTests; n, tests = 0, tests+1 {
		s = q.decisions.decisionAmong(s, n, g.turnsOn)
		line := g.lineAt(s)
		if line == nil || line.statement.IsLoop() && line.statement.Encloses(g.statement) {
			break
		} else if line.statement.Encloses(g.statement) && !line.statement.Is(g.statement) {
			test := line.scene.step(Checked, "%s makes the test that leads to the wait", s.who)
			again := engine.Breakpoint{Addr: s.Position().PC, Condition: engine.Condition{Thread: s.site.At.TID}}
			if _, repeats := q.travel.firstHit(wait.At.Position, use.At.Position, again); !repeats {
				return []Step{test, wait}
			}
			break
		}
	}
	return nil
}
