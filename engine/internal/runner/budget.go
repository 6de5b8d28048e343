package runner

import (
	"cmp"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/translate"
)

// Budget says how long a run may be, in ticks.
type Budget struct{ least, step uint64 }

// Exactly is a budget of a number of ticks, which is at least one.
func Exactly(ticks base.Tick) Budget { return Budget{least: uint64(ticks)} }

// Roughly is a budget of a number of ticks, or up to Leeway times as many. It is cheaper: the first counter to run out
// ends it, and each time that one runs out the processor has to start predicting a branch that it had ignored.
func Roughly(ticks base.Tick) Budget { return InSteps(ticks, ticks) }

// InSteps is a rough budget that is made of shorter ones, with no stop in between.
func InSteps(ticks, step base.Tick) Budget { return Budget{uint64(ticks), uint64(min(ticks, step))} }

// EndAfterStep cuts the budget of a thread that is running.
func (r *Runner) EndAfterStep() {
	_, _ = r.Mem.WriteMemory(layout.StopTick, make([]byte, 8)) // it fails only if the process has been killed
}

// Leeway is the factor by which a rough budget can be exceeded.
const Leeway = layout.CounterWeight

func (r *Runner) setBudget(budget Budget) {
	share := cmp.Or(budget.step, translate.Share(budget.least))
	r.Context.Set(layout.Step, budget.step)
	for i := range base.Addr(layout.CounterCount) {
		r.Context.Set(layout.Counters+8*i, share)
	}
	r.Context.Set(layout.StopTick, uint64(r.Tick)+budget.least)
	r.Context.Set(layout.BaseTick, uint64(r.Tick)+share*layout.CounterWeight)
	r.Context.Set(layout.Refunded, 0)
}

func (r *Runner) readTick() base.Tick {
	tick := r.Context.Get(layout.BaseTick) - r.Context.Get(layout.Refunded) - r.Context.Get(layout.PairCounter) // it counts twice
	for i := range base.Addr(layout.CounterCount) {
		tick -= r.Context.Get(layout.Counters + 8*i)
	}
	return base.Tick(tick)
}

// StopAtNextTick ends the budget of a thread that is in ttd's own code. The caller must know that it is not in the fast path.
func (r *Runner) StopAtNextTick() {
	ctx, rip := &r.Context, translate.CacheAddr(r.Raw.Rip)
	ctx.Set(layout.StopTick, 0)
	if r.Cache.Refilling(rip) {
		return
	}
	if held, decremented := r.Cache.CounterInRCX(rip); decremented {
		r.Raw.Rcx = 0
	} else if held {
		r.Raw.Rcx = 1
	}
	for word := base.Addr(layout.Counters); word < layout.ContextEnd; word += 8 {
		ctx.Set(word, min(ctx.Get(word), 1))
	}
	ctx.Set(layout.BaseTick, ctx.Get(layout.BaseTick)-uint64(r.readTick()-r.Tick))
}
