package uring

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// kernelRings is ttd's mapping of the real rings. It keeps them alive, so it lasts only while the program has a view.
type kernelRings struct{ rings, entries []byte }

func (k *kernelRings) mapped() bool { return k.rings != nil }

func (k *kernelRings) unmap() {
	_, _ = unix.Munmap(k.rings), unix.Munmap(k.entries) // either may be nil
	*k = kernelRings{}
}

// part is what mmap chooses by its offset.
type part int

const (
	sqRing part = iota
	cqRing
	sqEntries
	partCount

	partShift = 27
)

// views is the memory that the program has in place of each part.
type views [partCount]base.Span

// of returns the view of a part. The kernel has both rings in one piece of memory, so either mapping serves for both.
func (v *views) of(which part) base.Span {
	if v[which].Len == 0 && which != sqEntries {
		return v[sqRing+cqRing-which]
	}
	return v[which]
}

// within returns where a view has some bytes of its part, as far as it reaches.
func (v *views) within(which part, offset, size uint32) base.Span {
	view := v.of(which)
	return view.Intersect(base.Span{Addr: view.Addr + base.Addr(offset), Len: uint64(size)})
}

func (v *views) load(p Process, which part, offset, size uint32) []byte {
	data := make([]byte, size)
	span := v.within(which, offset, size)
	_, _ = p.ReadMemory(span.Addr, data[:span.Len]) // what the program has not mapped, it has left zero
	return data
}

// store returns what it has written.
func (v *views) store(p Process, which part, offset uint32, data []byte) base.Span {
	span := v.within(which, offset, uint32(len(data)))
	p.Store(span.Addr, data[:span.Len])
	return span
}

func (p *Params) sqeSize() uint32 { return 64 << min(p.Flags&wideSQEs, 1) }
func (p *Params) cqeSize() uint32 { return 16 << min(p.Flags&wideCQEs, 1) }

// Prepare returns the error of a program's mmap of the ring, for which ttd has the descriptor fd. If there is none, Map or Unmap must follow.
func (r *Ring) Prepare(fd int, offset, length uint64) (err error) {
	mmap := func(offset, length uint64) ([]byte, error) {
		return unix.Mmap(fd, int64(offset), int(length), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if offset>>partShift >= uint64(partCount) {
		return unix.EINVAL
	}
	trial, err := mmap(offset, length)
	if err != nil {
		return err
	}
	_ = unix.Munmap(trial) // it has just been mapped
	if r.kernel.mapped() {
		return nil
	}
	p := &r.params
	size := p.CQ.CQEs + p.CQEntries*p.cqeSize()
	if p.Flags&noSQArray == 0 {
		size = max(size, p.SQ.Array+4*p.SQEntries)
	}
	r.kernel.rings, err = mmap(0, uint64(size))
	if err == nil {
		r.kernel.entries, err = mmap(uint64(sqEntries)<<partShift, uint64(p.SQEntries*p.sqeSize()))
	}
	if err != nil {
		r.kernel.unmap()
	}
	return err
}

// Map makes fresh memory the program's view of the part at an offset, and returns what it has written there.
func (r *Ring) Map(p Process, offset uint64, view base.Span) base.Span {
	which := part(offset >> partShift)
	if r.views[which].Len > 0 {
		p.Warn("an io_uring is mapped twice; only the newer mapping is kept up to date")
	}
	r.views[which] = view
	if which == sqEntries {
		return base.Span{}
	}
	first := append([]byte(nil), r.kernel.rings[:r.params.CQ.CQEs]...)
	le.PutUint32(first[r.params.CQ.Tail:], r.delivered)
	return r.views.store(p, which, 0, first)
}

// Unmap forgets a view.
func (r *Ring) Unmap(view base.Span) {
	for i := range r.views {
		if r.views[i] == view {
			r.views[i] = base.Span{}
		}
	}
	if r.views == (views{}) {
		r.kernel.unmap()
	}
}

// header is the words that the kernel writes, other than the tail of the completions.
type header struct{ sqHead, sqFlags, dropped, overflow uint32 }

func (r *Ring) header() header {
	k, p := &r.kernel, &r.params
	return header{k.word(p.SQ.Head).Load(), k.word(p.SQ.Flags).Load(), k.word(p.SQ.Dropped).Load(), k.word(p.CQ.Overflow).Load()}
}

// ShowHeader tells the program how many entries the kernel has taken, and its flags. It returns what it has written.
func (r *Ring) ShowHeader(p Process) (written []base.Span) {
	if !r.kernel.mapped() {
		return nil
	}
	show := func(which part, offset, was, is uint32) {
		if is != was {
			written = append(written, r.views.store(p, which, offset, le.AppendUint32(nil, is)))
		}
	}
	was, is := r.shown, r.header()
	show(sqRing, r.params.SQ.Head, was.sqHead, is.sqHead)
	show(sqRing, r.params.SQ.Flags, was.sqFlags, is.sqFlags)
	show(sqRing, r.params.SQ.Dropped, was.dropped, is.dropped)
	show(cqRing, r.params.CQ.Overflow, was.overflow, is.overflow)
	r.shown = is
	return written
}

// Sync tells the kernel which completions the program has consumed, and which buffers it has provided.
func (r *Ring) Sync(p Process) {
	if !r.kernel.mapped() {
		return
	}
	at := &r.params.CQ
	words := r.views.load(p, cqRing, 0, at.CQEs)
	head := le.Uint32(words[at.Head:])
	if int32(head-r.delivered) > 0 { // the kernel would write over what has not been delivered
		head = r.delivered
	}
	r.kernel.word(at.Head).Store(head)
	r.kernel.word(at.Flags).Store(le.Uint32(words[at.Flags:]))
	for _, source := range r.providers {
		source.sync(p)
	}
}
