package explain

import (
	"fmt"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/lazy"
)

var releaser = lazy.Regexp(`free|realloc|operator delete|dealloc|dallocx`)

// badFree proves that the allocator failed in a call that was given something other than a live block.
func badFree(q *inquiry) *finding {
	s := q.travel.here()
	n := q.blocks.allocatorFrame(s)
	if n < 0 || s.stack.Frame(n+1) == nil {
		return nil
	}
	name := s.inFrame(n + 1).callee()
	f, ok := s.stack.Program.FunctionAt(s.stack.PCOf(n))
	// realloc hands a null pointer over to malloc, whose argument is a size.
	if !releaser().MatchString(name) || !ok || strings.HasSuffix(f.Name, "malloc") {
		return nil
	}
	// free may have ended in a jump to the function that failed, with other arguments.
	if symbol, known := s.stack.Program.LookupSymbol("free"); known && internalFree().MatchString(f.Name) {
		f.Entry = symbol.Address
	}
	if !q.travel.backToEntry(s, f) {
		return nil
	}
	s = q.travel.here()
	at, tid, pointer := s.Position(), s.site.At.TID, s.argument(1)
	addr, leads := engine.Addr(word(pointer)), s.leads(lead{address: true}, pointer)
	b := q.blocks.nearest(at, addr)
	if b != nil && b.Addr == addr && (!b.FreedBy(at) || q.blocks.isBeingFreed(b, at)) {
		return nil
	}
	if b == nil && q.travel.replay.Recording.Image(at.Image).Resumed || addr == 0 {
		return nil // it may be older than the recording
	}
	if b == nil || b.Addr != addr {
		detail := fmt.Sprintf("frees %#x, which is not the start of a block", uint64(addr))
		if b != nil && b.Holds(addr) {
			detail = fmt.Sprintf("frees %#x, which is %s into %s", uint64(addr), bytesText(uint64(addr-b.Addr)), heap.ABlock(b.Size))
		}
		leads[0].address = b == nil
		first := q.failed(detail)
		first.toReason = toReason[Freed]
		found := q.pursue([]Step{first}, leads)
		if found.cause == "" && b != nil && b.Holds(addr) {
			found.cause = placeOf(q.travel.first.Own) + " " + detail
		}
		return found
	}
	steps := []Step{q.failed(fmt.Sprintf("frees %#x, which is free already", uint64(addr)))}
	// The address may have had further lives since the one that the pointer is for.
	if given := q.blocks.blockOfPointer(at, tid, []engine.Input{pointer}, addr); given != nil && given.Allocated != b.Allocated && given.FreedBy(at) {
		b = given
	}
	leads[0].address, steps[0].toReason = false, toReason[Freed]
	return q.afterFreeing(steps, b, "the block was freed twice, first in ", func() []lead { return leads })
}

// isBeingFreed reports whether the call that frees a block has yet to return, as when operator delete has gone on to free.
func (h *blocks) isBeingFreed(b *heap.Block, at engine.Position) bool {
	return b.Freed.Image == at.Image && !h.travel.returnsBetween(b.Freed, at)
}

var internalFree = lazy.Regexp(`^(_int_free|munmap_chunk)`)
