package cursor

import (
	"context"
	"errors"
	"fmt"

	"github.com/ttd/ttd/engine"
)

// moveKind says what a move does to the history.
type moveKind uint8

const (
	plainMove   moveKind = iota
	scrubMove            // along the timeline; a run of them is undone as one
	restoreMove          // the client keeps its own history
	undoMove
	redoMove
)

const maxUndo = 1000

// history is the states that undo and redo lead to, nearest last.
type history struct {
	undo, redo []State
	scrubbing  bool
}

// record notes a move that has succeeded.
func (h *history) record(kind moveKind, from State, to engine.Position) {
	switch {
	case kind == undoMove:
		h.undo, h.redo = h.undo[:len(h.undo)-1], append(h.redo, from)
	case kind == redoMove:
		h.undo, h.redo = append(h.undo, from), h.redo[:len(h.redo)-1]
	case kind == restoreMove || from.Position == to:
		return
	case kind == plainMove || !h.scrubbing:
		h.undo, h.redo = append(h.undo[max(len(h.undo)-maxUndo, 0):], from), nil
	}
	h.scrubbing = kind == scrubMove
}

// ErrNoMove is the error of Undo and Redo when they have run out.
var ErrNoMove = errors.New("there is no move")

// Undo goes back to the state before the latest move in time.
func (c *Cursor) Undo(ctx context.Context) (State, error) {
	return c.restoreLast(ctx, &c.history.undo, undoMove, "undo")
}

// Redo takes back the latest Undo, if there has been no move since.
func (c *Cursor) Redo(ctx context.Context) (State, error) {
	return c.restoreLast(ctx, &c.history.redo, redoMove, "redo")
}

func (c *Cursor) restoreLast(ctx context.Context, states *[]State, kind moveKind, verb string) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, _ State) (StopInfo, error) {
		if len(*states) == 0 {
			return StopInfo{}, fmt.Errorf("%w to %s", ErrNoMove, verb)
		}
		return restore(ctx, r, (*states)[len(*states)-1], kind)
	})
}

// Restore goes to an earlier state, with its focus and its reason. Undo takes no notice of it.
func (c *Cursor) Restore(ctx context.Context, state State) (State, error) {
	return c.Jump(ctx, func(ctx context.Context, r *Replay, _ State) (StopInfo, error) {
		return restore(ctx, r, state, restoreMove)
	})
}

func restore(ctx context.Context, r *Replay, state State, kind moveKind) (StopInfo, error) {
	stop := state.stopInfo()
	stop.kind = kind
	return stop, r.Seek(ctx, state.Position)
}

// ForgetMoves leaves nothing to undo or redo.
func (c *Cursor) ForgetMoves(ctx context.Context) error {
	_, err := locked(ctx, c, false, func(context.Context) (none struct{}, _ error) {
		c.history = history{}
		return none, nil
	})
	return err
}
