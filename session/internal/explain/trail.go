package explain

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/engine"
)

const (
	maxErrands = 48
	// maxRounds is how often one instruction is followed. More would only go round its loop.
	maxRounds = 2
)

// errand is a search that is still to be made. It returns a finding if that proves a cause.
type errand struct {
	distance distance
	from     engine.Position
	path     []Step
	run      func() *finding
}

// trail gathers the facts behind some steps, nearest first: where their values came from, and why their lines ran.
type trail struct {
	q       *inquiry
	start   []Step
	known   []Step // that will be told besides
	errands []errand
	steps   []Step // of all leads, for when none proves a cause
	ends    map[engine.Position]string
	rounds  map[engine.Addr]int
	storers map[engine.Span][]engine.Addr // the instructions that have been followed as storing a sum there
	seen    map[linkKey]bool
	recurs  bool   // the failure is a recursion, so that a test which could have ended a call early matters
	source  string // of the only lead, if it has been followed to its beginning
}

func (q *inquiry) newTrail(start []Step, leads []lead) *trail {
	t := &trail{q: q, start: start, ends: map[engine.Position]string{}, rounds: map[engine.Addr]int{}, seen: map[linkKey]bool{}}
	t.storers = map[engine.Span][]engine.Addr{}
	for i, l := range leads {
		leads[i].direct = !l.aside && q.backgrounds == 0 && !q.failedInAllocator && q.failure.Kind != Hang
	}
	t.enqueue(lead{path: start}, leads)
	for n := range start {
		t.askWhy(start[:n+1], start[n].distance)
	}
	return t
}

// pursue returns a finding that starts with some steps.
func (q *inquiry) pursue(start []Step, leads []lead) *finding { return q.newTrail(start, leads).run() }

func (t *trail) run() *finding {
	for n := 0; n < maxErrands && len(t.errands) > 0 && !t.q.travel.exhausted(); n++ {
		slices.SortStableFunc(t.errands, func(a, b errand) int { return cmp.Compare(a.distance, b.distance) })
		next := t.errands[0]
		t.errands = t.errands[1:]
		if next.distance > t.reach() {
			break
		} else if !t.q.travel.affords(next.from) {
			t.end(next.path, "to follow it further would take too long")
		} else if found := next.run(); found != nil {
			return found
		}
	}
	slices.SortStableFunc(t.steps, newestFirst)
	steps := slices.Concat(t.start, withoutRepeats(withoutIdle(t.steps)))
	for n, s := range steps {
		if s.Role != Called {
			steps[n].end = cmp.Or(s.end, t.ends[s.At.Position])
		}
	}
	return &finding{steps: steps, remark: t.source}
}

// reach is how far it is worth looking: a little beyond the lines that already fill the explanation, in case a mistake is there.
func (t *trail) reach() distance {
	const beyond = 3
	var lines []Step
	for _, s := range nearestFirst(slices.Concat(t.start, t.known, t.steps)) {
		if !onLineOf(lines, s) {
			if lines = append(lines, s); len(lines) == MaxSteps {
				return min(s.distance+beyond, farthest)
			}
		}
	}
	return farthest
}

func onLineOf(steps []Step, s Step) bool {
	return slices.ContainsFunc(steps, func(other Step) bool { return sameLine(other.Site, s.Site) })
}

func (t *trail) enqueue(from lead, next []lead) {
	for _, l := range next {
		l.path = from.path
		t.errands = append(t.errands, errand{l.distance, l.at, l.path, func() *finding { return t.follow(l) }})
	}
}

// later queues a search that branches off from a lead, and proves nothing.
func (t *trail) later(l lead, from engine.Position, search func(*lead)) {
	t.errands = append(t.errands, errand{l.distance, from, l.path, func() *finding { search(&l); return nil }})
}

// add puts a step on a lead's path. Of several on one line it keeps the one that says most.
func (t *trail) add(l *lead, s Step) {
	if (l.sound || (l.aside || l.forked) && s.Role == Began) && !s.isOwn && t.q.travel.first.isOwn {
		return // how a library came by a sound pointer, or by a value that matters little, is its own affair
	}
	saysMuch := s.distance == 0
	s.inSummary = s.Role == Began && l.isRemarked()
	from := *l
	s.distance, s.chain = s.distance+l.distance, l.chain
	if s.Role == Called {
		s.worth = plain
	} else if l.sound && (s.Role == Copied || s.Role == Computed) {
		s.worth = slight
	}
	t.steps = append(t.steps, s)
	n := len(l.path) - 1
	if s.Role == Stored || s.Role == Computed {
		from.distance = s.distance
	}
	t.askWhy(append(slices.Clip(l.path), s), from.distance)
	switch same := sameLine(l.path[n].Site, s.Site) && l.path[n].Who == s.Who; {
	case !same:
		l.path = append(slices.Clip(l.path), s)
	case l.path[n].Role == Copied:
		l.path = append(slices.Clip(l.path[:n]), s)
	case (n == 0 || l.path[n].Role == Tested) && s.Role != Looping && s.Role != Differ:
		if s.Role != Began {
			t.steps = t.steps[:len(t.steps)-1]
		}
		return
	default:
		return
	}
	if saysMuch {
		l.distance += l.pace()
	} else if s.Role == Stored {
		l.distance += l.pace() / 2
	}
}

// addTest adds the step for a scene's comparison, and queues its operands.
func (t *trail) addTest(l lead, test *scene, s Step) {
	operands := test.leads(l, test.usage().Operands...)
	t.add(&l, s)
	t.enqueue(l, operands)
}

// end notes why a path stops at its latest step.
func (t *trail) end(path []Step, why string) { t.ends[path[len(path)-1].At.Position] = why }

// conclude joins a finding to the path that led to it. A doubtful one only ends its lead, unless there is no other.
func (t *trail) conclude(l lead, found *finding) *finding {
	if found.doubtful && (l.forked || l.aside || found.mayBeMeant) {
		if !l.forked && !l.aside && (l.direct || l.address) {
			t.source = found.cause
		}
		for _, s := range found.steps {
			s.distance += l.distance
			t.steps = append(t.steps, s)
		}
		return nil
	}
	path := slices.Clone(l.path)
	if n := len(path) - 1; path[n].Role == Copied && sameLine(path[n].Site, found.steps[0].Site) {
		path = path[:n]
	}
	return &finding{steps: slices.Concat(path, found.steps), cause: found.cause, doubtful: found.doubtful}
}
