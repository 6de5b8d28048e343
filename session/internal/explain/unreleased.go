package explain

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/lazy"
)

var unlocking = lazy.Regexp(`(?i)unlock\w*\(`)

// unreleased tells what has become of the lines that unlock, in the function that took a lock, since it did.
func (t *trail) unreleased(l *lead) {
	taken := l.path[len(l.path)-1]
	for _, skip := range t.q.skipsAfter(unlocking(), taken) {
		s := t.q.travel.visit(skip.at)
		if from := *l; s != nil && skip.ran {
			t.add(&from, s.onLine(skip.line).step(Called, "runs this line, and still holds the lock"))
		} else if s != nil {
			for _, way := range s.returnBefore(skip) {
				t.add(new(*l), way)
			}
			t.tellSkip(from, s, "the unlock on "+skip.from(s))
		}
	}
}

// returnBefore tells of the return that ends the body of the scene's if, when that has passed by an unlock further down.
func (s *scene) returnBefore(unlock skip) []Step {
	test := s.line().statement
	if !test.IsCheck() || s.site.Own.File != unlock.file || unlock.line < test.Line() || test.Encloses(test.At(unlock.line)) {
		return nil
	}
	for n := test.Line() + 1; test.Encloses(test.At(n)) && !s.onLine(n).line().names("else"); n++ {
		if outer, _ := test.At(n).Outer(); outer.Is(test) && strings.HasPrefix(s.onLine(n).line().code, "return") {
			return []Step{s.bySource(n, Called, "returns, and still holds the lock")}
		}
	}
	return nil
}

// deferred tells of the latest call that a waiting goroutine's function has put off, as it may be what would end the wait.
func (t *trail) deferred(l *lead) {
	const farthestAbove = 12
	wait := l.path[len(l.path)-1]
	s := t.q.travel.revisit(wait)
	for n := wait.Own.Line - 1; s != nil && n > wait.Own.Line-farthestAbove; n-- {
		line := s.onLine(n).line()
		if !s.line().statement.Abuts(line.statement) {
			return
		} else if strings.HasPrefix(line.code, "defer ") {
			t.add(l, s.bySource(n, Called, "puts this call off until after the wait on line %d", wait.Own.Line))
			return
		}
	}
}

// skipsAfter is skipsIn for the rest of the call that a step is in.
func (q *inquiry) skipsAfter(pattern *regexp.Regexp, step Step) (all []skip) {
	s := q.travel.revisit(step)
	if s == nil {
		return nil
	}
	f, ok := flow.At(s.stack.Program, s.stack.PCOf(step.Own.Number))
	if !ok {
		return nil
	}
	lines, last := q.travel.linesLike(step.Own.File, step.Own.Line, pattern), step.At.Position
	// The call's last branch marks how far it has got.
	var list []engine.Breakpoint
	for n, b := range f.Branches {
		list = append(list, engine.Breakpoint{ID: n, Addr: b.PC})
	}
	isSame, count := inFrame(s, step.Own.Number), 0
	const maxBranches = 2000
	q.travel.walk(last, q.travel.start, &engine.Probes{Breakpoints: breakpointsAt(list)}, func(view engine.View, hit engine.Hit) bool {
		if count++; !isSame(view, hit) {
			return count < maxBranches
		}
		last = hit.At
		return count < maxBranches && !f.Branches[hit.ID].Return
	})
	for _, line := range lines {
		places := placesOf(s.stack.Program, step.Own.File, line.line, step.Own.Function)
		if len(places) > 0 && q.lastChance(&line, places, step.At.Position, last) && q.travel.here().who == step.Who {
			all = append(all, line)
		}
	}
	return all
}

// callsSince tells of the calls that lead from the function which took a lock to where its holder waits.
func (t *trail) callsSince(l *lead) {
	const deepest = 6
	taken := l.path[len(l.path)-1]
	wait := slices.IndexFunc(t.start, func(s Step) bool { return s.Role == Waiting && s.Who == taken.Who })
	s := t.q.travel.revisit(taken)
	if s == nil || wait < 0 {
		return
	}
	taker := callOf(s.frame())
	if s = t.q.travel.revisit(t.start[wait]); s == nil {
		return
	}
	for n, outermost := s.site.Own.Number, s.find(taker); n >= 0 && n < outermost && outermost-n <= deepest; n = s.stack.OwnFrame(n + 1) {
		if call, ok := t.callOf(s.inFrame(n)); ok {
			from := *l
			t.add(&from, call)
		}
	}
}
