package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// Most programs reach the allocator through functions of their own, whose lines say nothing about any one block.
const maxWrappers = 5

// allocation tells where a block was allocated, and then of each call that it was returned from.
func (h *blocks) allocation(b *heap.Block, end string) []Step {
	first := h.heapStep(b.Allocated, Allocated, "allocates %s at %#x", theBlock(b), uint64(b.Addr))
	return h.withCallers(first.ending(end), "calls %s, which allocates it", func(f *symbols.Frame) (wraps bool) {
		if f.Inlined || f.Tail {
			return true
		}
		h.travel.returnOf(f, b.Allocated, h.travel.soon(b.Allocated), func(result uint64) { wraps = b.Holds(engine.Addr(result)) })
		return wraps
	})
}

// releasing matches the names of the functions that only free what they are given.
var releasing = lazy.Regexp(`(?i)free|del|release|destr|dispose|alloc|drop|clear|reset|_put|(de|un|dec)ref|~`)

// release tells where a block was freed, and then of each call that it was passed to.
func (h *blocks) release(b *heap.Block) []Step {
	first := h.heapStep(b.Freed, Freed, "%s at %#x is freed here", theBlock(b), uint64(b.Addr))
	steps := h.withCallers(first, "calls %s, which frees it", func(f *symbols.Frame) bool {
		return releasing().MatchString(f.Function) && (f.Inlined || f.Tail || slices.ContainsFunc(f.Locals(), func(v *symbols.Value) bool {
			pointer, err := v.Uint()
			return v.Argument && err == nil && pointer == uint64(b.Addr)
		}))
	})
	// The outermost is the one that chose the block.
	for n := 1; n < len(steps); n++ {
		steps[n].distance = 1 + forCall*distance(len(steps)-1-n)
	}
	return steps
}

// withCallers adds a step for the caller of each frame that only wraps the allocator. wraps may move the replay.
func (h *blocks) withCallers(first Step, format string, wraps func(*symbols.Frame) bool) []Step {
	steps := []Step{first}
	for n := first.Own.Number; len(steps) <= maxWrappers; {
		s := h.travel.visit(first.At.Position)
		if s == nil {
			break
		}
		inner := s.stack.Frame(n)
		if n = s.stack.OwnFrame(n + 1); n < 0 {
			break
		}
		caller := s.inFrame(n).step(Called, format, Brief(inner.Function)).ending(first.end)
		isSplit := caller.Own.Function == inner.Function && (inner.Inlined || s.stack.Frame(n).Inlined || s.stack.Frame(n).Tail)
		if !wraps(inner) {
			break
		}
		// A compiler may split a function, and have one part call the other.
		if !isSplit {
			steps = append(steps, caller)
		}
	}
	for n := 1; n < len(steps); n++ {
		steps[n].distance = forCall * distance(n)
	}
	return steps
}

// callUnder tells of the call under which a block was allocated or freed, in the innermost frame that lasts until a later step.
// What that frame kept across the call is what has gone wrong.
func (h *blocks) callUnder(event, later Step, outcome string) []Step {
	const deepest = 8
	s := h.travel.revisit(later)
	if s == nil || event.Who != later.Who {
		return nil
	}
	live := map[call]bool{}
	for n := later.Own.Number; n < later.Own.Number+deepest && s.stack.Frame(n) != nil; n++ {
		live[callOf(s.stack.Frame(n))] = true
	}
	s = h.travel.revisit(event)
	for depth := 0; s != nil && depth < deepest && s.callerFrame() >= 0 && !live[callOf(s.frame())]; depth++ {
		inner := s.site.Own.Function
		if s = s.inFrame(s.callerFrame()); live[callOf(s.frame())] {
			step, n := s.step(Called, "calls %s, under which the block is %s", Brief(inner), outcome), s.site.Own.Number
			if step.distance = toGuard; h.travel.outlives(s, n, later.At.Position) {
				return []Step{step}
			}
			break
		}
	}
	return nil
}

// sizeOf gathers the arguments that gave a block its size.
func (h *blocks) sizeOf(b *heap.Block) []lead {
	s := h.travel.visit(b.Allocated)
	if s == nil {
		return nil
	}
	f, ok := s.stack.Program.FunctionAt(s.stack.PCOf(max(h.allocatorFrame(s), 0)))
	if !ok || !h.travel.backToEntry(s, f) {
		return nil
	}
	s = h.travel.here()
	first, second := s.argument(1), s.argument(2)
	switch {
	case word(first) == b.Size:
		return s.leads(lead{}, first)
	case word(second) == b.Size:
		return s.leads(lead{}, second)
	case word(first)*word(second) == b.Size:
		return s.leads(lead{}, first, second)
	}
	return nil
}
