package record

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

const anyAccess = unix.PROT_READ | unix.PROT_WRITE | unix.PROT_EXEC

func pages(addr, length uint64) base.Span {
	return base.Span{Addr: base.Addr(addr), Len: uint64(base.Addr(length).PageUp())}
}

func change(action trace.MapAction, span base.Span) trace.MapOp {
	return trace.MapOp{MapFields: trace.MapFields{Action: action, Span: span}}
}

func protect(span base.Span, prot uint8) trace.MapOp {
	op := change(trace.Protect, span)
	op.Prot = prot
	return op
}

func inherit(span base.Span, mask, attrs trace.MapAttrs) trace.MapOp {
	op := change(trace.Inherit, span)
	op.Prot, op.Attrs = uint8(mask), attrs
	return op
}

// reserved returns the ranges that ttd has in the image.
func (img *image) reserved() []base.Span { return slices.Concat(layout.Reserved, img.scratch.large) }

// admits readies the image for a change to some spans. It refuses the call if one of them is ttd's.
func (t *thread) admits(c *call, spans ...base.Span) bool {
	for _, span := range spans {
		if slices.ContainsFunc(t.image.reserved(), span.Overlaps) {
			t.refuseRange(c, span, unix.ENOMEM)
			return false
		}
		t.image.publishBeforeChange(span)
	}
	return true
}

func (t *thread) refuseRange(c *call, span base.Span, errno unix.Errno) {
	t.rec.warn("%s of %d bytes at %#x was refused with %s: ttd keeps its own code and data within that range",
		c.row.Name, span.Len, uint64(span.Addr), unix.ErrnoName(errno))
	t.refuse(c, errno)
}

func (img *image) publishBeforeChange(span base.Span) {
	for region := range img.Space.Within(span) {
		if region.Shared() {
			img.publish()
			return
		}
	}
}

// logChanges logs a call that has made these changes, unless it failed.
func (t *thread) logChanges(c *call, ops ...trace.MapOp) {
	e := t.beginCall(c)
	for _, op := range ops {
		e.addMapping(op)
	}
	e.addPending()
	e.commit()
}

// newMapping describes the mapping that mmap has made, without its content.
func newMapping(c syscalls.Call, result int64) trace.MapOp {
	op, flags := change(trace.Map, pages(uint64(result), c.Args[1])), c.Args[3]
	op.Prot = uint8(c.Args[2] & anyAccess)
	if flags&unix.MAP_TYPE == unix.MAP_SHARED || flags&unix.MAP_TYPE == unix.MAP_SHARED_VALIDATE {
		op.Attrs |= trace.Shared
	}
	if flags&unix.MAP_GROWSDOWN != 0 {
		op.Attrs |= trace.GrowsDown
	}
	return op
}

func (t *thread) mmap(c *call) {
	flags, fd := c.Args[3], int32(c.Args[4])
	wanted := pages(c.Args[0], c.Args[1])
	if flags&unix.MAP_FIXED_NOREPLACE != 0 && slices.ContainsFunc(t.image.reserved(), wanted.Overlaps) {
		t.refuseRange(c, wanted, unix.EEXIST)
		return
	}
	if flags&unix.MAP_FIXED != 0 && !t.admits(c, wanted) {
		return
	}
	op := newMapping(c.Call, 0)
	shared := op.Attrs&trace.Shared != 0
	writes := shared && op.Prot&unix.PROT_WRITE != 0

	var o *object
	var st unix.Stat_t
	isFile := flags&unix.MAP_ANONYMOUS == 0
	if isFile {
		st, isFile = t.statFD(fd)
		isFile = isFile && !(st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == unix.Mkdev(1, 5)) // /dev/zero
	}
	if r := t.rec.rings[idOf(&st)]; r != nil {
		mapRing(t, c, r, op)
		return
	}
	if isFile {
		op.Name, _ = os.Readlink(t.fdPath(fd)) // it is only for display
		o, op.Offset = t.objectFor(&st, t.fdPath(fd), writes), c.Args[5]
	} else if shared {
		o = t.use(t.rec.objects.add(fileID{}), writes)
	}
	t.perform(c)
	if c.failed() {
		t.image.dropUnmapped(o)
		t.logFailedRemap(c)
		return
	}
	op.Span = pages(uint64(c.result), c.Args[1])
	if flags&unix.MAP_TYPE == unix.MAP_DROPPABLE {
		t.keepPages(&op)
	}
	if isFile {
		if shared {
			t.rec.outsiders.vet(t.image.group, o, &st, op.Name, writes)
		}
		t.fill(&op, o)
		t.warnOfMixedSharing(op)
		if o.isELF && !shared && op.Attrs&trace.WholeFile != 0 {
			t.image.remapping.offered = mappableFile{fd, o, op}
		}
	} else if shared {
		op.Object = o.id
	}
	t.logChanges(c, op)
}

// keepPages replaces a new droppable mapping with one that only a fork wipes. No event could say when the kernel drops a page.
func (t *thread) keepPages(op *trace.MapOp) {
	defer t.BlockSignals()()
	addr, length := uint64(op.Span.Addr), op.Span.Len
	t.Inject(unix.SYS_MMAP, addr, length, uint64(op.Prot), unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE, tracee.NoCall, 0)
	t.Inject(unix.SYS_MADVISE, addr, length, unix.MADV_WIPEONFORK)
	t.Inject(unix.SYS_MADVISE, addr, length, unix.MADV_DONTDUMP)
	op.Attrs |= trace.WipeOnFork | trace.Droppable
}

func isDroppable(r space.Region) bool { return r.Attrs&trace.Droppable != 0 }

// munmap passes over ttd's ranges, where the program has nothing to unmap.
func (t *thread) munmap(c *call) {
	span := pages(c.Args[0], c.Args[1])
	t.image.publishBeforeChange(span)
	valid := span.Addr == span.Addr.PageDown() && span.Addr < span.End() && span.End() <= layout.UserEnd
	if !valid || !slices.ContainsFunc(t.image.reserved(), span.Overlaps) {
		t.logIfDone(c, change(trace.Unmap, span))
		return
	}
	defer t.BlockSignals()()
	var ops []trace.MapOp
	for _, part := range base.Subtract([]base.Span{span}, t.image.reserved()...) {
		c.result = t.Inject(unix.SYS_MUNMAP, uint64(part.Addr), part.Len)
		if c.failed() {
			break
		}
		ops = append(ops, change(trace.Unmap, part))
	}
	t.logChanges(c, ops...)
}

func (t *thread) logIfDone(c *call, ops ...trace.MapOp) {
	t.perform(c)
	if c.failed() {
		ops = nil
	}
	t.logChanges(c, ops...)
}

func (t *thread) mprotect(c *call) {
	img, op := t.image, protect(pages(c.Args[0], c.Args[1]), uint8(c.Args[2]&anyAccess))
	if !t.admits(c, op.Span) {
		return
	}
	for _, region := range slices.Collect(img.Space.Within(op.Span)) {
		if o := t.rec.objects.byID[region.Object]; o != nil && region.Shared() && op.Prot&unix.PROT_WRITE != 0 {
			t.use(o, true)
			region.Prot = op.Prot
			t.warnOfMixedSharing(region.Op())
		}
	}
	t.perform(c)
	if stack, ok := img.Space.Find(op.Span.Addr); ok && c.Args[2]&unix.PROT_GROWSDOWN != 0 {
		op.Span = base.Between(stack.Addr, op.Span.End())
	}
	if c.failed() {
		t.logChanges(c, t.reconcile(op.Span, brief)...)
	} else {
		t.logChanges(c, op)
	}
}

func (t *thread) mremap(c *call) {
	img, old, flags := t.image, pages(c.Args[0], c.Args[1]), c.Args[3]
	if !t.admits(c, old) || flags&unix.MREMAP_FIXED != 0 && !t.admits(c, pages(c.Args[4], c.Args[2])) {
		return
	}
	img.followGrowth(old.Addr)
	last, _ := img.Space.Find(max(old.Addr, old.End()-1))
	t.perform(c)
	if c.failed() {
		var ops []trace.MapOp
		if flags&unix.MREMAP_FIXED != 0 { // it clears the way, and cuts the old mapping to size, before it can fail
			ops = append(t.reconcile(pages(c.Args[4], c.Args[2]), brief), t.reconcile(old, brief)...)
		}
		t.logChanges(c, ops...)
		return
	}
	now := pages(uint64(c.result), c.Args[2])
	kept := min(old.Len, now.Len)
	ops := []trace.MapOp{change(trace.Unmap, base.Between(old.Addr+base.Addr(kept), old.End()))}
	if now.Addr != old.Addr {
		ops = append(ops, t.moved(base.Span{Addr: old.Addr, Len: kept}, now.Addr, flags&unix.MREMAP_DONTUNMAP != 0)...)
	}
	if now.Len > kept {
		more := change(trace.Map, base.Between(now.Addr+base.Addr(kept), now.End()))
		more.Prot, more.Attrs, more.Name = last.Prot, last.Attrs&^trace.WholeFile, last.Name
		if o := t.rec.objects.byID[last.Object]; o != nil {
			more.Offset = last.Slice(base.Span{Addr: old.End()}).Offset
			t.fill(&more, o)
		}
		ops = append(ops, more)
	}
	t.logChanges(c, ops...)
}

// moved returns the changes by which mappings have gone to another address. What lies opposite a gap between them stays.
func (t *thread) moved(from base.Span, to base.Addr, keepsOld bool) (ops []trace.MapOp) {
	regions := slices.Collect(t.image.Space.Within(from))
	var spans []base.Span
	for _, region := range regions {
		spans = append(spans, region.Span)
	}
	for _, span := range base.Union(spans) {
		move := change(trace.Move, base.Span{Addr: to + span.Addr - from.Addr, Len: span.Len})
		if move.From = span.Addr; keepsOld {
			move.Attrs = trace.KeepOld
		}
		ops = append(ops, move)
	}
	for _, region := range regions {
		if o := t.rec.objects.byID[region.Object]; o != nil && keepsOld { // it shows the object as that is now
			left := region.Op()
			left.Attrs, left.BlobOffset = left.Attrs&^trace.WholeFile, 0
			t.fill(&left, o)
			ops = append(ops, left)
		}
	}
	return ops
}

func (t *thread) setBreak(c *call) {
	img := t.image
	if img.brk == 0 && c.Args[0] != 0 {
		img.brk = base.Addr(readStat(t.ID).number(statStartBrk))
	}
	if c.Args[0] != 0 && base.Addr(c.Args[0]) < img.brk {
		img.publishBeforeChange(base.Between(base.Addr(c.Args[0]), img.brk))
	}
	t.perform(c)
	t.logChanges(c, img.moveBreak(c.Call, base.Addr(c.result)))
}

// moveBreak follows a call of brk, and returns its change.
func (img *image) moveBreak(c syscalls.Call, to base.Addr) trace.MapOp {
	old, now := img.brk.PageUp(), to.PageUp()
	img.brk = to
	if c.Args[0] == 0 {
		old = now
	}
	op := change(trace.Unmap, base.Between(min(now, old), old))
	if now > old {
		op = change(trace.Map, base.Between(old, now))
		op.Prot, op.Name = unix.PROT_READ|unix.PROT_WRITE, "[heap]"
	}
	return op
}

// sysvDevice stands for the device of System V segments, which have no file that ttd can open.
const sysvDevice = ^uint64(0)

// segmentID tells a segment from those with its number in other IPC namespaces, and reports whether it is in ttd's.
func (t *thread) segmentID(number uint32) (id fileID, isOurs bool) {
	var ours, its unix.Stat_t
	if unix.Stat("/proc/self/ns/ipc", &ours) != nil || unix.Stat(procPath(t.ID, "ns/ipc"), &its) != nil || ours.Ino == its.Ino {
		return fileID{sysvDevice, uint64(number)}, true
	}
	return fileID{sysvDevice, its.Ino<<32 | uint64(number)}, false
}

func (t *thread) shmat(c *call) {
	const readOnly, executable = 0o10000, 0o100000
	var segment struct { // the start of shmid_ds, with its padding
		_            [48]byte
		Segsz, Atime uint64
		_            [24]byte
		Nattch       uint64
	}
	if err := t.ask(&segment, unix.SYS_SHMCTL, c.Args[0], unix.IPC_STAT); err != nil {
		errno, _ := err.(unix.Errno)
		t.refuse(c, errno)
		return
	}
	if c.Args[1] != 0 && !t.admits(c, pages(uint64(base.Addr(c.Args[1]).PageDown()), segment.Segsz)) {
		return
	}
	op := change(trace.Map, base.Span{})
	op.Prot, op.Attrs, op.Name = unix.PROT_READ, trace.Shared, sysvName
	if c.Args[2]&readOnly == 0 {
		op.Prot |= unix.PROT_WRITE
	}
	if c.Args[2]&executable != 0 {
		op.Prot |= unix.PROT_EXEC
	}
	id, isOurs := t.segmentID(uint32(c.Args[0]))
	o := t.rec.objects.byFile[id]
	if o == nil {
		o = t.rec.objects.add(id)
		if isOurs {
			t.rec.outsiders.segments[o] = 0
		}
		if segment.Nattch > 0 {
			t.rec.outsiders.expose(o, foreign)
		}
	}
	fresh := segment.Atime == 0 && len(o.users) == 0
	t.use(o, op.Prot&unix.PROT_WRITE != 0)
	t.perform(c)
	if c.failed() {
		t.image.dropUnmapped(o)
		t.logChanges(c)
		return
	}
	op.Span, op.Object = pages(uint64(c.result), segment.Segsz), o.id
	if !fresh || len(o.users) > 1 {
		op.Blob = t.snapshot(op.Span)
	}
	t.logChanges(c, op)
}

const sysvName = "[System V segment]"

func (t *thread) shmdt(c *call) {
	start := base.Addr(c.Args[0])
	var ops []trace.MapOp
	var segment trace.ObjectID
	for _, region := range t.image.Space.Regions() {
		if region.Name == sysvName && region.Addr-base.Addr(region.Offset) == start && (segment == 0 || segment == region.Object) {
			segment, ops = region.Object, append(ops, change(trace.Unmap, region.Span))
		}
	}
	if len(ops) == 0 || t.admits(c, ops[0].Span) {
		t.logIfDone(c, ops...)
	}
}
