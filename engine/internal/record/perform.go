package record

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// The results by which the kernel tells itself to restart a call. A program never sees them.
const (
	restartSys      = -512
	restartAlways   = -513
	restartIfQuiet  = -514 // unless a handler runs
	restartResuming = -516
)

func restarts(result int64) bool {
	return result == restartSys || result == restartAlways || result == restartIfQuiet || result == restartResuming
}

// restartAs returns what orig_rax must be while a signal that ended the call is delivered.
func (c *call) restartAs() uint64 {
	if restarts(c.result) {
		return c.Number
	}
	return tracee.NoCall
}

// aim sets the registers of a thread that is in, or about to make, a call at the gate.
func (t *thread) aim(c *call, rax int64) {
	regs := t.regs
	regs.SetArgs(c.actual)
	regs.Rip, regs.OrigRax, regs.Rax = layout.Gate+2, c.Number, uint64(rax)
	t.SetRegs(&regs)
}

// launch turns the call by which the thread left translated code into the program's own.
func (t *thread) launch(c *call) {
	if t.At() != tracee.AtCall { // a one-off block found the instruction without running
		mask := t.Mask()
		t.SetMask(^tracee.SignalSet(0))
		t.ToGate()
		t.SetMask(mask)
	}
	t.aim(c, -int64(unix.ENOSYS))
	t.Resume(tracee.ToBoundary, 0)
}

// perform makes a call, and returns with its result and the turn. It returns early at a fork or an exec.
func (t *thread) perform(c *call) tracee.Stop {
	if _, timed := c.row.Timeout(); timed {
		c.began = time.Now()
	}
	t.launch(c)
	switch waiting := len(t.image.group.queue) > 0; {
	case c.row.Wait == syscalls.Never || c.mappable:
	case c.row.KernelLock && t.image.contended():
		t.settleOnLock(c)
	case c.row.Wait == syscalls.Usually || !waiting || !t.returnsAtOnce():
		t.block()
	}
	return t.follow(c, t.Next())
}

func (t *thread) block() {
	t.blocked = true
	t.release()
}

// follow stays with a call, through any restarts, from one of its stops to its end.
func (t *thread) follow(c *call, stop tracee.Stop) tracee.Stop {
	for over := false; !over; {
		var regs x86.Regs
		switch stop.Kind {
		case tracee.AtBoundary:
			t.Regs(&regs)
			if over = !t.goesOn(c, int64(regs.Rax), stop); !over {
				stop = t.Run(tracee.Freely, 0)
			}
		case tracee.AtCall:
			if t.Regs(&regs); regs.OrigRax == layout.LeaveCall && c.Number != layout.LeaveCall {
				c.result, over = c.instead, true // no signal was behind the interruption, so nothing restarted it
			} else {
				stop = t.restart(c, &regs)
			}
		case tracee.AtSignal:
			t.acquire() // so that no sibling changes the handler meanwhile
			if over = t.disposition(stop.Signal).interrupts(); !over {
				stop = t.Run(tracee.Freely, stop.Signal)
			} else if c.trap = stop; c.instead != 0 {
				c.result = c.instead
			}
		case tracee.Suspended:
			t.blocked = true
			stop = t.suspend(stop)
		case tracee.Interrupted:
			stop = t.Run(tracee.Freely, 0)
		default:
			over = true
		}
	}
	t.acquire()
	t.blocked = false
	return stop
}

func (t *thread) restart(c *call, regs *x86.Regs) tracee.Stop {
	if arg, timed := c.row.Timeout(); timed && int32(c.Args[arg]) > 0 && regs.OrigRax == c.Number {
		c.actual[arg] = uint64(max(0, int64(int32(c.Args[arg]))-time.Since(c.began).Milliseconds()))
		t.aim(c, int64(regs.Rax))
	}
	t.Resume(tracee.ToBoundary, 0)
	if c.row.Wait != syscalls.Never {
		t.block()
	}
	return t.Next()
}

// goesOn takes note of a result, and reports whether the call is to be restarted unless a handler runs.
//
// Under ptrace even a signal that the program ignores is queued, and so ends a call with EINTR or a short count.
// Those are turned into restarts.
func (t *thread) goesOn(c *call, result int64, stop tracee.Stop) bool {
	written := max(c.instead, 0) // by earlier parts of a write
	switch {
	case restarts(result) && written == 0:
		c.result, c.instead = result, 0
		if stop.Kind != tracee.AtBoundary {
			t.aim(c, result)
		}
		return true
	case restarts(result):
	case result == -int64(unix.EINTR) && c.row.Wait != syscalls.Never && written == 0:
		c.instead = result
	case result > 0 && c.isPlainWrite() && uint64(result) < c.actual[2] && t.onlyIgnoredSignals(stop):
		c.instead = written + result
		c.actual[1] += uint64(result)
		c.actual[2] -= uint64(result)
	default:
		if c.result = result; written > 0 {
			c.result = written + max(result, 0)
		}
		return false
	}
	t.aim(c, restartIfQuiet)
	return true
}

func (c *call) isPlainWrite() bool { return c.Number == unix.SYS_WRITE || c.Number == unix.SYS_SENDTO }

// settleOnLock keeps the turn until the kernel has marked a priority-inheritance futex as contended, and logs that.
func (t *thread) settleOnLock(c *call) {
	for !t.returnsAtOnce() && t.state() == 'R' {
		tracee.Yield()
	}
	if t.hasMail {
		return
	}
	e := t.begin(trace.Head{Kind: trace.Memory, Hash: trace.HashRegs(&t.regs)})
	for _, buffer := range c.plan {
		if buffer.Pinned {
			e.addMemory(trace.Write, buffer.Span)
		}
	}
	e.commit()
	t.block()
}
