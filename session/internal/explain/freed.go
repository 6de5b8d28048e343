package explain

import (
	"fmt"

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
	life := q.blocks.lifeSteps(b)
	found := &finding{steps: append([]Step{use}, life...), cause: fmt.Sprintf("%s uses a block that was freed in %s", placeOf(use.Own), placeOf(freer(life).Own))}
	defer func(was engine.Position) { q.knownFreed = was }(q.knownFreed)
	q.knownFreed = b.Freed
	return q.withBackground(found, func() ([]Step, []lead) { return q.whyStale(a, b, life) })
}

// remapped reports whether a block was large enough to have been given back to the kernel, so that its addresses may be anything's.
func remapped(s *scene, b *heap.Block) bool {
	const smallestMapped = 128 << 10
	m, _ := inspect.MappingAt(s.View().Mappings(), b.Addr)
	return b.Size >= smallestMapped && m.Name != "[heap]"
}

// whyStale gathers how an access came by its pointer, and how the block came to be freed.
func (q *inquiry) whyStale(a *access, b *heap.Block, life []Step) ([]Step, []lead) {
	tests, leads := q.whyFreed(b, life)
	return tests, append(q.pointers.wrongPointerOf(a), leads...)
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
