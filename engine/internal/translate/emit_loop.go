package translate

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A tick is a store. In a loop of a few instructions that stores too, the two take turns at the cache, and the loop runs
// three times slower. So such a loop is unrolled, and counts two rounds at once.

// tightLoop returns how many of steps make a loop that is to be unrolled, or zero. It is one block that jumps to its start.
func (t *translator) tightLoop(steps []step) (n int) {
	const longest = 13
	if m := t.module; m.probed() || m.guarded || m.listing != NoStores || m.points != 0 {
		return 0
	}
	n = slices.IndexFunc(steps[:min(len(steps), longest)], func(s step) bool { return s.Flow != x86.Plain })
	if n < 0 || steps[n].Flow != x86.Branch || steps[n].Target(steps[n].pc) != steps[0].pc || t.findAnchor(steps) < 0 {
		return 0
	}
	stores := false
	for i := range n {
		s := &steps[i]
		if s.stop != 0 || s.isPause() || t.has(s.end(), isLeader) {
			return 0
		}
		stores = stores || s.Store().Kind != x86.NoStore
	}
	if !stores {
		return 0
	}
	return n + 1
}

// emitTightLoop emits a first round, which is often the only one, and then a loop of two.
func (t *translator) emitTightLoop(steps []step) {
	a, branch, anchor := &t.hot, &steps[len(steps)-1], t.findAnchor(steps)
	round := func(ticks uint8, leave x86.Cond) (end int) {
		t.fetched = false
		for i := range len(steps) - 1 {
			t.emitFetchScratch(&steps[i])
			if i == anchor && ticks > 0 {
				t.emitEarlyTicks(&steps[i], ticks)
			} else {
				t.emitPlain(&steps[i])
			}
		}
		t.mark(branch.pc, atStart)
		a.JumpIf(leave, a.Here())
		t.early--
		return len(a.Buf)
	}
	first := round(1, branch.Cond^1)
	top := a.Here()
	half := round(2, branch.Cond^1)
	a.Retarget(round(0, branch.Cond), top)
	a.Retarget(first, a.Here())

	a.Retarget(half, t.cold.Here())
	t.cold.Load(scratch, refunded)
	t.cold.Lea(scratch, asm.At(scratch, 1))
	t.cold.Store(refunded, scratch)
	t.cold.Jump(a.Here())
	t.fetched = false
}
