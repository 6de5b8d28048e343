// Package audit is the part of a probe.Audit that runs inside the replayed program: routines that follow calls, and a
// shadow of the heap, which they keep up to date and against which translated code tests each access.
//
// The shadow is only a filter. What it finds suspect is logged, and the audit's reader judges it. So it may err towards
// suspicion at the cost of time, and knows nothing of why a byte is out of bounds.
package audit

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// Each region of the address space that holds heap has a chunk of shadow. The others share that of blankRegion, which stays zero.
// A chunk has a byte for each granule: zero if all of it may be used, else how many of its bytes may, or poison.
// After those it has a half-word for each granule: the length in granules of the live block that starts there.
const (
	granule     = 1 << layout.GranuleBits
	poison      = granule
	regionSize  = 1 << layout.RegionBits
	lengthsAt   = regionSize / granule
	chunkSize   = 3*lengthsAt + base.PageSize
	chunkStride = 4 * lengthsAt
	blankRegion = layout.UserEnd + base.PageSize

	// large stands for the length of a block that the routines leave to ttd.
	large = 0xffff
	// Poison goes on the two ends of a long span, since what is never touched should cost no memory.
	poisonedHead, poisonedTail = 4 << 20, 64 << 10
)

// Shadow is ttd's side of one process's shadow. Its chunks lie wherever the program has nothing, and give way if it comes there.
type Shadow struct {
	host   *tracee.Thread
	mem    *tracee.Memory
	taken  func(base.Span) bool    // by the program, now or by the event that is due
	chunks map[base.Addr]base.Addr // by the start of their region
	large  map[base.Addr]uint64    // the sizes of the live blocks whose length is large
}

// NewShadow returns an empty shadow, which must be attached.
func NewShadow() *Shadow {
	return &Shadow{chunks: map[base.Addr]base.Addr{}, large: map[base.Addr]uint64{}}
}

// Clone returns the shadow that a fork of the process has. It must be attached to that.
func (s *Shadow) Clone() *Shadow {
	return &Shadow{chunks: maps.Clone(s.chunks), large: maps.Clone(s.large)}
}

// Attach fills in the table of chunks, which a fork wipes.
func (s *Shadow) Attach(host *tracee.Thread, mem *tracee.Memory, taken func(base.Span) bool) {
	s.host, s.mem, s.taken = host, mem, taken
	if s.chunks[blankRegion] == 0 {
		s.reserve(blankRegion, unix.PROT_READ)
	}
	s.writeTable()
}

var le = binary.LittleEndian

func (s *Shadow) writeTable() {
	table := bytes.Repeat(le.AppendUint64(nil, uint64(s.chunks[blankRegion])), blankRegion/regionSize+1)
	for region, chunk := range s.chunks {
		le.PutUint64(table[region/regionSize*8:], uint64(chunk))
	}
	s.mem.Store(layout.ShadowChunks, table)
}

// mappingOf has a page before the chunk, where a test of several granules may begin.
func mappingOf(chunk base.Addr) base.Span {
	return base.Span{Addr: chunk - base.PageSize, Len: chunkSize}
}

// freeChunk returns the highest place below ttd's code where a chunk fits.
func (s *Shadow) freeChunk() base.Addr {
	others := slices.Collect(maps.Values(s.chunks))
	for chunk := base.Addr(layout.Code - chunkStride + base.PageSize); chunk > chunkStride; chunk -= chunkStride {
		if !slices.Contains(others, chunk) && !s.taken(mappingOf(chunk)) {
			return chunk
		}
	}
	tracee.Fail("the program leaves no room for a shadow of its heap")
	return 0
}

func (s *Shadow) reserve(region base.Addr, protection uint64) {
	const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE | unix.MAP_FIXED_NOREPLACE
	s.chunks[region] = s.freeChunk()
	span := mappingOf(s.chunks[region])
	if err := tracee.Errno(s.host.Inject(unix.SYS_MMAP, uint64(span.Addr), span.Len, protection, flags, tracee.NoCall, 0)); err != nil {
		tracee.Fail("cannot reserve %d GB of addresses for a shadow of the heap (is ulimit -v or strict overcommit set?): %w", span.Len>>30, err)
	}
}

// GiveWay moves the chunks that are where the program is about to map something.
func (s *Shadow) GiveWay(span base.Span) {
	for region, chunk := range s.chunks {
		if from := mappingOf(chunk); from.Overlaps(span) {
			s.chunks[region] = s.freeChunk()
			to := mappingOf(s.chunks[region])
			tracee.Check(tracee.Errno(s.host.Inject(unix.SYS_MREMAP, uint64(from.Addr), from.Len, to.Len, unix.MREMAP_MAYMOVE|unix.MREMAP_FIXED, uint64(to.Addr))))
			s.writeTable()
		}
	}
}

// byteOf returns the shadow byte for an address, in a chunk that is made if need be.
func (s *Shadow) byteOf(addr base.Addr) base.Addr {
	region := addr &^ (regionSize - 1)
	if s.chunks[region] == 0 {
		s.reserve(region, unix.PROT_READ|unix.PROT_WRITE)
		s.writeTable()
	}
	return s.chunks[region] + (addr-region)/granule
}

// eachRegion calls do for the parts of a span that lie in different regions.
func eachRegion(span base.Span, do func(base.Span)) {
	for span = span.Intersect(base.Between(0, layout.UserEnd)); span.Len > 0; {
		part := span.Intersect(base.Span{Addr: span.Addr &^ (regionSize - 1), Len: regionSize})
		do(part)
		span = base.Between(part.End(), span.End())
	}
}

// Poison makes the whole granules of a span suspect.
func (s *Shadow) Poison(span base.Span) {
	if span.Len > poisonedHead+poisonedTail {
		s.Poison(base.Between((span.End()-poisonedTail)&^(granule-1), span.End()))
		span.Len = poisonedHead
	}
	eachRegion(span, func(part base.Span) {
		s.mem.Store(s.byteOf(part.Addr), bytes.Repeat([]byte{poison}, int(part.Len/granule)))
	})
}

// Clear lets accesses to the whole granules of a span pass.
func (s *Shadow) Clear(span base.Span) {
	const worthACall = 4 * base.PageSize
	eachRegion(span, func(part base.Span) {
		if s.chunks[part.Addr&^(regionSize-1)] == 0 {
			return
		}
		rest := base.Span{Addr: s.byteOf(part.Addr), Len: part.Len / granule}
		if rest.Len >= worthACall {
			pages := base.Between(rest.Addr.PageUp(), rest.End().PageDown())
			s.host.Inject(unix.SYS_MADVISE, uint64(pages.Addr), pages.Len, unix.MADV_DONTNEED)
			s.mem.Store(rest.Addr, make([]byte, pages.Addr-rest.Addr))
			rest = base.Between(pages.End(), rest.End())
		}
		s.mem.Store(rest.Addr, make([]byte, rest.Len))
	})
}

func (s *Shadow) setLength(block base.Addr, length uint16) {
	at := s.byteOf(block) + base.Addr(block%regionSize/granule) + lengthsAt
	s.mem.Store(at, le.AppendUint16(nil, length))
}

// allocate does what the routines do, for a block that is large, or not all in one region that has a chunk.
func (s *Shadow) allocate(block base.Span) {
	if block.End() < block.Addr || block.End() > layout.UserEnd {
		return // a damaged allocator's answer
	}
	s.large[block.Addr] = block.Len
	s.setLength(block.Addr, large)
	s.Clear(block)
	if tail := block.Len % granule; tail > 0 {
		s.mem.Store(s.byteOf(block.End()), []byte{byte(tail)})
	}
}

func (s *Shadow) free(block base.Addr) {
	s.setLength(block, 0)
	s.Poison(base.Span{Addr: block, Len: s.large[block] + granule - 1})
	delete(s.large, block)
}
