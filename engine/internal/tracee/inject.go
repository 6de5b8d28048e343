package tracee

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
)

// NoCall in OrigRax skips the call that a thread is stopped at, and keeps the kernel from restarting one.
const NoCall = ^uint64(0)

// Errno returns the error in a system call's result, or nil.
func Errno(result int64) error {
	if result < 0 && result > -4096 {
		return unix.Errno(-result)
	}
	return nil
}

// Inject has a thread make a system call, and loses its general registers. Its signals must be blocked.
func (t *Thread) Inject(number uint64, args ...uint64) int64 {
	return t.injectAt(layout.Gate+2, number, args)
}

// InjectReturningTo is Inject for a clone whose child starts at an address. The thread itself stops before it gets there.
func (t *Thread) InjectReturningTo(returnTo, number uint64, args ...uint64) int64 {
	regs := t.replaceCall(returnTo, number, args)
	t.Run(ToBoundary, 0)
	t.Regs(&regs)
	return int64(regs.Rax)
}

// replaceCall stops the thread at a call, and puts another in its place.
func (t *Thread) replaceCall(returnTo, number uint64, args []uint64) x86.Regs {
	if t.last != AtCall {
		t.ToGate()
	}
	regs := blankRegs(returnTo)
	var all [6]uint64
	copy(all[:], args)
	regs.SetArgs(all)
	regs.OrigRax = number
	t.SetRegs(&regs)
	return regs
}

func (t *Thread) injectAt(returnTo, number uint64, args []uint64) int64 {
	regs := t.replaceCall(returnTo, number, args)
	for {
		t.runTo(Freely, AtCall)
		t.Regs(&regs)
		if regs.OrigRax == layout.LeaveCall { // otherwise the kernel has restarted it
			return int64(regs.Rdi)
		}
	}
}

func blankRegs(rip uint64) x86.Regs {
	return x86.Regs{Cs: 0x33, Ss: 0x2b, Eflags: 0x202, Rip: rip, Rax: layout.LeaveCall, OrigRax: NoCall}
}

// ToGate brings a thread to a stop at which a call can be put in place. Its signals must be blocked.
func (t *Thread) ToGate() {
	regs := blankRegs(layout.Gate)
	t.SetRegs(&regs)
	t.runTo(Freely, AtCall)
}

// runTo runs ttd's own code in the thread up to a kind of stop.
func (t *Thread) runTo(how Resume, kind StopKind) {
	t.Resume(how, 0)
	t.waitFor(how, kind)
}

// waitFor is runTo for a thread that has been resumed.
func (t *Thread) waitFor(how Resume, kind StopKind) {
	suspended := false
	for stop := t.Next(); stop.Kind != kind; {
		var signal unix.Signal
		if stop.Kind == AtSignal {
			if info := t.SigInfo(); info.IsFault() {
				Fail("ttd's own code in process %d failed with %v", t.ID, stop.Signal)
			}
			signal = stop.Signal
		}
		suspended = suspended || stop.Kind == Suspended
		stop = t.Run(how, signal)
	}
	if suspended {
		t.Interrupt() // so that it is reported again, to those who know what to do with it
	}
}

// Copy has a thread copy its own memory, and loses its general registers. Its signals must be blocked.
func (t *Thread) Copy(to base.Addr, from base.Span) {
	const harmless = unix.SYS_GETPPID
	t.injectAt(layout.Copy, harmless, []uint64{uint64(to), uint64(from.Addr), from.Len})
}

// Fork copies a single-threaded process. The copy is a child of ttd, and waits untraced at layout.Park.
func (t *Thread) Fork() (pid int, err error) {
	result := t.injectAt(layout.Forked, unix.SYS_CLONE, []uint64{unix.CLONE_PARENT | unix.CLONE_UNTRACED | uint64(unix.SIGCHLD)})
	return int(result), Errno(result)
}

// Park lets go of a process, which then waits as a forked one does.
func (t *Thread) Park() {
	regs := blankRegs(layout.Park)
	t.SetRegs(&regs)
	t.Detach()
}

// Attach stops a parked process and traces it from this thread.
func Attach(pid int) *Thread {
	t := &Thread{ID: pid}
	t.seize(baseOptions)
	return t
}

const baseOptions = unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD

func (t *Thread) seize(options uintptr) {
	if errno := ptrace(unix.PTRACE_SEIZE, t.ID, 0, options); errno == unix.EPERM {
		Fail("%w", errForbidden)
	} else {
		t.check(unix.PTRACE_SEIZE, errno)
	}
	t.Interrupt()
	t.Next()
}
