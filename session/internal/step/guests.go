package step

import (
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// guests are statements of other calls at which a step from a scope ends, however deep those calls are.
type guests struct {
	addresses map[engine.Addr]bool
	loopsOf   string // if set, they are bodies of this function's loops, and count only for the scope's call of it
}

// run is runScope with the scope's guests.
func (l *lineStepper) run(ctx context.Context, sc *scope, addresses []engine.Addr) (runEnd, *cursor.StopInfo, error) {
	switch {
	case sc.open || l.into && sc.callsVeiled:
		sc.guests = guests{addresses: l.runner.code.ownStatements(sc)}
	case !l.into && sc.Go:
		sc.guests = l.loopBodies(sc)
	}
	defer func() { sc.guests = guests{} }()
	return l.stepper.runScope(ctx, sc, addresses)
}

// atGuest reports whether a trap that was hit outside the scope's frame is at a guest.
func (t *stepper) atGuest(sc *scope) bool {
	if !sc.guests.addresses[t.pc()] {
		return false
	}
	if sc.guests.loopsOf == "" {
		return true
	}
	stack := t.stackHere()
	n := stack.Find(0, func(f *symbols.Frame) bool { return f.ID() == sc.id || f.Function == sc.guests.loopsOf })
	return n > 0 && stack.Frame(n).ID() == sc.id
}

// Go compiles the body of a loop over a function as a function, which it names after the one that has the loop.
var loopBodySuffix = lazy.Regexp(`(-range\d+)+$`)

// loopOwner returns the function that a loop's body is written in, and any other as it is.
// The copy that inlining an iterator makes is named like pkg.F.F.iterator.F-range1.
func loopOwner(function string) string {
	if !isLoopBody(function) {
		return function
	}
	name := loopBodySuffix().ReplaceAllString(function, "")
	path, _, _ := strings.Cut(name, "[")
	start := strings.LastIndexByte(path, '/') + 1
	start += max(strings.IndexByte(name[start:], '.'), 0)
	for end := start + 1; end < len(name); end++ {
		if name[end] == '.' && strings.HasSuffix(name[end:], name[start:end]) {
			return name[:end]
		}
	}
	return name
}

func isLoopBody(function string) bool { return loopBodySuffix().MatchString(function) }

// loopBodies returns the statements in the bodies of the loops of the scope's function.
func (l *lineStepper) loopBodies(sc *scope) guests {
	owner := loopOwner(sc.Name)
	if sc.bodies == nil {
		sc.bodies = map[engine.Addr]bool{}
		for _, symbol := range sc.program.FunctionsWithPrefix(sc.Entry, owner) {
			if !isLoopBody(symbol.Name) || loopOwner(symbol.Name) != owner {
				continue
			}
			for _, row := range l.runner.code.codeAt(l.replay.Moment, symbol.Address).statements {
				if row.Depth == 0 {
					sc.bodies[engine.Addr(row.Start)] = true
				}
			}
		}
	}
	return guests{sc.bodies, owner}
}

// loopFrame returns the frame that has the loop whose body `next` has just left, or -1.
func (l *lineStepper) loopFrame(stack *inspect.Stack, from *scope) int {
	if l.into || from == nil || !from.Go || !isLoopBody(from.Name) {
		return -1
	}
	return stack.Find(0, func(f *symbols.Frame) bool { return loopOwner(f.Function) == loopOwner(from.Name) })
}

// throughLoops returns how many of some inlined calls lead to the innermost body of one of the scope's loops.
func (sc *scope) throughLoops(calls []symbols.InlinedCall) int {
	for n, call := range slices.Backward(calls) {
		if sc.Go && isLoopBody(call.Function) && loopOwner(call.Function) == loopOwner(sc.function()) {
			return n + 1
		}
	}
	return 0
}

// inIterator reports whether the inlined calls that a body of a loop shares with some code end in its iterator.
func (sc *scope) inIterator(shared []symbols.InlinedCall) bool {
	if !sc.Go || len(shared) == 0 || !isLoopBody(sc.function()) {
		return false
	}
	isOwner := func(call symbols.InlinedCall) bool { return loopOwner(call.Function) == loopOwner(sc.function()) }
	return !isOwner(shared[len(shared)-1]) && (loopOwner(sc.Name) == loopOwner(sc.function()) || slices.ContainsFunc(shared, isOwner))
}
