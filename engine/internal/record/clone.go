package record

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// cloneArgs is the start of the kernel's clone_args, which can describe all four calls.
type cloneArgs struct {
	Flags                     uint64
	PidFD, ChildTID, ParentID base.Addr
}

func (a cloneArgs) has(flag uint64) bool { return a.Flags&flag != 0 }

func (t *thread) cloneArgs(c *call) (args cloneArgs) {
	switch c.Number {
	case unix.SYS_VFORK:
		args.Flags = unix.CLONE_VM | unix.CLONE_VFORK
	case unix.SYS_CLONE:
		c.actual[0] &^= unix.CLONE_UNTRACED
		args = cloneArgs{uint64(uint32(c.actual[0])), base.Addr(c.Args[2]), base.Addr(c.Args[3]), base.Addr(c.Args[2])}
	case unix.SYS_CLONE3:
		// If it is unreadable the call fails.
		_, _ = binary.Decode(t.image.Mem.Bytes(base.Span{Addr: base.Addr(c.Args[0]), Len: 32}), binary.LittleEndian, &args)
	}
	return args
}

func idWord(addr base.Addr) base.Span { return base.Span{Addr: addr, Len: 4} }

// clone records the making of a thread or a process.
func (t *thread) clone(c *call) {
	args := t.cloneArgs(c)
	if args.has(unix.CLONE_UNTRACED) {
		t.refuse(c, unix.ENOSYS) // the program then tries clone, where the flag can be cleared
		return
	}
	if !args.has(unix.CLONE_VM) {
		t.image.publish() // or a word that is changed back would seem not to have changed for the child
	}
	held := t.holdStorm() // the kernel begins the call again whenever a signal is pending
	stop := t.perform(c)
	t.unblock(held)
	if stop.Kind != tracee.Spawned {
		e := t.beginCall(c)
		if args.has(unix.CLONE_PIDFD) && t.image.accessible(idWord(args.PidFD), forWriting) == 4 { // it is written before the last checks
			e.addMemory(trace.Write, idWord(args.PidFD))
		}
		e.commit()
		return
	}
	id := int(t.Message())
	if t.SigInfo().Code>>8 == unix.PTRACE_EVENT_EXIT { // it has just been killed, and the message is its status
		t.Next()
	}
	child := t.adoptChild(id, args, held)
	defer child.abandonUnlessStarted()
	if args.has(unix.CLONE_VFORK) { // the call returns only when the child is done, but its result is known
		c.result = t.idOf(child)
	} else {
		t.follow(c, t.Run(tracee.ToBoundary, 0))
	}
	t.logChild(c, child, args)
	if args.has(unix.CLONE_VFORK) {
		t.saveVectors()
		t.Resume(tracee.ToBoundary, 0)
		t.release()
		t.vforking = true
		t.Next()
		t.vforking = false
		t.acquire()
	}
}

// idOf returns a child's id in the thread's own PID namespace, which the child's may lie within.
func (t *thread) idOf(child *thread) int64 {
	id := int64(child.ID)
	if ids := bytes.Fields(readStatus(child.ID).field("NSpid")); len(ids) > 1 {
		depth := len(bytes.Fields(readStatus(t.ID).field("NSpid")))
		id, _ = strconv.ParseInt(string(ids[min(max(depth, 1), len(ids))-1]), 10, 32) // the kernel wrote it
	}
	return id
}

// adoptChild returns the new thread, stopped, with the registers that the kernel gave it, and without ttd's part of its mask.
func (t *thread) adoptChild(id int, args cloneArgs, held tracee.SignalSet) *thread {
	r, p := t.rec, t.process
	if !args.has(unix.CLONE_THREAD) {
		p = &process{pid: base.TID(id), depth: p.depth + 1}
	}
	status, stopped := r.unclaimed[id]
	delete(r.unclaimed, id)
	for err := error(unix.EINTR); !stopped && err == unix.EINTR; {
		_, status, err = tracee.WaitFor(id, 0)
	}
	child := r.newThread(&tracee.Thread{ID: id}, p)
	child.sandbox = t.sandbox
	if !args.has(unix.CLONE_VM) {
		child.rseq = t.rseq
	}
	if args.has(unix.CLONE_CHILD_CLEARTID) {
		child.clearTID = args.ChildTID
	}
	_ = tracee.Catch(func() { // if it has been killed, its own coroutine finds that out
		child.suspended = child.Observe(status).Kind == tracee.Suspended
		child.Regs(&child.regs)
		child.unblock(held)
	})
	return child
}

// abandonUnlessStarted ends a child whose parent was killed before it could be logged.
func (t *thread) abandonUnlessStarted() {
	if t.next == nil {
		if t.process.threads == 1 {
			t.kill()
		}
		t.start(func() { panic(tracee.Gone{}) })
	}
}

func (t *thread) logChild(c *call, child *thread, args cloneArgs) {
	img, given := t.image, child.regs
	e := t.beginCall(c)
	child.regs = t.regs
	child.regs.Rax, child.regs.Rsp, child.regs.FSBase = 0, given.Rsp, given.FSBase
	if args.has(unix.CLONE_PARENT_SETTID) {
		e.addMemory(trace.Write, idWord(args.ParentID))
	}
	if args.has(unix.CLONE_PIDFD) {
		e.addMemory(trace.Write, idWord(args.PidFD))
	}
	spawn := trace.Child{TID: child.tid, PID: child.process.pid, Stack: given.Rsp, FSBase: given.FSBase}
	if args.has(unix.CLONE_VM) {
		if args.has(unix.CLONE_CHILD_SETTID) {
			e.addMemory(trace.Write, idWord(args.ChildTID))
		}
		e.addChild(spawn)
		e.commit()
		img.enter(child)
		img.sharesFiles = img.sharesFiles || args.has(unix.CLONE_THREAD) != args.has(unix.CLONE_FILES)
		t.sliceEnd = 0
	} else {
		var mem *tracee.Memory
		if tracee.Catch(func() { mem = tracee.OpenMemory(child.ID) }) != nil {
			e.commit()
			return
		}
		spawn.Image = t.rec.nextImage()
		e.addChild(spawn)
		child.beginFork(img, spawn.Image, e.commit(), mem, args)
	}
	child.start(func() { child.releaseDeferred() })
}

// beginFork opens the image of a forked process.
func (t *thread) beginFork(parent *image, id base.ImageID, at base.EventNumber, mem *tracee.Memory, args cloneArgs) {
	s := parent.Space.Clone()
	for _, op := range s.ForkOps() {
		s.Apply(op)
	}
	info := parent.info
	info.ID, info.Parent, info.Forked, info.ParentEvent = id, parent.id, true, at
	img := t.rec.newImage(info, t, s, mem)
	img.brk, img.undumpable, img.uncut = parent.brk, parent.undumpable, parent.uncut
	img.remapping.shared = slices.Clone(parent.remapping.shared)
	img.vdsoAt, img.ranNatively = parent.vdsoAt, parent.ranNatively
	img.Context.Set(layout.VDSO, parent.Context.Get(layout.VDSO))
	if args.has(unix.CLONE_FILES) {
		img.sharesFiles, parent.sharesFiles = true, true
	}
	for _, region := range s.Regions() {
		if o := t.rec.objects.byID[region.Object]; o != nil && img.uses[o.id] == nil {
			u := o.addUser(img)
			for _, span := range parent.uses[o.id].Stale() {
				u.Expect(span)
			}
			if o.writable && img.group != parent.group {
				parent.group.merge(img.group)
			}
		}
	}
	if args.has(unix.CLONE_PARENT_SETTID) { // the parent has logged these, but the child starts from before
		parent.wrote(idWord(args.ParentID))
	}
	if args.has(unix.CLONE_PIDFD) {
		parent.wrote(idWord(args.PidFD))
	}
	e := t.begin(trace.Head{Kind: trace.Start, Args: [6]uint64{uint64(t.process.pid)}})
	if args.has(unix.CLONE_CHILD_SETTID) {
		e.addMemory(trace.Write, idWord(args.ChildTID))
	}
	e.addRegisters(&t.regs)
	e.commit()
}
