package chaos

import (
	"slices"
	"time"
)

// sleep is a call that ends by itself. It does so for the scheduler when left runs out, whenever the kernel reports it.
type sleep struct {
	left    time.Duration
	ends    time.Time // by the real clock
	plain   bool      // nothing else could end it, so it is no timeout
	over    bool      // the kernel has reported its end
	awaited bool      // the scheduler's clock has jumped to its end
}

const (
	// A thread polls if it takes more naps than this in a row, as Go's monitor does. None is held back for its sake,
	// and it runs no more than once in pollPeriod while others can.
	mostNaps, pollPeriod = 3, time.Millisecond
	// freeWait is the longest sleep that is waited for with no credit. Go takes one to steal a goroutine.
	freeWait = 100 * time.Microsecond
	// longSleep is the longest plain sleep that a stall outlasts, once in a run.
	longSleep = 250 * time.Millisecond

	// How far the real clock may stray from the scheduler's before it has its way.
	mostEarly, mostLate = 2 * time.Millisecond, 50 * time.Millisecond
	// lost is how long after its time a sleeper is given up on. It may have been stopped, or the clock set.
	lost = 500 * time.Millisecond
)

// Sleep notes that the thread has entered a call that lasts at most so long. A plain one waits for nothing but the time.
func (t *Thread) Sleep(length time.Duration, plain bool, now time.Time) {
	t.sleep = &sleep{left: length, ends: now.Add(length), plain: plain}
	t.naps++
	if t.polls() {
		t.sleep.left = max(length, pollPeriod)
	}
}

func (t *Thread) polls() bool { return t.naps > mostNaps }

// wakeSleepers ends the sleeps that are due. If the kernel has yet to report one, it returns how long to wait for that.
func (s *Scheduler) wakeSleepers(now time.Time) (wait time.Duration) {
	for _, t := range s.threads {
		if t.sleep == nil {
			continue
		}
		switch sleep, really := t.sleep, t.sleep.ends.Sub(now); {
		case sleep.over && (sleep.left <= 0 || really.Abs() > mostLate):
			t.sleep, t.waiting, t.patience = nil, true, usualPatience
		case sleep.over:
		case really <= -lost:
			t.sleep = nil
		case really > sleep.left+mostEarly && !sleep.awaited:
			sleep.left = really
		case sleep.left <= 0:
			wait = really + lost
		}
	}
	return wait
}

// earliest returns the first sleep to end, of the threads that are accepted.
func (s *Scheduler) earliest(accept func(*Thread) bool) (first *sleep) {
	for _, t := range s.threads {
		if t.sleep != nil && accept(t) && (first == nil || t.sleep.left < first.left) {
			first = t.sleep
		}
	}
	return first
}

func (s *Scheduler) jumpTo(end *sleep) {
	end.awaited = true
	s.advance(end.left)
}

// passIdleTime goes on to the end of the next sleep, when no thread can run and some sleep is known to be over.
func (s *Scheduler) passIdleTime(queue []*Thread, now time.Time) bool {
	if !slices.ContainsFunc(queue, func(t *Thread) bool { return t.sleep != nil }) {
		return false
	}
	next := s.earliest(func(t *Thread) bool { return t.sleep.over || t.sleep.ends.Sub(now) < mostLate })
	s.earn(next.left)
	s.jumpTo(next)
	return true
}

// holdBack keeps the best thread waiting for a sleeper that outranks it, if that can be afforded. So a delay costs
// real time only where it changes the order.
func (s *Scheduler) holdBack(best *Thread) bool {
	rival := s.earliest(func(t *Thread) bool { return !t.polls() && t.place.above(best.place) })
	if rival == nil || s.overdue(best) {
		return false
	}
	next := s.earliest(func(t *Thread) bool { return !t.polls() })
	switch {
	case rival.left < min(best.patience, max(s.credit, freeWait)):
		s.credit -= next.left
	case best.outlasts && next == rival && s.mayOutlast(rival):
		s.outlasted = true
		best.patience += next.left
	default:
		return false
	}
	s.jumpTo(next)
	return true
}

// mayOutlast reports whether a long sleep can be waited out, with no risk to another thread's timeout.
func (s *Scheduler) mayOutlast(long *sleep) bool {
	timeout := s.earliest(func(t *Thread) bool { return !t.sleep.plain })
	return !s.outlasted && long.plain && long.left <= longSleep && (timeout == nil || timeout.left > 2*longSleep)
}
