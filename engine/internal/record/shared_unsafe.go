package record

import (
	"sync/atomic"
	"unsafe"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
)

// sharedPage is the memory that the fast path of every process uses along with the recorder.
type sharedPage struct {
	events, generation *atomic.Uint64
	page, filter       []byte
	watchers           map[uint16]int
}

func (s *sharedPage) init(page []byte) {
	s.events = (*atomic.Uint64)(unsafe.Pointer(&page[layout.EventCount-layout.Shared]))
	s.generation = (*atomic.Uint64)(unsafe.Pointer(&page[layout.Generation-layout.Shared]))
	s.page, s.filter, s.watchers = page, page[layout.InodeFilter-layout.Shared:], map[uint16]int{}
	s.forgetDescriptors()
}

func (s *sharedPage) outputLock(index int) *fastpath.OutputLock {
	return (*fastpath.OutputLock)(unsafe.Pointer(&s.page[layout.OutputLocks-layout.Shared+8*index]))
}

// nextEvent takes a number, and leaves some free just below it.
func (s *sharedPage) nextEvent(gap uint64) base.EventNumber {
	return base.EventNumber(s.events.Add(gap + 1))
}

// forgetDescriptors makes every process look at its descriptors afresh.
func (s *sharedPage) forgetDescriptors() { s.generation.Add(fastpath.GenerationStep) }

// watch sends writes to a file, and to those that share its low bits, to the recorder.
func (s *sharedPage) watch(inode uint64) {
	bit := uint16(inode)
	s.watchers[bit]++
	if s.watchers[bit] == 1 {
		s.filter[bit/8] |= 1 << (bit % 8)
	}
	s.forgetDescriptors() // also if the bit was set, as the file may have been admitted in spite of it
}

func (s *sharedPage) unwatch(inode uint64) {
	bit := uint16(inode)
	s.watchers[bit]--
	if s.watchers[bit] == 0 {
		s.filter[bit/8] &^= 1 << (bit % 8)
	}
}
