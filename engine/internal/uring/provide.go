package uring

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
)

// provider is a group of buffers from which the kernel picks one when data arrives. It has scratch for each.
type provider struct {
	offers []offer // in the order in which the kernel takes them

	// For a group that the program fills through a ring of buffers:
	ring, copy base.Span
	tail       uint16
}

type offer struct {
	id       uint16
	original base.Span
	at       base.Addr
	slab     *slab
}

// provide adapts IORING_OP_PROVIDE_BUFFERS.
func (r *Ring) provide(p Process, q *request) {
	const mostBuffers, mostBytes = 1 << 16, 1 << 36
	start, size, count, group, firstID := base.Addr(q.Args[0]), q.Args[1], q.Args[2], uint16(q.Args[3]), q.Args[4]
	if size*count == 0 || count > mostBuffers { // the kernel has its own errors for these
		return
	}
	if size*count > mostBytes {
		q.entry.Set(syscalls.SQEAddr, uint64(nowhere))
		return
	}
	if r.providers[group] == nil {
		r.providers[group] = &provider{}
	}
	g := r.providers[group]
	q.provided = (&slab{Span: p.Allocate(size * count)}).hold()
	q.entry.Set(syscalls.SQEAddr, uint64(q.provided.Addr))
	for i := range count {
		offset := base.Addr(i * size)
		g.offers = append(g.offers, offer{uint16(firstID + i), base.Span{Addr: start + offset, Len: size}, q.provided.Addr + offset, q.provided.hold()})
	}
}

// withdraw takes back the buffers of a request that has failed, or was not submitted.
func (r *Ring) withdraw(q *request) {
	if q.provided != nil {
		g := r.providers[uint16(q.Args[3])]
		g.offers = slices.DeleteFunc(g.offers, func(o offer) bool { return o.slab == q.provided })
		q.provided.users = 1
	}
}

// remove drops the first buffers.
func (g *provider) remove(p Process, count int) {
	for ; g != nil && count > 0 && len(g.offers) > 0; count-- {
		g.offers[0].slab.drop(p)
		g.offers = g.offers[1:]
	}
}

// fill copies back the buffer that the kernel has picked for a read, and makes that the completion's argument.
func (g *provider) fill(p Process, id uint16, c *Completion) {
	i := -1
	if g != nil {
		i = slices.IndexFunc(g.offers, func(o offer) bool { return o.id == id })
	}
	if i < 0 {
		p.Warn("io_uring has picked a buffer that had been withdrawn; the program got EFAULT")
		c.Result = cutShort(syscalls.Lookup(c.Call), 0)
		return
	}
	picked := g.offers[i]
	copy(g.offers[1:], g.offers[:i])
	g.offers = g.offers[1:]
	size := min(uint64(max(c.Result, 0)), picked.original.Len)
	copied := p.CopyBack(base.Span{Addr: picked.at, Len: size}, picked.original.Addr)
	c.Args[1], c.Args[2], c.Written = uint64(picked.original.Addr), picked.original.Len, []base.Span{copied}
	if copied.Len < size {
		c.Result = cutShort(syscalls.Lookup(c.Call), int64(copied.Len))
	}
	picked.slab.drop(p)
}

// The layout of struct io_uring_buf. The ring's tail lies in the padding of the first.
const (
	bufSize   = 16
	bufLenAt  = 8
	bufIDAt   = 12
	bufTailAt = 14
)

// sync copies what the program has added to its ring of buffers.
func (g *provider) sync(p Process) {
	if g.ring.Len == 0 {
		return
	}
	word := read(p, base.Span{Addr: g.ring.Addr + bufTailAt, Len: 2})
	if len(word) < 2 || le.Uint16(word) == g.tail {
		return
	}
	tail, entries := le.Uint16(word), g.ring.Len/bufSize
	for g.tail = tail - uint16(min(uint64(tail-g.tail), entries)); g.tail != tail; g.tail++ {
		offset := base.Addr(uint64(g.tail) % entries * bufSize)
		entry := readPadded(p, base.Span{Addr: g.ring.Addr + offset, Len: bufTailAt})
		original := base.Span{Addr: base.Addr(le.Uint64(entry)), Len: uint64(le.Uint32(entry[bufLenAt:]))}
		memory := (&slab{Span: p.Allocate(original.Len)}).hold()
		g.offers = append(g.offers, offer{le.Uint16(entry[bufIDAt:]), original, memory.Addr, memory})
		le.PutUint64(entry, uint64(memory.Addr))
		p.Store(g.copy.Addr+offset, entry)
	}
	p.Store(g.copy.Addr+bufTailAt, word)
}
