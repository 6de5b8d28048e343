package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/lazy"
)

// stalePointer proves an access to a live block through a pointer that was given out for an earlier one.
func stalePointer(q *inquiry, a *access) *finding {
	now := q.blocks.blockNear(a)
	if now == nil || !now.Holds(a.span.Addr) || len(q.blocks.lives(a.at, a.span.Addr)) < 2 {
		return nil
	}
	old := q.pointerBlock(a)
	// realloc may leave a block where it is, and a program that has checked for that may keep its pointers.
	if old == nil || !old.FreedBy(a.at) || !old.Holds(a.span.Addr) || q.blocks.grewInPlace(a, old) {
		return nil
	}
	s := q.travel.visit(a.at)
	if s == nil {
		return nil
	}
	use := s.step(Stale, "%s%s, through a pointer to a block that has been freed and given out again", s.by(), a.deed())
	return q.afterFreeing([]Step{use, q.blocks.reuse(now)}, old, placeOf(use.Own)+" uses a block that was freed in ", func() []lead { return q.pointers.wrongPointerOf(a) })
}

// grewInPlace reports whether the call that freed a block also gave out the next at its address.
func (h *blocks) grewInPlace(a *access, old *heap.Block) bool {
	lives := h.lives(a.at, a.span.Addr)
	n := slices.IndexFunc(lives, func(b heap.Block) bool { return b.Allocated == old.Allocated })
	return n >= 0 && n+1 < len(lives) && h.keptInPlace(old, &lives[n+1])
}

// keptInPlace reports whether one call of realloc ended a block and began another at its address.
func (h *blocks) keptInPlace(old, next *heap.Block) bool {
	if old.Addr != next.Addr || !old.IsFreed() || old.Freed.Image != next.Allocated.Image || !h.resizes(old.Freed) {
		return false
	}
	return !h.travel.returnsBetween(old.Freed, next.Allocated)
}

// resizes reports whether the allocator's function that is entered or left at a position is one that keeps a block's contents.
func (h *blocks) resizes(at engine.Position) bool {
	s := h.travel.visit(at)
	return s != nil && resizer().MatchString(s.callee()+" "+s.stack.Frame(0).Function)
}

var resizer = lazy.Regexp(`realloc|rallocx`)

// pointerBlock returns the block for which the allocator gave out the pointer that an access is made through, or nil.
func (q *inquiry) pointerBlock(a *access) *heap.Block {
	leads := q.pointers.pointerOf(a)
	if len(leads) != 1 {
		return nil
	}
	return q.blocks.blockOfPointer(leads[0].at, leads[0].tid, []engine.Input{leads[0].Input}, a.span.Addr)
}

// blockOfPointer follows the one of some inputs that points near an address, through copies and offsets, to an allocator's return.
func (h *blocks) blockOfPointer(at engine.Position, tid engine.TID, parts []engine.Input, near engine.Addr) *heap.Block {
	const maxOffsets = 6
	for range maxOffsets {
		parts = slices.DeleteFunc(slices.Clone(parts), func(i engine.Input) bool { return !pointsNear(i, near) })
		if len(parts) != 1 || h.travel.exhausted() {
			return nil
		}
		pointer := engine.Addr(word(parts[0]))
		lives, newer := h.lives(at, pointer), at
		var found *heap.Block
		// The pointer is a block's if it was in the result's register as the allocator returned.
		wasReturned := func(link engine.Link) bool {
			for i, b := range lives {
				if found == nil && link.Register == "rax" && b.Addr == pointer && before(link.At, b.Allocated) && before(b.Allocated, newer) {
					found = &lives[i]
				}
			}
			newer = link.At
			return found != nil
		}
		origin, ok := h.travel.origin(at, tid, parts[0], wasReturned)
		if !ok {
			return nil
		}
		last := origin.Chain[len(origin.Chain)-1]
		if found != nil || wasReturned(last) || origin.End != engine.Computed {
			return found
		}
		// A pointer that was computed while a block held both it and the address is that block's.
		for i, b := range lives {
			if b.Holds(near) && b.FreedBy(at) && before(b.Allocated, last.At) && !b.FreedBy(last.At) {
				return &lives[i]
			}
		}
		at, tid, parts = last.At, last.TID, last.Inputs
	}
	return nil
}
