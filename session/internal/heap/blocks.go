package heap

import (
	"iter"
	"maps"
	"slices"
	"sort"

	"github.com/ttd/ttd/engine"
)

// Block is one life of some bytes of the heap.
type Block struct {
	Addr      engine.Addr
	Size      uint64          // as asked for
	Allocated engine.Position // at the allocator's return instruction
	Freed     engine.Position // at the entry of the function that frees it; zero if none does

	usable uint64      // at least Size, once the program has asked how much it really has
	caller engine.Addr // the return address of the allocation
}

// End returns the first address past the block.
func (b *Block) End() engine.Addr { return b.Addr + engine.Addr(b.Size) }

// Holds reports whether an address points into the block. An empty block holds its own.
func (b *Block) Holds(addr engine.Addr) bool { return uint64(addr-b.Addr) < max(b.Size, 1) }

// IsFreed reports whether it ever is.
func (b *Block) IsFreed() bool { return b.Freed.Image != 0 }

// FreedBy reports whether it has been freed at a moment. At the entry of the function that does so, it has not.
func (b *Block) FreedBy(at engine.Position) bool { return b.IsFreed() && before(b.Freed, at) }

// Distance returns zero for an address in the block, and one for the bytes on either side of it.
func (b *Block) Distance(addr engine.Addr) uint64 {
	switch {
	case addr < b.Addr:
		return uint64(b.Addr - addr)
	case b.Holds(addr):
		return 0
	}
	return uint64(addr-b.End()) + 1
}

// before orders the moments of an image and of those that it was forked from.
func before(a, b engine.Position) bool {
	if a.Image != b.Image {
		return a.Event < b.Event || a.Event == b.Event && a.Image < b.Image
	}
	return a.Compare(b) < 0
}

// slot has the blocks of one size class that have started at one address.
type slot struct {
	Block           // the latest
	earlier []Block // oldest first, if they are kept
}

// owner stands for one copy of the blocks, without keeping it alive. Its size gives each an address of its own.
type owner byte

// bucket has the slots that start in one stretch of addresses, in order.
type bucket struct {
	owner *owner // any other must copy it before a change
	key   engine.Addr
	slots []slot
}

// classes gives, as powers of two, the largest block of each size class. That is also the length of its buckets, so a
// block reaches at most into the next.
var classes = [...]uint{8, 12, 16, 20, 26, 32, 64}

func classOf(size uint64) (class int) {
	for (size-min(size, 1))>>classes[class] != 0 {
		class++
	}
	return class
}

// blocks finds blocks by address. A freed one stays until another of its class starts at the same address, so memory
// grows with the heap's extent and not with the number of allocations.
type blocks struct {
	owner   *owner
	buckets [len(classes)]map[engine.Addr]*bucket
	recent  [1 << 10]*bucket // of the smallest class, by the low bits of their keys. They are all owned
}

func newBlocks() *blocks {
	t := &blocks{owner: new(owner)}
	for class := range t.buckets {
		t.buckets[class] = map[engine.Addr]*bucket{}
	}
	return t
}

// split returns two copies that share buckets until they change them. The original must not be used again.
func (t *blocks) split() (a, b *blocks) {
	a, b = &blocks{owner: new(owner), buckets: t.buckets}, &blocks{owner: new(owner)}
	for class := range t.buckets {
		b.buckets[class] = maps.Clone(t.buckets[class])
	}
	return a, b
}

func (b *bucket) search(addr engine.Addr) (int, bool) {
	i := sort.Search(len(b.slots), func(i int) bool { return b.slots[i].Addr >= addr })
	return i, i < len(b.slots) && b.slots[i].Addr == addr
}

func (t *blocks) bucket(class int, key engine.Addr) *bucket {
	recent := &t.recent[key%engine.Addr(len(t.recent))]
	if class == 0 && *recent != nil && (*recent).key == key {
		return *recent
	}
	b := t.buckets[class][key]
	if class == 0 && b != nil && b.owner == t.owner {
		*recent = b
	}
	return b
}

// own returns a bucket that may be changed.
func (t *blocks) own(class int, key engine.Addr, b *bucket) *bucket {
	if b != nil && b.owner == t.owner {
		return b
	}
	owned := &bucket{owner: t.owner, key: key}
	if b != nil {
		owned.slots = slices.Clone(b.slots)
	}
	t.buckets[class][key] = owned
	return owned
}

// slotFor returns the slot for a new block, which is zero if it has had none. It is good until the next change.
func (t *blocks) slotFor(addr engine.Addr, size uint64) *slot {
	class := classOf(size)
	key := addr >> classes[class]
	b := t.own(class, key, t.bucket(class, key))
	i, found := b.search(addr)
	if !found {
		b.slots = slices.Insert(b.slots, i, slot{})
	}
	return &b.slots[i]
}

// startingAt returns the live block at an address, else the latest to be freed there, else nil. It may be changed.
func (t *blocks) startingAt(addr engine.Addr) (latest *Block) {
	for class := range t.buckets {
		key := addr >> classes[class]
		b := t.bucket(class, key)
		if b == nil {
			continue
		}
		if i, found := b.search(addr); found {
			block := &t.own(class, key, b).slots[i].Block
			if !block.IsFreed() {
				return block
			} else if latest == nil || before(latest.Freed, block.Freed) {
				latest = block
			}
		}
	}
	return latest
}

// around yields at least the slots that have a block which touches a span.
func (t *blocks) around(span engine.Span) iter.Seq[*slot] {
	return func(yield func(*slot) bool) {
		for class, buckets := range t.buckets {
			from, to := span.Addr>>classes[class], span.End()>>classes[class]
			for key := from - min(from, 1); key <= to && len(buckets) > 0; key++ {
				b := buckets[key]
				for i := 0; b != nil && i < len(b.slots); i++ {
					if !yield(&b.slots[i]) {
						return
					}
				}
			}
		}
	}
}

// live yields the blocks that have not been freed, in no order.
func (t *blocks) live() iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for _, buckets := range t.buckets {
			for _, b := range buckets {
				for i := range b.slots {
					if block := &b.slots[i].Block; !block.IsFreed() && !yield(block) {
						return
					}
				}
			}
		}
	}
}

// forgetLarge drops the freed blocks in a span that are large enough to have had mappings of their own.
func (t *blocks) forgetLarge(span engine.Span) {
	const smallestMapped = 128 << 10
	gone := func(s slot) bool { return s.IsFreed() && span.Overlaps(engine.Span{Addr: s.Addr, Len: s.Size}) }
	for class := classOf(smallestMapped); class < len(classes); class++ {
		for key, b := range t.buckets[class] {
			if slices.ContainsFunc(b.slots, gone) {
				b = t.own(class, key, b)
				b.slots = slices.DeleteFunc(b.slots, gone)
			}
		}
	}
}

// reach returns the span within a distance of an address.
func reach(addr engine.Addr, distance engine.Addr) engine.Span {
	start := addr - min(addr, distance)
	return engine.Span{Addr: start, Len: uint64(min(addr-start+distance, ^start))}
}

// ledger keeps blocks in step with the notes of an audit.
type ledger struct {
	*blocks
	// moving has the block that each thread's latest call has freed, which a realloc that fails has not.
	moving map[engine.TID]engine.Addr
}

func newLedger(t *blocks) ledger { return ledger{t, map[engine.TID]engine.Addr{}} }

// free frees a block if it is live, and otherwise returns false and the latest that started there, if any.
func (l *ledger) free(n *engine.Note) (*Block, bool) {
	b := l.startingAt(n.Span.Addr)
	live := b != nil && !b.IsFreed()
	if live {
		b.Freed = n.At
	}
	if live && functions[n.Contract].Block != nil {
		l.moving[n.TID] = b.Addr
	}
	return b, live
}

// allocated takes the note of a return, and reports whether it is of a new block.
func (l *ledger) allocated(n *engine.Note) bool {
	f := &functions[n.Contract]
	if f.Frees != nil {
		old := l.moving[n.TID]
		delete(l.moving, n.TID)
		if failed := n.Span.Addr == 0 && n.Span.Len > 0; failed && old != 0 {
			l.startingAt(old).Freed = engine.Position{}
		}
	}
	if f.resizes {
		if b := l.startingAt(n.Span.Addr); b != nil && !b.IsFreed() {
			b.usable = max(b.usable, n.Span.Len)
		}
	}
	return n.Span.Addr != 0 && !f.resizes
}

func blockOf(n *engine.Note) Block {
	return Block{Addr: n.Span.Addr, Size: n.Span.Len, Allocated: n.At, usable: n.Span.Len, caller: n.Caller}
}
