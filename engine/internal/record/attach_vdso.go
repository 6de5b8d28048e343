package record

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// An attached process has the kernel's vDSO before and after the recording, and ttd's in between. The two agree only
// on their entry points, so no thread and no signal frame may be inside the one when the other takes its place.

// stepOutOf runs the thread natively until it has left the kernel's vDSO, and returns the memory that it has written.
// Its signals must be blocked.
func (t *thread) stepOutOf(vdso base.Span) (written []base.Span) {
	mem := t.image.Mem
	t.Rest(t.regs)
	t.SetMask(^tracee.SignalBit(unix.SIGTRAP)) // the kernel drops the handler of a blocked trap
	for signal := unix.Signal(0); vdso.Contains(base.Addr(t.regs.Rip)); {
		var in x86.Inst
		pc := base.Addr(t.regs.Rip)
		if x86.Decode(mem.Bytes(base.Span{Addr: pc, Len: x86.MaxLen}), &in) == nil {
			written = base.Union(append(written, in.Writes(pc, &t.regs, t.XState)...))
		}
		if in.Flow == x86.Syscall { // for a clock that it cannot read
			c := t.callInRegisters()
			for _, buffer := range syscalls.Lookup(c).Plan(c, mem) {
				written = append(written, buffer.Span)
			}
		}
		stop := t.Run(tracee.OneStep, signal)
		t.Regs(&t.regs)
		signal = 0
		if stop.Kind == tracee.AtSignal && stop.Signal == unix.SIGSTOP {
			signal = stop.Signal
		} else if stop.Kind == tracee.AtSignal && stop.Signal != unix.SIGTRAP {
			tracee.Fail("process %d got %v in the vDSO", t.process.pid, stop.Signal)
		}
	}
	t.SetMask(^tracee.SignalSet(0))
	t.regs.OrigRax = tracee.NoCall
	t.regs.Eflags &^= runner.ResumeFlag
	return written
}

// finishVDSOCall is for a thread that has returned from a signal handler. If that is older than the recording, it may
// have interrupted the kernel's vDSO. The rest of that call is run natively, and logged as a change from outside.
func (t *thread) finishVDSOCall() {
	img, vdso := t.image, &t.rec.vdso
	pc := base.Addr(t.regs.Rip)
	if !img.ranNatively || !img.vdsoAt.Contains(pc) || slices.ContainsFunc(vdso.stubs, func(s base.Span) bool { return s.Addr == pc-img.vdsoAt.Addr }) {
		return
	}
	defer t.BlockSignals()()
	before, vectors := t.regs, t.XState()
	img.Mem.Store(img.vdsoAt.Addr, vdso.original)
	written := t.stepOutOf(img.vdsoAt)
	img.Mem.Store(img.vdsoAt.Addr, vdso.image)
	t.SetXState(vectors) // as the replay has them; the caller expects nothing of them

	after := t.regs
	t.regs = before
	e := t.begin(trace.Head{Kind: trace.Memory, Hash: trace.HashRegs(&t.regs)})
	for _, span := range written {
		e.addMemory(trace.Write, span)
	}
	t.regs = after
	e.addRegisters(&t.regs)
	e.commit()
}

// leaveStub moves registers that are inside one of ttd's stubs to its start, or past its return.
func (img *image) leaveStub(regs *x86.Regs) {
	const ret = 0xc3
	vdso, at := &img.rec.vdso, base.Addr(regs.Rip)-img.vdsoAt.Addr
	i := slices.IndexFunc(vdso.stubs, func(s base.Span) bool { return s.Contains(at) })
	if i < 0 || !img.vdsoAt.Contains(base.Addr(regs.Rip)) {
		return
	}
	interrupted := regs.OrigRax != tracee.NoCall && restarts(int64(regs.Rax))
	if caller, ok := img.Mem.Word(base.Addr(regs.Rsp)); ok && vdso.image[at] == ret && !interrupted {
		regs.Rip, regs.Rsp = caller, regs.Rsp+8
	} else {
		regs.Rip = uint64(img.vdsoAt.Addr + vdso.stubs[i].Addr)
	}
	regs.OrigRax = tracee.NoCall
}
