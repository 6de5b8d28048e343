package chaos

import (
	"slices"
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/layout"
)

const seeds = 200

// world runs threads that take no real time. Its clock moves only when the scheduler waits.
type world struct {
	*Scheduler
	now   time.Time
	queue []*Thread
}

func newWorld(seed uint64, threads int) *world {
	w := &world{Scheduler: New(seed), now: time.Unix(1, 0)}
	for range threads {
		w.queue = append(w.queue, w.Admit())
	}
	return w
}

func (w *world) ask(t *Thread, cause Cause) {
	t.Ask(cause)
	w.queue = append(w.queue, t)
}

// next returns the thread that runs next, after waiting for any sleeper that the scheduler wants.
func (w *world) next() *Thread {
	for w.Ran(100); ; {
		if i, _ := w.Pick(w.queue, w.now); i >= 0 {
			t := w.queue[i]
			w.queue = slices.Delete(w.queue, i, i+1)
			return t
		}
		var first *Thread
		for _, t := range w.threads {
			if t.sleep != nil && !t.sleep.over && (first == nil || t.sleep.ends.Before(first.sleep.ends)) {
				first = t
			}
		}
		w.now = first.sleep.ends
		w.ask(first, TimedOut)
	}
}

func TestTheOrderOfTheQueueMakesNoDifference(t *testing.T) {
	order := func(seed uint64, reversed bool) (numbers []int) {
		w := newWorld(seed, 5)
		for turn := range 100 {
			if reversed {
				slices.Reverse(w.queue)
			}
			ran := w.next()
			numbers = append(numbers, ran.number)
			w.ask(ran, []Cause{AtPoint, AtPoint, Woken, Preempted, Yielded, Returned}[turn%6])
		}
		return numbers
	}
	for seed := range uint64(seeds) {
		if a, b := order(seed, false), order(seed, true); !slices.Equal(a, b) {
			t.Fatalf("seed %d gave %v and %v", seed, a, b)
		} else if slices.Equal(a, order(seed+1, false)) {
			t.Fatalf("seeds %d and %d gave the same order", seed, seed+1)
		}
	}
}

func TestASpinnerStarvesNobody(t *testing.T) {
	const most = int((fullCredit/stallRate+usualPatience)/turnTime) + 10
	for seed := range uint64(seeds) {
		w := newWorld(seed, 2)
		spinner, passedOver := w.queue[0], 0
		for range 2 * most {
			ran := w.next()
			passedOver++
			if ran != spinner {
				passedOver = 0
			}
			if passedOver > most {
				t.Fatalf("seed %d passed a thread over %d times", seed, passedOver)
			}
			w.ask(ran, AtPoint)
		}
	}
}

// overtaken counts the seeds with which a sleep ends before another thread has taken some steps.
func overtaken(length time.Duration, plain bool) (count int) {
	for seed := range uint64(seeds) {
		w := newWorld(seed, 1)
		sleeper := w.next()
		w.queue = append(w.queue, w.Admit())
		sleeper.Sleep(length, plain, w.now)
		for range 500 {
			ran := w.next()
			if ran == sleeper {
				count++
				break
			}
			w.ask(ran, AtPoint)
		}
	}
	return count
}

func TestSleepsAreOutlastedAndTimeoutsAreNot(t *testing.T) {
	for _, test := range []struct {
		length       time.Duration
		plain, wants bool
	}{
		{20 * time.Millisecond, true, true}, {200 * time.Millisecond, true, true}, {20 * time.Millisecond, false, true},
		{100 * time.Millisecond, false, false}, {300 * time.Millisecond, true, false},
	} {
		if got := overtaken(test.length, test.plain); test.wants && got < seeds/10 || !test.wants && got > 0 {
			t.Errorf("%+v ended first with %d seeds of %d", test, got, seeds)
		}
	}
}

func TestADelayThatChangesNothingIsSkipped(t *testing.T) {
	for seed := range uint64(seeds) {
		w := newWorld(seed, 1)
		w.next().Sleep(10*time.Minute, false, w.now)
		start := w.now
		w.queue = append(w.queue, w.Admit(), w.Admit())
		for range 100 {
			w.ask(w.next(), AtPoint)
		}
		if waited := w.now.Sub(start); waited != 0 {
			t.Fatalf("seed %d waited for %v", seed, waited)
		}
	}
}

func TestAHotLoopStopsSeldom(t *testing.T) {
	points, counters := newPoints(newRandom(1), 1, foci[0]), &Counters{}
	stops, passes := 0, uint64(points.Refill(counters)[layout.PointsOfKind])
	for ; passes < 100_000_000; stops++ {
		passes += uint64(points.Stopped(counters, layout.PointsOfKind))
	}
	if stops < 100 || stops > 400 {
		t.Errorf("a point stopped %d times", stops)
	}
}
