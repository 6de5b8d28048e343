package record

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Under ptrace even a signal that the program ignores is queued, and so ends a call with EINTR, a restart or a short
// count. ttd has the kernel restart such a call unless a handler runs. At the restart it puts in the call's place one
// for the time and the data that are left.

// The results by which the kernel tells itself to restart a call. A program never sees them.
const (
	restartSys       = -512
	restartAlways    = -513
	restartNoHandler = -514 // unless a handler runs
	restartBlock     = -516 // likewise, by restart_syscall, for which the kernel has kept the deadline
)

func restarts(result int64) bool {
	return result == restartSys || result == restartAlways || result == restartNoHandler || result == restartBlock
}

// progress is how far a call has got.
type progress struct {
	began   time.Time // when its wait did
	timeout *syscalls.Timeout
	// fallback is the result if a call that ttd, not the kernel, chose to restart goes no further.
	fallback  int64
	overdue   bool // its descriptor's timeout had passed at the last restart
	stopped   bool // by job control, which natively ends a call just as ignored signals do here
	probed    bool // it has been interrupted since ttd began to let go
	abandoned bool // since ttd is letting go; the kernel is to restart it natively

	transfer *syscalls.Transfer // set once some data has been moved
	piece    *syscalls.Piece    // the call that is moving more
	more     bool               // another piece is due with no signal
	limits   *waitLimits        // of its descriptor, once they have been asked for
}

// restartAs returns what orig_rax must be while a signal that ended the call is delivered.
func (c *call) restartAs() uint64 {
	if restarts(c.result) {
		return c.Number
	}
	return tracee.NoCall
}

// blockIgnored keeps ignored signals from a call that could not be restarted after one. An interrupted call stores how far
// it got, such as the rest of a sleep, and fails with EFAULT if it cannot.
func (t *thread) blockIgnored(c *call) (restore func()) {
	unwritable := func(b syscalls.Buffer) bool { return b.In && b.Writable < b.Len }
	needed := c.row.Wait != syscalls.Never && (slices.ContainsFunc(c.plan, unwritable) || c.row.FillsMessages(c.Call))
	// Setting the mask would make the kernel forget that it has one to put back.
	if !needed || c.row.ReplacesMask(c.Call) {
		return func() {}
	}
	return t.holdIgnored()
}

func (t *thread) holdIgnored() (restore func()) {
	mask := t.Mask()
	t.SetMask(mask | readStatus(t.ID).ignoredSignals())
	return func() { t.SetMask(mask) }
}

// restarting takes note of a result, and reports whether the call is to be restarted unless a handler runs.
func (t *thread) restarting(c *call, result int64, stop tracee.Stop) bool {
	interrupted := restarts(result) || result == -int64(unix.EINTR)
	t.deadline = time.Time{}
	if c.piece != nil && result <= 0 {
		if !interrupted {
			c.result = c.fallback
			return false
		}
		c.more = false
		t.setCall(c, restartNoHandler)
		return true
	}
	if c.piece != nil {
		done, more := c.piece.Merge(uint64(result))
		result, c.more = int64(done), more
		if c.limits.renews {
			c.began = time.Now()
		}
	}
	c.result = result
	switch {
	case restarts(result):
		c.fallback = 0
		if stop.Kind != tracee.AtBoundary {
			t.setCall(c, result)
		}
		return true
	case interrupted && c.row.Wait != syscalls.Never:
	case !t.cutShort(c, stop):
		return false
	}
	c.fallback = result
	t.setCall(c, restartNoHandler)
	return true
}

// cutShort reports whether a call has moved only part of its data, and a signal may be the reason.
// Whether it is shows in whether the kernel restarts the call. That takes a stop, which reads end short too often for.
func (t *thread) cutShort(c *call, stop tracee.Stop) bool {
	c.transfer = c.row.Unfinished(syscalls.Call{Number: c.Number, Args: c.actual}, c.plan, c.result, t.image.Mem)
	if c.transfer == nil {
		return false
	}
	reads := c.row.Flow == syscalls.Reads || c.row.Flow == syscalls.Receives && !c.transfer.WaitsForAll()
	return !reads || stop.Kind != tracee.AtBoundary || t.SignalsQueued()
}

// restart makes the next attempt at a call, if there is to be one. The thread has stopped at the call that the kernel
// has restarted or, if no signal was pending after all, at the one by which it leaves the gate.
func (t *thread) restart(c *call) bool {
	var regs x86.Regs
	t.Regs(&regs)
	switch {
	case regs.OrigRax != layout.LeaveCall && t.abandons(c):
		return false
	case regs.OrigRax == unix.SYS_RESTART_SYSCALL:
		t.undoInterruption(c)
		return true
	case regs.OrigRax == layout.LeaveCall && c.Number != layout.LeaveCall && !c.more, c.stopped && c.fallback != 0:
		return false
	}
	t.releaseAttemptSlots(c)
	if c.row.Flow != 0 && !t.keepLimits(c) {
		return false
	}
	if c.timeout != nil && !c.stopped {
		t.shortenTimeout(c)
	}
	attempt := syscalls.Call{Number: c.Number, Args: c.actual}
	if c.transfer != nil {
		piece, ok := c.transfer.Rest(workspace{t, c}, c.limits.awaited)
		if !ok || c.timeout != nil && time.Since(c.began) >= c.timeout.Length {
			return false
		}
		c.piece, attempt = &piece, piece.Call
	}
	t.setCallTo(attempt, -int64(unix.ENOSYS))
	return true
}

// undoInterruption takes back what a call stored because it was interrupted, such as the remainder of a sleep.
func (t *thread) undoInterruption(c *call) {
	for _, buffer := range c.plan {
		if !c.stopped && !buffer.Pinned && buffer.Before != nil {
			t.image.Mem.Store(buffer.Addr, buffer.Before[:min(buffer.Writable, uint64(len(buffer.Before)))])
		}
	}
}

// shortenTimeout gives a call the time that it has left.
func (t *thread) shortenTimeout(c *call) {
	value, structure := c.timeout.Left(time.Since(c.began))
	if structure == nil {
		c.actual[c.timeout.Arg] = value
		return
	}
	for _, buffer := range c.plan {
		if buffer.Parent < 0 && buffer.At == c.timeout.Arg && buffer.Output() && buffer.Writable == buffer.Len {
			t.image.Mem.Store(buffer.Addr, structure) // the program is to see what is left
			return
		}
	}
	c.actual[c.timeout.Arg] = c.timeout.Pass(workspace{t, c}, structure)
}

// keepLimits reports whether a call on a descriptor would natively still be waiting, and if so sees to it that
// the wait ends on time. A descriptor's timeout cannot be shortened, since others may share it.
func (t *thread) keepLimits(c *call) bool {
	first := c.limits == nil || c.transfer != nil && c.piece == nil
	if first || c.row.Flow == syscalls.Copies || c.row.Flow == syscalls.ReceivesMany {
		c.limits = t.askDescriptor(c)
	}
	if first && c.transfer != nil && c.limits.renews {
		c.began = time.Now()
	}
	if c.limits.timeout == 0 || c.stopped {
		return true
	}
	left := c.limits.timeout - time.Since(c.began)
	if left <= 0 && c.overdue {
		if c.transfer == nil {
			c.fallback = c.limits.timedOut
		}
		return false
	}
	c.overdue = left <= 0 // it gets one more look, for what came in time while the thread was stopped
	t.deadline = time.Now().Add(left)
	t.rec.wakeAfter(max(left, 0))
	return true
}

// interruptOverdue ends the waits whose deadlines have passed.
func (r *recorder) interruptOverdue() {
	for _, t := range r.threads {
		if t.deadline.IsZero() {
			continue
		}
		if left := time.Until(t.deadline); left > 0 {
			r.wakeAfter(left)
		} else {
			t.deadline = time.Time{}
			t.Interrupt()
		}
	}
}
