package tracee

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
)

const sysSeccomp = 1 // si_code

// BadCall describes the SIGSYS that a seccomp filter raises for a call.
func BadCall(number uint64, returnTo base.Addr, data uint16) SigInfo {
	info := SigInfo{Signal: int32(unix.SIGSYS), Errno: int32(data), Code: sysSeccomp, Addr: returnTo}
	info.Rest[0] = unix.AUDIT_ARCH_X86_64<<32 | number
	return info
}

// BadCall returns the number of the call, if a seccomp filter raised the signal.
func (i *SigInfo) BadCall() (number uint32, ok bool) {
	return uint32(i.Rest[0]), unix.Signal(i.Signal) == unix.SIGSYS && i.Code == sysSeccomp
}

// Raise brings a thread of process pid to the delivery of a signal, and loses its general registers.
func (t *Thread) Raise(pid int, info SigInfo) {
	signal := unix.Signal(info.Signal)
	defer t.BlockSignals()()
	t.SetMask(^SignalBit(signal))
	regs := blankRegs(layout.Gate)
	t.SetRegs(&regs)
	_ = unix.Tgkill(pid, t.ID, signal) // if it is dead, the next step says so
	suspended := false
	for stop := t.Run(Freely, 0); stop != (Stop{AtSignal, signal}); {
		suspended = suspended || stop.Kind == Suspended
		if stop.Kind != AtSignal {
			stop.Signal = 0
		}
		stop = t.Run(Freely, stop.Signal)
	}
	if suspended {
		t.Interrupt() // so that it is reported again, to those who know what to do with it
	}
	t.SetSigInfo(info)
}

// DieAtCall has the kernel's seccomp kill the process, as no handler or PID namespace can prevent. regs stand before
// a syscall instruction, and are those of the core dump. It returns only if the kernel takes no further filter.
func (t *Thread) DieAtCall(mem *Memory, regs *x86.Regs) {
	const killAll = unix.SECCOMP_RET_KILL_PROCESS<<32 | unix.BPF_RET
	t.BlockSignals()
	mem.Store(layout.Arguments, words(1, layout.Arguments+16, killAll))
	if t.InjectReturningTo(layout.Gate+2, unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, layout.Arguments) == 0 {
		t.SetRegs(regs)
		t.runTo(Freely, AtCall)
	}
}
