package chaos

import (
	"cmp"
	"math"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
)

// Points decides how often the preemption points of own code stop a thread. Each point counts down a counter, and
// stops at zero. Its n-th pass does so with a chance that falls as 1/n, so code that seldom runs gets as much attention
// as a hot loop, and the stops of a loop grow only with the logarithm of its length.
//
// The counts start afresh in each epoch. One that takes too many stops halves the density for the next, which bounds
// the cost in a large program.
type Points struct {
	random        random
	density, most float64
	focus         focus
	fills         int           // how often the counters have been started afresh
	sinceFill     int           // stops
	stops         int           // in this epoch
	age           time.Duration // of this epoch
}

// focus scales the density for each kind of point. With fewer kinds, fewer steps lie between those that matter.
type focus [layout.PointKinds]float64

var everything = focus{layout.LoadPoint: 1, layout.StorePoint: 1, layout.AtomicPoint: 1, layout.CallPoint: 1}

var foci = []focus{
	everything, everything, everything, everything,
	{layout.LoadPoint: 0.01, layout.StorePoint: 0.01, layout.AtomicPoint: 1, layout.CallPoint: 1},
	{layout.LoadPoint: 0.05, layout.StorePoint: 1, layout.AtomicPoint: 1, layout.CallPoint: 1},
}

const (
	earlyPasses = 12      // all have the full density
	longestGap  = 1 << 30 // in passes
	epochStops  = 1500
	epochLength = 50 * time.Millisecond
)

func newPoints(r random, density float64, f focus) *Points {
	return &Points{random: r, density: density, most: density, focus: f, fills: 1}
}

func (p *Points) advance(elapsed time.Duration) {
	p.age += elapsed
	if p.age < epochLength {
		return
	}
	if p.stops < epochStops/4 {
		p.density = min(2*p.density, p.most)
	}
	p.beginEpoch()
}

func (p *Points) beginEpoch() {
	p.stops, p.age = 0, 0
	p.restart()
}

func (p *Points) restart() { p.fills, p.sinceFill = p.fills+1, 0 }

// renew is for when threads set out together. What was run to prepare for that is not to count as well trodden.
func (p *Points) renew() {
	const worthwhile = 100
	if p.sinceFill > worthwhile {
		p.restart()
	}
}

// gap returns after how many more passes a point that has had so many is to stop.
func (p *Points) gap(counter int, passes uint32) uint32 {
	// The chance of no stop is exp(-exposure), and the exposure of pass n is rate * min(1, earlyPasses/n).
	density := p.density * p.focus[counter/layout.PointsOfKind]
	if density == 1 && passes < earlyPasses {
		return 1
	}
	rate := -math.Log1p(-min(density, 0.7))
	next := float64(passes)
	exposure := p.random.ExpFloat64() / rate
	early := min(exposure, max(earlyPasses-next, 0))
	next += early
	if exposure > early {
		next *= math.Exp((exposure - early) / earlyPasses)
	}
	return uint32(min(next-float64(passes), longestGap)) + 1
}

// Counters follows the counters of one address space.
type Counters struct {
	wokenAt base.Tick
	fills   int
	last    []Task             // that stopped at each
	users   map[base.Addr]Task // the last to use each grain of memory that was not local to it
	tasks   map[Task]bool      // those that have stopped at any
	passes  []uint32           // when each is to stop next
}

// Wanted reports whether an address space is to have its points, which slow it down. One that only computes does
// without them for most of the time. woken says that the thread about to run is new, or has slept.
func (c *Counters) Wanted(tick base.Tick, woken bool) bool {
	const stretch, period = 8 << 20, 8
	if woken {
		c.wokenAt = tick
	}
	return (tick-c.wokenAt)/stretch%period == 0
}

// Refill returns the values for the counters, or nil if those that they have still hold.
func (p *Points) Refill(c *Counters) []uint32 {
	if c.fills == p.fills {
		return nil
	}
	if c.passes == nil {
		c.tasks = map[Task]bool{}
		c.passes, c.last = make([]uint32, layout.PointCount), make([]Task, layout.PointCount)
	}
	c.fills = p.fills
	clear(c.last)
	c.users = map[base.Addr]Task{}
	for i := range c.passes {
		c.passes[i] = p.gap(i, 0)
	}
	return c.passes
}

// Stopped returns the next value for a counter that has reached zero.
func (p *Points) Stopped(c *Counters, counter int) uint32 {
	if c.passes == nil { // it has run down from zero, while there was no other thread
		return longestGap
	}
	gap := p.gap(counter, c.passes[counter])
	c.passes[counter] = min(c.passes[counter]+gap, longestGap)
	p.stops++
	p.sinceFill++
	if p.stops >= epochStops {
		p.density /= 2
		p.beginEpoch()
	}
	return gap
}

// PreemptsAt reports whether a thread that has stopped at a point gives up the turn.
func (s *Scheduler) PreemptsAt(t *Thread, c *Counters, counter int, access Access) bool {
	const grain = 32
	if c.passes == nil {
		return false
	}
	task, at := cmp.Or(access.Task, Task(t.number)), access.Addr/grain
	lent := c.users[at] != 0 && c.users[at] != task
	if !access.Local {
		c.users[at] = task
	} else if !lent && !t.previous.orders() && !t.random.chance(s.style.locals) {
		return false
	}
	c.noteStop(t, task, counter, access)
	return true
}

// noteStop lets a goroutine, like a thread, start, be woken and follow others.
func (c *Counters) noteStop(t *Thread, task Task, counter int, access Access) {
	switch {
	case access.Task == 0:
	case !c.tasks[task]:
		t.arrival, t.rush, c.tasks[task] = Started, 0, true
	case task != t.task:
		t.arrival = Woken
	}
	t.followed = t.follows
	t.follows = c.last[counter] != 0 && c.last[counter] != task
	t.task, t.access, t.counter, c.last[counter] = task, access, counter, task
}
