package replay

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// partialStores compares, since the recording has all that the instruction may have stored. A store that changed nothing
// is not found.
func (m *Machine) partialStores() (spans []base.Span) {
	for c := range m.next.Chunks() {
		if c.Role != trace.Partial {
			continue
		}
		old := make([]byte, c.Len)
		m.read(c.Addr, old)
		for i := range old {
			if old[i] == c.Data[i] {
				continue
			}
			at := c.Addr + base.Addr(i)
			if last := len(spans) - 1; last >= 0 && spans[last].End() == at {
				spans[last].Len++
			} else {
				spans = append(spans, base.Span{Addr: at, Len: 1})
			}
		}
	}
	return spans
}
