package step

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// stepper makes one step of a thread or goroutine.
//
// It sets traps at the places in the current function where the step might end, and at the way out of the function,
// and runs. So loops and calls pass at the speed of replay. A trap that is hit in a deeper call of the same function
// raises a floor under the stack pointer, which keeps the rest of that call from stopping.
type stepper struct {
	runner *runner
	replay *cursor.Replay
	from   inspect.Focus
	start  *inspect.Stack
	owner  owner
}

func (r *runner) newStepper(from inspect.Focus) (*stepper, error) {
	stack, err := r.replay.Stack(from)
	if err != nil {
		return nil, err
	}
	return &stepper{runner: r, replay: r.replay, from: from, start: stack}, nil
}

func (t *stepper) move(ctx context.Context, motion Motion) (*cursor.StopInfo, error) {
	first := t.from.Frame
	if t.from.Choice == inspect.ByUser && motion != Finish || motion == StepInstruction || motion == NextInstruction {
		first = 0
	}
	if motion == StepInstruction {
		t.owner.tid = t.from.TID
		return t.instruction(ctx)
	}
	sc := t.begin(first)
	switch {
	case motion == Finish:
		return t.finish(ctx, sc)
	case motion == NextInstruction:
		return t.overInstruction(ctx)
	}
	lines := lineStepper{stepper: t, runner: t.runner, replay: t.replay, into: motion == Step, opaque: map[engine.Addr]bool{}}
	return lines.move(ctx, first)
}

// begin takes the owner and the scope from frame n of the stack at the start.
func (t *stepper) begin(n int) *scope {
	t.owner = owner{}
	if t.from.Parked == 0 {
		t.owner.tid = t.from.TID
	}
	return t.adopt(t.start, n)
}

// adopt returns the scope of frame n of the owner's stack. Between Go and C the owner changes from the goroutine to
// its thread, or back.
func (t *stepper) adopt(stack *inspect.Stack, n int) *scope {
	sc := t.scopeOf(stack, n)
	if sc.id.Goroutine != t.owner.goroutine {
		t.owner = owner{tid: t.owner.tid, goroutine: sc.id.Goroutine}
	}
	if t.owner.tid != 0 {
		t.owner.observe(t.replay.View(), sc.program, t.owner.tid)
	}
	return sc
}

// scopeOf returns the scope of frame n.
func (t *stepper) scopeOf(stack *inspect.Stack, n int) *scope {
	f, pc := stack.Frame(n), stack.PCOf(n)
	sc := &scope{
		code: t.runner.code.codeAt(t.replay.Moment, pc), program: stack.Program, id: f.ID(), ret: engine.Addr(f.ReturnAddress),
		line: line{f.File, f.Line}, floor: anyDepth,
	}
	if sc.id.Goroutine == 0 { // a goroutine is told by its id
		sc.top = stack.Top()
	}
	holder := n
	for stack.Frame(holder).Inlined && stack.Frame(holder+1) != nil {
		holder++
	}
	if holder > n {
		calls := stack.Program.InlinedAt(pc)
		sc.inlined = calls[:min(holder-n, len(calls))]
	}
	if caller := stack.Frame(holder + 1); caller != nil {
		sc.handler = caller.Signal
	}
	if callee := stack.CalleeOf(n); callee != nil {
		sc.skip(callee, f)
	}
	return sc
}

func done(hidden int) *cursor.StopInfo {
	return &cursor.StopInfo{Stop: cursor.StopDone, Focus: inspect.Focus{Hidden: hidden}}
}

func (t *stepper) instruction(ctx context.Context) (*cursor.StopInfo, error) {
	if t.from.Parked != 0 {
		return nil, inspect.ErrParked(t.from)
	}
	if stop, err := t.runner.step(ctx, t.owner.tid); stop != nil || err != nil {
		return stop, err
	}
	return done(0), nil
}

// overInstruction steps one instruction, and takes a whole call as one.
func (t *stepper) overInstruction(ctx context.Context) (*cursor.StopInfo, error) {
	before, call := t.registers(), inspect.InstructionAt(t.replay.View(), t.pc())
	stop, err := t.instruction(ctx)
	if err != nil || stop.Stop != cursor.StopDone {
		return stop, err
	}
	after := t.registers()
	entered := call.Call && after.Rsp == before.Rsp-8
	if t.runner.direction == engine.Backward {
		entered = inspect.InstructionAt(t.replay.View(), t.pc()).Return
	}
	if !entered {
		return stop, nil
	}
	sc := t.scopeHere()
	sc.inlined = nil
	if t.runner.direction == engine.Forward && sc.id.Goroutine == 0 {
		sc.ret, sc.id.Base = call.PC+engine.Addr(call.Len), int64(before.Rsp)
	} else if sc.id.Goroutine == 0 {
		sc.ret, sc.id.Base = engine.Addr(before.Rip), int64(before.Rsp)
	}
	return t.finish(ctx, sc)
}

// registers returns the owner's, or zeros while it is on no thread.
func (t *stepper) registers() engine.Registers {
	regs, _ := t.replay.View().Registers(t.owner.tid)
	return regs
}

func (t *stepper) pc() engine.Addr { return engine.Addr(t.registers().Rip) }

func (t *stepper) stackHere() *inspect.Stack {
	stack, _ := t.replay.Stack(inspect.Focus{TID: t.owner.tid}) // only a parked goroutine's can fail
	return stack
}

func (t *stepper) scopeHere() *scope { return t.scopeOf(t.stackHere(), 0) }

// runEnd says where a run for a scope has left the owner.
type runEnd uint8

const (
	inScope runEnd = iota
	outOfScope
	inGuest
)

// runScope runs until the owner is at one of the addresses in the scope's own frame, or has left that frame.
// It returns a StopInfo if something else stopped it.
func (t *stepper) runScope(ctx context.Context, sc *scope, addresses []engine.Addr) (runEnd, *cursor.StopInfo, error) {
	wanted := map[engine.Addr]bool{}
	for _, pc := range addresses {
		wanted[pc] = true
	}
	for {
		if stop, err := t.runner.run(ctx, t.trapsFor(sc, addresses)); stop != nil || err != nil {
			return 0, stop, err
		}
		view := t.replay.View()
		t.owner.observe(view, t.replay.Program(), view.Current().TID)
		pc := t.pc()
		id, _, err := t.replay.Program().FrameID(inspect.ThreadOf(t.replay.View(), t.owner.tid))
		switch {
		case err == nil && id == sc.id && sc.contains(uint64(pc)):
			sc.floor, sc.resume = anyDepth, 0
			if wanted[pc] {
				return inScope, nil, nil
			}
		case t.atGuest(sc):
			return inGuest, nil, nil
		case err == nil && id.Goroutine != sc.id.Goroutine:
			// Unless the caller is on another stack, as between Go and C, the runtime is at work on the goroutine's behalf.
			if t.atCall(sc) {
				return outOfScope, nil, nil
			}
		case t.runner.direction == engine.Forward && sc.unwinding == nil && slices.Contains(t.runner.code.unwinders(t.replay.Program()), pc):
			sc.unwinding = t.outerTraps(sc)
		case t.hasLeft(sc):
			return outOfScope, nil, nil
		}
	}
}

// atCall reports whether the owner is about to make the scope's call, or has just returned from it.
func (t *stepper) atCall(sc *scope) bool {
	sp := t.registers().Rsp
	if stack := t.stackHere().Frame(0).GoStack(); stack != nil && sc.id.Goroutine != 0 {
		sp -= stack.End
	}
	return int64(sp) == sc.id.Base && (t.pc() == sc.ret || slices.Contains(t.callSites(sc), t.pc()))
}

// hasLeft decides about a trap that was hit in another frame. If that is a deeper one, it has the scope skip it.
func (t *stepper) hasLeft(sc *scope) bool {
	sp := int64(t.registers().Rsp - t.owner.stackTop)
	if sp >= sc.id.Base && (sc.id.Goroutine == 0 || t.owner.stackTop != 0) && !t.onOtherStack(sc) {
		return true
	}
	stack := t.stackHere()
	if n := stack.Find(0, func(f *symbols.Frame) bool { return f.ID() == sc.id }); n >= 0 {
		if callee := stack.CalleeOf(n); callee != nil {
			sc.skip(callee, stack.Frame(n))
		}
		return false
	}
	if far := stack.Frame(inspect.SearchDepth); far != nil && stack.CalleeOf(inspect.SearchDepth) != nil && far.ID().Base < sc.id.Base {
		sc.skip(stack.CalleeOf(inspect.SearchDepth), far) // the scope is further out than was searched, so get nearer to it
	}
	return sc.id.Goroutine != 0 && stack.Frame(0).ID().Base > sc.id.Base
}

// onOtherStack reports whether the owner is in another fiber, or in a signal handler that interrupted the scope. Their stacks may be anywhere.
func (t *stepper) onOtherStack(sc *scope) bool {
	if sp := t.registers().Rsp; sc.id.Goroutine == 0 && sp > max(sc.top, uint64(sc.id.Base)) {
		return true
	} else if t.pc() == sc.ret || sc.id.Goroutine != 0 {
		return false
	}
	stack := t.stackHere()
	signal := stack.Find(0, func(f *symbols.Frame) bool { return f.Signal })
	return signal >= 0 && stack.Find(signal+1, func(f *symbols.Frame) bool { return f.ID() == sc.id }) >= 0
}

func (t *stepper) trapsFor(sc *scope, addresses []engine.Addr) traps {
	var all []trap
	for _, pc := range addresses {
		all = append(all, trap{pc, sc.floor})
	}
	for pc := range sc.guests.addresses {
		// The scope's own line would stop at each pass through a loop.
		if !sc.contains(uint64(pc)) || !sc.inside() {
			all = append(all, trap{pc, anyDepth})
		}
	}
	if t.runner.direction == engine.Forward {
		all = append(all, t.exitsForward(sc)...)
	} else {
		all = append(all, t.exitsBackward(sc)...)
	}
	out := traps{accept: func(view engine.View, tid engine.TID) bool {
		return t.replay.In(view).Program().GoroutineID(inspect.ThreadOf(view, tid)) == t.owner.goroutine
	}}
	for _, trap := range all {
		out.breakpoints = append(out.breakpoints, t.owner.breakpoints(sc.program, trap.pc, trap.floor)...)
	}
	return out
}

func (t *stepper) exitsForward(sc *scope) []trap {
	var all []trap
	if sc.ret != 0 {
		all = append(all, trap{sc.ret, sc.id.Base})
	}
	if !sc.inside() {
		all = append(all, trap{sc.resume, sc.floor})
	}
	if sc.unwinding != nil {
		return append(all, sc.unwinding...)
	}
	for _, pc := range t.runner.code.unwinders(t.replay.Program()) {
		all = append(all, trap{pc, anyDepth})
	}
	return all
}

func (t *stepper) exitsBackward(sc *scope) []trap {
	var all []trap
	for _, pc := range t.callSites(sc) {
		all = append(all, trap{pc, sc.id.Base})
	}
	if !sc.inside() {
		for _, pc := range inspect.CallsBefore(t.replay.View(), sc.resume) {
			all = append(all, trap{pc, sc.floor})
		}
	}
	return all
}

// callSites returns where the scope's call was made. There is no such place for a signal handler or a thread's start.
func (t *stepper) callSites(sc *scope) []engine.Addr {
	if sc.handler {
		return nil
	}
	return inspect.CallsBefore(t.replay.View(), sc.ret)
}

// outerTraps returns the statements and return addresses of every caller of a scope, where an unwinding may land.
func (t *stepper) outerTraps(sc *scope) []trap {
	stack, all, seen := t.stackHere(), []trap{}, map[uint64]bool{}
	for n := 1; n < inspect.MaxBacktrace && stack.Frame(n) != nil; n++ {
		f := stack.Frame(n)
		if id := f.ID(); f.Inlined || id.Goroutine != sc.id.Goroutine || id.Base <= sc.id.Base || seen[f.PC] {
			continue
		}
		seen[f.PC] = true
		all = append(all, trap{engine.Addr(f.PC), sc.id.Base})
		if c := t.runner.code.codeAt(t.replay.Moment, stack.PCOf(n)); !seen[c.Entry] && t.shouldEnter(c, sc) {
			seen[c.Entry] = true
			for _, row := range c.statements {
				all = append(all, trap{engine.Addr(row.Start), sc.id.Base})
			}
		}
	}
	return all
}

// shouldEnter reports whether a step from a scope should stop in a function.
// A library with lines but no source at hand, as libc often is, would only be in the way.
func (t *stepper) shouldEnter(c *code, from *scope) bool {
	if len(c.statements) == 0 {
		return false
	}
	program := t.replay.Program()
	callee := program.LocationAt(c.Entry)
	switch {
	case program.IsOwn(callee):
		return true
	case c.Go && goInternals().MatchString(c.Name) && !goInternals().MatchString(from.Name):
		return false
	}
	return program.HasSource(c.statements[0].File) || callee.Module == program.LocationAt(from.Entry).Module
}
