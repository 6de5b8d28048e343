package step

import (
	"context"
	"errors"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
)

// finish leaves a scope: forwards to just after its call, backwards to the call.
func (t *stepper) finish(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	if len(sc.inlined) > 0 {
		return t.finishInlined(ctx, sc)
	}
	if t.runner.direction == engine.Backward && len(t.callSites(sc)) == 0 {
		return t.backThroughEntry(ctx, sc)
	}
	if sc.ret == 0 {
		return nil, errOutermost
	}
	_, stop, err := t.runScope(ctx, sc, nil)
	if stop != nil || err != nil {
		return stop, err
	}
	stop = done(t.unenteredCalls())
	stop.Note = t.result(sc)
	return stop, nil
}

// result says what a scope's call has returned, if it has just done so and that can be told.
func (t *stepper) result(sc *scope) string {
	if t.runner.direction == engine.Backward || t.pc() != sc.ret || sc.unwinding != nil {
		return ""
	}
	caller, base := t.stackHere().Frame(0), t.registers().Rsp
	if g := caller.GoStack(); g != nil && sc.id.Goroutine != 0 {
		base -= g.End
	}
	if int64(base) != sc.id.Base {
		return ""
	}
	if v := caller.Returned(sc.Entry); v != nil {
		return v.Name + " returned " + v.Text()
	}
	return ""
}

var errOutermost = errors.New("the selected frame is the outermost: it has no caller to finish in")

// unenteredCalls counts the inlined calls that begin just after the call that the owner has returned from.
func (t *stepper) unenteredCalls() int {
	if t.runner.direction == engine.Backward {
		return 0
	}
	pc := uint64(t.pc())
	caller := scope{code: &code{}, program: t.replay.Program(), inlined: t.replay.Program().InlinedAt(pc - 1)}
	return len(caller.relateAt(pc).calls)
}

// finishInlined runs to the nearest statement outside the inlined call that the scope is in.
func (t *stepper) finishInlined(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	var outside []engine.Addr
	for _, row := range sc.statements {
		if sc.relate(row, row.Start).left {
			outside = append(outside, engine.Addr(row.Start))
		}
	}
	if t.runner.direction == engine.Backward {
		// The call has no instruction of its own, so its first one stands for it.
		entry := engine.Addr(sc.inlined[len(sc.inlined)-1].Entry)
		if sc.inside() && t.pc() == entry {
			return done(len(sc.relateAt(uint64(entry)).calls) + 1), nil
		}
		outside = append(outside, entry)
	}
	where, stop, err := t.runScope(ctx, sc, outside)
	if stop != nil || err != nil {
		return stop, err
	}
	if where == outOfScope {
		return done(t.unenteredCalls()), nil
	}
	sc.inlined = sc.inlined[:len(sc.inlined)-1]
	return done(len(sc.relateAt(uint64(t.pc())).calls)), nil
}

// backThroughEntry leaves a scope that no call instruction made, to the moment before its first instruction.
func (t *stepper) backThroughEntry(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	if sc.Entry == 0 || sc.ret == 0 {
		return nil, errOutermost
	}
	if !sc.inside() || t.pc() != engine.Addr(sc.Entry) {
		if _, stop, err := t.runScope(ctx, sc, []engine.Addr{engine.Addr(sc.Entry)}); stop != nil || err != nil {
			return stop, err
		}
	}
	return t.beforeEntry(ctx, sc)
}

// beforeEntry takes the step back from the first instruction of such a scope. A goroutine has nothing before it.
func (t *stepper) beforeEntry(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	if sc.id.Goroutine != 0 && !sc.handler {
		return &cursor.StopInfo{Stop: cursor.StopStart, Note: "start of the goroutine"}, nil
	}
	if stop, err := t.runner.step(ctx, t.owner.tid); stop != nil || err != nil {
		return stop, err
	}
	return done(0), nil
}
