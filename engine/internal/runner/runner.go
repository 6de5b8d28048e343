// Package runner runs a program's threads through translated code, for the recorder and the replayer alike.
//
// It takes the program's registers and gives them back: callers never see a cache address. Translation on demand
// happens inside it, and does not count as a stop.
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

// Context is ttd's copy of an image's context words. It is read at every stop and written at every resume.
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
	// Adrift says that the trap came in the middle of ttd's own code. The program's registers are then unchanged,
	// and the thread can only be continued.
	Adrift bool
}

// Faulted reports whether an instruction raised a signal.
func (s *Stop) Faulted() bool { return s.Trap.Kind == tracee.AtSignal && s.Info.IsFault() }

func exit(kind translate.ExitKind, regs *x86.Regs) Stop {
	return Stop{Exit: translate.Exit{Kind: kind, PC: base.Addr(regs.Rip)}}
}

// Budget says how long a run may be, in ticks.
type Budget struct{ least, share uint64 }

// Exactly is a budget of a number of ticks, which is at least one.
func Exactly(ticks base.Tick) Budget { return Budget{uint64(ticks), translate.Share(uint64(ticks))} }

// Roughly is a budget of a number of ticks, or up to Leeway times as many. It is cheaper: the first counter to run out
// ends it, and each time that one runs out the processor has to start predicting a branch that it had ignored.
func Roughly(ticks base.Tick) Budget { return Budget{uint64(ticks), uint64(ticks)} }

// Leeway is the factor by which a rough budget can be exceeded.
const Leeway = layout.CounterCount

// Run runs a thread until its budget is spent, or something else stops it.
func (r *Runner) Run(t *tracee.Thread, regs *x86.Regs, budget Budget) Stop {
	entry, ok := r.Code.Entry(base.Addr(regs.Rip))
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
	entry, kind := r.Code.Block(base.Addr(regs.Rip), take)
	if kind != 0 {
		return exit(kind, regs)
	}
	return r.enter(t, regs, entry, Exactly(1))
}

func (r *Runner) enter(t *tracee.Thread, regs *x86.Regs, entry translate.CacheAddr, budget Budget) Stop {
	r.began, r.beganTick = *regs, r.Tick
	r.finishing = false
	r.setBudget(budget)
	r.Context.Set(layout.FSBase, regs.FSBase)
	r.Context.Set(layout.GSBase, regs.GSBase)
	r.Raw = *regs
	r.Raw.Rip = uint64(entry)
	return r.Continue(t, regs, 0)
}

func (r *Runner) setBudget(budget Budget) {
	share := budget.share
	for i := range base.Addr(layout.CounterCount) {
		r.Context.Set(layout.Counters+8*i, share)
	}
	r.Context.Set(layout.StopTick, uint64(r.Tick)+budget.least)
	r.Context.Set(layout.BaseTick, uint64(r.Tick)+share*layout.CounterCount)
}

func (r *Runner) readTick() base.Tick {
	tick := r.Context.Get(layout.BaseTick)
	for i := range base.Addr(layout.CounterCount) {
		tick -= r.Context.Get(layout.Counters + 8*i)
	}
	return base.Tick(tick)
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
		t.Regs(&r.Raw)
		r.Mem.Load(layout.Context, r.Context[:])
		r.Tick = r.readTick()
		if trap.Kind != tracee.AtCall {
			stop := Stop{Trap: trap}
			if trap.Kind == tracee.AtSignal {
				stop.Info = t.SigInfo()
			}
			if !stop.Faulted() || !stop.Info.Misaligned() || !r.Code.FinishFetch(&r.Raw) {
				return r.trapped(stop, regs)
			}
			continue
		}
		if stop, done := r.left(regs); done {
			return stop
		}
	}
}

// running counts the threads that are in translated code.
var running atomic.Int32

// resume runs a thread to its next stop. If that leaves a processor free, translation goes on meanwhile.
func (r *Runner) resume(t *tracee.Thread, signal unix.Signal) tracee.Stop {
	const meanwhile, beforehand = 5000, 300 // instructions; the first bounds how long other work waits
	defer running.Add(-1)
	if running.Add(1) == 1 && runtime.NumCPU() > 1 {
		t.Resume(tracee.Freely, signal)
		r.Code.LookAhead(meanwhile, tracee.AnyNews)
		return t.Next()
	}
	r.Code.LookAhead(beforehand, func() bool { return false })
	r.Code.ForgetGuesses()
	return t.Run(tracee.Freely, signal)
}

// left deals with an exit, and reports whether the caller has to hear of it.
func (r *Runner) left(regs *x86.Regs) (Stop, bool) {
	if r.Raw.Rip != layout.Gate+2 {
		tracee.Fail("a system call was made at %#x, outside translated code; has the program written over ttd's memory?", r.Raw.Rip)
	}
	ctx := &r.Context
	r.Raw.Rax, r.Raw.Rcx, r.Raw.R11 = ctx.Get(layout.RAX), ctx.Get(layout.RCX), ctx.Get(layout.R11)
	e := r.Cache.Exit(ctx.Get(layout.Exit))
	to := ctx.Get(layout.Target)
	switch e.Kind {
	case translate.LastTick:
		r.Tick--
		return r.finish(regs, e.PC)
	case translate.Reached:
		if r.Tick += base.Tick(e.Size); r.finishing && e.Size == 0 {
			return r.finish(regs, e.PC)
		}
	case translate.CallMade:
		e.PC = r.Cache.Exit(ctx.Get(layout.From)).PC
	case translate.Transferred:
		r.Tick++
		if !canonical(to) {
			return r.takeBack(regs, e.PC), true
		}
		e = translate.Exit{Kind: translate.Reached, PC: base.Addr(to)}
	case translate.Missed, translate.Unlinked, translate.Outdated:
		if e.Kind == translate.Missed && !canonical(to) {
			pc, _ := r.Code.Site(ctx.Get(layout.From))
			return r.takeBack(regs, pc), true
		}
		pc := base.Addr(to)
		if e.Kind != translate.Missed || uint64(r.Tick) < ctx.Get(layout.StopTick) {
			entry, at, ok := r.Code.Resolve(e, to)
			if pc = at; ok {
				r.Raw.Rip = uint64(entry)
				return Stop{}, false
			}
		}
		e = translate.Exit{Kind: translate.Reached, PC: pc}
	}
	r.settle(regs, e.PC)
	if e.Kind == translate.Stored {
		regs.Rip += uint64(e.Len)
	}
	return Stop{Exit: e}, true
}

// finish runs on to the end of the last tick by one-off blocks.
func (r *Runner) finish(regs *x86.Regs, pc base.Addr) (Stop, bool) {
	entry, kind := r.Code.Block(pc, func(base.Addr, *x86.Inst) bool { return true })
	if kind != 0 {
		r.settle(regs, pc)
		return exit(kind, regs), true
	}
	r.setBudget(Exactly(1))
	r.Raw.Rip, r.finishing = uint64(entry), true
	return Stop{}, false
}

// ResumeFlag is set by a fault. It is the processor's business, and the program never sees it.
const ResumeFlag = 1 << 16

// settle makes the machine's registers the program's, at pc.
func (r *Runner) settle(regs *x86.Regs, pc base.Addr) {
	*regs = r.Raw
	regs.Rip, regs.OrigRax = uint64(pc), tracee.NoCall
	regs.Eflags &^= ResumeFlag
}

func canonical(addr uint64) bool { return int64(addr)<<16>>16 == int64(addr) }

// takeBack undoes the indirect transfer at pc. One to a non-canonical address faults where it is, not where it leads.
func (r *Runner) takeBack(regs *x86.Regs, pc base.Addr) Stop {
	r.settle(regs, pc)
	r.Tick--
	switch in, _ := r.Decode(pc); in.Flow {
	case x86.IndirectCall:
		regs.Rsp += 8
	case x86.Return:
		regs.Rsp -= 8 + uint64(in.Rel)
	}
	return exit(translate.AtFault, regs)
}

// Decode decodes the program's instruction at pc.
func (r *Runner) Decode(pc base.Addr) (in x86.Inst, ok bool) {
	var buf [15]byte
	if x86.Decode(r.Code.Fetch(pc, buf[:]), &in) != nil {
		return x86.Inst{}, false
	}
	return in, true
}

// trapped works out the program's state where the kernel stopped the thread.
func (r *Runner) trapped(stop Stop, regs *x86.Regs) Stop {
	place, known := r.Code.Locate(translate.CacheAddr(r.Raw.Rip), r.Context.Get(layout.From))
	if stop.Adrift = !known || !stop.Faulted() && (!place.Exact || r.finishing || r.mayBeHalfDone(place)); stop.Adrift {
		return stop
	}
	if r.settle(regs, place.PC); place.Early {
		r.Tick--
	}
	for _, saved := range place.Saved {
		*regs.At(saved.Reg) = r.Context.Get(saved.Word)
	}
	return stop
}

// mayBeHalfDone reports whether the instruction at pc is one that can be interrupted part way, and may have begun.
func (r *Runner) mayBeHalfDone(place translate.Place) bool {
	pc := place.PC
	if !place.Early && r.Tick == r.beganTick && uint64(pc) == r.began.Rip && r.Raw.Rcx == r.began.Rcx {
		return false
	}
	in, _ := r.Decode(pc)
	return in.IsRep() || in.Bytes[0] == 0x62 || in.Bytes[0] == 0xc4 // gathers and scatters have these prefixes
}

// Hurry makes a thread that is adrift stop at its next tick. The caller must know that it is not in the fast path.
func (r *Runner) Hurry() {
	ctx, rip := &r.Context, translate.CacheAddr(r.Raw.Rip)
	if ctx.Set(layout.StopTick, 0); r.Cache.Refilling(rip) {
		return
	}
	if held, decremented := r.Cache.CounterInRCX(rip); decremented {
		r.Raw.Rcx = 0
	} else if held {
		r.Raw.Rcx = 1
	}
	for word := base.Addr(layout.Counters); word < layout.ContextEnd; word += 8 {
		if left := ctx.Get(word); left > 1 {
			ctx.Set(word, 1)
			ctx.Set(layout.BaseTick, ctx.Get(layout.BaseTick)-(left-1))
		}
	}
}

// FinishCall sets the registers as a syscall instruction leaves them.
func FinishCall(regs *x86.Regs, result int64) {
	regs.Rip += 2
	regs.Rax, regs.Rcx, regs.R11 = uint64(result), regs.Rip, regs.Eflags
}
