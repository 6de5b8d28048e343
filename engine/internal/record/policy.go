package record

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/chaos"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
)

// policy decides who runs, and for how long.
type policy interface {
	// admit hears of a new thread, and left of one that has left its image by death or exec.
	admit(t *thread)
	left(t *thread)
	// enqueue hears that a thread asks for the turn, and blocks that it gives it up for a call.
	enqueue(t *thread)
	blocks(t *thread)
	// called and calledFast hear of calls that have returned.
	called(c syscalls.Call)
	calledFast(img *image, records []byte)

	// pick chooses from the queue of a group whose turn is free. It may leave that to schedule.
	pick(queue []*thread) *thread
	// schedule is called when no coroutine can go on. It reports whether the loop is to go round again without waiting.
	schedule() bool
	// exclusive reports whether threads of other groups may be waiting for the one that runs.
	exclusive() bool
	// prepare readies a thread to run: its slice has begun, and the budget is for what is left of that.
	prepare(t *thread) runner.Budget
	reachedPoint(t *thread, counter int)
	// preemptsAfterCall reports whether a thread loses its turn after a call that has kept it.
	preemptsAfterCall(t *thread) bool
}

// schedState is what the policy keeps about a thread.
type schedState struct {
	contendedSlice base.Tick // how long its slice is once another thread waits; zero in chaos mode
	steps          int       // instructions to run after the slice's last tick
	cause          chaos.Cause
	woken          bool // and has not run since
	rest           restState
	entry          *chaos.Thread
	limit          waitLimit
	point          base.Addr // the counter of the point that it stands at, if any
}

const (
	// longSlice is for a thread that nothing waits for. It bounds how far behind a killed recorder's log is.
	longSlice base.Tick = 4 << 20
	// shortSlice makes a spin-wait cost under a millisecond, and a stop a few per cent.
	shortSlice base.Tick = 100 << 10
	// busySlice is for when the last slice has sent data busySends times, and so was no spin-wait.
	busySlice = 3 * shortSlice
	busySends = 50
	// callCost is what a traced call takes from a slice. Without it a loop of calls would keep the turn for seconds.
	callCost base.Tick = 256
)

// fair runs the threads of each group in the order in which they become ready.
type fair struct{}

func (fair) admit(*thread)                  {}
func (fair) left(*thread)                   {}
func (fair) blocks(*thread)                 {}
func (fair) called(syscalls.Call)           {}
func (fair) pick(queue []*thread) *thread   { return queue[0] }
func (fair) schedule() bool                 { return false }
func (fair) preemptsAfterCall(*thread) bool { return false }
func (fair) exclusive() bool                { return false }
func (fair) reachedPoint(*thread, int)      {}

func (fair) calledFast(img *image, records []byte) {
	if !img.contended() {
		return
	}
	for r := range trace.Records(records) {
		if img.sends >= busySends {
			return
		} else if r.Hash() != 0 { // it is that of the data
			img.sends++
		}
	}
}

func (fair) enqueue(t *thread) { t.image.group.shortenSlices() }

// shortenSlices is for when a thread has begun to wait for the turn.
func (g *group) shortenSlices() {
	for _, t := range g.holders {
		if t.contendedSlice == 0 || t.sliceEnd <= t.image.Tick+t.contendedSlice {
			continue
		}
		t.sliceEnd = t.image.Tick + t.contendedSlice
		if t.image.running == t {
			t.image.EndAfterStep()
		}
	}
}

func (fair) prepare(t *thread) runner.Budget {
	img := t.image
	if t.sliceEnd == 0 {
		t.sliceEnd, t.contendedSlice = img.Tick+longSlice, shortSlice
		if img.sends >= busySends {
			t.contendedSlice = busySlice
		}
		img.sends = 0
	}
	if g := img.group; len(g.queue)+len(g.dying) > 0 {
		t.sliceEnd = min(t.sliceEnd, img.Tick+t.contendedSlice)
	}
	if img.awaitsRings() { // the program may be spinning on one
		t.sliceEnd = min(t.sliceEnd, img.Tick+shortSlice)
	}
	if img.contended() {
		return runner.InSteps(t.sliceEnd-img.Tick, t.contendedSlice)
	}
	return runner.Roughly(t.sliceEnd - img.Tick)
}

func callOf(r trace.Record) syscalls.Call {
	return syscalls.Call{Number: uint64(r.Number()), Args: r.Args()}
}
