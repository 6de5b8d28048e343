package record

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
)

// remapCalls are those by which the fast path may change private memory. ttd follows them afterwards.
var remapCalls = []uint32{unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MPROTECT, unix.SYS_BRK}

// remapping is what the fast path has been told for that.
type remapping struct {
	shared []base.Span // wherever the image has had shared memory, until there are too many such places
	listed int         // how many pinned ranges it knows of
	// A loader maps a file piece by piece. The first piece offers the file, and the calls that follow straight on may map more of it.
	offered, mappable mappableFile
}

// mappableFile is a descriptor of a file that is stored whole, and that the image is a user of.
type mappableFile struct {
	fd     int32
	object *object
	piece  trace.MapOp
}

func (r *remapping) noteShared(span base.Span) {
	if len(r.shared) <= layout.MaxPinned && !slices.Contains(r.shared, span) {
		r.shared = append(r.shared, span)
	}
}

// remapsFast reports whether the fast path may make those calls.
func (img *image) remapsFast() bool {
	return img.pinnedCount() <= layout.MaxPinned && len(img.group.images) == 1 && !img.rec.Chaos
}

func (img *image) pinnedCount() int {
	return len(layout.Reserved) + len(img.scratch.large) + len(img.remapping.shared)
}

// prepareRemaps readies the fast path for a run. Since the last, a thread or a writer could have got at an offered file.
func (img *image) prepareRemaps() {
	r := &img.remapping
	if count := img.pinnedCount(); count != r.listed && count <= layout.MaxPinned { // they only grow
		fastpath.SetPinned(img.Mem, append(img.reserved(), r.shared...))
		r.listed = count
	}
	held := r.mappable.object
	r.mappable, r.offered = r.offered, mappableFile{}
	img.dropUnmapped(held)
	var word uint64
	if o := r.mappable.object; o != nil && img.uses[o.id] != nil && !o.written && !o.writable && !img.observed() {
		word = uint64(r.mappable.fd) + 1
	}
	img.Context.Set(layout.Mappable, word)
	img.Context.Set(layout.Break, uint64(img.brk))
	img.Context.Set(layout.Remapped, 0)
}

// remapped returns the change that the fast path has made by one of remapCalls, which has not failed.
func (img *image) remapped(c syscalls.Call, result int64) trace.MapOp {
	span := pages(c.Args[0], c.Args[1])
	switch c.Number {
	case unix.SYS_MUNMAP:
		return change(trace.Unmap, span)
	case unix.SYS_MPROTECT:
		return protect(span, uint8(c.Args[2]&anyAccess))
	case unix.SYS_BRK:
		return img.moveBreak(c, base.Addr(result))
	}
	op := newMapping(c, result)
	if piece := img.remapping.mappable.piece; c.Args[3]&unix.MAP_ANONYMOUS == 0 {
		op.Attrs |= trace.WholeFile
		op.Name, op.Object, op.Blob = piece.Name, piece.Object, piece.Blob
		op.Offset, op.BlobOffset = c.Args[5], c.Args[5]
	}
	return op
}

// logRemaps logs records of the fast path, each with its change to the address space, and makes those in the model.
func (img *image) logRemaps(records []byte) {
	var whole trace.Record
	plain := 0 // how much of records is to be logged as it is
	for r := range trace.Records(records) {
		var op trace.MapOp
		if r.Kind() == trace.Syscall && slices.Contains(remapCalls, uint32(r.Number())) {
			op = img.remapped(callOf(r), r.Result())
		}
		if op.Span.End() <= op.Span.Addr { // it wraps round only if the program has damaged the record
			plain += len(r)
			continue
		}
		whole = append(whole[:0], r...).AddMapping(op)
		whole.Clear(trace.Simple)
		img.apply(op)
		img.stream.Append(records[:plain])
		img.stream.Append(whole)
		records, plain = records[plain+len(r):], 0
	}
	img.stream.Append(records)
}

// finishRemap logs such a call that the fast path has made, and has left to the recorder.
func (t *thread) finishRemap(c *call) {
	if c.failed() {
		t.logFailedRemap(c)
	} else {
		t.logChanges(c, t.image.remapped(c.Call, c.result))
	}
	t.image.pruneWritable()
}

// logFailedRemap logs whatever part of its work the call has done.
func (t *thread) logFailedRemap(c *call) {
	span := pages(c.Args[0], c.Args[1])
	if c.Number == unix.SYS_MUNMAP || c.Number == unix.SYS_MMAP && c.Args[3]&unix.MAP_FIXED == 0 {
		span.Len = 0
	}
	t.logChanges(c, t.reconcile(span, brief)...)
}
