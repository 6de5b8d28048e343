// Package tracee controls threads through ptrace.
//
// A thread must be used from the operating-system thread that traces it. An operation on a stopped thread fails only
// if something has killed it, which can happen at any moment. Checking each would bury the logic of the recorder's
// and the replayer's loops, so such failures unwind as a panic with a Failure or a Gone.
//
// Those panics stay inside the two loops: packages record and replay, and their calls to this package and to runner.
// Both use Catch at their exported functions. Every other package returns errors, and uses none of Fail, Check and Catch.
package tracee

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Failure is the panic of an operation that should not fail.
type Failure struct{ Err error }

// Gone is the panic on finding that the thread is dying or dead.
type Gone struct{}

// Fail unwinds to the nearest Catch.
func Fail(format string, args ...any) { panic(Failure{fmt.Errorf(format, args...)}) }

// Check unwinds to the nearest Catch if there is an error.
func Check(err error) {
	if err != nil {
		panic(Failure{err})
	}
}

// ErrGone is what Catch makes of Gone.
var ErrGone = fmt.Errorf("a traced process was killed from outside (is the machine out of memory?)")

// Catch runs work and returns the failure that it unwound with, if any.
func Catch(work func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case Failure:
			err = r.Err
		case Gone:
			err = ErrGone
		default:
			panic(r)
		}
	}()
	work()
	return nil
}

// StopKind says why a thread stopped.
type StopKind uint8

// The stops.
const (
	AtCall      StopKind = iota + 1 // the seccomp filter has sent a system call
	AtBoundary                      // a system call begins or returns, after ToBoundary
	AtSignal                        // a signal is about to be delivered
	Interrupted                     // by Interrupt, by an alarm, by SIGCONT, or at the start of a new thread
	Suspended                       // its process has been stopped by a signal
	Spawned                         // it has made a thread or process
	Execed
)

// Stop is one ptrace stop.
type Stop struct {
	Kind   StopKind
	Signal unix.Signal
}

// Thread is a traced thread.
type Thread struct {
	ID int
	// Wait, if set, takes the place of wait4.
	Wait func() unix.WaitStatus
	// Status is what the last wait gave.
	Status unix.WaitStatus

	last   StopKind
	poller Poller
}

// Resume says how far a thread is to run.
type Resume int

// The ways to resume.
const (
	Freely     Resume = unix.PTRACE_CONT
	ToBoundary Resume = unix.PTRACE_SYSCALL
	OneStep    Resume = unix.PTRACE_SINGLESTEP
	Listening  Resume = unix.PTRACE_LISTEN // a Suspended thread stays so, and reports when that ends
)

// Resume lets the thread run. signal is delivered if it is at a signal's stop.
func (t *Thread) Resume(how Resume, signal unix.Signal) { t.request(int(how), 0, uintptr(signal)) }

// Run resumes the thread and waits for its next stop.
func (t *Thread) Run(how Resume, signal unix.Signal) Stop {
	t.Resume(how, signal)
	return t.Next()
}

// Next waits for the next stop.
func (t *Thread) Next() Stop {
	if t.Wait != nil {
		return t.Observe(t.Wait())
	}
	_, status, err := t.poller.Wait(t.ID, 0)
	for err == unix.EINTR {
		_, status, err = WaitFor(t.ID, 0)
	}
	if err != nil {
		panic(Gone{})
	}
	return t.Observe(status)
}

var eventStops = map[int]StopKind{
	unix.PTRACE_EVENT_SECCOMP: AtCall, unix.PTRACE_EVENT_EXEC: Execed,
	unix.PTRACE_EVENT_FORK: Spawned, unix.PTRACE_EVENT_VFORK: Spawned, unix.PTRACE_EVENT_CLONE: Spawned,
}

// Event returns the ptrace event in a wait status, or zero.
func Event(status unix.WaitStatus) int {
	if !status.Stopped() {
		return 0
	}
	return int(status >> 16)
}

const pollIn = 1 // si_code

// Observe takes note of a wait status.
func (t *Thread) Observe(status unix.WaitStatus) Stop {
	t.Status = status
	stop, event := Stop{Signal: status.StopSignal()}, Event(status)
	switch {
	case !status.Stopped() || event == unix.PTRACE_EVENT_EXIT:
		panic(Gone{})
	case event == unix.PTRACE_EVENT_STOP && stop.Signal == unix.SIGTRAP:
		stop.Kind = Interrupted
	case event == unix.PTRACE_EVENT_STOP:
		stop.Kind = Suspended
	case event != 0:
		stop.Kind = eventStops[event]
	case stop.Signal == unix.SIGTRAP|0x80:
		stop.Kind = AtBoundary
	case stop.Signal == unix.SIGSTOP && t.SigInfo().Code == pollIn: // an alarm of ttd's, since no one else has a descriptor send that
		stop = Stop{Kind: Interrupted}
	default:
		stop.Kind = AtSignal
	}
	t.last = stop.Kind
	return stop
}

// At returns the kind of the thread's last stop.
func (t *Thread) At() StopKind { return t.last }

// Interrupt makes the thread stop soon, or as soon as it is resumed.
func (t *Thread) Interrupt() { _ = ptrace(unix.PTRACE_INTERRUPT, t.ID, 0, 0) } // a dead thread reports anyway

func (t *Thread) request(request int, addr, data uintptr) {
	t.check(request, ptrace(request, t.ID, addr, data))
}

func (t *Thread) check(request int, errno unix.Errno) {
	if errno == unix.ESRCH {
		panic(Gone{})
	} else if errno != 0 {
		Fail("ptrace request %#x on thread %d: %w", request, t.ID, errno)
	}
}

func ptrace(request, tid int, addr, data uintptr) unix.Errno {
	_, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), addr, data, 0, 0)
	return errno
}

// WaitFor is wait4 for threads and processes alike.
func WaitFor(id, flags int) (int, unix.WaitStatus, error) {
	var status unix.WaitStatus
	got, err := unix.Wait4(id, &status, flags|unix.WALL, nil)
	return got, status, err
}

// Yield lets a tracee run that is waiting for this processor.
func Yield() { _, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
