package replay

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

var initialVectors = sync.OnceValue(x86.InitialXState)

// isCall reports whether an event is made by a syscall instruction.
func isCall(r trace.Record) bool {
	return r.Kind() == trace.Syscall || r.Kind() == trace.Exec || r.Kind() == trace.Exit && !r.Has(trace.Killed)
}

// comesBetween reports whether an event happens to the current thread without being a step of it.
func comesBetween(r trace.Record) bool {
	return r.Kind() == trace.Switch || r.Kind() == trace.Memory || r.Kind() == trace.Progress || r.Kind() == trace.Completion || r.Has(trace.Killed)
}

func describe(r trace.Record) string {
	switch {
	case isCall(r):
		return syscalls.Name(uint64(r.Number()))
	case r.Kind() == trace.Completion:
		return syscalls.Name(syscalls.Opcode(r.Number()).Number())
	case r.Kind() == trace.Query:
		return x86.QueryKind(r.Number()).String()
	case r.Kind() == trace.Signal || r.Has(trace.Killed):
		return syscalls.SignalName(int(r.Number()))
	}
	return map[trace.Kind]string{trace.Start: "start", trace.Switch: "thread switch", trace.Memory: "outside write", trace.Progress: "progress mark"}[r.Kind()]
}

// diverge stops the replay at the next event.
func (m *Machine) diverge(format string, args ...any) {
	tracee.Check(m.env.checkOverrun())
	tracee.Check(trace.Errorf(trace.ErrDiverged, "the replay diverged at event %d (%s, thread %d): %s",
		m.next.Event(), describe(m.next), m.next.TID(), fmt.Sprintf(format, args...)))
}

func (m *Machine) missed(seen string) {
	m.diverge("expected it at tick %d, pc %#x, but saw %s at tick %d, pc %#x", m.next.Tick(), uint64(m.next.PC()), seen, m.run.Tick, uint64(m.pc()))
}

// verify compares the machine with what the recording says of the event that is due.
func (m *Machine) verify() {
	r, regs := m.next, &m.current.regs
	switch {
	case r.TID() != m.current.TID:
		m.diverge("thread %d has the turn", m.current.TID)
	case isCall(r):
		if number := min(uint64(uint32(regs.Rax)), 0xffff); number != uint64(r.Number()) {
			m.diverge("the program called %s", syscalls.Name(number))
		}
		for i, seen := range regs.Args() {
			if seen != r.Arg(i) {
				m.diverge("expected %#x as argument %d, but saw %#x", r.Arg(i), i+1, seen)
			}
		}
	case r.Has(trace.Simple):
		if regs.Rax != r.Arg(0) || regs.Rcx != r.Arg(1) {
			m.diverge("expected %#x in rax and %#x in rcx, but saw %#x and %#x", r.Arg(0), r.Arg(1), regs.Rax, regs.Rcx)
		}
	case r.Has(trace.Killed), r.Kind() == trace.Completion:
	default:
		seen := *regs
		if count, ok := m.repeatsDone(); ok {
			if r.Has(trace.Last) {
				return // the half that was done is past the image's end
			}
			m.repeat(count)
			seen = *regs
		}
		if trace.HashRegs(&seen) != r.Hash() {
			m.diverge("expected registers that hash to %08x, but saw %08x", r.Hash(), trace.HashRegs(&seen))
		}
	}
}

// repeatsDone returns how much of a rep instruction ran before the fault that is due.
func (m *Machine) repeatsDone() (uint64, bool) {
	if m.next.Kind() != trace.Signal || !m.next.Has(trace.Fault) {
		return 0, false
	}
	in, _ := m.Decode()
	left := m.next.Arg(3)
	return m.current.regs.Rcx - left, in.IsRep() && left < m.current.regs.Rcx
}

func (m *Machine) repeat(count uint64) {
	regs := &m.current.regs
	pc, left := regs.Rip, regs.Rcx-count
	regs.Rcx = count
	m.checkFault(m.block(func(base.Addr, *x86.Inst) bool { return false }))
	regs.Rip, regs.Rcx = pc, left
}

// applyEvent checks and completes the event that is due.
func (m *Machine) applyEvent() {
	m.verify()
	r, t := m.next, m.current
	switch r.Kind() {
	case trace.Syscall:
		if _, restores := r.Find(trace.Registers); restores && r.Number() == unix.SYS_RT_SIGRETURN { // a seccomp filter may fail it
			m.setVectors(m.savedVectors())
		}
		runner.FinishCall(&t.regs, r.Result())
	case trace.Query:
		r.Answer(&t.regs)
	case trace.Signal:
		m.setVectors(initialVectors())
		if r.Has(trace.Fatal) {
			m.removeThreads()
		}
	case trace.Exit, trace.Exec:
		m.removeThreads()
	}
	m.applyChunks()
	if r.Kind() == trace.Switch {
		m.switchTo(base.TID(r.Arg(0)))
	}
	if !slices.Contains(m.threads, m.current) {
		m.damaged("no thread is left to run")
	}
	m.complete()
}

func (m *Machine) complete() {
	m.skip(len(m.next))
	m.examined = false
}

func (m *Machine) removeThreads() {
	r, leaver := m.next, m.current.Thread
	if r.Has(trace.Killed) {
		leaver.PID = base.TID(r.Arg(0))
	}
	whole := r.Kind() == trace.Exec || r.Has(trace.Group|trace.Fatal)
	m.threads = slices.DeleteFunc(m.threads, func(t *thread) bool { return t.PID == leaver.PID && (whole || t.TID == leaver.TID) })
}

func (m *Machine) switchTo(tid base.TID) {
	t, err := m.thread(tid)
	if err != nil {
		m.damaged("%v", err)
	}
	m.xstate()
	m.current = t
	m.setVectors(t.vectors)
}

func (m *Machine) setVectors(state x86.XState) {
	m.host.SetXState(state)
	m.current.vectors = state
}

// savedVectors returns the vector state in the signal frame that rt_sigreturn is about to restore.
func (m *Machine) savedVectors() x86.XState {
	_, area := m.run.SignalFrame(base.Addr(m.current.regs.Rsp - 8))
	if area.Len == 0 {
		return initialVectors()
	}
	return x86.FromSignalFrame(m.run.Mem.Bytes(area))
}

func (m *Machine) applyChunks() {
	var hash uint32
	for c := range m.next.Chunks() {
		switch c.Role {
		case trace.Write, trace.Partial:
			m.write(c.Addr, c.Data)
		case trace.Sent:
			hash = m.run.Hash(hash, c.Span)
		case trace.Registers:
			m.current.regs = c.Regs()
		case trace.Mapping:
			m.applyMapping(c.MapOp())
		case trace.Spawn:
			m.spawn(c.Child())
		case trace.Next:
			m.switchTo(base.TID(c.Addr))
		case trace.Checksum:
			m.compareHashes(c)
		}
	}
	m.verifySent(hash)
}

func (m *Machine) verifySent(hash uint32) {
	if kind := m.next.Kind(); (kind == trace.Syscall || kind == trace.Completion) && hash != m.next.Hash() {
		m.diverge("expected the bytes written out to hash to %08x, but saw %08x", m.next.Hash(), hash)
	}
}

// verifyEnd checks the last event, which never completes.
func (m *Machine) verifyEnd() {
	m.verify()
	var hash uint32
	for c := range m.next.Chunks() {
		if c.Role == trace.Sent {
			hash = m.run.Hash(hash, c.Span)
		}
	}
	m.verifySent(hash)
}

func (m *Machine) spawn(child trace.Child) {
	if child.Image != 0 {
		return
	}
	t := &thread{Thread: probe.Thread{TID: child.TID, PID: child.PID}, regs: m.current.regs, vectors: m.xstate()}
	t.regs.Rax, t.regs.Rsp, t.regs.FSBase = 0, child.Stack, child.FSBase
	m.threads = append(m.threads, t)
}

func (m *Machine) compareHashes(c trace.Chunk) {
	const size = 4
	seen := m.run.PageHashes(base.Span{Addr: c.Addr, Len: c.Len / size * base.PageSize})
	for i := 0; i+size <= len(c.Data); i += size {
		if i >= len(seen) || !bytes.Equal(seen[i:i+size], c.Data[i:i+size]) {
			m.diverge("memory differs from the recording in the page at %#x", uint64(c.Addr)+uint64(i/size*base.PageSize))
		}
	}
}

// written returns the memory that the event that is due fills or replaces.
func (m *Machine) written(r trace.Record) (spans []base.Span) {
	for c := range r.Chunks() {
		if c.Role == trace.Write {
			spans = append(spans, c.Span)
		} else if c.Role == trace.Mapping {
			if op := c.MapOp(); op.Action == trace.Map || op.Action == trace.Move || op.Action == trace.Discard {
				spans = append(spans, op.Span)
			}
		}
	}
	return spans
}
