package heap

import (
	"slices"

	"github.com/ttd/ttd/engine"
)

// checker judges the notes of one image.
type checker struct {
	ledger
	report *report
	image  engine.Image
	code   image
	areas  areas
	others areas // what has been mapped otherwise, perhaps where the heap once was
	unused areas // the mappings in areas that have yet to hold a block. A hook in the allocator may have made them for itself
	// partial says that there may be blocks which it has not seen allocated.
	partial bool
	// unfollowed says that there are: an allocator that ttd knows little of has been given one back.
	unfollowed bool

	wrappers   map[engine.TID]engine.Note  // each thread's latest entry to an operator
	overflowed map[engine.Addr]engine.Addr // by instruction, the latest address at which it has
	found      map[mistakeKey]*mistake
}

func (r *report) newChecker(id engine.ImageID, t *blocks) *checker {
	image := r.heap.recording.Image(id)
	return &checker{
		ledger: newLedger(t), report: r, image: image, partial: image.Resumed,
		wrappers: map[engine.TID]engine.Note{}, overflowed: map[engine.Addr]engine.Addr{}, found: map[mistakeKey]*mistake{},
	}
}

func (c *checker) Hooks(mappings []engine.Mapping) []engine.Hook {
	c.code = c.report.heap.codeOf(mappings)
	c.partial = c.partial || c.code.has(func(m maker) bool { return m == otherMaker || m == dedicated })
	return c.code.checkHooks()
}

func (c *checker) Fork(id engine.ImageID) engine.AuditReader {
	ours, theirs := c.split()
	c.blocks = ours
	child := c.report.newChecker(id, theirs)
	child.code, child.partial, child.unfollowed = c.code, c.partial, c.unfollowed
	child.areas, child.others, child.unused = slices.Clone(c.areas), slices.Clone(c.others), slices.Clone(c.unused)
	return child
}

func (c *checker) End(view engine.View) {
	if c.report.leaks && c.image.Ended && c.image.Status.Exited() {
		for _, b := range c.unreachable(view) {
			c.note(mistake{Kind: Leak, at: b.Allocated, Span: engine.Span{Addr: b.Addr, Len: b.Size}, block: b}, b.caller)
		}
	}
	c.report.add(c, view)
}

func (c *checker) Read(n *engine.Note) {
	switch n.Kind {
	case engine.NoteEntered:
		c.wrappers[n.TID] = *n
	case engine.NoteAllocated:
		if c.allocated(n) {
			c.allocate(n)
		}
	case engine.NoteFreed:
		if b, live := c.free(n); !live {
			c.judgeFree(n, b)
		}
	case engine.NoteLoaded, engine.NoteStored, engine.NoteFaulted:
		c.judgeAccess(n)
	case engine.NoteHeapMapped:
		if last := n.Span.Addr - 1; !c.areas.contain(last) || c.unused.contain(last) { // else the heap has grown
			c.unused.addApart(n.Span)
		}
		c.areas.add(n.Span)
		c.others.remove(n.Span)
	case engine.NoteMapped:
		c.areas.remove(n.Span)
		c.unused.remove(n.Span)
		c.others.add(n.Span)
		c.forgetLarge(n.Span)
	case engine.NoteUnmapped:
		c.others.remove(n.Span)
		c.areas.remove(n.Span)
		c.unused.remove(n.Span)
	}
}

func (c *checker) allocate(n *engine.Note) {
	const operatorFrames = 256 // in bytes
	b := blockOf(n)
	if len(c.wrappers) > 0 {
		if outer, ok := c.wrappers[n.TID]; ok && outer.Stack-n.Stack < operatorFrames {
			b.caller = outer.Caller
		}
		delete(c.wrappers, n.TID)
	}
	c.slotFor(b.Addr, b.Size).Block = b
	c.unused.dropTouched(engine.Span{Addr: b.Addr, Len: max(b.Size, 1)})
}

// note counts a mistake of an instruction, and keeps its first.
func (c *checker) note(m mistake, instruction engine.Addr) {
	key := mistakeKey{c.image.Program, m.Kind, instruction}
	first := c.found[key]
	if first == nil {
		first = new(m)
		if m.block != nil {
			first.block = new(*m.block)
		}
		c.found[key] = first
	}
	first.Count++
	first.Bytes += m.Span.Len
}

// judgeFree is given the latest block that started at the address, if any.
func (c *checker) judgeFree(n *engine.Note, latest *Block) {
	if c.code.isInternal(n.Caller) { // glibc empties a thread's cache this way
		return
	}
	m := mistake{Kind: DoubleFree, at: n.At, Span: n.Span, block: latest}
	if latest == nil {
		const stackSize = 8 << 20
		live, freed := c.holding(n.Span.Addr)
		isData := c.code.at(n.Span.Addr).module.End != 0 || n.Span.Addr-n.Stack < stackSize && !c.areas.contain(n.Span.Addr)
		if c.partial && live == nil && !isData {
			c.unfollowed = c.unfollowed || !c.image.Resumed && c.areas.contain(n.Span.Addr) && c.code.hasOther()
			return
		}
		m.Kind, m.block = InvalidFree, live
		if live == nil {
			m.block = freed
		}
	}
	c.note(m, n.Caller)
}

// holding returns the live block that may use an address, and the latest freed one that did. Either may be nil.
func (c *checker) holding(addr engine.Addr) (live, freed *Block) {
	for s := range c.around(engine.Span{Addr: addr}) {
		switch b := &s.Block; {
		case uint64(addr-b.Addr) >= max(b.usable, 1):
		case !b.IsFreed():
			return b, nil
		case freed == nil || before(freed.Freed, b.Freed):
			freed = b
		}
	}
	return nil, freed
}

// nearestLive returns nil if no block is within Reach.
func (c *checker) nearestLive(addr engine.Addr) (nearest *Block) {
	for s := range c.around(reach(addr, Reach)) {
		if b := &s.Block; !b.IsFreed() && b.Distance(addr) <= Reach && (nearest == nil || b.Distance(addr) < nearest.Distance(addr)) {
			nearest = b
		}
	}
	return nearest
}

func (c *checker) judgeAccess(n *engine.Note) {
	if n.Kind != engine.NoteFaulted && n.ByEvent && !c.partial && !c.areas.contain(n.Span.Addr) {
		return
	}
	instruction := n.At.PC
	if n.Caller != 0 {
		instruction = n.Caller
	}
	if c.code.isInternal(instruction) || n.Caller == 0 && c.overreadsByDesign(n) {
		return
	}
	m := mistake{Kind: Overflow, at: n.At, Span: n.Span, Access: accessOf[n.Kind]}
	live, freed := c.holding(n.Span.Addr)
	switch {
	case live != nil && (n.Span.Len <= live.usable-uint64(n.Span.Addr-live.Addr) || isAlignedLoad(n) && live.usable > 0):
		return
	case live != nil:
		m.block = live
	case n.ByEvent && (freed == nil || !c.areas.contain(n.Span.Addr) && (n.Kind != engine.NoteFaulted || c.others.contain(n.Span.Addr))):
		return // the shadow has not vouched that this is heap
	case freed == nil && c.unused.contain(n.Span.Addr):
		return
	default:
		m.block = likelier(n.Span.Addr, c.nearestLive(n.Span.Addr), freed)
	}
	if m.block == nil {
		return
	}
	// A loop that has run off its block goes on through whatever follows.
	if last, ok := c.overflowed[instruction]; m.block.IsFreed() && !(ok && reach(last, Reach).Contains(n.Span.Addr)) {
		m.Kind = UseAfterFree
	} else {
		c.overflowed[instruction] = n.Span.Addr
	}
	c.note(m, instruction)
}

var accessOf = map[engine.NoteKind]Access{engine.NoteLoaded: Read, engine.NoteStored: Write, engine.NoteFaulted: Fault}

// isAlignedLoad is true of what compilers and libraries use to read the last bytes of a block, since it cannot fault.
func isAlignedLoad(n *engine.Note) bool {
	size := n.Span.Len
	return n.Kind == engine.NoteLoaded && n.Caller == 0 && !n.ByEvent && size >= 4 && size <= 64 && uint64(n.Span.Addr)%size == 0
}

// overreadsByDesign is true of the loader's string functions, which have no symbols.
func (c *checker) overreadsByDesign(n *engine.Note) bool {
	return n.Kind == engine.NoteLoaded && !n.ByEvent && n.Span.Len >= 8 && c.code.at(n.At.PC).isLoader()
}
