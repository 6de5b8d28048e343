package chaos

import (
	"math"
	"math/rand/v2"
)

// style is what differs from run to run. No one setting suits a narrow window, a deep one and a trusted sleep.
// All but focus are chances.
type style struct {
	focus   int     // in foci
	density float64 // that a point preempts, the first few times that it is passed
	cuts    float64 // that a slice is cut short

	eagerness float64 // that a woken thread runs first. A goroutine overlaps others only once a thread has taken it
	// What a thread does at its first point: waits for those that are yet to start, or runs on ahead of its waker.
	gatesNew, gatesWoken, rushes float64

	follows  float64 // that a thread runs on where another has been, and so draws level with it
	rotates  float64 // that a thread goes behind all that wait at points
	shuffles float64 // that all priorities are drawn again after a turn
	stalls   float64 // that a thread is stalled
}

// styles has a prime length, so that seeds at any usual stride go through them all.
var styles = []func(random) style{lockstep, walk, handOver, stalling, looseStep, sampling, sparse}

func newStyle(seed uint64, r random) style { return styles[seed%uint64(len(styles))](r) }

// together starts threads side by side, and preempts them wherever it can.
func together(r random) style {
	return style{focus: r.IntN(len(foci)), density: 1, eagerness: 1, gatesNew: 1, gatesWoken: r.oneOf(0, 0.5, 1), follows: r.oneOf(0, 1)}
}

// lockstep finds what goes wrong when threads run the same code.
func lockstep(r random) style {
	s := together(r)
	s.focus, s.follows, s.rotates = 0, 1, 1
	return s
}

func looseStep(r random) style {
	s := together(r)
	s.follows, s.rotates, s.shuffles = 1, r.oneOf(0.5, 0.9), 1
	return s
}

// walk switches at every other point.
func walk(r random) style {
	s := together(r)
	s.shuffles, s.cuts = 1, r.oneOf(0, 0.1)
	return s
}

// sampling passes a thread over for a few steps, and now and then for very many.
func sampling(r random) style {
	s := together(r)
	s.shuffles, s.stalls = r.oneOf(0, 0.1), r.oneOf(0, 0.02)
	return s
}

// handOver lets a woken thread run on while its waker stands just after the unlock or the send.
func handOver(r random) style {
	s := together(r)
	s.gatesWoken, s.rushes, s.shuffles = 0, r.oneOf(0.5, 1), r.oneOf(0.3, 1)
	return s
}

// stalling keeps one thread where it is until the others can do no more, and through their sleeps.
func stalling(r random) style {
	s := together(r)
	s.gatesNew, s.stalls, s.shuffles = r.oneOf(0, 1), r.oneOf(0.4, 0.15, r.spread(1.0/256, 0.1)), 0.1
	return s
}

// sparse has long stretches with no switch, and preempts in libraries too.
func sparse(r random) style {
	return style{
		focus: r.IntN(len(foci)), density: r.spread(1.0/32, 0.5), cuts: r.oneOf(0.1, 0.5, 0.9), eagerness: r.oneOf(0, 0.9),
		rushes: 0.3, shuffles: 0.5, stalls: r.oneOf(0, 0.1, 0.3),
	}
}

type random struct{ *rand.Rand }

// newRandom gives unrelated streams for seeds that are close.
func newRandom(seed uint64) random {
	first := rand.NewPCG(seed, 0x747464)
	return random{rand.New(rand.NewPCG(first.Uint64(), first.Uint64()))}
}

func (r random) split() random { return newRandom(r.Uint64()) }

func (r random) chance(p float64) bool { return r.Float64() < p }

func (r random) oneOf(values ...float64) float64 { return values[r.IntN(len(values))] }

// spread returns a number from low to high of which every order of magnitude is as likely.
func (r random) spread(low, high float64) float64 { return low * math.Pow(high/low, r.Float64()) }
