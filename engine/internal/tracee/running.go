package tracee

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
)

const followOptions = unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK |
	unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT

// Seize traces a thread that ttd did not start. Until Follow, it survives ttd's death.
func Seize(tid int) (*Thread, error) {
	if errno := ptrace(unix.PTRACE_SEIZE, tid, 0, 0); errno != 0 {
		return nil, errno
	}
	return &Thread{ID: tid}, nil
}

// Follow traces a seized thread as Start does with Program.Follow.
func (t *Thread) Follow() { t.request(unix.PTRACE_SETOPTIONS, 0, baseOptions|followOptions) }

// Spare keeps the end of the tracer from killing the process of a thread that is about to become a zombie,
// and so cannot be detached.
func (t *Thread) Spare() { _ = ptrace(unix.PTRACE_SETOPTIONS, t.ID, 0, 0) } // its process may have been killed

// Detach lets a stopped thread go on with no tracer.
func (t *Thread) Detach() { t.request(unix.PTRACE_DETACH, 0, 0) }

// Rest brings a thread to the point at which the kernel looks for signals, and gives it registers there.
// If they describe an interrupted call, the kernel then restarts or fails it as it would natively.
// The thread's signals must be blocked.
func (t *Thread) Rest(regs x86.Regs) {
	idle := regs
	idle.OrigRax = NoCall
	t.SetRegs(&idle)
	for signal := unix.Signal(0); ; {
		t.Interrupt()
		stop := t.Run(Freely, signal)
		if stop.Kind != AtSignal {
			break
		}
		signal = stop.Signal // SIGSTOP
	}
	t.SetRegs(&regs)
}

// Begin makes a call that is interrupted as soon as it would wait, and returns its result. Signals must be blocked.
func (t *Thread) Begin(number uint64, args ...uint64) int64 {
	regs := t.replaceCall(layout.Gate+2, number, args)
	t.Interrupt()
	t.Run(ToBoundary, 0)
	t.Regs(&regs)
	return int64(regs.Rax)
}

// Unboot unmaps ttd's ranges. Afterwards Inject no longer works.
func (t *Thread) Unboot() {
	t.Inject(unix.SYS_MUNMAP, layout.Data, layout.DataSize+layout.SharedSize)
	t.InjectReturningTo(layout.Gate+2, unix.SYS_MUNMAP, layout.Code, layout.CodeSize)
}

// gateIsFiltered reports whether an earlier ttd has left its filter in the process.
func (b *booter) gateIsFiltered() bool {
	regs := blankRegs(layout.Gate)
	b.SetRegs(&regs)
	b.runTo(ToBoundary, AtBoundary)
	if b.Run(ToBoundary, 0).Kind != AtCall {
		return false
	}
	b.runTo(ToBoundary, AtBoundary)
	return true
}
