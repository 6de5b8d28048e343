package session

import (
	"context"
	"errors"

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
		case t.direction == Forward && sc.unwinding == nil && t.unwindsAt(pc):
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
	return sc.id.Goroutine != 0 && k.frame(0).ID().Base > sc.id.Base
}

// onOtherStack reports whether the owner is in a signal handler that interrupted the scope. Its stack may be anywhere.
func (t *stepper) onOtherStack(sc *scope) bool {
	if t.pc() == sc.ret {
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

// unwinderNames are the functions by which a call can be left without returning.
var unwinderNames = []string{
	"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "setcontext",
	"_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_ForcedUnwind", "runtime.gopanic",
}

func (t *stepper) unwinders() []Addr {
	var all []Addr
	for _, name := range unwinderNames {
		if symbol, ok := t.programHere().LookupSymbol(name); ok && symbol.Code {
			all = append(all, Addr(symbol.Address))
		}
	}
	return all
}

func (t *stepper) unwindsAt(pc Addr) bool {
	for _, entry := range t.unwinders() {
		if entry == pc {
			return true
		}
	}
	return false
}

// outerTraps returns the statements and return addresses of every caller of a scope, where an unwinding may land.
func (t *stepper) outerTraps(sc *scope) []trap {
	k, all, seen := t.stackHere(), []trap{}, map[uint64]bool{}
	for n := 1; n < maxBacktrace && k.frame(n) != nil; n++ {
		f := k.frame(n)
		if id := f.ID(); f.Inlined || id.Goroutine != sc.id.Goroutine || id.Base <= sc.id.Base || seen[f.PC] {
			continue
		}
		seen[f.PC] = true
		all = append(all, trap{Addr(f.PC), sc.id.Base})
		if c := t.codeAt(k.pcOf(n)); !seen[c.Entry] && t.worthEntering(c, sc) {
			seen[c.Entry] = true
			for _, row := range c.statements {
				all = append(all, trap{Addr(row.Start), sc.id.Base})
			}
		}
	}
	return all
}

// finish leaves a scope: forwards to just after its call, backwards to the call.
func (t *stepper) finish(ctx context.Context, sc *scope) (*arrival, error) {
	if len(sc.inlined) > 0 {
		return t.finishInlined(ctx, sc)
	}
	if t.direction == Backward && len(t.callSites(sc)) == 0 {
		return t.backThroughEntry(ctx, sc)
	}
	if sc.ret == 0 {
		return nil, errOutermost
	}
	_, a, err := t.runScope(ctx, sc, nil)
	if a != nil || err != nil {
		return a, err
	}
	return done(t.unenteredCalls()), nil
}

var errOutermost = errors.New("the selected frame is the outermost: it has no caller to finish in")

// unenteredCalls counts the inlined calls that begin just after the call that the owner has returned from.
func (t *stepper) unenteredCalls() int {
	if t.direction == Backward {
		return 0
	}
	pc := uint64(t.pc())
	caller := scope{program: t.programHere(), inlined: t.programHere().InlinedAt(pc - 1)}
	return len(caller.lookAt(pc).calls)
}

// finishInlined runs to the nearest statement outside the inlined call that the scope is in.
func (t *stepper) finishInlined(ctx context.Context, sc *scope) (*arrival, error) {
	var outside []Addr
	for _, row := range sc.statements {
		if sc.look(row, row.Start).left {
			outside = append(outside, Addr(row.Start))
		}
	}
	if t.direction == Backward {
		// The call has no instruction of its own, so its first one stands for it.
		entry := Addr(sc.inlined[len(sc.inlined)-1].Entry)
		if sc.inside() && t.pc() == entry {
			return done(len(sc.lookAt(uint64(entry)).calls) + 1), nil
		}
		outside = append(outside, entry)
	}
	where, a, err := t.runScope(ctx, sc, outside)
	if a != nil || err != nil {
		return a, err
	}
	if where == outOfScope {
		return done(t.unenteredCalls()), nil
	}
	sc.inlined = sc.inlined[:len(sc.inlined)-1]
	return done(len(sc.lookAt(uint64(t.pc())).calls)), nil
}

// backThroughEntry leaves a scope that no call instruction made, to the moment before its first instruction.
func (t *stepper) backThroughEntry(ctx context.Context, sc *scope) (*arrival, error) {
	if sc.Entry == 0 || sc.ret == 0 {
		return nil, errOutermost
	}
	if !sc.inside() || t.pc() != Addr(sc.Entry) {
		if _, a, err := t.runScope(ctx, sc, []Addr{Addr(sc.Entry)}); a != nil || err != nil {
			return a, err
		}
	}
	return t.beforeEntry(ctx, sc)
}

// beforeEntry takes the step back from the first instruction of such a scope. A goroutine has nothing before it.
func (t *stepper) beforeEntry(ctx context.Context, sc *scope) (*arrival, error) {
	if sc.id.Goroutine != 0 && !sc.handler {
		return &arrival{stop: StopStart, note: "start of the goroutine"}, nil
	}
	if a, err := t.step(ctx, t.owner.tid); a != nil || err != nil {
		return a, err
	}
	return done(0), nil
}
