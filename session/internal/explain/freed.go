package explain

import (
	"fmt"

	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
)

// freedBlock proves an access to a block that has been freed, and not given out again.
func freedBlock(q *inquiry, a *access) *finding {
	b := q.blockNear(a)
	if b == nil || !b.Holds(a.span.Addr) || !b.FreedBy(a.at) {
		return nil
	}
	s := q.visit(a.at)
	if s == nil || !a.faults && s.remapped(b) {
		return nil
	}
	use := s.step(Stale, "%s%s, %s into a block that has been freed", s.by(), a.deed(), bytesText(uint64(a.span.Addr-b.Addr)))
	// An overrun may well land in a block that happens to be free.
	if !a.faults {
		if found := runOn(q, a, b); found != nil {
			return found
		}
	}
	life := q.lifeSteps(b)
	found := &finding{steps: append([]Step{use}, life...), cause: fmt.Sprintf("%s uses a block that was freed in %s", placeOf(use.Own), placeOf(life[0].Own))}
	return q.withBackground(found, func() ([]Step, []lead) { return nil, q.pointerOf(a) })
}

// remapped reports whether a block was large enough to have been given back to the kernel, so that its addresses may be anything's.
func (s *scene) remapped(b *heap.Block) bool {
	const smallestMapped = 128 << 10
	m, _ := inspect.MappingAt(s.View().Mappings(), b.Addr)
	return b.Size >= smallestMapped && m.Name != "[heap]"
}
