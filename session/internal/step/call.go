package step

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// SeekCall moves to the beginning of the call that is frame n of the running thread at a moment. That is its first
// line, where the arguments can be read. The user's breakpoints are passed.
func (d *Driver) SeekCall(ctx context.Context, during engine.Position, n int) (cursor.State, error) {
	return d.Cursor.Jump(ctx, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (none cursor.StopInfo, _ error) {
		if err := r.Seek(ctx, during); err != nil {
			return none, err
		}
		run := &runner{replay: r, code: &d.code, direction: engine.Backward, start: during, ignoreStops: true}
		t, err := run.newStepper(inspect.Focus{TID: r.View().Current().TID})
		if err != nil {
			return none, err
		}
		if t.start.Frame(n) == nil {
			return none, fmt.Errorf("the stack at %v has no frame %d", during, n)
		}
		stop, err := t.toBeginning(ctx, t.begin(n))
		if err != nil {
			return none, err
		}
		return *stop, nil
	})
}

// toBeginning goes back to a scope's first instruction, and then forwards over its prologue.
func (t *stepper) toBeginning(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	entry := engine.Addr(sc.Entry)
	if len(sc.inlined) > 0 {
		entry = engine.Addr(sc.inlined[len(sc.inlined)-1].Entry)
	}
	where := inScope
	if !sc.inside() || t.pc() != entry {
		var stop *cursor.StopInfo
		var err error
		if where, stop, err = t.runScope(ctx, sc, []engine.Addr{entry}); stop != nil || err != nil {
			return stop, err
		}
	}
	if where == outOfScope && len(sc.inlined) > 0 { // an optimiser has left it no single entry
		return done(0), t.replay.Seek(ctx, t.runner.start)
	}
	if where == outOfScope { // it has no symbol, or was not entered at its start, so this is the call instruction
		return done(0), nil
	}
	if len(sc.inlined) == 0 && sc.Body > sc.Entry {
		t.runner.direction = engine.Forward
		if _, stop, err := t.runScope(ctx, sc, []engine.Addr{engine.Addr(sc.Body)}); stop != nil || err != nil {
			return stop, err
		}
	}
	return done(len(sc.relateAt(uint64(t.pc())).calls)), nil
}
