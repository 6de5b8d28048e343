package session

import (
	"context"
)

// previousLine goes backwards to the moment at which a line began: the current line, unless the cursor is at that
// moment already. Those are the moments at which steps forwards end.
func (t *stepper) previousLine(ctx context.Context, sc *scope) (*arrival, error) {
	for {
		var a *arrival
		var err error
		if sc, a, err = t.previousStatement(ctx, sc); a != nil || err != nil {
			return a, err
		}
		if sc, a, err = t.startOfLine(ctx, sc); a != nil || err != nil {
			return a, err
		}
	}
}

// previousStatement goes back to the nearest statement: in the scope, in its caller, or for a step in a callee.
func (t *stepper) previousStatement(ctx context.Context, sc *scope) (*scope, *arrival, error) {
	for {
		moved, a, err := t.crossBack(ctx, sc)
		if a != nil || err != nil {
			return nil, a, err
		}
		if moved == nil {
			where, a, err := t.runScope(ctx, sc, t.backwardTraps(sc, func(sight) bool { return true }))
			if a != nil || err != nil {
				return nil, a, err
			}
			if moved = sc; where == outOfScope {
				if moved = t.scopeHere(); !moved.Trampoline && !t.worthEntering(moved.code, sc) {
					return nil, done(0), nil
				}
			}
		}
		sc = moved
		if _, ok := sc.statementAt(t.pc()); ok && sc.inside() {
			return sc, nil, nil
		}
	}
}

// crossBack takes the single step out of a scope's first instruction or into a callee's last, if the owner is at
// such a place and the step goes that way. It returns the scope to go on in, or nil if it did not move.
func (t *stepper) crossBack(ctx context.Context, sc *scope) (*scope, *arrival, error) {
	pc := t.pc()
	call, returned := sc.returns[pc]
	atEntry := pc == Addr(sc.Entry)
	switch {
	case !sc.inside():
		return nil, nil, nil
	case atEntry && len(t.callSites(sc)) == 0:
		a, err := t.beforeEntry(ctx, sc)
		return nil, a, err
	case t.into && atEntry && sc.HasLines: // it may have been reached by a tail call
	case !t.into || !returned || t.dull[call.PC] || !t.mayLeadToSource(sc, call):
		return nil, nil, nil
	}
	if a, err := t.step(ctx, t.owner.tid); a != nil || err != nil {
		return nil, a, err
	}
	other := t.scopeHere()
	switch {
	case other.id == sc.id && other.code == sc.code:
		return sc, nil, nil // it came by a jump
	case atEntry && other.id != sc.id || other.Trampoline && other.HasLines || t.worthEntering(other.code, sc):
		return other, nil, nil
	case !atEntry:
		t.dull[call.PC] = call.Target != 0
	}
	sc.resume = pc
	return sc, nil, nil
}

// backwardTraps returns the wanted statements of a scope, and the places at which crossBack has work.
func (t *stepper) backwardTraps(sc *scope, wanted func(sight) bool) []Addr {
	var all []Addr
	for _, row := range sc.statements {
		if wanted(sc.look(row, row.Start)) {
			all = append(all, Addr(row.Start))
		}
	}
	for ret, call := range sc.returns {
		if t.into && !t.dull[call.PC] && t.mayLeadToSource(sc, call) {
			all = append(all, ret)
		}
	}
	if sc.Entry != 0 && (t.into && sc.HasLines || len(t.callSites(sc)) == 0) {
		all = append(all, Addr(sc.Entry))
	}
	return all
}

// startOfLine goes from a statement back to the first of the unbroken run of statements of the same line.
// To find that it must go too far and come back. If it meets a call to step into first, it returns that scope.
func (t *stepper) startOfLine(ctx context.Context, sc *scope) (*scope, *arrival, error) {
	t.adoptLine(sc)
	statement := t.here()
	callee, early, err := t.leaveLine(ctx, sc)
	if err != nil {
		return nil, nil, err
	}
	if callee == nil {
		if err := t.returnToLine(ctx, sc, statement); err != nil {
			return nil, nil, err
		}
	}
	if early != nil && early.position.Compare(t.here()) >= 0 {
		return nil, early.arrival, t.seek(ctx, early.position)
	}
	if callee != nil {
		return callee, nil, nil
	}
	return nil, done(len(sc.lookAt(uint64(t.pc())).calls)), nil
}

// adoptLine makes the line of the statement that the owner is at the scope's own.
func (t *stepper) adoptLine(sc *scope) {
	pc := uint64(t.pc())
	calls := sc.program.InlinedAt(pc)
	if !t.into {
		calls = calls[:len(calls)-len(sc.lookAt(pc).calls)]
	}
	sc.inlined = calls
	sc.line = sc.lookAt(pc).line
}

// passed is a stop of the user's that a step went past, not yet knowing whether it lay beyond the step's end.
type passed struct {
	arrival  *arrival
	position Position
}

// leaveLine goes back until the owner is no longer on the scope's line, or is at what must be its first statement.
func (t *stepper) leaveLine(ctx context.Context, sc *scope) (callee *scope, early *passed, err error) {
	defer func() { t.blind = false }()
	other := func(v sight) bool { return sc.elsewhere(v) || t.into && len(v.calls) > 0 }
	// Stopping at the return from another line's call saves going back through that call.
	returns := map[Addr]bool{}
	for ret, call := range sc.returns {
		if other(sc.lookAt(uint64(call.PC))) {
			returns[ret] = true
		}
	}
	for {
		pc, before := t.pc(), t.here()
		row, isStatement := sc.statementAt(pc)
		if sc.inside() && (returns[pc] || pc == Addr(sc.Entry) || isStatement && other(sc.look(row, row.Start))) {
			return nil, early, nil
		}
		moved, a, err := t.crossBack(ctx, sc)
		if err == nil && a == nil && moved != nil && moved != sc {
			if isStatement { // a step out of the callee would have ended here
				return nil, early, t.seek(ctx, before)
			}
			return moved, early, nil
		}
		where := inScope
		if err == nil && a == nil && moved == nil {
			traps := t.backwardTraps(sc, other)
			for ret := range returns {
				traps = append(traps, ret)
			}
			where, a, err = t.runScope(ctx, sc, traps)
		}
		if err != nil || where == outOfScope || a != nil && a.stop == StopStart {
			return nil, early, err
		}
		if a != nil {
			early, t.blind = &passed{a, t.here()}, true
			if t.retrace(sc) {
				return nil, early, nil
			}
		}
	}
}

// retrace finds the owner again after a stop of the user's, and reports whether it has left the scope.
func (t *stepper) retrace(sc *scope) (left bool) {
	view := t.replay.View()
	thread := stopped{t.replay.View, view.Current().TID}
	id, _, err := sc.program.FrameID(thread)
	own := err == nil && id.Goroutine == sc.id.Goroutine && (id.Goroutine != 0 || thread.tid == t.owner.tid)
	if own && id == sc.id {
		t.owner.observe(view, sc.program, thread.tid)
		sc.floor, sc.resume = anyDepth, 0
	} else if sc.inside() {
		sc.resume = Addr(sc.Entry) // no call ends there: it only says that the owner is away
	}
	return own && id.Base > sc.id.Base && t.hasLeft(sc)
}

// returnToLine goes forwards to the first statement of the scope's line, which is no later than limit.
func (t *stepper) returnToLine(ctx context.Context, sc *scope, limit Position) error {
	var own []Addr
	for _, row := range sc.statements {
		if v := sc.look(row, row.Start); !sc.elsewhere(v) && (!t.into || len(v.calls) == 0) {
			own = append(own, Addr(row.Start))
			if id, _, _ := sc.program.FrameID(stopped{t.replay.View, t.owner.tid}); id == sc.id && Addr(row.Start) == t.pc() {
				return nil
			}
		}
	}
	t.direction, t.blind = Forward, true
	defer func() { t.direction, t.blind = Backward, false }()
	sc.floor, sc.resume = anyDepth, 0
	where, a, err := t.runScope(ctx, sc, own)
	if err == nil && (a != nil || where == outOfScope || t.here().Compare(limit) > 0) {
		err = t.seek(ctx, limit)
		t.owner.tid = t.replay.View().Current().TID
	}
	return err
}
