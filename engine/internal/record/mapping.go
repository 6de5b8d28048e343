package record

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
)

const anyAccess = unix.PROT_READ | unix.PROT_WRITE | unix.PROT_EXEC

func pages(addr, length uint64) base.Span {
	return base.Span{Addr: base.Addr(addr), Len: uint64(base.Addr(length).PageUp())}
}

func change(action trace.MapAction, span base.Span) trace.MapOp {
	return trace.MapOp{MapFields: trace.MapFields{Action: action, Span: span}}
}

// admits readies the image for a change to some spans. It refuses the call if one of them is ttd's.
func (t *thread) admits(c *call, spans ...base.Span) bool {
	for _, span := range spans {
		if layout.Collides(span) {
			t.rec.warn("%s at %#x was refused with ENOMEM: ttd keeps its own code and data in that range", c.row.Name, uint64(span.Addr))
			t.refuse(c, unix.ENOMEM)
			return false
		}
		for region := range t.image.Space.Within(span) {
			if region.Shared() {
				t.image.publish()
				t.image.unpublished = true
				break
			}
		}
	}
	return true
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

func (t *thread) mmap(c *call) {
	flags, fd := c.Args[3], int32(c.Args[4])
	if flags&unix.MAP_FIXED != 0 && !t.admits(c, pages(c.Args[0], c.Args[1])) {
		return
	}
	op := change(trace.Map, base.Span{})
	op.Prot = uint8(c.Args[2] & anyAccess)
	if flags&unix.MAP_TYPE == unix.MAP_SHARED || flags&unix.MAP_TYPE == unix.MAP_SHARED_VALIDATE {
		op.Attrs |= trace.Shared
	}
	if flags&unix.MAP_GROWSDOWN != 0 {
		op.Attrs |= trace.GrowsDown
	}
	shared := op.Attrs&trace.Shared != 0
	writes := shared && op.Prot&unix.PROT_WRITE != 0

	var o *object
	var st unix.Stat_t
	isFile := flags&unix.MAP_ANONYMOUS == 0
	if isFile {
		st, isFile = t.statFD(fd)
		isFile = isFile && !(st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == unix.Mkdev(1, 5)) // /dev/zero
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
		t.logChanges(c)
		return
	}
	op.Span = pages(uint64(c.result), c.Args[1])
	if isFile {
		t.fill(&op, o)
		t.warnOfMixedSharing(op)
		if shared {
			t.warnOfOutsiders(o, &st, t.fdPath(fd), op.Name, writes)
		}
	} else if shared {
		op.Object = o.id
	}
	t.logChanges(c, op)
}

func (t *thread) munmap(c *call) {
	if span := pages(c.Args[0], c.Args[1]); t.admits(c, span) {
		t.logIfDone(c, change(trace.Unmap, span))
	}
}

func (t *thread) logIfDone(c *call, ops ...trace.MapOp) {
	if t.perform(c); c.failed() {
		ops = nil
	}
	t.logChanges(c, ops...)
}

func (t *thread) mprotect(c *call) {
	img, op := t.image, change(trace.Protect, pages(c.Args[0], c.Args[1]))
	op.Prot = uint8(c.Args[2] & anyAccess)
	if !t.admits(c, op.Span) {
		return
	}
	for _, region := range slices.Collect(img.Space.Within(op.Span)) {
		if o := t.rec.objects.byID[region.Object]; o != nil && region.Shared() && op.Prot&unix.PROT_WRITE != 0 {
			t.use(o, true)
		}
	}
	t.perform(c)
	if stack, ok := img.Space.Find(op.Span.Addr); ok && c.Args[2]&unix.PROT_GROWSDOWN != 0 {
		op.Span = base.Between(stack.Addr, op.Span.End())
	}
	if mapped := img.Space.Mapped(op.Span); c.result == -int64(unix.ENOMEM) && mapped < op.Span.Len {
		op.Span.Len = mapped // it stops at the first gap
	} else if c.failed() {
		op.Span.Len = 0
	}
	t.logChanges(c, op)
}

func (t *thread) mremap(c *call) {
	img, old, flags := t.image, pages(c.Args[0], c.Args[1]), c.Args[3]
	if !t.admits(c, old) || flags&unix.MREMAP_FIXED != 0 && !t.admits(c, pages(c.Args[4], c.Args[2])) {
		return
	}
	last, _ := img.Space.Find(max(old.Addr, old.End()-1))
	if t.perform(c); c.failed() {
		t.logChanges(c)
		return
	}
	now := pages(uint64(c.result), c.Args[2])
	kept := min(old.Len, now.Len)
	ops := []trace.MapOp{change(trace.Unmap, base.Between(old.Addr+base.Addr(kept), old.End()))}
	if now.Addr != old.Addr {
		move := change(trace.Move, base.Span{Addr: now.Addr, Len: kept})
		if move.From = old.Addr; flags&unix.MREMAP_DONTUNMAP != 0 {
			move.Attrs = trace.KeepOld
		}
		ops = append(ops, move)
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

func (t *thread) setBreak(c *call) {
	const startBrkField = 44 // counted from the state, which follows the name
	img := t.image
	if img.brk == 0 {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", t.ID))
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > startBrkField {
			start, _ := strconv.ParseUint(string(fields[startBrkField]), 10, 64)
			img.brk = base.Addr(start)
		}
	}
	t.perform(c)
	old, now := img.brk.PageUp(), base.Addr(c.result).PageUp()
	if img.brk = base.Addr(c.result); c.Args[0] == 0 {
		old = now
	}
	op := change(trace.Unmap, base.Between(min(now, old), old))
	if now > old {
		op = change(trace.Map, base.Between(old, now))
		op.Prot, op.Name = unix.PROT_READ|unix.PROT_WRITE, "[heap]"
	}
	t.logChanges(c, op)
}

// inheritance gives the attribute that each piece of advice sets or clears.
var inheritance = map[uint32]struct{ mask, value trace.MapAttrs }{
	unix.MADV_DONTFORK: {trace.DontFork, trace.DontFork}, unix.MADV_DOFORK: {trace.DontFork, 0},
	unix.MADV_WIPEONFORK: {trace.WipeOnFork, trace.WipeOnFork}, unix.MADV_KEEPONFORK: {trace.WipeOnFork, 0},
}

func (t *thread) madvise(c *call) {
	img, span, advice := t.image, pages(c.Args[0], c.Args[1]), uint32(c.Args[2])
	if !t.admits(c, span) {
		return
	}
	if t.perform(c); c.failed() && c.result != -int64(unix.ENOMEM) { // gaps do not keep it from the rest
		t.logChanges(c)
		return
	}
	if attrs, ok := inheritance[advice]; ok {
		op := change(trace.Inherit, span)
		op.Prot, op.Attrs = uint8(attrs.mask), attrs.value
		t.logChanges(c, op)
		return
	}
	var ops []trace.MapOp
	for region := range img.Space.Within(span) {
		o := t.rec.objects.byID[region.Object]
		if !region.Shared() {
			ops = append(ops, change(trace.Discard, region.Span))
		}
		if o != nil && advice == unix.MADV_REMOVE {
			o.changed(region.InObject(), nil)
		} else if o != nil && !region.Shared() && (o.written || o.writable) { // the stored copy is out of date
			img.expect(o, region.InObject())
		}
	}
	t.logChanges(c, ops...)
}

// sysvDevice stands for the device of System V segments, which have no file that ttd can open.
const sysvDevice = ^uint64(0)

func (t *thread) shmat(c *call) {
	const readOnly, executable = 0o10000, 0o100000
	var segment unix.SysvShmDesc
	if _, err := unix.SysvShmCtl(int(int32(c.Args[0])), unix.IPC_STAT, &segment); err != nil {
		errno, _ := err.(unix.Errno)
		t.refuse(c, errno)
		return
	}
	if c.Args[1] != 0 && !t.admits(c, pages(c.Args[1], segment.Segsz)) {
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
	id := fileID{sysvDevice, uint64(uint32(c.Args[0]))}
	o := t.rec.objects.byFile[id]
	if o == nil {
		if o = t.rec.objects.add(id); segment.Nattch > 0 {
			t.rec.warn("System V segment %d is attached by a process that is not being recorded; %s", id.ino, outsiderRisk)
		}
	}
	fresh := segment.Atime == 0 && len(o.users) == 0
	t.use(o, op.Prot&unix.PROT_WRITE != 0)
	if t.perform(c); c.failed() {
		t.image.dropUnmapped(o)
		t.logChanges(c)
		return
	}
	if op.Span, op.Object = pages(uint64(c.result), segment.Segsz), o.id; !fresh || len(o.users) > 1 {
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
