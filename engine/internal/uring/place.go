package uring

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// slab is scratch memory with several users.
type slab struct {
	base.Span
	users int
}

func (s *slab) hold() *slab {
	s.users++
	return s
}

func (s *slab) drop(p Process) {
	if s == nil {
		return
	}
	s.users--
	if s.users == 0 {
		p.Release(s.Span)
	}
}

// block is a part of the program's memory for which the kernel gets scratch. Requests share one when the later is to
// send what the earlier receives, since that reaches the program's own memory only after both may have run.
type block struct {
	base.Span
	filled bool   // it starts as a copy
	joined *block // that it has become a part of
	at     base.Addr
	slab   *slab // nil for a block that is not placed yet, or is at nowhere
}

// nowhere is an address at which the kernel fails with EFAULT, whatever the program maps later.
const nowhere base.Addr = 1 << 63

func (b *block) whole() *block {
	for b.joined != nil {
		b = b.joined
	}
	return b
}

// placement is where the kernel finds a request's buffers.
type placement struct {
	plan    []syscalls.Buffer // at the kernel's addresses, once it is placed
	origins []base.Addr       // the program's
	blocks  []*block          // nil for a buffer that stays
	slabs   []*slab
}

// findBlocks decides which buffers move. drained are earlier requests, as q.before are.
func (q *request) findBlocks(p Process, drained []*request) {
	q.blocks, q.origins = make([]*block, len(q.plan)), make([]base.Addr, len(q.plan))
	isParent := make([]bool, len(q.plan))
	for i := range slices.Backward(q.plan) { // children come after their parents
		buffer := &q.plan[i]
		q.origins[i] = buffer.Addr
		switch {
		case q.blocks[i] != nil:
		case buffer.Output() && p.Writable(buffer.Span) == 0:
			q.blocks[i], buffer.Writable = &block{Span: buffer.Span, at: nowhere}, 0
		case buffer.Output():
			q.blocks[i] = &block{Span: buffer.Span, filled: buffer.In}
		case q.row.Flow == syscalls.Sends && !isParent[i]:
			q.blocks[i] = blockOfSource(p, buffer.Span, drained, q.before)
		}
		if parent := buffer.Parent; parent >= 0 {
			isParent[parent] = true
			if q.blocks[i] != nil && q.blocks[parent] == nil {
				q.blocks[parent] = &block{Span: q.plan[parent].Span, filled: true}
			}
		}
	}
	q.before = nil
}

// blockOfSource returns a block for data to be sent, if earlier requests are to fill any of it.
func blockOfSource(p Process, data base.Span, earlier ...[]*request) (found *block) {
	unfilled := []base.Span{data}
	for _, q := range slices.Backward(slices.Concat(earlier...)) {
		for i, source := range q.blocks {
			span := base.Span{Addr: q.origins[i], Len: q.plan[i].Len}
			if !q.plan[i].Output() || source.at == nowhere || !slices.ContainsFunc(unfilled, span.Overlaps) {
				continue
			}
			unfilled, source = base.Subtract(unfilled, span), source.whole()
			switch {
			case source == found:
			case source.at == 0 && found == nil:
				found = source
				found.widen(data)
			case source.at == 0 && found.at == 0:
				source.joined = found
				found.widen(source.Span)
			case found == nil && source.Intersect(data) == data:
				found = source
			default:
				p.Warn("an io_uring request sends a buffer that one from an earlier io_uring_enter fills in part; it may send the old bytes")
			}
		}
		if len(unfilled) == 0 {
			break
		}
	}
	return found
}

func (b *block) widen(span base.Span) {
	b.Span, b.filled = base.Between(min(b.Addr, span.Addr), max(b.End(), span.End())), true
}

// place gives the request's blocks their memory, unless they have it, and points its entry there.
func (q *request) place(p Process) {
	q.allocate(p)
	for i, b := range q.blocks {
		if b == nil {
			continue
		}
		b = b.whole()
		if b.slab != nil && !slices.Contains(q.slabs, b.slab) {
			q.slabs = append(q.slabs, b.slab.hold())
		}
		buffer := &q.plan[i]
		buffer.Addr = b.at + buffer.Addr - b.Addr
		if buffer.Parent < 0 {
			q.entry.SetArg(buffer.At, uint64(buffer.Addr))
		} else {
			p.Store(q.plan[buffer.Parent].Addr+base.Addr(buffer.At), le.AppendUint64(nil, uint64(buffer.Addr)))
		}
	}
}

func (q *request) allocate(p Process) {
	var size uint64
	var fresh []*block
	memory := &slab{}
	for _, b := range q.blocks {
		if b == nil || b.whole().at != 0 || b.whole().slab != nil {
			continue
		}
		b = b.whole()
		size += (uint64(b.Addr) - size) % directAlignment(b.Len)
		b.at, b.slab = base.Addr(size), memory
		size += b.Len
		fresh = append(fresh, b)
	}
	if size == 0 {
		return
	}
	memory.Span = p.Allocate(size)
	for _, b := range fresh {
		b.at += memory.Addr
		if b.filled {
			p.Store(b.at, read(p, b.Span))
		}
	}
}

// directAlignment returns modulo what a copy must have its original's address, for O_DIRECT to treat them alike.
func directAlignment(size uint64) uint64 {
	const sector = 512
	if size < sector {
		return 8
	}
	return sector
}

// collect copies what the kernel has written to the program's memory, and returns the result that the program is to get.
func (q *request) collect(p Process, result int64) (written []base.Span, _ int64) {
	var copied int64
	for _, part := range q.row.Written(q.Call, q.plan, result, p) {
		from := base.Span{Addr: q.plan[part.Buffer].Addr + base.Addr(part.Offset), Len: part.Len}
		span := p.CopyBack(from, q.origins[part.Buffer]+base.Addr(part.Offset))
		written, copied = append(written, span), copied+int64(span.Len)
		if span.Len < part.Len {
			return written, cutShort(q.row, copied)
		}
	}
	return written, result
}
