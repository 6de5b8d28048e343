package session

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// stepper makes one step of a thread or goroutine.
//
// It sets traps at the places in the current function where the step might end, and at the way out of the function,
// and runs. So loops and calls pass at the speed of replay. A trap that is hit in a deeper call of the same function
// raises a floor under the stack pointer, which keeps the rest of that call from stopping.
type stepper struct {
	*runner
	from  focus
	start *stack
	owner owner
	into  bool          // go into calls
	dull  map[Addr]bool // direct calls that turned out to lead to no source
}

func (r *runner) newStepper(from focus) (*stepper, error) {
	k, err := r.stackOf(r.replay.View, from)
	if err != nil {
		return nil, err
	}
	return &stepper{runner: r, from: from, start: k, dull: map[Addr]bool{}}, nil
}

func (t *stepper) move(ctx context.Context, motion Motion) (*arrival, error) {
	first := t.from.frame
	if t.from.choice == byUser && motion != Finish || motion == StepInstruction || motion == NextInstruction {
		first = 0
	}
	if motion == StepInstruction {
		t.owner.tid = t.from.tid
		return t.instruction(ctx)
	}
	sc := t.begin(first)
	t.into = motion == Step
	switch {
	case motion == Finish:
		return t.finish(ctx, sc)
	case motion == NextInstruction || len(sc.statements) == 0 && sc.ret == 0 && sc.Name != goexit:
		return t.overInstruction(ctx)
	case t.direction == Backward:
		return t.previousLine(ctx, sc)
	case t.into && first == 0 && t.from.hidden > 0:
		return &arrival{stop: StopDone, focus: focus{tid: t.from.tid, hidden: t.from.hidden - 1}}, nil
	}
	return t.nextLine(ctx, sc)
}

// begin takes the owner and the scope from frame n of the stack at the start.
func (t *stepper) begin(n int) *scope {
	sc := t.scopeOf(t.start, n)
	t.owner = owner{goroutine: sc.id.Goroutine}
	if t.from.parked == 0 {
		t.owner.observe(t.replay.View(), sc.program, t.from.tid)
	}
	return sc
}

func done(hidden int) *arrival { return &arrival{stop: StopDone, focus: focus{hidden: hidden}} }

func (t *stepper) instruction(ctx context.Context) (*arrival, error) {
	if t.from.parked != 0 {
		return nil, errParked(t.from)
	}
	if a, err := t.step(ctx, t.owner.tid); a != nil || err != nil {
		return a, err
	}
	return done(0), nil
}

// overInstruction steps one instruction, and takes a whole call as one.
func (t *stepper) overInstruction(ctx context.Context) (*arrival, error) {
	before, call := t.registers(), instructionAt(t.replay.View(), t.pc())
	a, err := t.instruction(ctx)
	if err != nil || a.stop != StopDone {
		return a, err
	}
	after := t.registers()
	entered := call.Call && after.Rsp == before.Rsp-8
	if t.direction == Backward {
		entered = instructionAt(t.replay.View(), t.pc()).Return
	}
	if !entered {
		return a, nil
	}
	sc := t.scopeHere()
	sc.inlined = nil
	if t.direction == Forward && sc.id.Goroutine == 0 {
		sc.ret, sc.id.Base = call.PC+Addr(call.Len), int64(before.Rsp)
	} else if sc.id.Goroutine == 0 {
		sc.ret, sc.id.Base = Addr(before.Rip), int64(before.Rsp)
	}
	return t.finish(ctx, sc)
}

// registers returns the owner's, or zeros while it is on no thread.
func (t *stepper) registers() Registers {
	regs, _ := t.replay.View().Registers(t.owner.tid)
	return regs
}

func (t *stepper) pc() Addr { return Addr(t.registers().Rip) }

func (t *stepper) stackHere() *stack {
	k, _ := t.stackOf(t.replay.View, focus{tid: t.owner.tid}) // only a parked goroutine's can fail
	return k
}

func (t *stepper) scopeHere() *scope { return t.scopeOf(t.stackHere(), 0) }

// inside reports whether the owner is executing the scope's own code, not that of a call.
func (sc *scope) inside() bool { return sc.resume == 0 }

// landing says where a run for a scope has left the owner.
type landing uint8

const (
	inScope landing = iota
	outOfScope
)

// runScope runs until the owner is at one of the addresses in the scope's own frame, or has left that frame.
// It returns an arrival if something else stopped it.
func (t *stepper) runScope(ctx context.Context, sc *scope, addresses []Addr) (landing, *arrival, error) {
	wanted := map[Addr]bool{}
	for _, pc := range addresses {
		wanted[pc] = true
	}
	for {
		if a, err := t.run(ctx, t.trapsFor(sc, addresses)); a != nil || err != nil {
			return 0, a, err
		}
		view := t.replay.View()
		t.owner.observe(view, t.programHere(), view.Current().TID)
		pc := t.pc()
		id, _, err := t.programHere().FrameID(stopped{t.replay.View, t.owner.tid})
		switch {
		case err == nil && id.Goroutine != sc.id.Goroutine:
			// The runtime is at work on the goroutine's behalf, on a stack of its own.
		case err == nil && id == sc.id && sc.contains(uint64(pc)):
			sc.floor, sc.resume = anyDepth, 0
			if wanted[pc] {
				return inScope, nil, nil
			}
		case t.direction == Forward && sc.unwinding == nil && slices.Contains(t.unwinders(), pc):
			sc.unwinding = t.outerTraps(sc)
		case t.hasLeft(sc):
			return outOfScope, nil, nil
		}
	}
}

// hasLeft decides about a trap that was hit in another frame. If that is a deeper one, it has the scope skip it.
func (t *stepper) hasLeft(sc *scope) bool {
	sp := int64(t.registers().Rsp - t.owner.stackTop)
	if sp >= sc.id.Base && (sc.id.Goroutine == 0 || t.owner.stackTop != 0) && !t.onOtherStack(sc) {
		return true
	}
	k := t.stackHere()
	if n := k.find(0, func(f *symbols.Frame) bool { return f.ID() == sc.id }); n >= 0 {
		if callee := k.calleeOf(n); callee != nil {
			sc.skip(callee, k.frame(n))
		}
		return false
	}
	if far := k.frame(searchDepth); far != nil && k.calleeOf(searchDepth) != nil && far.ID().Base < sc.id.Base {
		sc.skip(k.calleeOf(searchDepth), far) // the scope is further out than was searched, so get nearer to it
	}
	return sc.id.Goroutine != 0 && k.frame(0).ID().Base > sc.id.Base
}

// onOtherStack reports whether the owner is in a signal handler that interrupted the scope. Its stack may be anywhere.
func (t *stepper) onOtherStack(sc *scope) bool {
	if t.pc() == sc.ret || sc.id.Goroutine != 0 {
		return false
	}
	k := t.stackHere()
	signal := k.find(0, func(f *symbols.Frame) bool { return f.Signal })
	return signal >= 0 && k.find(signal+1, func(f *symbols.Frame) bool { return f.ID() == sc.id }) >= 0
}

func (t *stepper) trapsFor(sc *scope, addresses []Addr) traps {
	var all []trap
	for _, pc := range addresses {
		all = append(all, trap{pc, sc.floor})
	}
	if t.direction == Forward {
		all = append(all, t.exitsForward(sc)...)
	} else {
		all = append(all, t.exitsBackward(sc)...)
	}
	out := traps{accept: func(view engine.View, tid TID) bool {
		return t.programOf(view).GoroutineID(stopped{fixed(view), tid}) == t.owner.goroutine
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
	for _, pc := range t.unwinders() {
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
		for _, pc := range callsBefore(t.replay.View(), sc.resume) {
			all = append(all, trap{pc, sc.floor})
		}
	}
	return all
}

// callSites returns where the scope's call was made. There is no such place for a signal handler or a thread's start.
func (t *stepper) callSites(sc *scope) []Addr {
	if sc.handler {
		return nil
	}
	return callsBefore(t.replay.View(), sc.ret)
}
