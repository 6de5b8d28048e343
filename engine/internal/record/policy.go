package record

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/runner"
)

// policy decides who runs, and for how long.
type policy interface {
	admit(t *thread)
	beginSlice(t *thread)
	budget(ticks base.Tick) runner.Budget
	// pick chooses from a queue, or says how long it is until it will.
	pick(queue []*thread) (*thread, time.Duration)
	// preemptsAfterCall reports whether a thread loses its turn when a system call returns.
	preemptsAfterCall() bool
}

// schedState is what the policy keeps about a thread.
type schedState struct {
	steps     int // instructions to run after the slice's last tick
	priority  int
	notBefore time.Time
}

const (
	// longSlice is for a thread that nothing waits for. It bounds how far behind a killed recorder's log is.
	longSlice base.Tick = 4 << 20
	// shortSlice makes a spin-wait cost under a millisecond, and a stop a few per cent.
	shortSlice base.Tick = 100 << 10
	// callCost is what a traced call takes from a slice. Without it a loop of calls would keep the turn for seconds.
	callCost base.Tick = 256
)

func newPolicy(isChaos bool, seed uint64) policy {
	if !isChaos {
		return fair{}
	}
	c := &chaos{Rand: rand.New(rand.NewPCG(seed, 0x747464)), started: time.Now()}
	c.preemptChance = []float64{0.2, 0.5, 0.9}[c.IntN(3)]
	return c
}

// fair runs threads in the order in which they become ready.
type fair struct{}

func (fair) admit(*thread)                                 {}
func (fair) pick(queue []*thread) (*thread, time.Duration) { return queue[0], 0 }
func (fair) budget(ticks base.Tick) runner.Budget          { return runner.Roughly(ticks) }
func (fair) preemptsAfterCall() bool                       { return false }

func (fair) beginSlice(t *thread) {
	t.sliceEnd = t.image.Tick + longSlice
	if t.image.contended() {
		t.sliceEnd = t.image.Tick + shortSlice
	}
}

// chaos looks for the schedules that a quiet machine never produces.
type chaos struct {
	*rand.Rand
	preemptChance float64 // how often a slice is cut short; it differs from run to run
	started       time.Time
	starved       time.Duration
}

func (c *chaos) chance(p float64) bool { return c.Float64() < p }

// spread returns a number from low to high of which every order of magnitude is as likely.
func (c *chaos) spread(low, high float64) float64 { return low * math.Pow(high/low, c.Float64()) }

func (c *chaos) admit(t *thread) {
	t.priority = c.IntN(4)
	if len(t.rec.threads) > 1 && c.chance(0.25) {
		c.starve(t)
	}
}

// starve keeps a thread waiting even while nothing else runs. In all it takes a small share of a long run.
func (c *chaos) starve(t *thread) {
	const allowance, share = 500 * time.Millisecond, 5
	if c.starved < allowance+time.Since(c.started)/share {
		wait := time.Duration(c.spread(float64(time.Millisecond), float64(allowance)))
		t.notBefore, c.starved = time.Now().Add(wait), c.starved+wait
	}
}

func (c *chaos) beginSlice(t *thread) {
	fair{}.beginSlice(t)
	t.steps = 0
	if len(t.rec.threads) == 1 {
		return
	}
	if t.image.contended() && c.chance(c.preemptChance) {
		t.sliceEnd = t.image.Tick + base.Tick(c.spread(1, float64(shortSlice)))
		if c.chance(0.8) {
			t.steps = int(c.spread(1, 40))
		}
	}
	if c.chance(0.25) {
		t.priority = c.IntN(4)
	}
	if c.chance(0.02) {
		c.starve(t)
	}
}

func (c *chaos) budget(ticks base.Tick) runner.Budget { return runner.Exactly(ticks) }

func (c *chaos) preemptsAfterCall() bool { return c.chance(c.preemptChance / 2) }

func (c *chaos) pick(queue []*thread) (best *thread, later time.Duration) {
	now, byPriority, ties := time.Now(), c.chance(0.7), 0
	for _, t := range queue {
		wait := t.notBefore.Sub(now)
		switch {
		case wait > 0:
			if later == 0 || wait < later {
				later = wait
			}
		case best == nil || byPriority && t.priority > best.priority:
			best, ties = t, 1
		case !byPriority || t.priority == best.priority:
			ties++
			if c.IntN(ties) == 0 {
				best = t
			}
		}
	}
	return best, later
}
