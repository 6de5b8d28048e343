package step

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// previousLine goes backwards to the moment at which a line began: the current line, unless the cursor is at that
// moment already. Those are the moments at which steps forwards end.
func (l *lineStepper) previousLine(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	sc, stop, err := l.previousStatement(ctx, sc)
	if stop != nil || err != nil {
		return stop, err
	}
	return l.previousLineFrom(ctx, sc)
}

// previousLineFrom is previousLine for an owner that has moved already, so that a statement where it is counts.
func (l *lineStepper) previousLineFrom(ctx context.Context, sc *scope) (*cursor.StopInfo, error) {
	for {
		var stop *cursor.StopInfo
		var err error
		if !l.atStatement(sc) {
			if sc, stop, err = l.previousStatement(ctx, sc); stop != nil || err != nil {
				return stop, err
			}
		}
		if sc, stop, err = l.startOfLine(ctx, sc); stop != nil || err != nil {
			return stop, err
		}
	}
}

func (l *lineStepper) atStatement(sc *scope) bool {
	row, ok := sc.statementAt(l.stepper.pc())
	return ok && sc.inside() && (l.into || !sc.relate(row, row.Start).iterator)
}

// previousStatement goes back to the nearest statement: in the scope, in its caller, or for a step in a callee.
func (l *lineStepper) previousStatement(ctx context.Context, sc *scope) (*scope, *cursor.StopInfo, error) {
	for {
		moved, stop, err := l.crossBack(ctx, sc)
		if stop != nil || err != nil {
			return nil, stop, err
		}
		if moved == nil {
			where, stop, err := l.run(ctx, sc, l.backwardTraps(sc, func(v relation) bool { return l.into || !v.iterator }))
			if stop != nil || err != nil {
				return nil, stop, err
			}
			moved = sc
			switch where {
			case inGuest:
				moved = l.shownScope(nil)
			case outOfScope:
				if moved = l.shownScope(sc); !moved.Trampoline && !moved.open && !l.stepper.shouldEnter(moved.code, sc) {
					return nil, done(0), nil
				}
			}
		}
		sc = moved
		if l.atStatement(sc) {
			return sc, nil, nil
		}
	}
}

// crossBack takes the single step out of a scope's first instruction or into a callee's last, if the owner is at
// such a place and the step goes that way. It returns the scope to go on in, or nil if it did not move.
func (l *lineStepper) crossBack(ctx context.Context, sc *scope) (*scope, *cursor.StopInfo, error) {
	pc := l.stepper.pc()
	call, returned := sc.returns[pc]
	atEntry := pc == engine.Addr(sc.Entry)
	switch {
	case !sc.inside():
		return nil, nil, nil
	case atEntry && len(l.stepper.callSites(sc)) == 0:
		stop, err := l.stepper.beforeEntry(ctx, sc)
		return nil, stop, err
	case l.into && atEntry && sc.HasLines: // it may have been reached by a tail call
	case !l.into || !returned || l.opaque[call.PC] || !sc.mayLeadToSource(call):
		return nil, nil, nil
	}
	if stop, err := l.runner.step(ctx, l.stepper.owner.tid); stop != nil || err != nil {
		return nil, stop, err
	}
	other := l.stepper.scopeHere()
	switch {
	case other.id == sc.id && other.code == sc.code:
		return sc, nil, nil // it came by a jump
	case atEntry && other.isVeiled():
		return l.shownScope(nil), nil, nil
	case atEntry && other.id != sc.id || other.Trampoline && other.HasLines || l.stepper.shouldEnter(other.code, sc):
		return other, nil, nil
	case other.isVeiled():
		l.opaque[call.PC], sc.open = true, true
	case !atEntry:
		l.opaque[call.PC] = call.Target != 0
	}
	sc.resume = pc
	return sc, nil, nil
}

// backwardTraps returns the wanted statements of a scope, and the places at which crossBack has work.
func (l *lineStepper) backwardTraps(sc *scope, wanted func(relation) bool) []engine.Addr {
	var all []engine.Addr
	for _, row := range sc.statements {
		if wanted(sc.relate(row, row.Start)) {
			all = append(all, engine.Addr(row.Start))
		}
	}
	for ret, call := range sc.returns {
		if l.into && !l.opaque[call.PC] && sc.mayLeadToSource(call) {
			all = append(all, ret)
		}
	}
	if sc.Entry != 0 && (l.into && sc.HasLines || len(l.stepper.callSites(sc)) == 0) {
		all = append(all, engine.Addr(sc.Entry))
	}
	return all
}

// startOfLine goes from a statement back to the first of the unbroken run of statements of the same line.
// To find that it must go too far and come back. If it meets a call to step into first, it returns that scope.
func (l *lineStepper) startOfLine(ctx context.Context, sc *scope) (*scope, *cursor.StopInfo, error) {
	l.adoptLine(sc)
	statement := l.replay.Position()
	callee, early, err := l.leaveLine(ctx, sc)
	if err != nil {
		return nil, nil, err
	}
	if callee == nil {
		if err := l.returnToLine(ctx, sc, statement); err != nil {
			return nil, nil, err
		}
	}
	if early != nil && early.position.Compare(l.replay.Position()) >= 0 {
		return nil, early.stop, l.replay.Seek(ctx, early.position)
	}
	if callee != nil {
		return callee, nil, nil
	}
	return nil, done(len(sc.relateAt(uint64(l.stepper.pc())).calls)), nil
}

// adoptLine makes the line of the statement that the owner is at the scope's own.
func (l *lineStepper) adoptLine(sc *scope) {
	pc := uint64(l.stepper.pc())
	calls := sc.program.InlinedAt(pc)
	if v := sc.relateAt(pc); l.into {
		row, _ := sc.program.RowAt(pc)
		calls, _ = sc.unveiled(sc.program, row.File, calls)
	} else {
		calls = calls[:len(calls)-len(v.calls)+v.body]
	}
	sc.inlined = calls
	sc.line = sc.relateAt(pc).line
}

// pendingStop is a stop of the user's that a step went past, not yet knowing whether it lay beyond the step's end.
type pendingStop struct {
	stop     *cursor.StopInfo
	position engine.Position
}

// leaveLine goes back until the owner is no longer on the scope's line, or is at what must be its first statement.
func (l *lineStepper) leaveLine(ctx context.Context, sc *scope) (callee *scope, early *pendingStop, err error) {
	defer func() { l.runner.ignoreStops = false }()
	other := func(v relation) bool { _, ends := l.ends(sc, v); return ends }
	// Stopping at the return from another line's call saves going back through that call.
	returns := map[engine.Addr]bool{}
	for ret, call := range sc.returns {
		if other(sc.relateAt(uint64(call.PC))) {
			returns[ret] = true
		}
	}
	inCall := len(sc.relateAt(uint64(l.stepper.pc())).calls) > 0
	for {
		pc, before := l.stepper.pc(), l.replay.Position()
		row, isStatement := sc.statementAt(pc)
		if isStatement && inCall && !l.into && sc.inside() && sc.relate(row, row.Start).body > 0 {
			return sc, early, nil // what was taken for the line is an inlined iterator, going on after the loop's body
		}
		if sc.inside() && (returns[pc] || pc == engine.Addr(sc.Entry) || isStatement && other(sc.relate(row, row.Start))) {
			return nil, early, nil
		}
		moved, stop, err := l.crossBack(ctx, sc)
		if err == nil && stop == nil && moved != nil && moved != sc {
			if isStatement { // a step out of the callee would have ended here
				return nil, early, l.replay.Seek(ctx, before)
			}
			return moved, early, nil
		}
		where := inScope
		if err == nil && stop == nil && moved == nil {
			traps := l.backwardTraps(sc, other)
			for ret := range returns {
				traps = append(traps, ret)
			}
			where, stop, err = l.run(ctx, sc, traps)
		}
		if where == inGuest {
			return l.shownScope(nil), early, nil
		}
		if err != nil || where == outOfScope || stop != nil && stop.Stop == cursor.StopStart {
			return nil, early, err
		}
		if stop != nil {
			early, l.runner.ignoreStops = &pendingStop{stop, l.replay.Position()}, true
			if l.relocateOwner(sc) {
				return nil, early, nil
			}
		}
	}
}

// relocateOwner finds the owner again after a stop of the user's, and reports whether it has left the scope.
func (l *lineStepper) relocateOwner(sc *scope) (left bool) {
	view := l.replay.View()
	tid := view.Current().TID
	id, _, err := sc.program.FrameID(inspect.ThreadOf(view, tid))
	own := err == nil && id.Goroutine == sc.id.Goroutine && (id.Goroutine != 0 || tid == l.stepper.owner.tid)
	if own && id == sc.id {
		l.stepper.owner.observe(view, sc.program, tid)
		sc.floor, sc.resume = anyDepth, 0
	} else if sc.inside() {
		sc.resume = engine.Addr(sc.Entry) // no call ends there: it only says that the owner is away
	}
	return own && id.Base > sc.id.Base && l.stepper.hasLeft(sc)
}

// returnToLine goes forwards to the first statement of the scope's line, which is no later than limit.
func (l *lineStepper) returnToLine(ctx context.Context, sc *scope, limit engine.Position) error {
	var own []engine.Addr
	for _, row := range sc.statements {
		v := sc.relate(row, row.Start)
		if _, ends := l.ends(sc, v); !ends && !v.left {
			own = append(own, engine.Addr(row.Start))
			if id, _, _ := sc.program.FrameID(inspect.ThreadOf(l.replay.View(), l.stepper.owner.tid)); id == sc.id && engine.Addr(row.Start) == l.stepper.pc() {
				return nil
			}
		}
	}
	l.runner.direction, l.runner.ignoreStops = engine.Forward, true
	defer func() { l.runner.direction, l.runner.ignoreStops = engine.Backward, false }()
	sc.floor, sc.resume = anyDepth, 0
	where, stop, err := l.stepper.runScope(ctx, sc, own)
	if err == nil && (stop != nil || where == outOfScope || l.replay.Position().Compare(limit) > 0) {
		err = l.replay.Seek(ctx, limit)
		l.stepper.owner.tid = l.replay.View().Current().TID
	}
	return err
}
