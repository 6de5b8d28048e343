package chaos

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/layout"
)

// tier is the coarse part of a thread's place in the order. Higher ones run first.
type tier int8

const (
	yielded tier = iota - 4
	stalled
	gated // all in this tier leave it together, when nothing above is left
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
		t.arrival = cause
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
		t.patience, t.outlasts = fullCredit, true
	case fresh && t.random.chance(s.style.eagerness):
		t.draw(eager)
	case cause == AtPoint:
		s.rankAtPoint(t)
	default:
		t.draw(usual)
	}
}

func (s *Scheduler) rankAtPoint(t *Thread) {
	const rejoins = 0.3 // the chance that those who wait to be followed give that up
	arrival := t.arrival
	if arrival == Started && s.style.lateGate && (t.access.Local || t.access.Kind == layout.LoadPoint) {
		t.draw(eager)
		return
	}
	t.arrival = 0
	if t.rush == 0 && t.random.chance(s.style.gates(arrival)) {
		t.draw(gated)
		if s.style.patientGate && s.credit > 0 {
			t.patience, t.outlasts = fullCredit, true
		}
		return
	}
	if arrival != 0 && t.random.chance(s.style.rushes) {
		t.beginRush()
	}
	switch {
	case t.previous.orders() && !t.followed && t.random.chance(s.style.pauses):
		t.draw(stalled)
	case t.rush > 0:
		t.rush--
		t.draw(eager)
	case t.follows && t.random.chance(s.style.follows):
		t.draw(eager)
	case t.followed && t.random.chance(s.style.follows), t.random.chance(s.style.rotates):
		s.sendBack(t, rotated)
	case t.place.tier == usual && t.random.chance(s.style.keeps):
	default:
		t.draw(usual)
		if t.random.chance(rejoins) {
			s.redraw(rotated)
		}
	}
}

func (t *Thread) beginRush() {
	const shortRush, longRush = 32, 250
	t.rush = int(t.random.oneOf(t.random.spread(1, shortRush), longRush))
}

// answer lets a thread follow straight on an access that conflicts with its own. A race is two such accesses.
func (s *Scheduler) answer(made Access) {
	for _, t := range s.threads {
		if t.waiting && t.place.tier != gated && t.access.conflicts(made) && t.random.chance(s.style.answers) {
			t.draw(eager)
			t.beginRush()
		}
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
			t.patience, t.outlasts = usualPatience, false
			t.follows = s.hasCompany(t)
			released++
		}
	}
	if released > 1 {
		s.Points.renew()
	}
	return true
}

// hasCompany reports whether another thread waits at the same point.
func (s *Scheduler) hasCompany(t *Thread) bool {
	return slices.ContainsFunc(s.threads, func(other *Thread) bool { return other != t && other.waiting && other.counter == t.counter })
}

// redraw gives the threads of a tier new places in the usual one.
func (s *Scheduler) redraw(from tier) {
	for _, t := range s.threads {
		if t.waiting && t.place.tier == from {
			t.draw(usual)
		}
	}
}

func (s *Scheduler) overdue(t *Thread) bool {
	return t.patience <= 0 || t.outlasts && s.credit <= 0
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
	t.waiting, t.outlasts, s.last = false, false, t
	t.previous, t.access = t.access, Access{}
}
