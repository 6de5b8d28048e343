package step

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
)

// lineStepper makes one step by source line.
type lineStepper struct {
	stepper *stepper
	runner  *runner
	replay  *cursor.Replay
	into    bool                 // go into calls
	opaque  map[engine.Addr]bool // direct calls that turned out to lead to no source
}

// goexit is what a goroutine's first function returns to.
const goexit = "runtime.goexit"

// move makes the step from frame n.
func (l *lineStepper) move(ctx context.Context, n int) (stop *cursor.StopInfo, err error) {
	t, backward := l.stepper, l.runner.direction == engine.Backward
	if l.into && !backward && n == 0 && t.from.Hidden > 0 {
		if hidden, ok := shownWithin(t.stackHere(), t.from.Hidden-1); ok {
			return &cursor.StopInfo{Stop: cursor.StopDone, Focus: inspect.Focus{TID: t.from.TID, Hidden: hidden}}, nil
		}
	}
	switch sc := t.unveil(t.start, n); {
	case backward && t.isAstray():
		stop, err = l.backFromAstray(ctx)
	case len(sc.statements) == 0 && sc.ret == 0 && sc.Name != goexit:
		return t.overInstruction(ctx)
	case backward:
		stop, err = l.retrace(ctx, sc)
	default:
		stop, err = l.nextLine(ctx, sc)
	}
	l.skipVeiled(stop)
	return stop, err
}

// nextLine goes forwards to the start of another line.
func (l *lineStepper) nextLine(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	for {
		if sc.Name == goexit {
			return &cursor.StopInfo{Stop: cursor.StopEnd, Note: "end of the goroutine", Focus: inspect.Focus{TID: l.stepper.owner.tid}}, nil
		}
		if in, ok := sc.exits[l.stepper.pc()]; ok && l.into && sc.inside() && !l.opaque[in.PC] {
			next, stop, err := l.enter(ctx, sc, in)
			if stop != nil || err != nil {
				return stop, err
			}
			if next != nil {
				// The owner has moved, so it may be on a statement or on another call.
				sc = next
				if sc.inside() {
					if stop := l.stopHere(sc); stop != nil {
						return stop, nil
					}
					continue
				}
			}
		}
		where, stop, err := l.run(ctx, sc, l.forwardTraps(sc))
		if stop != nil || err != nil {
			return stop, err
		}
		if where == inGuest {
			sc = l.stepper.adopt(l.stepper.stackHere(), 0)
			sc.line, sc.inlined = line{}, nil // so that its first statement ends the step
		}
		if where == outOfScope {
			if sc, stop = l.returned(sc); stop != nil {
				return stop, nil
			}
		} else if stop := l.stopHere(sc); stop != nil {
			return stop, nil
		}
	}
}

func (l *lineStepper) forwardTraps(sc *scope) []engine.Addr {
	var all []engine.Addr
	for _, row := range sc.statements {
		if _, ok := l.ends(sc, sc.relate(row, row.Start)); ok {
			all = append(all, engine.Addr(row.Start))
		}
	}
	for pc, in := range sc.exits {
		if l.into && !l.opaque[pc] && sc.mayLeadToSource(in) {
			all = append(all, pc)
		}
	}
	return all
}

// ends reports whether a step ends at a statement, and how many of the inlined calls there it has not entered.
func (l *lineStepper) ends(sc *scope, v relation) (hidden int, ok bool) {
	switch {
	case !l.into && v.iterator:
		return 0, false
	case !l.into && v.body > 0:
		return len(v.calls) - v.body, true
	case sc.elsewhere(v):
		return len(v.calls), true
	}
	return len(v.calls) - 1, l.into && v.shown > 0
}

// stopHere ends the step if the owner is at a statement that should.
func (l *lineStepper) stopHere(sc *scope) *cursor.StopInfo {
	if row, ok := sc.statementAt(l.stepper.pc()); ok {
		if hidden, ok := l.ends(sc, sc.relate(row, row.Start)); ok {
			return done(hidden)
		}
	}
	return nil
}

// returned carries a step on in the caller, which as a rule is in the middle of a line.
func (l *lineStepper) returned(from *scope) (*scope, *cursor.StopInfo) {
	sc := l.shownScope(from)
	if sc.open || !sc.inside() {
		return sc, nil
	}
	enterable := l.stepper.shouldEnter(sc.code, from)
	if sc.Name == goexit || !enterable && (from.handler || sc.Trampoline) {
		return sc, nil
	}
	if row, ok := sc.statementAt(l.stepper.pc()); ok && !sc.veils(sc.program, row.File) || !enterable {
		return nil, done(l.stepper.unenteredCalls())
	}
	return sc, nil
}

// enter follows the call or jump that the owner is at, and returns the scope to go on in.
func (l *lineStepper) enter(ctx context.Context, sc *scope, in engine.Instruction) (*scope, *cursor.StopInfo, error) {
	if !sc.mayLeadToSource(in) {
		return nil, nil, nil
	}
	if stop, err := l.runner.step(ctx, l.stepper.owner.tid); stop != nil || err != nil {
		return nil, stop, err
	}
	if in.Jump && sc.contains(uint64(l.stepper.pc())) {
		return sc, nil, nil // a switch, or a branch not taken
	}
	if stop, err := l.throughLinker(ctx); stop != nil || err != nil {
		return nil, stop, err
	}
	callee := l.stepper.scopeHere()
	if !callee.handler && (callee.Trampoline && callee.HasLines || l.stepper.shouldEnter(callee.code, sc)) {
		callee.line, callee.inlined = line{}, nil // so that its first statement ends the step
		return callee, nil, nil
	}
	if callee.isVeiled() {
		sc.open = true
	}
	if (in.Target != 0 || callee.isVeiled()) && !callee.handler {
		l.opaque[in.PC] = true
	}
	sc.resume = in.PC + engine.Addr(in.Len)
	return sc, nil, nil
}

// maxLinkerSteps bounds the walk from a call through a PLT stub and the dynamic linker's lazy binding.
const maxLinkerSteps = 400

var dynamicLinker = lazy.Regexp(`/ld-[^/]*$`)

// throughLinker goes from a PLT stub to the function that it stands for.
func (l *lineStepper) throughLinker(ctx context.Context) (*cursor.StopInfo, error) {
	function, _ := l.replay.Program().FunctionAt(uint64(l.stepper.pc()))
	if !function.Trampoline || function.HasLines {
		return nil, nil
	}
	stubs, _ := inspect.MappingAt(l.replay.View().Mappings(), l.stepper.pc())
	for range maxLinkerSteps {
		if stop, err := l.stepper.overInstruction(ctx); err != nil || stop.Stop != cursor.StopDone {
			return stop, err
		}
		mapping, _ := inspect.MappingAt(l.replay.View().Mappings(), l.stepper.pc())
		if dynamicLinker().MatchString(mapping.Name) {
			continue
		}
		if function, known := l.replay.Program().FunctionAt(uint64(l.stepper.pc())); mapping != stubs || known && !function.Trampoline {
			break
		}
	}
	return nil, nil
}
