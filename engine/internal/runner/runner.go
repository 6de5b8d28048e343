// Package runner runs a program's threads through translated code, for the recorder and the replayer alike.
//
// It takes the program's registers and gives them back: callers never see a cache address. Translation on demand
// happens inside it, and does not count as a stop. Failures unwind as panics, as package tracee describes.
package runner

import (
	"encoding/binary"
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/space"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Context is a copy of ttd's variables in an image. It is read at every stop and written at every resume.
type Context [layout.ContextEnd - layout.Context]byte

// Get returns a word.
func (c *Context) Get(word base.Addr) uint64 {
	return binary.LittleEndian.Uint64(c[word-layout.Context:])
}

// Set changes a word.
func (c *Context) Set(word base.Addr, v uint64) {
	binary.LittleEndian.PutUint64(c[word-layout.Context:], v)
}

// Runner runs one image.
type Runner struct {
	Cache   *translate.Cache
	Code    *translate.View
	Space   *space.Space
	Mem     *tracee.Memory
	Context Context
	Tick    base.Tick
	// Raw holds the machine's own registers at the last stop.
	Raw x86.Regs
	// FollowRemaps brings Space up to date, once the context says that the fast path has changed the address space.
	FollowRemaps func()
	// Meanwhile, if set, is work to do as soon as a thread is running.
	Meanwhile func()

	began     x86.Regs // the program's registers when it was last resumed
	beganTick base.Tick
	finishing bool // the last tick, with flags that may not be the program's
	piece     []byte
}

// New returns the runner for a booted or freshly forked process.
func New(cache *translate.Cache, s *space.Space, mem *tracee.Memory, tick base.Tick) *Runner {
	return &Runner{Cache: cache, Code: cache.NewView(s, mem), Space: s, Mem: mem, Tick: tick}
}

// Close frees what the runner holds, once its process can run no more.
func (r *Runner) Close() {
	r.Code.Close()
	r.Mem.Close()
}

// Stop says why a run ended. Either Exit.Kind or Trap.Kind is set.
type Stop struct {
	translate.Exit
	// Trap is a signal or another interruption by the kernel.
	Trap tracee.Stop
	Info tracee.SigInfo // of a signal
	// InOwnCode says that the trap came in the middle of ttd's own code. The program's registers are then unchanged,
	// and the thread can only be continued.
	InOwnCode bool
}

// Faulted reports whether an instruction raised a signal.
func (s *Stop) Faulted() bool { return s.Trap.Kind == tracee.AtSignal && s.Info.IsFault() }

func exit(kind translate.ExitKind, regs *x86.Regs) Stop {
	return Stop{Exit: translate.Exit{Kind: kind, PC: base.Addr(regs.Rip)}}
}

// Run runs a thread until its budget is spent, or something else stops it.
func (r *Runner) Run(t *tracee.Thread, regs *x86.Regs, budget Budget) Stop {
	entry, ok, err := r.Code.Entry(base.Addr(regs.Rip))
	tracee.Check(err)
	if !ok {
		return exit(translate.AtFault, regs)
	}
	if reset, due := r.Code.Reset(); due {
		r.Context.Set(layout.Next, uint64(entry))
		entry = reset
	}
	return r.enter(t, regs, entry, budget)
}

// Step runs a one-off block: at least one instruction, and then those that take accepts, up to a transfer of control.
// It makes one tick at most. It runs nothing if the first instruction has an exit of its own.
func (r *Runner) Step(t *tracee.Thread, regs *x86.Regs, take func(base.Addr, *x86.Inst) bool) Stop {
	entry, kind, err := r.Code.Block(base.Addr(regs.Rip), take)
	tracee.Check(err)
	if kind != 0 {
		return exit(kind, regs)
	}
	return r.enter(t, regs, entry, Exactly(1))
}

// RunQuery lets a thread run the instruction that it has left at with AtQuery.
func (r *Runner) RunQuery(t *tracee.Thread, regs *x86.Regs, in *x86.Inst) Stop {
	entry, err := r.Code.QueryBlock(base.Addr(regs.Rip), in)
	tracee.Check(err)
	return r.enter(t, regs, entry, Exactly(1))
}

// RunOutside lets a thread run the instruction that it has left at with AtOutside.
func (r *Runner) RunOutside(t *tracee.Thread, regs *x86.Regs, in *x86.Inst, detour *translate.Detour) Stop {
	entry, err := r.Code.OutsideBlock(base.Addr(regs.Rip), in, detour)
	tracee.Check(err)
	return r.enter(t, regs, entry, Exactly(1))
}

func (r *Runner) enter(t *tracee.Thread, regs *x86.Regs, entry translate.CacheAddr, budget Budget) Stop {
	r.began, r.beganTick = *regs, r.Tick
	r.finishing = false
	r.setBudget(budget)
	r.Context.Set(layout.R11, regs.R11)
	r.Context.Set(layout.FSBase, regs.FSBase)
	r.Context.Set(layout.GSBase, regs.GSBase)
	r.Raw = *regs
	r.Raw.Rip = uint64(entry)
	return r.Continue(t, regs, 0)
}

// Continue resumes a thread with the registers in Raw, and delivers a signal if it stopped for one.
func (r *Runner) Continue(t *tracee.Thread, regs *x86.Regs, signal unix.Signal) Stop {
	for ; ; signal = 0 {
		if list := r.Code.ModuleList(); list != nil {
			r.Mem.Store(layout.Modules, list)
		}
		r.Mem.Store(layout.Context, r.Context[:])
		r.Raw.OrigRax = tracee.NoCall
		t.SetRegs(&r.Raw)
		trap := r.resume(t, signal)
		r.ReadState(t)
		if r.FollowRemaps != nil && r.Context.Get(layout.Remapped) != 0 {
			r.FollowRemaps()
		}
		if trap.Kind != tracee.AtCall {
			stop := Stop{Trap: trap}
			if trap.Kind == tracee.AtSignal {
				stop.Info = t.SigInfo()
			}
			if !stop.Faulted() || !r.recoverFrom(stop.Info) {
				return r.trapped(stop, regs)
			}
			continue
		}
		if stop, done := r.left(regs); done {
			return stop
		}
	}
}

// ReadState reads Raw, Context and Tick from a thread that has stopped in translated code.
func (r *Runner) ReadState(t *tracee.Thread) {
	t.Regs(&r.Raw)
	r.Mem.Load(layout.Context, r.Context[:])
	r.Tick = r.readTick()
}

// recoverFrom gets past a fault that the program's own code would not have had, and reports whether it is one.
func (r *Runner) recoverFrom(fault tracee.SigInfo) bool {
	return r.Cache.DivertReturn(&r.Raw) || fault.Misaligned() && r.Code.FinishFetch(&r.Raw)
}

// running counts the threads that are in translated code.
var running atomic.Int32

// resume runs a thread to its next stop. If that leaves a processor free, translation goes on meanwhile.
func (r *Runner) resume(t *tracee.Thread, signal unix.Signal) tracee.Stop {
	const meanwhile, beforehand = 5000, 300 // instructions; the first bounds how long other work waits
	defer running.Add(-1)
	if running.Add(1) > 1 || runtime.NumCPU() == 1 {
		tracee.Check(r.Code.LookAhead(beforehand, func() bool { return false }))
		r.Code.ForgetGuesses()
	}
	t.Resume(tracee.Freely, signal)
	if r.Meanwhile != nil {
		r.Meanwhile()
	}
	tracee.Check(r.Code.LookAhead(meanwhile, tracee.AnyStatus))
	return t.Next()
}

// ResumeFlag is set by a fault. It is the processor's business, and the program never sees it.
const ResumeFlag = 1 << 16

// settle makes the machine's registers the program's, at pc.
func (r *Runner) settle(regs *x86.Regs, pc base.Addr) {
	*regs = r.Raw
	regs.Rip, regs.OrigRax, regs.R11 = uint64(pc), tracee.NoCall, r.Context.Get(layout.R11)
	regs.Eflags &^= ResumeFlag
}

// Decode decodes the program's instruction at pc.
func (r *Runner) Decode(pc base.Addr) (in x86.Inst, ok bool) {
	var buf [15]byte
	if x86.Decode(r.Code.Fetch(pc, buf[:]), &in) != nil {
		return x86.Inst{}, false
	}
	return in, true
}

// FinishCall sets the registers as a syscall instruction leaves them.
func FinishCall(regs *x86.Regs, result int64) {
	regs.Rip += 2
	regs.Rax, regs.Rcx, regs.R11 = uint64(result), regs.Rip, regs.Eflags
}
