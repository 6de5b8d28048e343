// Package chaos chooses the schedules that a quiet machine never produces. It knows nothing of ptrace.
//
// One thread of the whole recording runs at a time. Each has a random priority, which is drawn again where it is
// preempted, and the highest runs. So a thread is mostly passed over for a step or two, and now and then for very many,
// as in partial-order sampling (Yuan, Yang and Gu, 2018). Points says where threads are preempted.
//
// Choices depend on the seed and on counts alone. Time is the scheduler's own: it advances with the ticks that are run,
// and jumps when a sleeper is waited for. The real clock is read only to keep a sleep from ending much too late.
package chaos

import (
	"slices"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

// Cause says why a thread asks for the turn.
type Cause uint8

// The causes.
const (
	Preempted Cause = iota + 1 // its slice is over
	AtPoint
	Yielded  // it spins, or has asked that others run
	Returned // from a call that did not sleep
	Started
	Woken
	TimedOut
)

const (
	tickTime = time.Nanosecond
	turnTime = 10 * time.Microsecond
	// usualPatience is how long a thread can be passed over, unless it is stalled.
	usualPatience = 3 * time.Millisecond
	// fullCredit bounds the delay that stalls, and waits for sleepers, add to any stretch of the run.
	// An eighth of the time in between is earned back.
	fullCredit, earnedShare = 60 * time.Millisecond, 8
	// stallRate charges running time more dearly, as a tick may take several times tickTime.
	stallRate = 4
)

// Thread is what the scheduler keeps about a thread.
type Thread struct {
	random   random
	number   int
	cause    Cause // zero once it has been ranked
	waiting  bool  // for the turn, and ranked
	place    place
	patience time.Duration // how much longer it can be passed over
	arrival  Cause         // Started or Woken, until it reaches a point
	task     Task          // as of its last point
	rush     int           // points that it is to pass ahead of all others
	follows  bool          // it stands at a point at which another thread was the last to stop
	followed bool          // so it did at the point before
	outlasts bool          // it is kept waiting through the sleeps of others, at the cost of credit
	access   Access        // what it is about to do, if it stands at a point
	counter  int           // of that point
	previous Access        // what its last turn began with
	sleep    *sleep
	naps     int // sleeps that have run their time since it last did anything of note
}

// Scheduler makes the choices of one run.
type Scheduler struct {
	Points *Points

	style    style
	random   random
	threads  []*Thread
	admitted int
	last     *Thread // the one that was given the turn
	queued   int     // how many have been sent to the back

	credit    time.Duration
	outlasted bool // a long sleep
}

// New returns the scheduler for a seed.
func New(seed uint64) *Scheduler {
	s := &Scheduler{random: newRandom(seed), credit: fullCredit}
	s.style = newStyle(seed, s.random)
	s.Points = newPoints(s.random.split(), s.style.density, foci[s.style.focus])
	return s
}

// Admit adds a thread.
func (s *Scheduler) Admit() *Thread {
	if s.last != nil {
		s.last.arrival = 0 // it is not to wait for its own child
	}
	s.admitted++
	t := &Thread{random: s.random.split(), number: s.admitted, cause: Started}
	s.threads = append(s.threads, t)
	return t
}

// Retire forgets a thread.
func (s *Scheduler) Retire(t *Thread) {
	s.threads = slices.DeleteFunc(s.threads, func(other *Thread) bool { return other == t })
}

// Ask notes that the thread wants the turn. When it does so relative to others makes no difference.
func (t *Thread) Ask(cause Cause) {
	if cause == TimedOut && t.sleep != nil {
		t.sleep.over = true
		return
	}
	t.cause, t.sleep = cause, nil
}

// Ran accounts for the turn that has ended.
func (s *Scheduler) Ran(ticks base.Tick) {
	elapsed := time.Duration(ticks)*tickTime + turnTime
	if slices.ContainsFunc(s.threads, func(t *Thread) bool { return t.waiting && t.outlasts }) {
		s.credit -= stallRate * elapsed
	} else {
		s.earn(elapsed)
	}
	s.advance(elapsed)
	if s.last != nil {
		s.answer(s.last.previous)
	}
	s.last = nil
	if s.random.chance(s.style.shuffles) {
		s.redraw(usual) // or the unluckiest would be left waiting, and switches grow rare
	}
}

func (s *Scheduler) earn(elapsed time.Duration) {
	s.credit = min(s.credit+elapsed/earnedShare, fullCredit)
}

// advance moves the scheduler's clock.
func (s *Scheduler) advance(elapsed time.Duration) {
	s.Points.advance(elapsed)
	for _, t := range s.threads {
		if t.waiting {
			t.patience -= elapsed
		} else if t.sleep != nil && t != s.last {
			t.sleep.left -= elapsed
		}
	}
}

// Pick returns which of the threads that have asked is to run. The others must all be asleep in the kernel.
// It returns -1 to wait for a sleeper, and then the longest time until it is to be called again, or zero for no limit.
func (s *Scheduler) Pick(queue []*Thread, now time.Time) (int, time.Duration) {
	for _, t := range queue {
		if t.cause != 0 {
			s.rank(t)
		}
	}
	for {
		if wait := s.wakeSleepers(now); wait > 0 {
			return -1, wait
		}
		best := s.best(queue)
		if best < 0 && !s.passIdleTime(queue, now) {
			return -1, 0
		}
		if best >= 0 && !s.holdBack(queue[best]) && !s.openGate(queue[best]) {
			s.give(queue[best])
			return best, 0
		}
	}
}

// PreemptsAfterCall reports whether a thread is preempted when a call returns.
func (s *Scheduler) PreemptsAfterCall(t *Thread) bool { return t.random.chance(s.style.density / 4) }

// Cut returns where to end a slice of at most so many ticks: after some of them, and then some instructions.
// This reaches the code that has no points, such as a library's or what a program has generated.
func (s *Scheduler) Cut(t *Thread, most base.Tick) (ticks base.Tick, steps int) {
	const mostSteps = 40
	if !t.random.chance(s.style.cuts) {
		return most, 0
	}
	return base.Tick(t.random.spread(1, float64(most))), int(t.random.spread(1, mostSteps)) - 1
}
