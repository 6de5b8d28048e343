package record

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// scratch hands out an image's scratch memory, in sizes that are powers of two.
type scratch struct {
	free    map[uint64][]base.Addr
	guarded map[base.Addr]bool // slots whose protection has been changed
	small   uint64             // how much of layout.Scratch has been given out
	large   []base.Span        // mapped since
}

func slotSize(need uint64) uint64 { return 1 << bits.Len64(max(need, base.PageSize)-1) }

func (t *thread) allocate(need uint64) base.Span {
	s := &t.image.scratch
	slot := base.Span{Len: slotSize(need)}
	switch free := s.free[slot.Len]; {
	case len(free) > 0:
		slot.Addr, s.free[slot.Len] = free[len(free)-1], free[:len(free)-1]
		if s.guarded[slot.Addr] {
			t.protect(slot, unix.PROT_READ|unix.PROT_WRITE)
			delete(s.guarded, slot.Addr)
		}
	case s.small+slot.Len <= layout.ScratchSize:
		slot.Addr = base.Addr(layout.Scratch + s.small)
		s.small += slot.Len
	default:
		slot.Addr = t.mapScratch(slot.Len)
	}
	return slot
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

func (s *scratch) release(slot base.Span) {
	if s.free == nil {
		s.free = map[uint64][]base.Addr{}
	}
	s.free[slot.Len] = append(s.free[slot.Len], slot.Addr)
}

func (t *thread) protect(span base.Span, prot uint64) {
	defer t.BlockSignals()()
	if err := tracee.Errno(t.Inject(unix.SYS_MPROTECT, uint64(span.Addr), span.Len, prot)); err != nil {
		tracee.Fail("cannot protect scratch memory in process %d: %w", t.process.pid, err)
	}
}

// workspace is scratch memory that lasts for one attempt at a call.
type workspace struct {
	t *thread
	c *call
}

func (w workspace) Store(addr base.Addr, p []byte) { w.t.image.Mem.Store(addr, p) }

func (w workspace) Put(p []byte) base.Addr {
	slot := w.t.allocate(uint64(len(p)))
	w.c.attemptSlots = append(w.c.attemptSlots, slot)
	w.Store(slot.Addr, p)
	return slot.Addr
}

func (t *thread) releaseAttemptSlots(c *call) {
	for _, slot := range c.attemptSlots {
		t.image.scratch.release(slot)
	}
	c.attemptSlots = nil
}

// moveToScratch points a call at copies of its buffers, so that what it writes appears only when it is logged.
func (t *thread) moveToScratch(c *call) {
	img := t.image
	places := t.placeBuffers(c)
	c.originals = make([]base.Addr, len(c.plan))
	for i := range c.plan {
		buffer := &c.plan[i]
		c.originals[i] = buffer.Addr
		if places[i] == 0 {
			continue
		}
		copied := img.comparedPart(buffer)
		if buffer.In {
			copied = base.Span{Addr: buffer.Addr, Len: img.accessible(buffer.Span, forReading)}
		}
		content := img.Mem.Bytes(copied)
		buffer.Addr, buffer.Before = places[i], nil
		if len(content) > 0 {
			img.Mem.Store(buffer.Addr, content)
			buffer.Before = content
		}
		if buffer.Parent < 0 {
			c.actual[buffer.At] = uint64(buffer.Addr)
			continue
		}
		parent := &c.plan[buffer.Parent]
		pointer := parent.Before[buffer.At:][:8]
		binary.LittleEndian.PutUint64(pointer, uint64(buffer.Addr))
		img.Mem.Store(parent.Addr+base.Addr(buffer.At), pointer)
	}
}

// placeBuffers returns where in scratch each buffer of a call is to be, or zero if it stays.
//
// The kernel must fail on a copy just where it would on the original. So a buffer that it cannot use at all stays,
// and one that it can use in part gets pages of its own, with the same protection.
func (t *thread) placeBuffers(c *call) []base.Addr {
	const maxBuffer = 1 << 31 // the kernel moves less than this in one call
	places, reach := make([]base.Addr, len(c.plan)), make([]uint64, len(c.plan))
	var packed []int
	var size uint64
	for i, buffer := range c.plan {
		readable := buffer.Len
		if buffer.Doubtful {
			readable = t.image.accessible(buffer.Span, forReading)
		}
		if buffer.Pinned || readable == 0 || buffer.Parent >= 0 && uint64(buffer.At)+8 > reach[buffer.Parent] {
			continue
		}
		if buffer.Writable == 0 && !buffer.In {
			continue
		}
		reach[i] = readable
		if min(readable, buffer.Writable) < buffer.Len {
			places[i] = t.mirror(c, base.Span{Addr: buffer.Addr, Len: readable})
			continue
		}
		align := uint64(1) << min(bits.TrailingZeros64(uint64(buffer.Addr)), 12) // O_DIRECT minds
		offset := (size + align - 1) &^ (align - 1)
		places[i], packed = base.Addr(offset), append(packed, i)
		size = offset + min(buffer.Len, maxBuffer)
	}
	if size > 0 {
		slot := t.allocate(size)
		c.slots = append(c.slots, slot)
		for _, i := range packed {
			places[i] += slot.Addr
		}
	}
	return places
}

// mirror returns a place for a copy of readable memory, with the same protection and a page that faults after it.
func (t *thread) mirror(c *call, original base.Span) base.Addr {
	s, pages := &t.image.scratch, base.Between(original.Addr.PageDown(), original.End().PageUp())
	slot := t.allocateToGuard(pages.Len + base.PageSize)
	c.slots = append(c.slots, slot)
	if s.guarded == nil {
		s.guarded = map[base.Addr]bool{}
	}
	s.guarded[slot.Addr] = true
	shift := slot.Addr - pages.Addr
	for region := range t.image.Space.Within(pages) {
		if !region.Writable() {
			t.protect(base.Span{Addr: region.Addr + shift, Len: region.Len}, unix.PROT_READ)
		}
	}
	t.protect(base.Between(pages.End()+shift, slot.End()), unix.PROT_NONE)
	return original.Addr + shift
}

// allocateToGuard returns a slot outside layout.Scratch, whose protection a forked child would inherit.
func (t *thread) allocateToGuard(need uint64) base.Span {
	s, size := &t.image.scratch, slotSize(need)
	i := slices.IndexFunc(s.free[size], func(addr base.Addr) bool { return addr-layout.Scratch >= layout.ScratchSize })
	if i < 0 {
		return base.Span{Addr: t.mapScratch(size), Len: size}
	}
	slot := base.Span{Addr: s.free[size][i], Len: size}
	s.free[size] = slices.Delete(s.free[size], i, i+1)
	t.protect(slot, unix.PROT_READ|unix.PROT_WRITE)
	return slot
}

// collect returns what a call has written, after copying it from scratch to where the program wants it.
func (t *thread) collect(c *call) (written []base.Span) {
	img := t.image
	for i, original := range c.originals {
		if buffer := &c.plan[i]; buffer.Addr == original && buffer.Writable < buffer.Len { // a sibling may have changed that
			buffer.Writable = img.accessible(buffer.Span, forWriting)
		}
	}
	for _, part := range c.row.Written(c.Call, c.plan, c.result, img.Mem) {
		buffer := &c.plan[part.Buffer]
		span := base.Span{Addr: buffer.Addr + base.Addr(part.Offset), Len: part.Len}
		if c.originals != nil && c.originals[part.Buffer] != buffer.Addr {
			span = t.copyBack(span, c.originals[part.Buffer]+base.Addr(part.Offset))
			if span.Len < part.Len {
				c.result = -int64(unix.EFAULT)
			}
		}
		written = append(written, span)
	}
	for _, slot := range c.slots {
		img.scratch.release(slot)
	}
	t.releaseAttemptSlots(c)
	return written
}

func (t *thread) copyBack(from base.Span, original base.Addr) (copied base.Span) {
	copied.Addr = original
	t.image.Pieces(from, func(at base.Addr, data []byte) {
		if to := original + (at - from.Addr); to == copied.End() {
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
