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

// setCall sets the registers of a thread that is in, or about to make, a call at the gate.
func (t *thread) setCall(c *call, rax int64) {
	t.setCallTo(syscalls.Call{Number: c.Number, Args: c.actual}, rax)
}

func (t *thread) setCallTo(c syscalls.Call, rax int64) {
	regs := t.regs
	regs.SetArgs(c.Args)
	regs.Rip, regs.OrigRax, regs.Rax = layout.Gate+2, c.Number, uint64(rax)
	t.SetRegs(&regs)
}

// enterCall puts the program's own call in place of the one by which the thread left translated code.
func (t *thread) enterCall(c *call) {
	t.enterGate()
	t.setCall(c, -int64(unix.ENOSYS))
	t.Resume(tracee.ToBoundary, 0)
}

// enterGate is for a thread that has not left by a call: a one-off block may find the instruction without running.
func (t *thread) enterGate() {
	if t.At() != tracee.AtCall {
		mask := t.Mask()
		t.SetMask(^tracee.SignalSet(0))
		t.ToGate()
		t.SetMask(mask)
	}
}

// perform makes a call, and returns with its result and the turn. It returns early at a fork or an exec.
func (t *thread) perform(c *call) tracee.Stop {
	c.began, t.inCall = time.Now(), c
	if timeout, timed := c.row.Timeout(c.Call, t.image.Mem); timed {
		c.timeout = &timeout
	}
	if c.row.Wait != syscalls.Never && t.image.observed() {
		t.saveVectors()
	}
	t.enterCall(c)
	switch waiting := len(t.image.group.queue) > 0 && !t.rec.policy.exclusive(); {
	case c.keepsTurn():
	case c.row.KernelLock && t.image.contended():
		t.awaitContended(c)
	case c.row.Wait == syscalls.Usually || !waiting || !t.returnsAtOnce():
		t.block()
	}
	return t.follow(c, t.Next())
}

func (c *call) keepsTurn() bool { return c.row.Wait == syscalls.Never || c.mappable }

func (t *thread) block() {
	t.blocked = true
	t.rec.policy.blocks(t)
	t.release()
}

// follow stays with a call, through any restarts, from one of its stops to its end.
func (t *thread) follow(c *call, stop tracee.Stop) tracee.Stop {
	t.inCall = c
	for more := true; more; {
		stop, more = t.pass(c, stop)
	}
	t.deadline, t.inCall = time.Time{}, nil
	t.acquire()
	if c.abandoned {
		t.endLog()
	}
	t.blocked = false
	return stop
}

// pass deals with one stop of a call. It returns the next, or else the same one and false.
func (t *thread) pass(c *call, stop tracee.Stop) (tracee.Stop, bool) {
	switch stop.Kind {
	case tracee.AtBoundary:
		var regs x86.Regs
		t.Regs(&regs)
		if t.restarting(c, int64(regs.Rax), stop) {
			return t.Run(tracee.Freely, 0), true
		}
	case tracee.AtCall:
		if t.restart(c) {
			t.saveVectors()
			t.Resume(tracee.ToBoundary, 0)
			if !c.keepsTurn() {
				t.block()
			}
			return t.Next(), true
		}
		c.result = c.fallback
	case tracee.AtSignal:
		t.acquire() // so that no sibling changes the handler meanwhile
		if !t.disposition(stop.Signal).interrupts() {
			return t.Run(tracee.Freely, stop.Signal), true
		}
		c.trap = stop
		if c.fallback != 0 {
			c.result = c.fallback
		}
	case tracee.Suspended:
		t.blocked, c.stopped = true, true
		return t.suspend(stop), true
	case tracee.Interrupted:
		return t.Run(tracee.Freely, 0), true
	}
	return stop, false
}

// awaitContended keeps the turn until the kernel has marked a priority-inheritance futex as contended, and logs that.
func (t *thread) awaitContended(c *call) {
	for !t.returnsAtOnce() && t.state() == 'R' {
		tracee.Yield()
	}
	if t.hasStatus {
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
