package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/symbols"
)

// Most programs reach the allocator through functions of their own, whose lines say nothing about any one block.
const maxWrappers = 4

// allocation tells where a block was allocated, and then of each call that it was returned from.
func (q *inquiry) allocation(b *heap.Block, end string) []Step {
	first := q.heapStep(b.Allocated, Allocated, "allocates %s at %#x", theBlock(b), uint64(b.Addr))
	return q.withCallers(first.ending(end), "calls %s, which allocates it", func(f *symbols.Frame) (wraps bool) {
		if f.Inlined {
			return true
		}
		q.returnOf(f, b.Allocated, q.soon(b.Allocated), func(result uint64) { wraps = b.Holds(engine.Addr(result)) })
		return wraps
	})
}

// release tells where a block was freed, and then of each call that it was passed to.
func (q *inquiry) release(b *heap.Block) []Step {
	first := q.heapStep(b.Freed, Freed, "%s at %#x is freed here", theBlock(b), uint64(b.Addr))
	return q.withCallers(first, "calls %s, which frees it", func(f *symbols.Frame) bool {
		return slices.ContainsFunc(f.Locals(), func(v *symbols.Value) bool {
			pointer, err := v.Uint()
			return v.Argument && err == nil && pointer == uint64(b.Addr)
		})
	})
}

// withCallers adds a step for the caller of each frame that only wraps the allocator. wraps may move the replay.
func (q *inquiry) withCallers(first Step, format string, wraps func(*symbols.Frame) bool) []Step {
	steps := []Step{first}
	for n := first.Own.Number; len(steps) <= maxWrappers; {
		s := q.visit(first.At.Position)
		if s == nil {
			break
		}
		inner := s.stack.Frame(n)
		if n = s.stack.OwnFrame(n + 1); n < 0 {
			break
		}
		caller := s.inFrame(n).step(Called, format, inner.Function).ending(first.end)
		isSplit := caller.Own.Function == inner.Function && (inner.Inlined || s.stack.Frame(n).Inlined || s.stack.Frame(n).Tail)
		if !inner.Tail && !wraps(inner) {
			break
		}
		// A compiler may split a function, and have one part call the other.
		if !isSplit {
			steps = append(steps, caller)
		}
	}
	for n := 1; n < len(steps)-1; n++ {
		steps[n].cost = 2
	}
	return steps
}

// soon returns the end of the short stretch after an allocation in which a block is handed on and set up.
func (q *inquiry) soon(at engine.Position) engine.Position {
	const ticks = 4096
	if end := q.replay.Recording.Image(at.Image).End; end.Tick <= at.Tick+ticks {
		return end
	}
	return engine.AtTick(at.Image, at.Tick+ticks)
}

// returnOf shows the result of the call that has a frame, if that returns between two moments.
func (q *inquiry) returnOf(f *symbols.Frame, from, to engine.Position, show func(result uint64)) {
	cfa := f.CFA
	probes := &engine.Probes{Breakpoints: breakpointsAt([]engine.Breakpoint{{Addr: engine.Addr(f.ReturnAddress)}})}
	_, _, err := q.replay.Engine.Walk(q.ctx, engine.Walk{
		From: from, To: to, Probes: func(engine.View) *engine.Probes { return probes },
		Visit: func(view engine.View, hit engine.Hit) *engine.Probes {
			regs, err := view.Registers(hit.TID)
			if err != nil || regs.Rsp != cfa {
				return probes
			}
			show(regs.Rax)
			return nil
		},
	})
	q.ok(err)
}

// returnsBetween reports whether the call that is running at one moment has returned by another.
func (q *inquiry) returnsBetween(from, to engine.Position) (returns bool) {
	if s := q.visit(from); s != nil {
		q.returnOf(s.stack.Frame(0), from, to, func(uint64) { returns = true })
	}
	return returns
}

// sizeOf gathers the arguments that gave a block its size.
func (q *inquiry) sizeOf(b *heap.Block) []lead {
	s := q.visit(b.Allocated)
	if s == nil {
		return nil
	}
	f, ok := s.stack.Program.FunctionAt(s.stack.PCOf(max(q.allocatorFrame(s), 0)))
	if !ok || !q.backToEntry(s, f) {
		return nil
	}
	s = q.here()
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
