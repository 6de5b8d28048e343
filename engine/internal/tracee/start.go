package tracee

import (
	"errors"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/x86"
)

// errForbidden says that ttd may not trace its own children.
var errForbidden = errors.New("ptrace is not allowed here; `ttd doctor` says why and how to allow it")

// Go runs work on an operating-system thread of its own, on which it can trace. The thread has no children yet,
// so that a wait for any child takes no status that belongs to another part of ttd.
func Go(work func()) {
	tuneSignals()
	go func() {
		runtime.LockOSThread()
		if children, _ := os.ReadFile("/proc/thread-self/children"); len(children) == 0 && unix.Gettid() != unix.Getpid() {
			work() // the thread ends with the goroutine, and its personality and affinity with it
			return
		}
		started := make(chan struct{})
		Go(func() {
			close(started)
			work()
		})
		<-started
		runtime.UnlockOSThread()
	}()
}

// Program is what Start runs.
type Program struct {
	Path      string
	Args, Env []string
	Files     []*os.File
	// Follow traces the threads and processes that it makes.
	Follow bool
	// Apart keeps the terminal's signals away from it.
	Apart bool
}

// Start runs a program and stops it before its first instruction. The error is that of execve, or errForbidden.
func Start(p Program) (*Thread, error) {
	attr := &syscall.ProcAttr{Env: p.Env, Sys: &syscall.SysProcAttr{Ptrace: true, Setsid: p.Apart}}
	for _, f := range p.Files {
		attr.Files = append(attr.Files, descriptor(f))
	}
	pid, err := syscall.ForkExec(p.Path, p.Args, attr)
	if err == unix.EPERM || err == unix.ENOSYS {
		return nil, errForbidden
	} else if err != nil {
		return nil, err
	}
	t := &Thread{ID: pid}
	if err := Catch(func() { t.reseize(p.Follow) }); err != nil {
		Kill(pid)
		return nil, err
	}
	return t, nil
}

// descriptor is f.Fd without its side effect, which is to make the open file blocking for all who share it.
func descriptor(f *os.File) uintptr {
	fd := ^uintptr(0)
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(d uintptr) { fd = d }) // a closed file stays closed in the child
	}
	return fd
}

// reseize trades PTRACE_TRACEME for PTRACE_SEIZE, under which job control works. In between the program spins.
func (t *Thread) reseize(follow bool) {
	const spin = 0xfeeb // jmp .
	for stop := t.Next(); stop.Signal != unix.SIGTRAP; {
		stop = t.Run(Freely, 0)
	}
	var regs x86.Regs
	t.Regs(&regs)
	mask, word := t.Mask(), t.peek(regs.Rip)
	t.SetMask(^SignalSet(0))
	t.poke(regs.Rip, spin)
	t.Detach()
	options := uintptr(baseOptions)
	if follow {
		options |= followOptions
	}
	t.seize(options)
	t.poke(regs.Rip, word)
	t.SetMask(mask)
}

func (t *Thread) poke(addr, word uint64) {
	t.request(unix.PTRACE_POKETEXT, uintptr(addr), uintptr(word))
}

// Kill ends a single-threaded child and waits for it.
func Kill(pid int) {
	_ = unix.Kill(pid, unix.SIGKILL) // it may be dead already
	for {
		_, status, err := WaitFor(pid, 0)
		if err == nil && status.Stopped() {
			_ = ptrace(unix.PTRACE_CONT, pid, 0, 0)
		} else if err != unix.EINTR {
			return
		}
	}
}

// Release lets a dying thread go on from its last stop.
func Release(tid int) { _ = ptrace(unix.PTRACE_CONT, tid, 0, 0) }
