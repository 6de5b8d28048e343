package chaos

// tier is the coarse part of a thread's place in the order. Higher ones run first.
type tier int8

const (
	yielded tier = iota - 4
	stalled      // it also outlasts the sleeps of others
	gated        // all in this tier leave it together, when nothing above is left
	rotated
	usual
	eager
)

type place struct {
	tier     tier
	priority float64
}

func (p place) above(other place) bool {
	return p.tier > other.tier || p.tier == other.tier && p.priority > other.priority
}

func (t *Thread) draw(in tier) { t.place = place{in, t.random.Float64()} }

// sendBack puts a thread behind all others of a tier.
func (s *Scheduler) sendBack(t *Thread, in tier) {
	s.queued++
	t.place = place{in, -float64(s.queued)}
}

// rank gives a thread that has asked for the turn its place.
func (s *Scheduler) rank(t *Thread) {
	cause := t.cause
	t.cause, t.waiting, t.patience = 0, true, usualPatience
	fresh := cause == Started || cause == Woken
	if fresh {
		t.arrival, t.rush = cause, 0
	}
	if fresh || cause == AtPoint {
		t.naps = 0
	}
	switch {
	case cause == Yielded:
		s.sendBack(t, yielded)
	case cause == Returned && !s.PreemptsAfterCall(t):
		t.patience = 0
	case t.random.chance(s.style.stalls) && s.credit > 0:
		t.draw(stalled)
		t.patience = fullCredit
	case fresh && t.random.chance(s.style.eagerness):
		t.draw(eager)
	case cause == AtPoint:
		s.rankAtPoint(t)
	default:
		t.draw(usual)
	}
}

func (s *Scheduler) rankAtPoint(t *Thread) {
	const longestRush = 256
	arrival := t.arrival
	t.arrival = 0
	if arrival == Started && t.random.chance(s.style.gatesNew) || arrival == Woken && t.random.chance(s.style.gatesWoken) {
		t.draw(gated)
		return
	}
	if arrival != 0 && t.random.chance(s.style.rushes) {
		t.rush = int(t.random.spread(2, longestRush))
	}
	switch {
	case t.rush > 0:
		t.rush--
		t.draw(eager)
	case t.follows && t.random.chance(s.style.follows):
		t.draw(eager)
	case t.random.chance(s.style.rotates):
		s.sendBack(t, rotated)
	default:
		t.draw(usual)
	}
}

// openGate lets all gated threads compete, if the best is one of them. It reports whether it has.
func (s *Scheduler) openGate(best *Thread) bool {
	if best.place.tier != gated {
		return false
	}
	released := 0
	for _, t := range s.threads {
		if t.waiting && t.place.tier == gated {
			t.draw(usual)
			t.patience = usualPatience
			released++
		}
	}
	if released > 1 {
		s.Points.renew()
	}
	return true
}

// shuffle draws priorities again. Otherwise the unluckiest would be left waiting, and switches grow rare.
func (s *Scheduler) shuffle() {
	for _, t := range s.threads {
		if t.waiting && t.place.tier == usual {
			t.draw(usual)
		}
	}
}

func (s *Scheduler) overdue(t *Thread) bool {
	return t.patience <= 0 || t.place.tier == stalled && s.credit <= 0
}

// before reports whether one waiting thread is to run before another.
func (s *Scheduler) before(a, b *Thread) bool {
	switch overdue := s.overdue(a); {
	case overdue != s.overdue(b):
		return overdue
	case overdue && a.patience != b.patience:
		return a.patience < b.patience
	case a.place != b.place:
		return a.place.above(b.place)
	}
	return a.number < b.number
}

func (s *Scheduler) best(queue []*Thread) int {
	best := -1
	for i, t := range queue {
		if t.waiting && (best < 0 || s.before(t, queue[best])) {
			best = i
		}
	}
	return best
}

// give starts a thread's turn. The place that it keeps is the one that it has if it sleeps.
func (s *Scheduler) give(t *Thread) {
	if t.place.tier < usual {
		t.draw(usual)
	}
	t.waiting, s.last = false, t
}
