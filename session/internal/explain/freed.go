package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
)

// freedBlock proves an access to a block that has been freed, and not given out again.
func freedBlock(q *inquiry, a *access) *finding {
	b := q.blocks.blockNear(a)
	if b == nil || !b.Holds(a.span.Addr) || !b.FreedBy(a.at) || b.Freed == q.knownFreed {
		return nil
	}
	s := q.travel.visit(a.at)
	if s == nil || !a.faults && remapped(s, b) {
		return nil
	}
	// An overrun may well land in a block that happens to be free.
	if a.faults && q.pointers.alsoWrote(a, b.Addr-1) {
		return nil
	} else if !a.faults {
		if found := runOn(q, a, b); found != nil {
			return found
		}
	}
	switch from := q.pointerBlock(a); {
	case from == nil:
	case from.FreedBy(a.at) && from.Holds(a.span.Addr): // the memory has had further lives since the pointer's
		b = from
	case !a.faults && !from.FreedBy(a.at) && !from.Holds(a.span.Addr):
		return q.outside(a, from)
	}
	where := "at the start of"
	if a.span.Addr > b.Addr {
		where = bytesText(uint64(a.span.Addr-b.Addr)) + " into"
	}
	if s = q.travel.visit(a.at); s == nil {
		return nil
	}
	use := s.step(Stale, "%s%s, %s a block that has been freed", s.by(), a.deed(), where)
	defer func(was engine.Position) { q.knownFreed = was }(q.knownFreed)
	q.knownFreed = b.Freed
	return q.afterFreeing([]Step{use}, b, placeOf(use.Own)+" uses a block that was freed in ", func() []lead { return q.pointers.wrongPointerOf(a) })
}

// afterFreeing adds the life of a freed block to the steps of its misuse. The cause is completed by who freed it.
func (q *inquiry) afterFreeing(use []Step, b *heap.Block, cause string, pointer func() []lead) *finding {
	life := q.blocks.lifeSteps(b)
	found := &finding{steps: slices.Concat(use, life), cause: cause + placeOf(freer(life).Own)}
	if old := q.blocks.meantToFree(b); old != nil {
		ended := q.blocks.release(b)
		ended[0].Text += ", through a pointer to an earlier block at that address"
		reused := q.blocks.reuse(b)
		b, life = old, q.blocks.lifeSteps(old)
		found.steps = slices.Concat(use, ended, []Step{reused}, life)
		found.cause += ", through a pointer to one that " + placeOf(freer(life).Own) + " had freed"
	}
	more := q.blocks.references(b)
	if s := q.travel.revisit(freer(life)); s != nil {
		more = append(more, s.leftDangling()...)
	}
	found.insertNew(append(more, q.blocks.callUnder(life[0], use[0], "freed")...))
	return q.withBackground(found, func() ([]Step, []lead) {
		tests, leads := q.whyFreed(b, life)
		return tests, append(pointer(), leads...)
	})
}

// meantToFree returns the earlier block at a freed one's address, if the pointer that it was freed by was given out for that.
func (h *blocks) meantToFree(b *heap.Block) *heap.Block {
	s := h.travel.visit(b.Freed)
	if s == nil || engine.Addr(word(s.argument(1))) != b.Addr {
		return nil
	}
	tid, pointer := s.site.At.TID, s.argument(1)
	lives := h.lives(b.Freed, b.Addr)
	if len(lives) < 2 || h.resizes(b.Allocated) {
		return nil
	}
	if old := h.blockOfPointer(b.Freed, tid, []engine.Input{pointer}, b.Addr); old != nil && old.Addr == b.Addr && old.FreedBy(b.Allocated) && !h.resizes(old.Freed) {
		return old
	}
	return nil
}

// remapped reports whether a block was large enough to have been given back to the kernel, so that its addresses may be anything's.
func remapped(s *scene, b *heap.Block) bool {
	const smallestMapped = 128 << 10
	m, _ := inspect.MappingAt(s.View().Mappings(), b.Addr)
	return b.Size >= smallestMapped && m.Name != "[heap]"
}

// whyFreed gathers the pointer by which a block was freed, and the condition under which its owner freed it.
func (q *inquiry) whyFreed(b *heap.Block, life []Step) (tests []Step, leads []lead) {
	s := q.travel.visit(b.Freed)
	if s == nil {
		return nil, nil
	}
	if pointer := s.argument(1); engine.Addr(word(pointer)) == b.Addr {
		leads = s.leads(lead{}, pointer)
	}
	tests, operands := q.decisions.condition(s, freer(life).Own.Number, "makes the test that leads to freeing it")
	return tests, append(leads, operands...)
}
