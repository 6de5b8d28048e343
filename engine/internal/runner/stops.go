package runner

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// left deals with an exit, and reports whether the caller has to hear of it.
func (r *Runner) left(regs *x86.Regs) (Stop, bool) {
	if r.Raw.Rip != layout.Gate+2 {
		tracee.Fail("a system call was made at %#x, outside translated code; has the program written over ttd's memory?", r.Raw.Rip)
	}
	ctx := &r.Context
	r.Raw.Rax, r.Raw.Rcx = ctx.Get(layout.RAX), ctx.Get(layout.RCX)
	e := r.Cache.Exit(ctx.Get(layout.Exit))
	to := ctx.Get(layout.Target)
	switch e.Kind {
	case translate.LastTick:
		r.Tick -= base.Tick(e.Size)
		return r.finish(regs, e.PC)
	case translate.Reached:
		r.Tick += base.Tick(e.Size)
		if r.finishing && e.Size == 0 {
			return r.finish(regs, e.PC)
		}
	case translate.Overcounted:
		r.Tick--
		e.Kind = translate.Reached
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
			entry, at, ok, err := r.Code.Resolve(e, to)
			tracee.Check(err)
			pc = at
			if ok {
				r.Raw.Rip = uint64(entry)
				if e.InCall() {
					r.Raw.R11 = to
				}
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
	entry, kind, err := r.Code.Block(pc, func(base.Addr, *x86.Inst) bool { return true })
	tracee.Check(err)
	if kind != 0 {
		r.settle(regs, pc)
		return exit(kind, regs), true
	}
	r.setBudget(Exactly(1))
	r.Raw.Rip, r.finishing = uint64(entry), true
	return Stop{}, false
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

// trapped works out the program's state where the kernel stopped the thread.
func (r *Runner) trapped(stop Stop, regs *x86.Regs) Stop {
	place, known := r.Code.Locate(translate.CacheAddr(r.Raw.Rip))
	stop.InOwnCode = !known || !stop.Faulted() && (!place.Exact || r.finishing || r.mayBeHalfDone(place))
	if stop.InOwnCode {
		return stop
	}
	r.settle(regs, place.PC)
	r.Tick -= place.Early
	if place.Parked != x86.NoReg {
		*regs.At(place.Parked) = r.Raw.R11
	}
	for _, saved := range place.Saved {
		*regs.At(saved.Reg) = r.Context.Get(saved.Word)
	}
	return stop
}

// mayBeHalfDone reports whether the instruction at pc is one that can be interrupted part way, and may have begun.
func (r *Runner) mayBeHalfDone(place translate.Place) bool {
	pc := place.PC
	if place.Early == 0 && r.Tick == r.beganTick && uint64(pc) == r.began.Rip && r.Raw.Rcx == r.began.Rcx {
		return false
	}
	in, _ := r.Decode(pc)
	return in.Interruptible()
}
