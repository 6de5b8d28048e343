package tracee

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Gatherer reads many small spans with few system calls. The zero value is ready for use, and keeps its buffers.
type Gatherer struct {
	remote []unix.RemoteIovec
	data   []byte
}

// Gather calls visit with the index and the bytes of each span that can be read whole.
// No span may be empty. The bytes are valid during the call.
func (g *Gatherer) Gather(m *Memory, spans []base.Span, visit func(i int, data []byte)) {
	const most = 256
	for first := 0; first < len(spans); first += most {
		batch, size := spans[first:min(first+most, len(spans))], 0
		g.remote = g.remote[:0]
		for _, span := range batch {
			g.remote = append(g.remote, unix.RemoteIovec{Base: uintptr(span.Addr), Len: int(span.Len)})
			size += int(span.Len)
		}
		g.data = slices.Grow(g.data[:0], size)[:size]
		// It stops at memory that the program cannot read, and fails if the thread is gone. ReadMemory minds neither.
		read, _ := unix.ProcessVMReadv(m.pid, []unix.Iovec{{Base: &g.data[0], Len: uint64(size)}}, g.remote, 0)
		end := 0
		for i, span := range batch {
			data := g.data[end:][:span.Len]
			end += len(data)
			if end > read {
				if _, err := m.ReadMemory(span.Addr, data); err != nil {
					continue
				}
			}
			visit(first+i, data)
		}
	}
}
