package record

import (
	"encoding/binary"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/chaos"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
)

// chaotic is the policy of chaos mode. It tells package chaos what threads do, and gives the turn to one thread of the
// whole recording at a time, once all others have come to rest.
type chaotic struct {
	resting
	rec       *recorder
	scheduler *chaos.Scheduler
	counters  map[*image]*chaos.Counters

	holder *thread
	ran    *image    // the holder's, when it was given the turn
	began  base.Tick // and its tick
	heard  time.Time // when the holder last ran

	queue   []*thread
	entries []*chaos.Thread
}

// waitLimit is when the last call with a time limit ends.
type waitLimit struct {
	of   *call
	ends time.Time
}

func newChaotic(r *recorder) *chaotic {
	return &chaotic{resting: resting{loop: &r.loop}, rec: r, scheduler: chaos.New(r.Seed), counters: map[*image]*chaos.Counters{}}
}

func (c *chaotic) admit(t *thread) { t.entry, t.cause = c.scheduler.Admit(), chaos.Started }

func (c *chaotic) left(t *thread) {
	t.point = 0
	c.stirOutsiders()
	if t.dying {
		c.scheduler.Retire(t.entry)
	}
	if t.image.kernelThreads == 0 {
		c.stirAll() // SIGCHLD may follow
		delete(c.counters, t.image)
	}
}

func (c *chaotic) blocks(t *thread) {
	call, now := t.inCall, time.Now()
	if call == nil {
		return
	}
	t.rest.call = call.Call
	sleep, limited := call.row.Sleep(call.Call, t.image.Mem)
	if !limited || call.began.IsZero() { // one that began before ttd attached has an unknown time left
		return
	}
	if t.limit.of == call { // it has been restarted
		sleep.Length = max(t.limit.ends.Sub(now), 0)
	} else {
		now = call.began
	}
	t.limit, t.rest.timed = waitLimit{call, now.Add(sleep.Length)}, true
	t.entry.Sleep(sleep.Length, sleep.Plain, now)
}

func (c *chaotic) enqueue(t *thread) {
	cause := t.cause
	switch rest := &t.rest; {
	case cause != 0:
	case rest.timed && rest.call.TimedOut(t.limit.of.result):
		cause = chaos.TimedOut
	case rest.slept:
		cause = chaos.Woken
	default:
		cause = chaos.Returned
	}
	t.entry.Ask(cause)
	if t.blocked { // the call is logged only in its turn, but those whom it woke are on their way now
		c.called(t.rest.call)
	}
	t.cause, t.rest = 0, restState{}
	t.woken = t.woken || cause == chaos.Started || cause == chaos.Woken
}

// hurried reports whether the recording is ending, so that the order no longer matters.
func (c *chaotic) hurried() bool { return c.rec.killing || c.rec.leaving }

func (c *chaotic) exclusive() bool { return len(c.rec.threads) > 1 }

func (c *chaotic) pick(queue []*thread) *thread {
	if c.hurried() {
		return queue[0]
	}
	return nil
}

func (c *chaotic) schedule() bool {
	// A call that keeps the turn can still wait for another process, such as a file system's server.
	const stuck = 3 * time.Second
	if c.holder != nil && c.holder.hasTurn && time.Since(c.heard) < stuck && !c.hurried() {
		return false
	}
	if !c.hurried() {
		if state := c.settle(); state != settled {
			return state == unsettled
		}
	}
	if c.holder != nil {
		c.scheduler.Ran(c.ran.Tick - min(c.began, c.ran.Tick))
		c.holder = nil
	}
	t := c.choose()
	if t == nil {
		return false
	}
	c.holder, c.ran, c.began, c.heard = t, t.image, t.image.Tick, time.Now()
	t.image.group.give(t)
	return true
}

func (c *chaotic) choose() *thread {
	c.queue, c.entries = c.queue[:0], c.entries[:0]
	for img := range c.rec.images {
		if g := img.group; g.images[0] == img && len(g.holders) == 0 {
			c.queue = append(c.queue, g.queue...)
		}
	}
	if len(c.queue) == 0 {
		return nil
	} else if c.hurried() {
		return c.queue[0]
	}
	for _, t := range c.queue {
		c.entries = append(c.entries, t.entry)
	}
	i, wait := c.scheduler.Pick(c.entries, time.Now())
	if i >= 0 {
		return c.queue[i]
	}
	if wait > 0 {
		c.rec.wakeAfter(wait)
	}
	return nil
}

func (c *chaotic) prepare(t *thread) runner.Budget {
	img := t.image
	c.heard = time.Now()
	if t.sliceEnd == 0 {
		ticks, steps := longSlice, 0
		if c.exclusive() {
			ticks, steps = c.scheduler.Cut(t.entry, shortSlice)
		}
		t.sliceEnd, t.steps = img.Tick+ticks, steps
	}
	img.Code.SetPoints(c.countersOf(img).Wanted(img.Tick, t.woken))
	t.woken = false
	if c.exclusive() {
		c.refill(img)
	}
	if t.point != 0 { // the thread is about to count its point a second time
		count, _ := img.Mem.Word(t.point)
		setCounter(img, t.point, uint32(count)+1)
		t.point = 0
	}
	return runner.Exactly(t.sliceEnd - img.Tick)
}

func (c *chaotic) preemptsAfterCall(t *thread) bool {
	return c.exclusive() && c.scheduler.PreemptsAfterCall(t.entry)
}

func (c *chaotic) countersOf(img *image) *chaos.Counters {
	if c.counters[img] == nil {
		c.counters[img] = &chaos.Counters{}
	}
	return c.counters[img]
}

func (c *chaotic) refill(img *image) {
	if values := c.scheduler.Points.Refill(c.countersOf(img)); values != nil {
		data, _ := binary.Append(nil, binary.LittleEndian, values) // it fails only for another type
		img.Mem.Store(layout.PointCounters, data)
	}
}

func setCounter(img *image, at base.Addr, value uint32) {
	img.Mem.Store(at, binary.LittleEndian.AppendUint32(nil, value))
}

func (c *chaotic) reachedPoint(t *thread, counter int) {
	t.point = layout.PointCounters + 4*base.Addr(counter)
	counters := c.countersOf(t.image)
	setCounter(t.image, t.point, c.scheduler.Points.Stopped(counters, counter))
	access := nextAccess(t.image.Runner, &t.regs, layout.PointKind(counter/layout.PointsOfKind))
	if c.scheduler.PreemptsAt(t.entry, counters, counter, access) {
		t.passTurn(chaos.AtPoint)
	}
}
