package record

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/chaos"
	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// call is a system call in progress.
type call struct {
	syscalls.Call
	row          *syscalls.Row
	actual       [6]uint64 // the arguments as the kernel gets them
	plan         []syscalls.Buffer
	originals    []base.Addr // where the program has each of the plan's buffers, if any was moved to scratch
	slots        []base.Span // the scratch that holds those
	attemptSlots []base.Span // scratch for the present attempt
	target
	progress

	result int64
	// trap is a stop that came with the call's end and has yet to be dealt with.
	trap tracee.Stop
}

func (c *call) failed() bool { return tracee.Errno(c.result) != nil }

// handlers has the code for each policy. Each makes the call, if it is to be made, and logs it.
var handlers map[syscalls.Policy]func(*thread, *call)

func init() {
	handlers = map[syscalls.Policy]func(*thread, *call){
		syscalls.Emulate: (*thread).emulate, syscalls.Refuse: (*thread).refuseRow,
		syscalls.Mmap: (*thread).mmap, syscalls.Munmap: (*thread).munmap, syscalls.Mprotect: (*thread).mprotect,
		syscalls.Mremap: (*thread).mremap, syscalls.Brk: (*thread).setBreak, syscalls.Madvise: (*thread).madvise,
		syscalls.LockAll: (*thread).lockAll, syscalls.Shmat: (*thread).shmat, syscalls.Shmdt: (*thread).shmdt,
		syscalls.Clone: (*thread).clone, syscalls.Exec: (*thread).exec,
		syscalls.Exit: (*thread).exit, syscalls.ExitGroup: (*thread).exit,
		syscalls.SigReturn: (*thread).sigreturn, syscalls.SetSegment: (*thread).setSegment,
		syscalls.SetTIDAddress: (*thread).setTIDAddress, syscalls.Dumpable: (*thread).dumpable,
		syscalls.Confinement: confinement, syscalls.Seccomp: setSeccomp, syscalls.WriteProcess: writeProcess,
		syscalls.SetupRing: setupRing, syscalls.EnterRing: enterRing, syscalls.RegisterInRing: registerInRing,
	}
}

// callInRegisters looks only at the low half of rax, as the kernel does.
func (t *thread) callInRegisters() syscalls.Call {
	return syscalls.Call{Number: uint64(uint32(t.regs.Rax)), Args: t.regs.Args()}
}

// newCall begins the call that the thread stands before.
func (t *thread) newCall() *call {
	c := &call{Call: t.callInRegisters()}
	c.row, c.actual, t.unlogged = syscalls.Lookup(c.Call), c.Args, c
	return c
}

// syscall records the call that the thread stands before.
func (t *thread) syscall() {
	t.parkIfLeaving()
	serveRings(t)
	t.callBegan = time.Now()
	t.chargeStop()
	c := t.newCall()
	if !enforce(t, c) {
		return
	}
	if c.Number == unix.SYS_RSEQ && t.rec.attached() {
		t.registerRseq(c)
		return
	}
	if t.rec.attached() {
		c.row = c.row.WhenAttached()
	}
	handlers[c.row.Policy](t, c)
	if c.row.Policy != syscalls.Emulate {
		t.image.pruneWritable()
	}
	t.afterCall(c)
}

func (t *thread) chargeStop() {
	if t.sliceEnd > callCost {
		t.sliceEnd -= callCost
	}
}

func (t *thread) afterCall(c *call) {
	if c.trap.Kind != 0 {
		t.trap(c.trap, c.restartAs())
	} else if c.abandoned {
		t.park(c)
	} else if c.row.Yields {
		t.passTurn(chaos.Yielded)
	} else if c.keepsTurn() && t.rec.policy.preemptsAfterCall(t) {
		t.passTurn(chaos.Preempted)
	}
}

func (t *thread) emulate(c *call) {
	if !t.findTarget(c) {
		t.refuse(c, unix.EINVAL)
		return
	}
	if c.memory != nil {
		writeMemoryFile(t, c)
		return
	}
	t.rec.outsiders.noteLending(t, c)
	t.planCall(c)
	if c.row.Wait != syscalls.Never && t.image.observed() {
		t.moveToScratch(c)
	} else {
		t.saveBuffers(c)
	}
	if t.awaitSource(c) {
		restore := t.blockIgnored(c)
		t.perform(c)
		restore()
	}
	t.finish(c)
}

// logFastCall logs a call that the fast path has made.
func (t *thread) logFastCall(result int64) {
	t.callBegan = t.image.fastCallBegan()
	c := t.newCall()
	c.result = result
	t.planCall(c)
	t.image.listWritable(c)
	t.identifyTarget(c)
	t.finishFastCall(c)
}

func (t *thread) finishFastCall(c *call) {
	if c.row.Policy == syscalls.Emulate {
		t.finish(c)
	} else {
		t.finishRemap(c)
	}
}

// takeFastCall puts a thread that the kernel has stopped at the end of a fast call before that call.
func (t *thread) takeFastCall() *call {
	img := t.image
	t.regs = img.Raw
	fastpath.ProgramRegs(img.Mem, &t.regs)
	t.regs.Rip = uint64(img.Cache.Exit(img.Context.Get(layout.From)).PC)
	img.settled(t.regs.Rip)
	c := t.newCall()
	t.callBegan = img.fastCallBegan()
	c.began = t.callBegan
	return c
}

// continueFastCall carries on with such a call as if it were ttd's own.
func (t *thread) continueFastCall(stop runner.Stop) {
	img, c := t.image, t.takeFastCall()
	t.planCall(c)
	t.identifyTarget(c)
	if t.restarting(c, int64(img.Raw.Rax), stop.Trap) {
		t.follow(c, stop.Trap)
	} else {
		c.trap = stop.Trap
	}
	t.finishFastCall(c)
	t.afterCall(c)
}

// beginCall starts the event for a call that has returned, and leaves the thread after it.
func (t *thread) beginCall(c *call) *event {
	e := t.begin(trace.Head{Kind: trace.Syscall, Number: uint16(min(c.Number, 0xffff)), Result: c.result, Args: c.Args})
	runner.FinishCall(&t.regs, c.result)
	t.unlogged = nil
	t.rec.policy.called(c.Call)
	for _, span := range c.row.Notes(c.Call, c.result, t.image.Mem) {
		e.addMemory(trace.Note, span)
	}
	return e
}

// finish logs a call that only has a result and fills memory.
func (t *thread) finish(c *call) {
	written := t.collect(c)
	t.noteFileChange(c)
	sent := c.row.Sent(c.Call, c.result, t.image.Mem)
	frozen := freezeSent(t, sent)
	e := t.beginCall(c)
	for _, span := range written {
		e.addMemory(trace.Write, span)
	}
	e.addPending() // first, since the call may have written over what it sent
	for _, span := range sent {
		e.addSent(span, c.stream, frozen[span])
	}
	if data := t.bypassed(c); len(data) > 0 {
		e.addOutput(c.stream, data)
	}
	e.commit()
	t.unlockOutput()
	if c.row.ChangesDescriptors() {
		t.rec.shared.forgetDescriptors()
		unshares := c.Number == unix.SYS_UNSHARE && c.Args[0]&unix.CLONE_FILES != 0 || c.Number == unix.SYS_CLOSE_RANGE && c.Args[2]&unix.CLOSE_RANGE_UNSHARE != 0
		t.image.sharesFiles = t.image.sharesFiles || unshares && t.process.threads > 1
	}
}

func (t *thread) refuseRow(c *call) {
	if check, ok := c.row.DescriptorCheck(c.Call); ok {
		restore := t.BlockSignals()
		result := t.Inject(check.Number, check.Args[:]...)
		restore()
		if err := tracee.Errno(result); err == unix.EBADF || err == unix.ENOTSOCK {
			t.answer(c, result)
			return
		}
	}
	if !c.row.Quiet {
		t.leaveRatherThanRefuse(c)
		t.rec.warn("%s", c.row.Refusal(c.Call))
	}
	t.refuse(c, c.row.Errno)
}

// refuse fails a call without making it.
func (t *thread) refuse(c *call, errno unix.Errno) { t.answer(c, -int64(errno)) }

func (t *thread) answer(c *call, result int64) {
	c.result = result
	t.beginCall(c).commit()
}

func (t *thread) setSegment(c *call) {
	t.perform(c)
	e := t.beginCall(c)
	if !c.failed() {
		t.Regs(&t.image.Raw)
		t.regs.FSBase, t.regs.GSBase = t.image.Raw.FSBase, t.image.Raw.GSBase
		e.addRegisters(&t.regs)
	}
	e.commit()
}

func (t *thread) setTIDAddress(c *call) {
	t.clearTID = base.Addr(c.Args[0])
	t.emulate(c)
}

// dumpable keeps the flag for the program. If the kernel had it, ttd would be locked out of the process.
func (t *thread) dumpable(c *call) {
	switch img := t.image; {
	case uint32(c.Args[0]) == unix.PR_GET_DUMPABLE && img.undumpable:
		t.answer(c, 0)
	case uint32(c.Args[0]) == unix.PR_GET_DUMPABLE:
		t.answer(c, 1)
	case c.Args[1] > 1:
		t.refuse(c, unix.EINVAL)
	default:
		img.undumpable = c.Args[1] == 0
		t.answer(c, 0)
	}
}
