package explain

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
)

// blocks answers questions about the heap's blocks, and tells of their lives in steps.
type blocks struct {
	travel        *traveller
	heap          *heap.Heap
	afterLongHang bool
}

// blockNear returns the heap block that an access by the program is about, or nil. What an allocator does is never wrong.
func (h *blocks) blockNear(a *access) *heap.Block {
	if h.afterLongHang {
		return nil // the heap's history would take another pass over all the spinning
	}
	s := h.travel.visit(a.at)
	if s == nil || s.stack.Program.IsGo() || s.onStack(a.span.Addr) && s.owner(a.span.Addr) >= 0 || h.allocatorFrame(s) >= 0 {
		return nil
	}
	if m, ok := inspect.MappingAt(s.View().Mappings(), a.span.Addr); ok && m.Name != "" && m.Name != "[heap]" {
		return nil
	}
	if s.isGlobal(a.span.Addr) || !h.heap.HasAllocator(s.stack.Program) {
		return nil
	}
	if len(s.usage().Addresses) == 0 && a.span.Len > 0 && !a.byCall {
		return nil // a mapping that is made, say
	}
	return h.nearest(a.at, a.span.Addr)
}

// nearest and lives ask the heap about the failure's image, whose history includes that of its parents.
func (h *blocks) nearest(at engine.Position, addr engine.Addr) *heap.Block {
	if h.travel.err != nil || addr < heap.Reach {
		return nil
	}
	b, err := h.heap.Nearest(h.travel.ctx, at, addr)
	h.travel.ok(err)
	return b
}

// lives returns the blocks that have held an address up to a moment, oldest first.
func (h *blocks) lives(at engine.Position, addr engine.Addr) (all []heap.Block) {
	lives, err := h.heap.Lives(h.travel.ctx, at, addr)
	for _, b := range lives.Blocks {
		if before(b.Allocated, at) {
			all = append(all, b)
		}
	}
	h.travel.ok(err)
	return all
}

// allocatorFrame returns the outermost frame that is in an allocator, below the innermost own one, or -1.
func (h *blocks) allocatorFrame(s *scene) int {
	found := -1
	for n := 0; n < inspect.SearchDepth && s.stack.Frame(n) != nil; n++ {
		if h.heap.InAllocator(s.stack.Program, engine.Addr(s.stack.PCOf(n))) {
			found = n
		} else if s.stack.Frame(n).IsOwn() {
			break
		}
	}
	// An allocator may have ended in a jump, as calloc does to memset.
	if found < 0 && s.foreignCall() != 0 {
		if called, ok := s.stack.Program.LookupSymbol(s.callee()); ok && h.heap.InAllocator(s.stack.Program, engine.Addr(called.Address)) {
			return s.site.Own.Number - 1
		}
	}
	return found
}

func theBlock(b *heap.Block) string { return fmt.Sprintf("the %d-byte block", b.Size) }

// heapStep is a step at a call of the allocator, which may itself count as own code.
func (h *blocks) heapStep(at engine.Position, role Role, format string, arguments ...any) Step {
	s := h.travel.visit(at)
	if s == nil {
		return h.travel.first
	}
	return s.inFrame(h.heap.Site(s.Moment).Own.Number).step(role, format, arguments...)
}

// reuse tells of the allocation of a block where another has been.
func (h *blocks) reuse(b *heap.Block) Step {
	return h.heapStep(b.Allocated, Allocated, "is given the same memory, as %s", heap.ABlock(b.Size))
}

// freer returns the outermost call of a freed block's life, which is the one that chose to free it.
func freer(life []Step) Step {
	return life[max(slices.IndexFunc(life, func(s Step) bool { return s.Role == Allocated })-1, 0)]
}

// lifeSteps tells of a freed block, newest first.
func (h *blocks) lifeSteps(b *heap.Block) []Step {
	made := h.allocation(b, "its life begins here")
	for n := range made {
		made[n].distance += made[n].distance + toOperand // how it ended matters more
	}
	return append(h.release(b), made...)
}
