package record

import (
	"runtime"
	"sort"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// staging holds a copy of an image's memory while a snapshot is written from it. The program then waits only for the
// copy, which is several times quicker than hashing and writing.
type staging struct {
	buffer []byte
	parts  []stagedPart // by address
}

type stagedPart struct {
	base.Span
	data []byte // as much as could be read
}

func (s *staging) holds(bytes uint64) bool { return uint64(len(s.buffer)) >= bytes }

// reserve makes room, and touches it so that the copy takes no page faults. If it fails, there is no room.
func (s *staging) reserve(bytes uint64) {
	s.close()
	s.buffer, _ = unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	_ = unix.Madvise(s.buffer, unix.MADV_HUGEPAGE) // it is only faster
	for i := 0; i < len(s.buffer); i += base.PageSize {
		s.buffer[i] = 0
	}
	s.release()
}

// release lets the kernel take the pages back if it needs them before the next copy.
func (s *staging) release() {
	s.parts = nil
	_ = unix.Madvise(s.buffer, unix.MADV_FREE)
}

func (s *staging) close() {
	_ = unix.Munmap(s.buffer) // it may be nil
	s.buffer = nil
}

// fill copies changes, for which there is room, on all cores.
func (s *staging) fill(changes []trace.Changes, mem base.Memory) error {
	const most = 8 << 20
	free := s.buffer
	s.parts = nil
	for _, c := range changes {
		for _, span := range c.Spans {
			for at := span.Addr; at < span.End(); at = at&^(most-1) + most {
				part := base.Between(at, min(at&^(most-1)+most, span.End()))
				s.parts, free = append(s.parts, stagedPart{part, free[:part.Len]}), free[part.Len:]
			}
		}
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(s.parts)); i = next.Add(1) - 1 {
				part := &s.parts[i]
				n, _ := mem.ReadMemory(part.Addr, part.data) // a short read is the end of a file, or is found below
				part.data = part.data[:n]
			}
		})
	}
	workers.Wait()
	if _, err := mem.ReadMemory(layout.Context, make([]byte, 1)); err != nil {
		return trace.ErrMemoryGone
	}
	return nil
}

// ReadMemory reads what fill has copied, within one part.
func (s *staging) ReadMemory(addr base.Addr, p []byte) (n int, err error) {
	i := sort.Search(len(s.parts), func(i int) bool { return s.parts[i].End() > addr })
	if i < len(s.parts) && s.parts[i].Contains(addr) {
		data := s.parts[i].data
		n = copy(p, data[min(int(addr-s.parts[i].Addr), len(data)):])
	}
	if n < len(p) {
		return n, tracee.Unmapped(addr + base.Addr(n))
	}
	return n, nil
}
