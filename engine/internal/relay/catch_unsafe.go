package relay

import (
	"os"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Package os/signal would not do. It does not say who sent a signal, so the runtime's own SIGURG looks like any other;
// it merges real-time signals and drops their values; it never reports SIGPROF or signals 32 to 34; and a queued SIGSEGV
// is a crash. So a handler in assembly stands before the runtime's.

const (
	lastSignal                  = 64
	defaultAction, ignoreAction = 0, 1

	// ownFromKernel has bit N set if signal N, when the kernel sends it, is about ttd itself.
	//lint:ignore U1000 the handler uses it
	ownFromKernel = 1<<unix.SIGSEGV | 1<<unix.SIGBUS | 1<<unix.SIGFPE | 1<<unix.SIGILL | 1<<unix.SIGTRAP |
		1<<unix.SIGXCPU | 1<<unix.SIGPROF
)

// siginfo is as much of siginfo_t as a sent signal has.
type siginfo struct {
	number, _, code, _ int32
	sender, _          int32
	_                  uint64 // the value
}

// What the handler reads and writes.
var (
	//lint:ignore U1000 the handler reads them
	ownPID, pipeInput int32
	formerHandlers    [lastSignal + 1]uintptr
	arrived           atomic.Uint32
)

func handlerAddress() uintptr

// action is the kernel's struct sigaction.
type action struct{ handler, flags, restorer, mask uintptr }

// sigaction installs an action, unless that is nil, and returns the one before.
func sigaction(signal unix.Signal, next *action) (former action) {
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(&former)), 8, 0, 0)
	return former
}

// catch installs the handler for a signal.
func catch(signal unix.Signal) {
	next := sigaction(signal, nil)
	formerHandlers[signal] = next.handler
	if next.handler <= ignoreAction {
		next = sigaction(unix.SIGSEGV, nil) // for the runtime's signal stack and way of returning
	}
	next.handler = handlerAddress()
	sigaction(signal, &next)
}

// StopSelf stops this process as the signal would if it were not caught, and returns when it is continued.
func StopSelf(signal unix.Signal) {
	former := sigaction(signal, &action{handler: defaultAction})
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), signal) // a process may always signal itself
	sigaction(signal, &former)
}

// queue sends a signal with its sender and value. The kernel allows that only for one that came from sigqueue.
func (info siginfo) queue(pid int) bool {
	whole := struct {
		siginfo
		_ [128 - unsafe.Sizeof(info)]byte
	}{siginfo: info}
	_, _, errno := unix.RawSyscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(pid), uintptr(info.number), uintptr(unsafe.Pointer(&whole)))
	return errno == 0
}

// inbox holds what the handler has written. It is never closed, since a handler may be under way at any time.
type inbox struct {
	output int
	wake   atomic.Pointer[func()]

	mu     sync.Mutex
	caught []siginfo
}

var openInbox = sync.OnceValues(func() (*inbox, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC|unix.O_NONBLOCK); err != nil {
		return nil, err
	}
	ownPID, pipeInput = int32(unix.Getpid()), int32(ends[1])
	in := &inbox{output: ends[0]}
	conn, err := os.NewFile(uintptr(ends[0]), "signals").SyscallConn()
	if err != nil {
		return nil, err
	}
	go conn.Read(func(uintptr) (done bool) {
		if wake := in.wake.Load(); in.fill() && wake != nil {
			arrived.Store(1) // the handler may not have got that far
			go (*wake)()
		}
		return false
	})
	return in, nil
})

// fill empties the pipe, and reports whether there was anything in it.
func (in *inbox) fill() (some bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var batch [16]siginfo
	for {
		n, _ := unix.Read(in.output, unsafe.Slice((*byte)(unsafe.Pointer(&batch)), unsafe.Sizeof(batch)))
		if n <= 0 {
			return some
		}
		in.caught = append(in.caught, batch[:n/int(unsafe.Sizeof(batch[0]))]...)
		some = true
	}
}

// take returns the signals that have come. The caller's thread is left with none blocked.
func (in *inbox) take() []siginfo {
	// A change of mask makes this thread handle what is still waiting for another to be scheduled.
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{1}}, nil)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	arrived.Store(0)
	in.fill()
	in.mu.Lock()
	defer in.mu.Unlock()
	caught := in.caught
	in.caught = nil
	return caught
}
