package record

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/chaos"
	"github.com/ttd/ttd/engine/internal/trace"
)

// group is the images whose threads take turns, because one can write memory that another sees.
type group struct {
	images  []*image
	holders []*thread // more than one only just after a merge
	queue   []*thread
	// dying have reached the stop before their death, at which the kernel writes memory that others can see.
	// They share the turn with each other, since one's death may wait for another's.
	dying []*thread
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

// dispatch gives a group's turn to a waiting thread, if it is free.
func (r *recorder) dispatch(g *group) {
	if len(g.dying) > 0 && !slices.ContainsFunc(g.holders, (*thread).mayRunAgain) {
		for _, t := range g.dying {
			t.hasTurn = true
			t.wakeUp()
		}
		g.holders, g.dying = append(g.holders, g.dying...), nil
	}
	if len(g.holders) > 0 || len(g.queue) == 0 {
		return
	}
	if t := r.policy.pick(g.queue); t != nil {
		g.give(t)
	}
}

func (g *group) give(t *thread) {
	g.queue, g.holders = without(g.queue, t), append(g.holders, t)
	t.hasTurn = true
	t.wakeUp()
}

// mayRunAgain reports whether the thread may run more of its image's code without asking for the turn.
func (t *thread) mayRunAgain() bool { return !t.dying && !t.process.execing }

// acquireToDie returns when no thread of the group runs, and none will until this one has left.
func (t *thread) acquireToDie() {
	if t.hasTurn {
		return
	}
	g := t.image.group
	g.dying = append(g.dying, t)
	g.shortenSlices()
	t.rec.dispatch(g)
	for !t.hasTurn && !t.hasStatus {
		t.yield(struct{}{})
	}
}

// acquire returns when the thread has the turn.
func (t *thread) acquire() {
	if !t.hasTurn {
		t.image.group.queue = append(t.image.group.queue, t)
		t.rec.policy.enqueue(t)
		t.rec.dispatch(t.image.group)
		t.await(func() bool { return t.hasTurn })
		t.beginTurn()
	}
}

// release gives up the turn, or the place in the queue.
func (t *thread) release() {
	g := t.image.group
	g.holders, g.queue, g.dying = without(g.holders, t), without(g.queue, t), without(g.dying, t)
	t.hasTurn = false
	t.rec.dispatch(g)
}

// passTurn ends a slice. A thread that has yielded goes on only if no other can.
func (t *thread) passTurn(cause chaos.Cause) {
	t.sliceEnd, t.steps, t.cause = 0, 0, cause
	g := t.image.group
	if cause == chaos.Yielded {
		t.release()
	} else {
		g.holders, t.hasTurn = without(g.holders, t), false
	}
	t.acquire()
}

// beginTurn logs what has changed since this thread last ran: who runs, and what other processes wrote.
func (t *thread) beginTurn() {
	img := t.image
	for _, other := range img.group.images {
		if other != img {
			other.publish()
		}
	}
	img.Mem.Through(t.ID)
	if last := img.current; last != t {
		head := trace.Head{Kind: trace.Switch, Args: [6]uint64{uint64(t.tid)}, Hash: trace.HashRegs(&last.regs)}
		if last.blocked {
			head.Flags, head.Number = trace.Blocked, uint16(last.regs.Rax)
		}
		e := last.begin(head)
		e.unsettled = t.blocked
		e.commit()
		img.current, t.sliceEnd = t, 0
		img.settled(t.regs.Rip)
		t.notePreemption()
	}
	t.logPending()
}

// logPending logs what others have changed in the image's memory, if anything.
func (t *thread) logPending() {
	if t.image.hasPending() {
		e := t.begin(trace.Head{Kind: trace.Memory, Hash: trace.HashRegs(&t.regs)})
		e.unsettled = t.blocked // its call may have written its results in place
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
	g.images, g.holders = append(g.images, other.images...), append(g.holders, other.holders...)
	g.queue, g.dying = append(g.queue, other.queue...), append(g.dying, other.dying...)
}

// join makes the thread's image take turns with all that map an object, and returns when none of them runs.
func (t *thread) join(o *object) {
	images := make([]*image, len(o.users))
	for i, user := range o.users {
		images[i] = user.image
	}
	t.joinImages(images)
}

// joinImages is join for any images. It reports whether the thread had to give up the turn meanwhile.
func (t *thread) joinImages(images []*image) (merged bool) {
	for _, img := range images {
		if g := t.image.group; img.group != g {
			t.rec.outsiders.disband(img.group)
			g.merge(img.group)
			merged = true
		}
	}
	if merged {
		t.passTurn(chaos.Yielded)
	}
	return merged
}
