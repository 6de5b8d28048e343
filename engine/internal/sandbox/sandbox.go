// Package sandbox runs code that was never recorded, in a fork of a replay that is then thrown away.
//
// The fork is as confined as any replay, shares no writable memory with one, and is given none of the log. ttd answers
// its system calls itself: it provides memory, keeps what goes to standard output and error, and fails the rest.
// Only the calling thread runs, and no signal handler does.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// The limits of one call.
const (
	maxTicks    = 1_000_000_000
	maxDuration = 5 * time.Second // for loops of system calls or long instructions, which make few ticks
)

// Call is a thread's state at a function's first instruction.
type Call struct {
	Thread    base.TID
	Registers x86.Regs
	Vectors   [8][16]byte // xmm0 on
	// Returns lists addresses at which the call is over. They must be in memory that holds data.
	Returns []base.Addr
}

// Outcome is how a call ended.
type Outcome struct {
	Registers x86.Regs
	Vectors   []x86.Vector
	// Failure says what the function did instead of returning, and is empty if it returned.
	Failure string
	Signal  int // the one that it would have got, if that is the failure
}

// Effects is what calls tried to do to the world outside.
type Effects struct {
	Output  []byte
	Cut     bool     // there was more output than is kept
	Refused []string // the system calls that were failed, each once
}

// Sandbox is a copy of one moment. Make one call at a time, from any goroutine.
type Sandbox struct {
	jobs    chan func() // for the thread that traces the copy
	machine *replay.Machine
	run     *runner.Runner
	host    *tracee.Thread
	vectors map[base.TID]x86.XState
	kernel  kernel
}

// New makes a sandbox of a checkpoint, which it does not keep.
func New(from *replay.Checkpoint) (*Sandbox, error) {
	s := &Sandbox{jobs: make(chan func())}
	tracee.Go(func() {
		for job := range s.jobs {
			job()
		}
	})
	err := s.catch(func() {
		m, err := from.Restore()
		tracee.Check(err)
		s.machine = m
		s.run, s.host, s.vectors, err = m.Surrender()
		tracee.Check(err)
		s.kernel.memory = &memory{run: s.run, host: s.host}
		s.kernel.memory.protectAll()
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// catch runs work on the thread that traces the copy.
func (s *Sandbox) catch(work func()) error {
	done := make(chan error)
	s.jobs <- func() { done <- tracee.Catch(work) }
	return <-done
}

// Close ends the copy.
func (s *Sandbox) Close() {
	_ = s.catch(s.machine.Close) // it cannot fail
	close(s.jobs)
}

// View shows the registers of the moment that was copied, and the memory of the copy.
func (s *Sandbox) View() probe.View { return s.machine }

// Allocate returns fresh memory.
func (s *Sandbox) Allocate(size uint64) (addr base.Addr, err error) {
	err = s.catch(func() {
		result := s.kernel.memory.mapAnonymous(0, max(size, 1), unix.PROT_READ|unix.PROT_WRITE, 0)
		if err := tracee.Errno(result); err != nil {
			tracee.Fail("cannot get %d bytes for a call: %w", size, err)
		}
		addr = base.Addr(result)
	})
	return addr, err
}

// WriteMemory changes the copy.
func (s *Sandbox) WriteMemory(addr base.Addr, data []byte) error {
	return s.catch(func() {
		if !s.kernel.memory.write(addr, data) {
			tracee.Check(tracee.Unmapped(addr))
		}
	})
}

// TakeEffects returns what has been printed and refused since it was last called.
func (s *Sandbox) TakeEffects() Effects {
	effects := s.kernel.effects
	s.kernel.effects = Effects{}
	return effects
}

var errTooLong = errors.New("too long")

// Call runs a function until it returns or fails. After an error the sandbox can only be closed.
func (s *Sandbox) Call(ctx context.Context, call Call) (Outcome, error) {
	n := slices.IndexFunc(s.machine.Threads(), func(t probe.Thread) bool { return t.TID == call.Thread })
	if n < 0 {
		return Outcome{}, fmt.Errorf("there is no thread %d at this moment", call.Thread)
	}
	s.kernel.thread = s.machine.Threads()[n]
	limited, cancel := context.WithTimeoutCause(ctx, maxDuration, errTooLong)
	defer cancel()
	out := Outcome{Registers: call.Registers}
	err := s.catch(func() {
		defer killWhenStuck(limited, s.host.ID)()
		for _, addr := range call.Returns {
			s.kernel.memory.forbidRunning(addr)
		}
		s.host.SetXState(s.vectors[call.Thread].ForCall(call.Vectors[:]))
		if f := s.runUntil(limited, &out.Registers, call.Returns); f != nil {
			out.Failure, out.Signal = f.what, int(f.signal)
		}
		out.Vectors = s.host.XState().Registers()
	})
	if ctx.Err() != nil {
		return out, ctx.Err()
	} else if err != nil && limited.Err() != nil {
		return out, errors.New("it " + overTime.what)
	}
	return out, err
}

// killWhenStuck ends a process that does not reach the end of its slice soon after ctx ends, until stop is called.
func killWhenStuck(ctx context.Context, pid int) (stop func()) {
	const grace = 500 * time.Millisecond
	stopped := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		select {
		case <-stopped:
		case <-time.After(grace):
			_ = unix.Kill(pid, unix.SIGKILL) // the tracer reports that
		}
	})
	return func() {
		unwatch()
		close(stopped)
	}
}

// failure is why a function will not return.
type failure struct {
	what   string
	signal unix.Signal
}

var (
	overTicks = &failure{what: "had not returned after a billion branches"}
	overTime  = &failure{what: fmt.Sprintf("had not returned after %d seconds", maxDuration/time.Second)}
)

func signalled(signal unix.Signal) *failure {
	return &failure{"got " + syscalls.SignalName(int(signal)), signal}
}

func (s *Sandbox) runUntil(ctx context.Context, regs *x86.Regs, returns []base.Addr) (f *failure) {
	last := s.run.Tick + maxTicks
	for f == nil && !slices.Contains(returns, base.Addr(regs.Rip)) {
		switch {
		case ctx.Err() != nil:
			return overTime
		case s.run.Tick >= last:
			return overTicks
		}
		stop := s.run.Run(s.host, regs, runner.Roughly(replay.ShortSlice))
		if stop.Kind == translate.AtEdge {
			stop = s.run.Step(s.host, regs, func(base.Addr, *x86.Inst) bool { return false })
		}
		for stop.Trap.Kind != 0 && (!stop.Faulted() || s.kernel.memory.growStack(stop.Info.Addr)) {
			stop = s.run.Continue(s.host, regs, 0)
		}
		f = s.answer(stop, regs)
	}
	return f
}

func (s *Sandbox) answer(stop runner.Stop, regs *x86.Regs) *failure {
	switch {
	case stop.Faulted():
		return signalled(stop.Trap.Signal)
	case stop.Kind == translate.AtSyscall:
		return s.kernel.answer(regs)
	case stop.Kind == translate.AtFault:
		return signalled(s.signalAt(base.Addr(regs.Rip)))
	case stop.Kind == translate.AtQuery:
		in, _ := s.run.Decode(base.Addr(regs.Rip))
		if !in.CanAnswer(regs) || in.Query != x86.CPUID && in.DependsOnProcessor(regs, nil) {
			return &failure{what: fmt.Sprintf("ran %v, which only the recording can answer", in.Query)}
		}
		in.Answer(regs, nil, x86.CPU{})
	case stop.Kind == translate.AtForeign:
		return &failure{what: "reached an instruction that ttd cannot run"}
	}
	return nil
}

// signalAt returns the signal for an instruction that the translator will not run.
func (s *Sandbox) signalAt(pc base.Addr) unix.Signal {
	const int3, hlt = 0xcc, 0xf4
	code := s.run.Code.Fetch(pc, make([]byte, 1))
	in, decoded := s.run.Decode(pc)
	switch {
	case len(code) == 0 || code[0] == hlt || decoded && (in.Flow == x86.Return || in.Flow == x86.IndirectCall || in.Flow == x86.IndirectJump):
		return unix.SIGSEGV
	case code[0] == int3:
		return unix.SIGTRAP
	}
	return unix.SIGILL
}
