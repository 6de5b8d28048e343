package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/pane"
)

// This file is debugger logic. It uses nothing of the screen, and runs on the queue's goroutine.

const maxUndo = 1000

// undoStack holds where moves started.
type undoStack struct {
	session    *session.Session
	undo, redo []session.State
	scrubbing  bool // the last move was a scrub; a run of them is undone as one
}

// push notes where a move started, if it led anywhere.
func (t *undoStack) push(before session.State, scrubbing bool) {
	if t.session.State().Position == before.Position {
		return
	}
	if !scrubbing || !t.scrubbing {
		t.undo = append(t.undo[max(len(t.undo)-maxUndo, 0):], before)
	}
	t.redo, t.scrubbing = nil, scrubbing
}

// pop undoes a move, or going Forward redoes one. It reports whether there was one.
func (t *undoStack) pop(ctx context.Context, direction session.Direction) (bool, error) {
	from, to := &t.undo, &t.redo
	if direction == session.Forward {
		from, to = to, from
	}
	if len(*from) == 0 {
		return false, nil
	}
	here, last := t.session.State(), len(*from)-1
	if _, err := t.session.Restore(ctx, (*from)[last]); err != nil {
		return true, err
	}
	*from, *to, t.scrubbing = (*from)[:last], append(*to, here), false
	return true, nil
}

// runToLocation goes to the next time that a location is reached, else to the last.
func runToLocation(ctx context.Context, s *session.Session, location string) (session.State, error) {
	here := s.State()
	places, err := s.Resolve(ctx, location)
	if err != nil {
		return here, err
	}
	var traps session.Traps
	for _, place := range places {
		traps.Breakpoints = append(traps.Breakpoints, session.Addr(place.PC))
	}
	for _, direction := range []session.Direction{session.Forward, session.Backward} {
		state, err := s.RunTo(ctx, direction, traps)
		if err != nil {
			return state, err
		} else if state.Stop == session.StopBreakpoint {
			state.Stop = session.StopDone // the trap was no breakpoint of the user's
			return s.Restore(ctx, state)
		}
		if _, err := s.Restore(ctx, here); err != nil {
			return here, err
		}
	}
	return here, errors.New("that is not reached at any other moment")
}

func atFault(state session.State) bool { return state.Signal != nil && state.Signal.Fault }

func aboutToStore(state session.State) bool {
	w := state.Write
	return w != nil && w.Event == "" && w.At.Position == state.Position && w.At.TID == state.TID
}

// originOf explains a place, else the bad address of a fault, else the value about to be written.
func originOf(ctx context.Context, s *session.Session, place string) (subject string, chain []session.Link, err error) {
	here := s.State()
	switch {
	case place != "":
		chain, err = s.Origin(ctx, place)
		return place, chain, err
	case atFault(here):
		chain, err = s.Origin(ctx, "")
		return "the bad address", chain, err
	case !aboutToStore(here):
		return "", nil, errors.New("name a place: no instruction is about to write here")
	}
	// The cursor is just before the write, where the bytes still hold the old value. The new one is what matters.
	if _, err = s.Move(ctx, session.StepInstruction, session.Forward, 1); err != nil {
		return "", nil, err
	}
	chain, err = s.Origin(ctx, pane.SpanPlace(here.Write.Span))
	_, back := s.Restore(context.WithoutCancel(ctx), here)
	return "the new " + here.Write.Place, chain, cmp.Or(back, err)
}
