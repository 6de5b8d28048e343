package explain

import (
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
)

// pastBlock proves an access to the heap that is in no block.
func pastBlock(q *inquiry, a *access) *finding {
	const header = 32
	b := q.blocks.blockNear(a)
	if b == nil || b.Holds(a.span.Addr) {
		return nil
	}
	// The gap between two blocks may be nearer to the one that the access has nothing to do with.
	if found := runOn(q, a, b); found != nil {
		return found
	}
	if from := q.pointerBlock(a); from != nil {
		return q.outside(a, from)
	}
	if lower := q.blocks.nearest(a.at, b.Addr-header); a.span.Addr < b.Addr && lower != nil && lower.Addr != b.Addr && lower.Distance(a.span.Addr) <= header {
		b = lower
	}
	if b.Distance(a.span.Addr) > header || b.FreedBy(a.at) {
		return nil
	}
	// The pointer may as well be for a block that was there before.
	if lives := q.blocks.lives(a.at, a.span.Addr); len(lives) > 0 && !(a.stores && q.pointers.alsoWrote(a, b.End()-1)) {
		return q.inNoBlock(a, b, &lives[len(lives)-1])
	}
	return q.outside(a, b)
}

// inNoBlock tells of an access that is either an overrun of one block or a late use of another.
func (q *inquiry) inNoBlock(a *access, near, old *heap.Block) *finding {
	s := q.travel.visit(a.at)
	if s == nil || !old.FreedBy(a.at) {
		return nil
	}
	use := s.step(Overran, "%s%s, which is in no block: it is %s %s, and was in one that has been freed", s.by(), a.deed(),
		beyond(engine.Span{Addr: near.Addr, Len: near.Size}, a.span.Addr), heap.ABlock(near.Size))
	steps := slices.Concat([]Step{use}, q.blocks.allocation(near, "")[:1], q.blocks.release(old))
	for n := 1; n < len(steps); n++ {
		steps[n].distance, steps[n].toReason = steps[n].distance+toPointer, 0
	}
	slices.SortStableFunc(steps[1:], newestFirst)
	found := &finding{steps: steps, cause: fmt.Sprintf("%s %s memory that is in no block", placeOf(use.Own), a.verb())}
	return q.withBounds(found, a, near)
}

// intoNextBlock proves an access that has run out of one block and landed in another.
func intoNextBlock(q *inquiry, a *access) *finding {
	b := q.blocks.blockNear(a)
	if b == nil || !b.Holds(a.span.Addr) {
		return nil
	}
	return runOn(q, a, b)
}

// runOn looks for the live block, other than the one near it, in which an access began.
func runOn(q *inquiry, a *access, near *heap.Block) *finding {
	for _, start := range q.pointers.starts(a) {
		if near.Holds(a.span.Addr) && (near.Holds(start) || start == near.End()) {
			continue
		}
		if b := q.blocks.nearest(a.at, start); b != nil && b.Holds(start) && !b.FreedBy(a.at) && !b.Holds(a.span.Addr) {
			return q.outside(a, b)
		}
	}
	// A loop that walks a pointer has no start to show, but it has also written the gap before the block.
	if !a.stores || !near.Holds(a.span.Addr) || a.span.Addr-near.Addr > heap.Reach || q.travel.exhausted() {
		return nil
	}
	const sizeField = 8
	if !q.pointers.alsoWrote(a, near.Addr-sizeField) {
		return nil
	}
	if b := q.blocks.nearest(a.at, near.Addr-2*sizeField-1); b != nil && b.Addr < near.Addr && !b.FreedBy(a.at) {
		return q.outside(a, b)
	}
	return nil
}

// starts returns where an access was aimed from: the argument of the library's copy that makes it, or the pointer to which it adds an index.
func (p *pointers) starts(a *access) []engine.Addr {
	if c := p.copyBy(a); c != nil {
		if start := c.startFor(a); start != 0 && start <= a.span.Addr {
			return []engine.Addr{start}
		}
		return nil
	}
	s := p.travel.visit(a.at)
	if s == nil {
		return nil
	} else if m := s.scannedInto(a); m != nil {
		return []engine.Addr{m.span.Addr}
	} else if s.inLibrary() {
		return nil
	}
	// An optimiser may index one array from another's address, so only the source can say which pointer is meant.
	var all []engine.Addr
	mentions := s.line().mentions()
	for n, m := range mentions[:max(len(mentions)-1, 0)] {
		if pointer, err := m.value.Uint(); err == nil && !m.whole && m.value.IsPointer() && mentions[n+1].span.Contains(a.span.Addr) {
			all = append(all, engine.Addr(pointer))
		}
	}
	return all
}

// alsoWrote reports whether the instruction that makes a store was also the last to write another byte, in the same call.
func (p *pointers) alsoWrote(a *access, addr engine.Addr) bool {
	s := p.travel.visit(a.at)
	if s == nil || s.inLibrary() || !s.isMapped(addr) {
		return false
	}
	frame := callOf(s.stack.Frame(0))
	// Each round of such a loop takes a few ticks, which bounds the search.
	const ticksPerByte = 256
	hit, found := p.travel.lastWriteWithin(a.at, engine.Span{Addr: addr, Len: 1}, engine.Tick(a.span.Addr-addr+1)*ticksPerByte)
	if !found || hit.At.PC != a.at.PC {
		return false
	}
	s = p.travel.visit(hit.At)
	return s != nil && callOf(s.stack.Frame(0)) == frame
}

func (q *inquiry) outside(a *access, b *heap.Block) *finding {
	s := q.travel.visit(a.at)
	if s == nil {
		return nil
	}
	where, verb := beyond(engine.Span{Addr: b.Addr, Len: b.Size}, a.span.Addr), a.verb()
	use := s.step(Overran, "%s%s, %s %s", s.by(), a.deed(), where, heap.ABlock(b.Size))
	if first := q.firstPast(a, b); first != nil && !sameLine(q.travel.here().site, use.Site) {
		if found := q.outside(first, b); found != nil {
			use.toReason = 0
			found.steps = slices.Insert(found.steps, 0, use)
			return found
		}
	}
	steps := append([]Step{use}, q.blocks.allocation(b, "that is all the room it has")...)
	found := &finding{steps: steps, cause: fmt.Sprintf("%s %s outside %s from %s", placeOf(use.Own), verb, heap.ABlock(b.Size), placeOf(steps[1].Own))}
	found.insertNew(q.blocks.callUnder(steps[1], use, "allocated"))
	return q.withBounds(found, a, b)
}

// firstPast goes to the program's first store just past the end of a block, if that came before an access there. Those that follow
// it may only use what it has put there.
func (q *inquiry) firstPast(a *access, b *heap.Block) *access {
	const maxStores = 8
	if a.span.Addr < b.End() || b.Allocated.Image != a.at.Image || !q.travel.affords(a.at) {
		return nil
	}
	first := &access{span: engine.Span{Addr: b.End(), Len: 1}, stores: true, lead: &lead{}}
	var stores []engine.Position
	q.travel.walk(b.Allocated, a.at, &engine.Probes{Watches: []engine.Watch{{Span: first.span}}}, func(_ engine.View, hit engine.Hit) bool {
		if before(hit.At, a.at) && !hit.ByEvent {
			stores = append(stores, hit.At)
		}
		return len(stores) < maxStores
	})
	q.travel.spend(a.at, b.Allocated)
	for _, first.at = range stores {
		if near := q.blocks.blockNear(first); near != nil && !near.Holds(first.span.Addr) && q.travel.seek(first.at) {
			first.name = q.travel.here().name(first.span)
			return first
		}
	}
	return nil
}

// withBounds adds what gave a block its size, and what took an access out of it.
func (q *inquiry) withBounds(found *finding, a *access, b *heap.Block) *finding {
	return q.withBackground(found, func() ([]Step, []lead) {
		tests, leads := q.pointers.whyOutside(a)
		return tests, slices.Concat(q.blocks.sizeOf(b), leads)
	})
}

// beyond says where an address is that a span does not hold.
func beyond(span engine.Span, addr engine.Addr) string {
	switch {
	case addr < span.Addr:
		return bytesText(uint64(span.Addr-addr)) + " before the start of"
	case addr == span.End():
		return "just past the end of"
	}
	return bytesText(uint64(addr-span.End())) + " past the end of"
}
