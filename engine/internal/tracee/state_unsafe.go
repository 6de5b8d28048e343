package tracee

import (
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

func (t *Thread) transfer(request int, addr uintptr, data unsafe.Pointer) {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(t.ID), addr, uintptr(data), 0, 0)
	t.check(request, errno)
}

// Regs reads the general registers.
func (t *Thread) Regs(regs *x86.Regs) { t.transfer(unix.PTRACE_GETREGS, 0, unsafe.Pointer(regs)) }

// SetRegs writes the general registers.
func (t *Thread) SetRegs(regs *x86.Regs) { t.transfer(unix.PTRACE_SETREGS, 0, unsafe.Pointer(regs)) }

// XState reads the floating-point and vector state.
func (t *Thread) XState() x86.XState { return t.XStateIn(nil) }

// XStateIn is XState in the storage of an earlier one.
func (t *Thread) XStateIn(state x86.XState) x86.XState {
	state = slices.Grow(state[:0], x86.XStateSize())[:x86.XStateSize()]
	vec := unix.Iovec{Base: &state[0], Len: uint64(len(state))}
	t.transfer(unix.PTRACE_GETREGSET, unix.NT_X86_XSTATE, unsafe.Pointer(&vec))
	return state[:vec.Len]
}

// SetXState writes the floating-point and vector state.
func (t *Thread) SetXState(state x86.XState) {
	t.transfer(unix.PTRACE_SETREGSET, unix.NT_X86_XSTATE, unsafe.Pointer(&unix.Iovec{Base: &state[0], Len: uint64(len(state))}))
}

// SignalSet has bit n-1 set for signal n.
type SignalSet uint64

// SignalBit returns the set of one signal.
func SignalBit(signal unix.Signal) SignalSet { return 1 << (signal - 1) }

// Has reports whether a signal is in the set.
func (s SignalSet) Has(signal unix.Signal) bool { return s&SignalBit(signal) != 0 }

// Faults are the signals that an instruction can raise. If one is raised while blocked, the kernel drops its handler.
const Faults SignalSet = 1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1) | 1<<(unix.SIGILL-1) | 1<<(unix.SIGTRAP-1)

// Mask returns the blocked signals.
func (t *Thread) Mask() (mask SignalSet) {
	t.transfer(unix.PTRACE_GETSIGMASK, 8, unsafe.Pointer(&mask))
	return mask
}

// SetMask sets the blocked signals.
func (t *Thread) SetMask(mask SignalSet) {
	t.transfer(unix.PTRACE_SETSIGMASK, 8, unsafe.Pointer(&mask))
}

// BlockSignals blocks all signals, as injecting calls needs, and returns the function that restores the mask.
func (t *Thread) BlockSignals() (restore func()) {
	mask := t.Mask()
	t.SetMask(^SignalSet(0))
	return func() { // a thread that has been killed has no use for it
		_, _, _ = unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_SETSIGMASK, uintptr(t.ID), 8, uintptr(unsafe.Pointer(&mask)), 0, 0)
	}
}

// SigInfo is the kernel's siginfo_t.
type SigInfo struct {
	Signal, Errno, Code, _ int32
	Addr                   base.Addr // for a sent signal, the sender's process id and user id
	Rest                   [13]uint64
}

// IsFault reports whether an instruction of this thread raised the signal.
func (i *SigInfo) IsFault() bool { return i.Code > 0 && Faults.Has(unix.Signal(i.Signal)) }

// FromTimer reports whether an interval timer or a POSIX timer sent the signal.
func (i *SigInfo) FromTimer() bool {
	const siTimer, siKernel = -2, 0x80
	const alarms SignalSet = 1<<(unix.SIGALRM-1) | 1<<(unix.SIGVTALRM-1) | 1<<(unix.SIGPROF-1)
	return i.Code == siTimer || i.Code == siKernel && alarms.Has(unix.Signal(i.Signal))
}

// SigInfo describes the signal that is about to be delivered.
func (t *Thread) SigInfo() (info SigInfo) {
	t.transfer(unix.PTRACE_GETSIGINFO, 0, unsafe.Pointer(&info))
	return info
}

// SetSigInfo changes the description of the signal that is about to be delivered.
func (t *Thread) SetSigInfo(info SigInfo) {
	t.transfer(unix.PTRACE_SETSIGINFO, 0, unsafe.Pointer(&info))
}

// SignalsQueued reports whether any signal waits for the thread or its process, blocked or not.
func (t *Thread) SignalsQueued() bool {
	for _, queue := range []uint32{0, unix.PTRACE_PEEKSIGINFO_SHARED} {
		var info SigInfo
		which := struct {
			offset       uint64
			flags, count uint32
		}{flags: queue, count: 1}
		n, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_PEEKSIGINFO, uintptr(t.ID),
			uintptr(unsafe.Pointer(&which)), uintptr(unsafe.Pointer(&info)), 0, 0)
		t.check(unix.PTRACE_PEEKSIGINFO, errno)
		if n > 0 {
			return true
		}
	}
	return false
}

// Message returns the number that goes with a ptrace event.
func (t *Thread) Message() (message uint64) {
	t.transfer(unix.PTRACE_GETEVENTMSG, 0, unsafe.Pointer(&message))
	return message
}

func (t *Thread) peek(addr uint64) (word uint64) {
	t.transfer(unix.PTRACE_PEEKTEXT, uintptr(addr), unsafe.Pointer(&word))
	return word
}

// RobustList returns the head of the thread's list of robust futexes, or zero.
func (t *Thread) RobustList() (head base.Addr) {
	var size uint64
	_, _, _ = unix.RawSyscall(unix.SYS_GET_ROBUST_LIST, uintptr(t.ID), uintptr(unsafe.Pointer(&head)), uintptr(unsafe.Pointer(&size)))
	return head
}

// Rseq is a thread's registration for restartable sequences. Area is zero if it has none.
type Rseq struct {
	Area            base.Addr
	Size, Signature uint32
	_, _            uint32
}

// Rseq asks the kernel, which can tell from Linux 5.13 on.
func (t *Thread) Rseq() (r Rseq, known bool) {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GET_RSEQ_CONFIGURATION, uintptr(t.ID), unsafe.Sizeof(r), uintptr(unsafe.Pointer(&r)), 0, 0)
	return r, errno == 0
}

// transferAt is pread or pwrite without the scheduler's bookkeeping, which costs as much as a small transfer.
func transferAt(call uintptr, fd int, p []byte, addr base.Addr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), uintptr(addr), 0, 0)
	return int(n), errno
}

// changeHandlerFlags edits the flags of the handler that the Go runtime has installed for a signal.
func changeHandlerFlags(signal unix.Signal, set, unset uint64) {
	var action struct{ handler, flags, restorer, mask uint64 }
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), 0, uintptr(unsafe.Pointer(&action)), 8, 0, 0)
	if errno == 0 {
		action.flags = action.flags&^unset | set
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, 8, 0, 0)
	}
}

// WakeSignal, sent to a tracer's thread, makes its wait4 fail with EINTR. The Go runtime otherwise ignores it.
const WakeSignal = unix.Signal(61)

// tuneSignals also spares ttd a SIGCHLD for every stop.
var tuneSignals = sync.OnceFunc(func() {
	const noChildStop, restart = 0x1, 0x1000_0000
	changeHandlerFlags(unix.SIGCHLD, noChildStop, 0)
	changeHandlerFlags(WakeSignal, 0, restart)
})

// scanPages is the PAGEMAP_SCAN request of Linux 6.7. It finds pages that are in memory or swapped out.
// A guard region counts as swapped out, though it cannot be read. Linux 6.15 can leave those out.
func scanPages(pagemap int, span base.Span, ofFiles bool, visit func(base.Span)) bool {
	const request, file, present, swapped, guard = 0xc0606610, 1 << 2, 1 << 3, 1 << 4, 1 << 8
	type region struct{ start, end, _ uint64 }
	found := make([]region, 256)
	arg := struct {
		size, flags, start, end, walkEnd uint64
		vec                              *region
		vecLen, maxPages                 uint64
		inverted, all, anyOf, returned   uint64
	}{size: 96, start: uint64(span.Addr), end: uint64(span.End()), vec: &found[0], vecLen: uint64(len(found)), anyOf: present | swapped}
	unwanted := uint64(guard)
	if !ofFiles {
		unwanted |= file
	}
	for arg.start < arg.end {
		arg.inverted, arg.all = unwanted, unwanted
		n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(pagemap), request, uintptr(unsafe.Pointer(&arg)))
		if errno == unix.EINVAL && unwanted&guard != 0 {
			unwanted &^= guard
			continue
		} else if errno != 0 {
			return false
		}
		for _, r := range found[:n] {
			visit(base.Between(base.Addr(r.start), base.Addr(r.end)))
		}
		arg.start = arg.walkEnd
	}
	return true
}

// Misaligned reports whether the signal is for a failed alignment check.
func (i *SigInfo) Misaligned() bool {
	const busAdrAln = 1
	return unix.Signal(i.Signal) == unix.SIGBUS && i.Code == busAdrAln
}
