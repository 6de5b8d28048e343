package record

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Attaching interrupts each call that is blocked, and so does letting go. This file carries such a call across.

var syscallBytes = []byte{0x0f, 0x05}

// returning reports whether a stopped thread is on its way out of a call. On entry to a signal handler orig_rax is set too.
func returning(regs *x86.Regs) bool { return int64(regs.OrigRax) >= 0 && regs.Rcx == regs.Rip }

// hideInterruption has the kernel restart a call that fails with EINTR at any stop, as epoll_wait does.
func hideInterruption(regs *x86.Regs) {
	if !returning(regs) || int64(regs.Rax) != -int64(unix.EINTR) || regs.OrigRax == unix.SYS_CLOSE {
		return
	}
	if syscalls.Lookup(syscalls.Call{Number: regs.OrigRax, Args: regs.Args()}).Wait != syscalls.Never {
		result := int64(restartNoHandler)
		regs.Rax = uint64(result)
	}
}

// keepsDeadline reports whether only restart_syscall knows how long an interrupted call still has to wait.
func keepsDeadline(c syscalls.Call, result int64) bool {
	return result == restartBlock && !(c.Number == unix.SYS_POLL && int32(c.Args[2]) < 0)
}

// rewindCall puts a thread before the call that attaching has cut short, if any. It returns what carries the call on.
// That comes before any signal, which must interrupt the call as it would have natively.
func (t *thread) rewindCall() func() {
	var resume func()
	result := int64(t.native.Rax)
	made := syscalls.Call{Number: t.native.OrigRax, Args: t.native.Args()}
	switch {
	case int64(made.Number) < 0, !returning(&t.native) && !restarts(result):
		return func() {}
	case keepsDeadline(made, result):
		resume = t.resumeWait
	case restarts(result):
		resume = t.syscall
	case t.mayGoOn(made, result):
		resume = func() { t.resumeTransfer(result) }
	default:
		return func() {}
	}
	t.regs.Rip, t.regs.Rax = t.regs.Rip-2, made.Number
	if result == restartAlways || !bytes.Equal(t.image.Mem.Bytes(base.Span{Addr: base.Addr(t.regs.Rip), Len: 2}), syscallBytes) {
		return func() {}
	}
	t.inCall = t.newCall()
	return func() {
		t.acquire()
		t.callBegan = time.Now()
		resume()
	}
}

// mayGoOn reports whether a call has moved only part of what it may wait for.
func (t *thread) mayGoOn(c syscalls.Call, result int64) bool {
	row := syscalls.Lookup(c)
	transfer := row.Unfinished(c, row.Plan(c, t.image.Mem), result, t.image.Mem)
	return transfer != nil && (row.Flow != syscalls.Receives || transfer.WaitsForAll())
}

// resumeWait carries a call on by restart_syscall. Scratch memory is of no use, as the kernel has kept the pointers.
func (t *thread) resumeWait() {
	c := t.newCall()
	t.planCall(c)
	t.saveBuffers(c)
	t.saveVectors()
	t.enterGate()
	t.setCallTo(syscalls.Call{Number: unix.SYS_RESTART_SYSCALL, Args: c.Args}, -int64(unix.ENOSYS))
	t.Resume(tracee.ToBoundary, 0)
	t.writesInPlace = len(c.plan) > 0
	t.block()
	t.follow(c, t.Next())
	t.writesInPlace = false
	t.finish(c)
	t.afterCall(c)
}

var errWrittenInPlace = errors.New("a call has written its results meanwhile")

// writtenInPlace reports whether such a call may have returned, and is not logged yet.
func (img *image) writtenInPlace() bool {
	return slices.ContainsFunc(img.threads, func(t *thread) bool { return t.writesInPlace && t.state() != 'S' })
}

// resumeTransfer moves the rest of a call's data, as after a signal that the program ignores.
func (t *thread) resumeTransfer(done int64) {
	c := t.newCall()
	c.began, c.result, c.fallback, c.more = time.Now(), done, done, true
	t.enterGate()
	goesOn := t.findTarget(c)
	t.planCall(c)
	if t.image.contended() {
		for i := range c.plan {
			c.plan[i].In = true // the copy needs what has come so far
		}
		t.moveToScratch(c)
		t.saveVectors()
	}
	c.transfer = c.row.Unfinished(syscalls.Call{Number: c.Number, Args: c.actual}, c.plan, done, t.image.Mem)
	if goesOn && c.transfer != nil {
		t.follow(c, tracee.Stop{Kind: tracee.AtCall})
	}
	t.inCall = nil
	t.finish(c)
	t.afterCall(c)
}

// abandons reports whether a call that has been interrupted is to be left to the kernel, because ttd is letting go.
func (t *thread) abandons(c *call) bool {
	c.probed = t.rec.leaving
	if !t.rec.mayPark() || c.transfer != nil && t.rec.inGrace() {
		return false
	}
	switch c.fallback {
	case 0:
		c.fallback = c.result
	case -int64(unix.EINTR):
		c.fallback = restartNoHandler
	}
	c.abandoned = restarts(c.fallback)
	return true
}

// mayBeHalfDone reports whether a blocked call may have moved part of its data. Only interrupting it tells.
func (c *call) mayBeHalfDone() bool {
	return c.transfer != nil || !c.probed && (c.row.Flow == syscalls.Sends || c.row.Flow == syscalls.Copies)
}

// handBack returns the registers with which a thread goes on natively with an abandoned call, whose results so far
// are in the program's memory. The thread's signals must be blocked.
func (t *thread) handBack(c *call) x86.Regs {
	result, regs := c.result, t.regs
	switch {
	case result == restartBlock && !keepsDeadline(c.Call, result):
		result = restartNoHandler
	case result == restartBlock && c.actual != c.Args:
		result = t.beginAgain(c)
	}
	regs.Rax, regs.OrigRax = uint64(result), c.Number
	return regs
}

// beginAgain starts a call afresh for the time that it has left, so that the kernel forgets its pointers to scratch memory.
func (t *thread) beginAgain(c *call) int64 {
	args := c.Args
	switch {
	case c.Number == unix.SYS_POLL && c.timeout != nil:
		args[2], _ = c.timeout.Left(time.Since(c.began))
	case c.Number == unix.SYS_NANOSLEEP && args[1] != 0:
		args[0] = args[1]
	case c.Number == unix.SYS_CLOCK_NANOSLEEP && args[3] != 0:
		args[2] = args[3]
	default:
		return restartBlock
	}
	return t.Begin(c.Number, args[:]...)
}
