package session

import (
	"context"
	"regexp"

	"github.com/ttd/ttd/engine"
)

// goexit is what a goroutine's first function returns to.
const goexit = "runtime.goexit"

// nextLine goes forwards to the start of another line.
func (t *stepper) nextLine(ctx context.Context, sc *scope) (*arrival, error) {
	for {
		if sc.Name == goexit {
			return &arrival{stop: StopEnd, note: "end of the goroutine", focus: focus{tid: t.owner.tid}}, nil
		}
		if in, ok := sc.exits[t.pc()]; ok && t.into && sc.inside() && !t.dull[in.PC] {
			next, a, err := t.enter(ctx, sc, in)
			if a != nil || err != nil {
				return a, err
			}
			if next != nil {
				// The owner has moved, so it may be on a statement or on another call.
				if sc = next; sc.inside() {
					if a := t.stopHere(sc); a != nil {
						return a, nil
					}
					continue
				}
			}
		}
		where, a, err := t.runScope(ctx, sc, t.forwardTraps(sc))
		if a != nil || err != nil {
			return a, err
		}
		if where == outOfScope {
			if sc, a = t.returned(sc); a != nil {
				return a, nil
			}
		} else if a := t.stopHere(sc); a != nil {
			return a, nil
		}
	}
}

func (t *stepper) forwardTraps(sc *scope) []Addr {
	var all []Addr
	for _, row := range sc.statements {
		if _, ok := t.ends(sc, sc.look(row, row.Start)); ok {
			all = append(all, Addr(row.Start))
		}
	}
	for pc, in := range sc.exits {
		if t.into && !t.dull[pc] && t.mayLeadToSource(sc, in) {
			all = append(all, pc)
		}
	}
	return all
}

// ends reports whether a step ends at a statement, and how many of the inlined calls there it has not entered.
func (t *stepper) ends(sc *scope, v sight) (hidden int, ok bool) {
	if sc.elsewhere(v) {
		return len(v.calls), true
	}
	return len(v.calls) - 1, t.into && len(v.calls) > 0
}

// stopHere ends the step if the owner is at a statement that should.
func (t *stepper) stopHere(sc *scope) *arrival {
	if row, ok := sc.statementAt(t.pc()); ok {
		if hidden, ok := t.ends(sc, sc.look(row, row.Start)); ok {
			return done(hidden)
		}
	}
	return nil
}

// returned carries a step on in the caller, which as a rule is in the middle of a line.
func (t *stepper) returned(from *scope) (*scope, *arrival) {
	sc := t.scopeHere()
	worthy := t.worthEntering(sc.code, from)
	if sc.Name == goexit || !worthy && (from.handler || sc.Trampoline) {
		return sc, nil
	}
	if _, ok := sc.statementAt(t.pc()); ok || !worthy {
		return nil, done(t.unenteredCalls())
	}
	return sc, nil
}

// mayLeadToSource rules out the direct calls that a step would not go into, so that they cost no stop.
func (t *stepper) mayLeadToSource(sc *scope, in engine.Instruction) bool {
	if in.Target == 0 {
		return true
	}
	function, _ := sc.program.FunctionAt(uint64(in.Target))
	return function.Trampoline || function.HasLines && !goInternals.MatchString(function.Name)
}

// goInternals matches the functions that the Go compiler calls behind the programmer's back.
var goInternals = regexp.MustCompile(`^(runtime\.[^A-Z]|internal/runtime/|type:|gcWriteBarrier|gogo$)`)

// worthEntering reports whether a step from a scope should stop in a function.
// A library with lines but no source at hand, as libc often is, would only be in the way.
func (t *stepper) worthEntering(c *code, from *scope) bool {
	if len(c.statements) == 0 || c.Go && goInternals.MatchString(c.Name) && !goInternals.MatchString(from.Name) {
		return false
	}
	program := t.programHere()
	if program.HasSource(c.statements[0].File) {
		return true
	}
	mappings := t.replay.View().Mappings()
	theirs, _ := mappingAt(mappings, Addr(c.Entry))
	ours, _ := mappingAt(mappings, Addr(from.Entry))
	return theirs.Name == ours.Name || !systemModule.MatchString(theirs.Name)
}

// enter follows the call or jump that the owner is at, and returns the scope to go on in.
func (t *stepper) enter(ctx context.Context, sc *scope, in engine.Instruction) (*scope, *arrival, error) {
	if !t.mayLeadToSource(sc, in) {
		return nil, nil, nil
	}
	if a, err := t.step(ctx, t.owner.tid); a != nil || err != nil {
		return nil, a, err
	}
	if in.Jump && sc.contains(uint64(t.pc())) {
		return sc, nil, nil // a switch, or a branch not taken
	}
	if a, err := t.throughLinker(ctx); a != nil || err != nil {
		return nil, a, err
	}
	callee := t.scopeHere()
	if !callee.handler && (callee.Trampoline && callee.HasLines || t.worthEntering(callee.code, sc)) {
		callee.line, callee.inlined = line{}, nil // so that its first statement ends the step
		return callee, nil, nil
	}
	if in.Target != 0 && !callee.handler {
		t.dull[in.PC] = true
	}
	sc.resume = in.PC + Addr(in.Len)
	return sc, nil, nil
}

// maxLinkerSteps bounds the walk from a call through a PLT stub and the dynamic linker's lazy binding.
const maxLinkerSteps = 400

var dynamicLinker = regexp.MustCompile(`/ld-[^/]*$`)

// throughLinker goes from a PLT stub to the function that it stands for.
func (t *stepper) throughLinker(ctx context.Context) (*arrival, error) {
	function, _ := t.programHere().FunctionAt(uint64(t.pc()))
	if !function.Trampoline || function.HasLines {
		return nil, nil
	}
	stubs, _ := mappingAt(t.replay.View().Mappings(), t.pc())
	for range maxLinkerSteps {
		if a, err := t.overInstruction(ctx); err != nil || a.stop != StopDone {
			return a, err
		}
		mapping, _ := mappingAt(t.replay.View().Mappings(), t.pc())
		if dynamicLinker.MatchString(mapping.Name) {
			continue
		}
		if function, known := t.programHere().FunctionAt(uint64(t.pc())); mapping != stubs || known && !function.Trampoline {
			break
		}
	}
	return nil, nil
}
