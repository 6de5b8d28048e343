package chaos

import (
	"math"
	"math/rand/v2"
)

// style is what differs from run to run. No one setting suits a narrow window, a deep one and a trusted sleep.
// The numbers are chances.
type style struct {
	focus   int     // in foci
	density float64 // that a point preempts, the first few times that it is passed
	locals  float64 // that it does so before an access that seems to concern no other thread
	cuts    float64 // that a slice is cut short

	eagerness float64 // that a woken thread runs first. A goroutine overlaps others only once a thread has taken it
	// What a thread does at its first point: waits for those that are yet to start, or runs on ahead of its waker.
	gatesNew, gatesWoken, rushes float64
	lateGate                     bool // a new thread waits only once it is about to write or synchronise
	patientGate                  bool // the wait outlasts sleeps

	follows  float64 // that a thread runs on where another has been, and then waits for it, so that they stay level
	rotates  float64 // that a thread goes behind all that wait at points
	keeps    float64 // that a thread keeps its priority at a point
	shuffles float64 // that all priorities are drawn again after a turn
	answers  float64 // that a thread rushes ahead once another has used what it is about to
	pauses   float64 // that a thread lets all others go first, just after it has locked, unlocked or sent
	stalls   float64 // that a thread is stalled
}

func (s *style) gates(arrival Cause) float64 {
	switch arrival {
	case Started:
		return s.gatesNew
	case Woken:
		return s.gatesWoken
	}
	return 0
}

// styles has a prime length, so that seeds at any usual stride go through them all.
var styles = []func(random) style{lockstep, ambush, walk, stalling, ambush, handOver, sparse}

func newStyle(seed uint64, r random) style { return styles[seed%uint64(len(styles))](r) }

// together starts threads side by side, and preempts them wherever it can.
func together(r random) style {
	return style{
		focus: r.IntN(len(foci)), density: 1, eagerness: 1, gatesNew: 1, gatesWoken: r.oneOf(0, 0.5, 1), follows: r.oneOf(0, 1, 1), locals: r.oneOf(0, 0, 0.2),
		patientGate: r.chance(0.25), lateGate: r.chance(0.45),
	}
}

// lockstep finds what goes wrong when threads run the same code.
func lockstep(r random) style {
	s := together(r)
	s.focus, s.follows, s.rotates, s.locals = 0, 1, 1, r.oneOf(0, 1)
	return s
}

// walk switches at every other point.
func walk(r random) style {
	s := together(r)
	s.follows, s.rotates, s.shuffles, s.answers, s.cuts = 1, r.oneOf(0, 0.7), 1, r.oneOf(0, 0.3), r.oneOf(0, 0.1)
	return s
}

// ambush passes a thread over, for a few steps or for very many, until another uses what it is about to.
func ambush(r random) style {
	s := together(r)
	s.follows, s.keeps, s.answers = r.oneOf(0, 1), r.oneOf(0.5, 0.9), r.oneOf(0.4, 0.7)
	return s
}

// handOver lets a woken thread run on while its waker stands just after the unlock or the send.
func handOver(r random) style {
	s := together(r)
	s.gatesWoken, s.rushes, s.shuffles, s.answers = 0, r.oneOf(0.5, 1), r.oneOf(0.3, 1), 0.3
	s.pauses = r.oneOf(0.2, 0.5)
	return s
}

// stalling keeps one thread where it is until the others can do no more, and through their sleeps.
func stalling(r random) style {
	s := together(r)
	s.gatesNew, s.stalls, s.shuffles = r.oneOf(0, 1), r.oneOf(0.4, 0.15, r.spread(1.0/256, 0.1)), 0.1
	s.answers, s.pauses = r.oneOf(0, 0.6), r.oneOf(0, 0.35)
	return s
}

// sparse has long stretches with no switch, and preempts in libraries too.
func sparse(r random) style {
	return style{
		focus: r.IntN(len(foci)), density: r.spread(1.0/32, 0.5), cuts: r.oneOf(0.1, 0.5, 0.9), eagerness: r.oneOf(0, 0.9),
		locals: 1, rushes: 0.3, answers: 0.5, shuffles: 0.5, stalls: r.oneOf(0, 0.1, 0.3),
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
