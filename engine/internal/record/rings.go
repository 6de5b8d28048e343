package record

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/uring"
)

const ringName = "anon_inode:[io_uring]"

// ring is an io_uring, and the image that has used it last. Its views are shared memory, as the real rings would be.
type ring struct {
	*uring.Ring
	user  *image
	views map[trace.ObjectID]base.Span
}

// rings are those that the recorded processes have made.
type rings map[fileID]*ring

// mappedIn reports whether an image has all the ring's views.
func (r *ring) mappedIn(img *image) bool {
	for id, view := range r.views {
		if region, _ := img.Space.Find(view.Addr); region.Object != id || region.End() < view.End() {
			return false
		}
	}
	return true
}

// claim makes an image the ring's user, if it can be.
func (r *ring) claim(img *image) bool {
	if r.user != img && !r.Movable() || !r.mappedIn(img) {
		return false
	}
	if r.user != img {
		r.user.rings = without(r.user.rings, r)
	}
	r.user = img
	if !slices.Contains(img.rings, r) && len(r.views) > 0 {
		img.rings = append(img.rings, r)
	}
	return true
}

// awaitsRings reports whether completions may come for the image, of which it must hear before any call returns.
func (img *image) awaitsRings() bool {
	return slices.ContainsFunc(img.rings, func(r *ring) bool { return r.Busy() && r.mappedIn(img) })
}

// changing reports whether the kernel may be writing to a mapped file just now.
func (all rings) changing(o *object) bool {
	if o == nil || o.file == nil {
		return false
	}
	for _, r := range all {
		if r.Writes(o.fileID.dev, o.fileID.ino) {
			return true
		}
	}
	return false
}

// ringProcess is a thread as package uring needs it.
type ringProcess struct {
	t *thread
	*tracee.Memory
}

func (t *thread) forRings() uring.Process { return ringProcess{t, t.image.Mem} }

func (p ringProcess) Writable(span base.Span) uint64 { return p.t.image.accessible(span, forWriting) }
func (p ringProcess) Allocate(size uint64) base.Span { return p.t.allocate(size) }
func (p ringProcess) Release(slot base.Span)         { p.t.image.scratch.release(slot) }
func (p ringProcess) Warn(text string)               { p.t.rec.warn("%s", text) }

func (p ringProcess) CopyBack(from base.Span, to base.Addr) base.Span {
	from.Len = p.Writable(base.Span{Addr: to, Len: from.Len})
	return p.t.copyBack(from, to)
}

func (p ringProcess) Call(number uint64, args ...uint64) int64 {
	defer p.t.BlockSignals()()
	return p.t.Inject(number, args...)
}

func (p ringProcess) Describe(fd int32) uring.File {
	st, ok := p.t.statFD(fd)
	if !ok {
		return uring.File{}
	}
	file := uring.File{Device: st.Dev, Inode: st.Ino}
	_, file.Stream = p.t.rec.outputs.match(p.t, fd, &st)
	file.Memory = st.Blksize == fastpath.ProcBlockSize && memoryOwner(p.t.fdPath(fd), &st) != nil
	return file
}

// setupRing records io_uring_setup.
func setupRing(t *thread, c *call) {
	params := uring.ReadParams(t.image.Mem, base.Addr(c.Args[1]))
	if reason := params.Objection(); reason != "" {
		t.rec.warn("io_uring_setup is not supported (%s); the program got EINVAL", reason)
		t.refuse(c, unix.EINVAL)
		return
	}
	t.planCall(c)
	t.saveBuffers(c)
	t.perform(c)
	if !c.failed() && !openRing(t, int32(c.result), base.Addr(c.Args[1])) {
		t.rec.warn("io_uring_setup is not supported (to record it needs Linux 5.17, and pidfd_getfd); the program got ENOSYS")
		t.forRings().Call(unix.SYS_CLOSE, uint64(c.result))
		c.result = -int64(unix.ENOSYS)
	}
	t.finish(c)
}

func openRing(t *thread, fd int32, params base.Addr) bool {
	f, err := t.Borrow(int(t.process.pid), int(fd))
	if err != nil {
		return false
	}
	f.Close()
	st, ok := t.statFD(fd)
	opened := uring.Open(t.forRings(), params)
	if !ok || opened == nil {
		return false
	}
	if t.rec.rings == nil {
		t.rec.rings = rings{}
	}
	t.rec.rings[idOf(&st)] = &ring{Ring: opened, user: t.image, views: map[trace.ObjectID]base.Span{}}
	return true
}

// mapRing records mmap of a ring.
func mapRing(t *thread, c *call, r *ring, op trace.MapOp) {
	f, err := t.Borrow(int(t.process.pid), int(int32(c.Args[4])))
	if err == nil {
		err = r.Prepare(int(f.Fd()), c.Args[5], c.Args[1])
		f.Close()
	}
	if errno, failed := err.(unix.Errno); failed {
		t.refuse(c, errno)
		return
	}
	c.actual[3] = c.Args[3]&^unix.MAP_TYPE | unix.MAP_SHARED | unix.MAP_ANONYMOUS
	c.actual[4], c.actual[5] = tracee.NoCall, 0
	t.perform(c)
	if c.failed() {
		r.Unmap(base.Span{})
		t.logChanges(c)
		return
	}
	o := t.use(t.rec.objects.add(fileID{}), true)
	op.Span, op.Attrs, op.Object, op.Name = pages(uint64(c.result), c.Args[1]), trace.Shared, o.id, ringName
	written := r.Map(t.forRings(), c.Args[5], op.Span)
	r.views[o.id] = op.Span
	o.dropped = func() {
		delete(r.views, o.id)
		r.Unmap(op.Span)
		if len(r.views) == 0 {
			r.user.rings = without(r.user.rings, r)
		}
	}
	e := t.beginCall(c)
	e.addMapping(op)
	e.addWrites(written)
	e.addPending()
	e.commit()
	r.claim(t.image)
}

func (e *event) addWrites(spans ...base.Span) {
	for _, span := range spans {
		e.addMemory(trace.Write, span)
	}
}

// ringOf returns the ring that a call is on. If there is none that the thread can use, it records the call's failure.
func ringOf(t *thread, c *call) *ring {
	fd := int32(c.Args[0])
	st, open := t.statFD(fd)
	r := t.rec.rings[idOf(&st)]
	if r != nil && r.claim(t.image) {
		return r
	}
	if name, _ := os.Readlink(t.fdPath(fd)); open && name == ringName {
		t.rec.warn("%s is not supported (the ring is not recorded, or another process has requests or buffers in it); the program got EOPNOTSUPP", c.row.Name)
		t.refuse(c, unix.EOPNOTSUPP)
	} else {
		t.emulate(c) // for the kernel's own error
	}
	return nil
}

// enterRing records io_uring_enter, as two calls: one that submits and keeps the turn, and one that waits.
func enterRing(t *thread, c *call) {
	const knownFlags = 2*syscalls.EnterExtArg - 1
	count, wanted, flags := uint32(c.Args[1]), uint32(c.Args[2]), uint64(uint32(c.Args[3]))
	if flags&^knownFlags != 0 {
		t.rec.warn("io_uring_enter with the flags %#x is not supported (ttd does not know them); the program got EINVAL", flags&^knownFlags)
		t.refuse(c, unix.EINVAL)
		return
	}
	r, p := ringOf(t, c), t.forRings()
	if r == nil {
		return
	}
	r.Sync(p)
	if count > 0 {
		c.result = r.Submit(p, c.Args[0], uint64(count), flags, base.EventNumber(t.rec.shared.events.Load()+1))
	}
	if submitted := c.result; count == 0 || submitted == int64(count) && flags&syscalls.EnterGetEvents != 0 && r.Ready() < wanted {
		restore := func() {}
		if wanted > 1 && !hasWaitMask(c, p) { // an ignored signal would end the wait with success, if some completions have come
			restore = t.holdIgnored()
		}
		c.actual[1] = 0
		t.perform(c)
		restore()
		if submitted > 0 {
			c.result = submitted
		}
	}
	e := t.beginCall(c)
	if r.mappedIn(t.image) {
		e.addWrites(r.ShowHeader(p)...)
	}
	e.commit()
}

func hasWaitMask(c *call, mem base.Memory) bool {
	if c.Args[3]&syscalls.EnterExtArg == 0 {
		return c.Args[4] != 0
	}
	var pointer [8]byte
	_, _ = mem.ReadMemory(base.Addr(c.Args[4]), pointer[:]) // if it cannot be read, the call fails
	return pointer != [8]byte{}
}

// registerInRing records the requests of io_uring_register that ttd has a part in.
func registerInRing(t *thread, c *call) {
	if r := ringOf(t, c); r != nil {
		t.planCall(c)
		t.saveBuffers(c)
		c.result = r.Register(t.forRings(), c.Call)
		t.finish(c)
	}
}

// serveRings brings the image's rings and the kernel's up to date with each other. The thread has the turn.
func serveRings(t *thread) {
	img := t.image
	for _, r := range slices.Clone(img.rings) {
		if img.ended || !r.Busy() || !r.mappedIn(img) {
			continue
		}
		p := t.forRings()
		r.Sync(p)
		if header := r.ShowHeader(p); len(header) > 0 {
			img.kernelWrote(header...)
			t.logPending()
		}
		for more := true; more; {
			more = r.user == img && r.mappedIn(img) && deliverCompletion(t, r)
		}
	}
}

// deliverCompletion logs the next completion, if there is one. The thread may give up the turn afterwards.
func deliverCompletion(t *thread, r *ring) bool {
	done, ok := r.Deliver(t.forRings())
	if !ok {
		return false
	}
	changed, frozen := noteOperation(t, &done), freezeSent(t, done.Sent)
	e := t.begin(trace.Head{Kind: trace.Completion, Number: uint16(done.Opcode), Result: done.Result, Args: done.Args})
	e.Record = e.Add(trace.Submitted, base.Addr(done.Submitted), nil)
	for _, span := range done.Notes {
		e.Record, _ = e.AddFrom(trace.Note, span, done.Inputs)
	}
	e.addWrites(done.Written...)
	e.addPending()
	for _, span := range done.Sent {
		e.addSent(span, done.Target.Stream, frozen[span])
	}
	e.commit()
	if changed != nil {
		t.join(changed)
	}
	return true
}

// noteOperation follows what an operation has done to descriptors and files. It returns the mapped file that it has changed, if any.
func noteOperation(t *thread, done *uring.Completion) *object {
	row, id := syscalls.Lookup(done.Call), fileID{done.Target.Device, done.Target.Inode}
	if row.ChangesDescriptors() {
		t.rec.shared.forgetDescriptors()
	}
	if done.Result >= 0 && row.Truncates(done.Call) && row.HasEffects() {
		st, _ := t.statFD(int32(done.Result))
		id = idOf(&st)
	}
	o := t.rec.objects.byFile[id]
	var st unix.Stat_t
	if done.Result < 0 || o == nil || o.file == nil || unix.Fstat(int(o.file.Fd()), &st) != nil {
		return nil
	}
	old, size := base.Addr(o.size), base.Addr(st.Size)
	o.size = uint64(size)
	o.changed(base.Between(min(old, size), max(old, size)))
	if offset := int64(done.Args[3]); row.Flow == syscalls.Sends && offset >= 0 {
		o.changed(base.Span{Addr: base.Addr(offset), Len: uint64(done.Result)})
	} else if !row.HasEffects() {
		o.changed(base.Between(0, size))
	}
	return o
}
