package record

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/trace"
)

// group is the images whose threads take turns, because one can write memory that another sees.
type group struct {
	images  []*image
	holders []*thread // more than one only just after a merge
	queue   []*thread
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// dispatch gives a group's turn to a waiting thread, if it is free.
func (r *recorder) dispatch(g *group) {
	if len(g.holders) > 0 || len(g.queue) == 0 {
		return
	}
	t, later := r.policy.pick(g.queue)
	if t == nil {
		r.wakeAfter(later)
		return
	}
	g.queue, g.holders = without(g.queue, t), append(g.holders, t)
	t.hasTurn = true
	t.wakeUp()
}

// acquire returns when the thread has the turn.
func (t *thread) acquire() {
	if !t.hasTurn {
		t.image.group.queue = append(t.image.group.queue, t)
		t.rec.dispatch(t.image.group)
		t.await(func() bool { return t.hasTurn })
		t.takeSeat()
	}
}

// release gives up the turn, or the place in the queue.
func (t *thread) release() {
	g := t.image.group
	g.holders, g.queue, t.hasTurn = without(g.holders, t), without(g.queue, t), false
	t.rec.dispatch(g)
}

// passTurn ends a slice. With toOthers the thread goes on only if no other can.
func (t *thread) passTurn(toOthers bool) {
	t.sliceEnd, t.steps = 0, 0
	g := t.image.group
	if toOthers {
		t.release()
	} else {
		g.holders, t.hasTurn = without(g.holders, t), false
	}
	t.acquire()
}

// takeSeat logs what has changed since this thread last ran: who runs, and what other processes wrote.
func (t *thread) takeSeat() {
	img := t.image
	for _, other := range img.group.images {
		if other != img {
			other.publish()
		}
	}
	img.unpublished = true
	if last := img.current; last != t {
		head := trace.Head{Kind: trace.Switch, Args: [6]uint64{uint64(t.tid)}, Hash: trace.HashRegs(&last.regs)}
		if last.blocked {
			head.Flags, head.Number = trace.Blocked, uint16(last.regs.Rax)
		}
		last.begin(head).commit()
		img.current, t.sliceEnd = t, 0
		img.settled(t.regs.Rip)
	}
	if len(img.pending) > 0 {
		e := t.begin(trace.Head{Kind: trace.Memory, Hash: trace.HashRegs(&t.regs)})
		e.addPending()
		e.commit()
	}
}

// merge moves another group's members into g.
func (g *group) merge(other *group) {
	for _, img := range other.images {
		img.group = g
	}
	for _, t := range other.holders {
		t.sliceEnd, t.steps = 0, 0
		if t.image.running == t {
			t.Interrupt()
		}
	}
	g.images, g.holders, g.queue = append(g.images, other.images...), append(g.holders, other.holders...), append(g.queue, other.queue...)
}

// join makes the thread's image take turns with all that map an object, and returns when none of them runs.
func (t *thread) join(o *object) {
	merged := false
	for user := range o.users {
		if g := t.image.group; user.group != g {
			g.merge(user.group)
			merged = true
		}
	}
	if merged {
		t.passTurn(true)
	}
}
