package record

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
)

// The protections under which the kernel can use the program's memory.
const (
	forReading = unix.PROT_READ | unix.PROT_WRITE
	forWriting = unix.PROT_WRITE
)

// accessible returns how many bytes of a span come before the first at which the kernel would fail with EFAULT.
// Reading through /proc cannot tell, as it ignores protection.
func (img *image) accessible(span base.Span, prot uint8) uint64 {
	at := span.Addr
	for at < span.End() {
		region, mapped := img.Space.Find(at)
		mayLackPages := region.Object != 0 || region.Blob != trace.BlobID{} // past the end of its file
		if !mapped {
			growth, _ := img.Space.Growth(at)
			region, mayLackPages = space.Region{Span: growth.Span, Prot: growth.Prot}, true
		}
		if region.Prot&prot == 0 {
			break
		}
		end := min(region.End(), span.End())
		if mayLackPages && !(img.hasPage(end-1) && (mapped || img.hasPage(at))) {
			for at < end && img.hasPage(at) {
				at = at.PageDown() + base.PageSize
			}
			break
		}
		at = end
	}
	return min(uint64(at-span.Addr), span.Len)
}

// followGrowth extends a stack in the model if the program has used it as far down as an address, and reports whether it has.
func (img *image) followGrowth(addr base.Addr) bool {
	op, ok := img.Space.Growth(addr)
	if ok = ok && !img.ended && !layout.Collides(op.Span) && len(img.Mem.Touched(op.Span)) > 0; ok {
		img.apply(op)
	}
	return ok
}

func (img *image) hasPage(addr base.Addr) bool {
	_, ok := img.Mem.Word(addr.PageDown())
	return ok
}

// planCall finds the buffers of a call, and whether its result can be trusted to tell how much of them it fills.
func (t *thread) planCall(c *call) {
	c.plan = c.row.Plan(c.Call, t.image.Mem)
	doubtful := t.readsDirectly(c)
	for i := range c.plan {
		if buffer := &c.plan[i]; buffer.Output() {
			buffer.Writable = t.image.accessible(buffer.Span, forWriting)
			doubtful = doubtful || buffer.Writable < buffer.Len
		} else {
			doubtful = doubtful || t.image.accessible(buffer.Span, forReading) < buffer.Len
		}
	}
	for i := range c.plan {
		c.plan[i].Doubtful = c.plan[i].Doubtful || doubtful
	}
}

// readsDirectly reports whether a call reads from a file that was opened with O_DIRECT.
func (t *thread) readsDirectly(c *call) bool {
	if c.row.Flow != syscalls.Reads || len(c.plan) == 0 {
		return false
	}
	fd := int32(c.Args[0])
	if t.ownsDescriptors() && t.mode() != fastpath.Off && fastpath.KnownBuffered(t.image.Mem, fd, t.rec.shared.generation.Load()) {
		return false
	}
	_, flags := t.descriptorInfo(fd)
	return flags&unix.O_DIRECT != 0
}

// comparedPart returns the part of a buffer whose content is worth keeping, to see afterwards what a call has changed.
func (img *image) comparedPart(buffer *syscalls.Buffer) base.Span {
	const always, most = 256, 64 << 20
	if !buffer.Output() || !buffer.Doubtful && buffer.Len > always {
		return base.Span{}
	}
	return base.Span{Addr: buffer.Addr, Len: img.accessible(base.Span{Addr: buffer.Addr, Len: min(buffer.Len, most)}, forReading)}
}

// saveBuffers prepares for a call that writes in place while no other thread runs.
func (t *thread) saveBuffers(c *call) {
	for i := range c.plan {
		if buffer := &c.plan[i]; buffer.Before == nil {
			if span := t.image.comparedPart(buffer); span.Len > 0 {
				buffer.Before = t.image.Mem.Bytes(span)
			}
		}
	}
}

// listWritable lets the fast path trust later calls that fill the memory round this one's buffers.
func (img *image) listWritable(c *call) {
	for _, buffer := range c.plan {
		region, mapped := img.Space.Find(buffer.Addr)
		covers := func(s base.Span) bool { return s.Contains(buffer.Addr) && s.End() >= buffer.End() }
		if !mapped || !buffer.Output() || buffer.Writable < buffer.Len || slices.ContainsFunc(img.listedWritable, covers) {
			continue
		}
		last, _ := img.Space.Find(buffer.End() - 1)
		span := base.Between(region.Addr, last.End())
		span.Len = img.accessible(span, forWriting)
		img.listedWritable = slices.Insert(img.listedWritable[:min(len(img.listedWritable), layout.MaxWritable-1)], 0, span)
		fastpath.SetWritable(img.Mem, img.listedWritable)
	}
}

// pruneWritable drops from the fast path's list what a change to the address space has made untrue.
func (img *image) pruneWritable() {
	count := len(img.listedWritable)
	img.listedWritable = slices.DeleteFunc(img.listedWritable, func(span base.Span) bool {
		for region := range img.Space.Within(span) {
			if !region.Writable() {
				return true
			}
		}
		return img.Space.Mapped(span) < span.Len
	})
	if len(img.listedWritable) < count {
		fastpath.SetWritable(img.Mem, img.listedWritable)
	}
}
