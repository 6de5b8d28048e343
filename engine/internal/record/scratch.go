package record

import (
	"encoding/binary"
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// scratch hands out an image's scratch memory, in sizes that are powers of two.
type scratch struct {
	free  map[uint64][]base.Addr
	small uint64      // how much of layout.Scratch has been given out
	large []base.Span // mapped since
}

func (t *thread) allocate(need uint64) base.Span {
	s := &t.image.scratch
	room := base.Span{Len: 1 << bits.Len64(max(need, base.PageSize)-1)}
	switch free := s.free[room.Len]; {
	case len(free) > 0:
		room.Addr, s.free[room.Len] = free[len(free)-1], free[:len(free)-1]
	case s.small+room.Len <= layout.ScratchSize:
		room.Addr = base.Addr(layout.Scratch + s.small)
		s.small += room.Len
	default:
		room.Addr = t.mapScratch(room.Len)
	}
	return room
}

func (t *thread) mapScratch(size uint64) base.Addr {
	s, hint := &t.image.scratch, base.Addr(layout.LargeScratch)
	if len(s.large) > 0 {
		hint = s.large[len(s.large)-1].End()
	}
	defer t.BlockSignals()()
	addr := t.Inject(unix.SYS_MMAP, uint64(hint), size, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE, tracee.NoCall, 0)
	if err := tracee.Errno(addr); err != nil {
		tracee.Fail("process %d has no room for the %d bytes that a blocking call may fill: %w", t.process.pid, size, err)
	}
	t.Inject(unix.SYS_MADVISE, uint64(addr), size, unix.MADV_DONTFORK)
	s.large = append(s.large, base.Span{Addr: base.Addr(addr), Len: size})
	return base.Addr(addr)
}

func (s *scratch) release(room base.Span) {
	if s.free == nil {
		s.free = map[uint64][]base.Addr{}
	}
	s.free[room.Len] = append(s.free[room.Len], room.Addr)
}

// moveToScratch points a call at copies of its buffers, so that what it writes appears only when it is logged.
func (t *thread) moveToScratch(c *call) {
	const maxBuffer = 1 << 31 // the kernel moves less than this in one call
	img := t.image
	offsets, contents, size := make([]uint64, len(c.plan)), make([][]byte, len(c.plan)), uint64(0)
	for i, buffer := range c.plan {
		if buffer.Pinned {
			continue
		}
		if buffer.In {
			if contents[i] = img.Mem.Bytes(buffer.Span); uint64(len(contents[i])) < buffer.Len {
				return // the kernel will refuse it too
			}
		}
		align := uint64(1) << min(bits.TrailingZeros64(uint64(buffer.Addr)), 12) // O_DIRECT minds
		offsets[i] = (size + align - 1) &^ (align - 1)
		size = offsets[i] + min(buffer.Len, maxBuffer)
	}
	if size == 0 {
		return
	}
	c.room, c.homes = t.allocate(size), make([]base.Addr, len(c.plan))
	for i := range c.plan {
		buffer := &c.plan[i]
		if c.homes[i] = buffer.Addr; buffer.Pinned {
			continue
		}
		buffer.Addr = c.room.Addr + base.Addr(offsets[i])
		img.Mem.Store(buffer.Addr, contents[i])
		if buffer.Parent < 0 {
			c.actual[buffer.At] = uint64(buffer.Addr)
		} else {
			img.Mem.Store(c.plan[buffer.Parent].Addr+base.Addr(buffer.At), binary.LittleEndian.AppendUint64(nil, uint64(buffer.Addr)))
		}
	}
}

// collect returns what a call has written, after copying it from scratch to where the program wants it.
func (t *thread) collect(c *call) (written []base.Span) {
	img := t.image
	for _, part := range c.row.Written(c.Call, c.plan, c.result, img.Mem) {
		span := base.Span{Addr: c.plan[part.Buffer].Addr + base.Addr(part.Offset), Len: part.Len}
		if c.homes != nil && !c.plan[part.Buffer].Pinned {
			home := c.homes[part.Buffer] + base.Addr(part.Offset)
			if span = t.copyHome(span, home); span.Len < part.Len {
				c.result = -int64(unix.EFAULT)
			}
		}
		written = append(written, span)
	}
	if c.homes != nil {
		img.scratch.release(c.room)
	}
	return written
}

func (t *thread) copyHome(from base.Span, home base.Addr) (copied base.Span) {
	copied.Addr = home
	t.image.Pieces(from, func(at base.Addr, data []byte) {
		if to := home + (at - from.Addr); to == copied.End() {
			n, err := t.WriteAsKernel(to, data)
			if err != nil && t.writable(base.Span{Addr: to, Len: uint64(len(data))}) {
				n, _ = t.image.Mem.WriteMemory(to, data) // it is allowed in more places, and can grow a stack
			}
			copied.Len += uint64(max(n, 0))
		}
	})
	return copied
}

func (t *thread) writable(span base.Span) bool {
	for region := range t.image.Space.Within(span) {
		if !region.Writable() {
			return false
		}
	}
	return true
}
