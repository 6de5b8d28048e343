package analysis

import (
	"context"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/heap"
)

// Lives is the heap blocks that ever hold one address.
type Lives struct {
	Addr  engine.Addr
	Count uint64
	Note  string      // why there are none, if that is known
	Lives []heap.Life // limited and ordered as in a History
}

// Lives finds the blocks that hold an address, which is an expression, at any time in the current image.
func (a *Analyst) Lives(ctx context.Context, address string) (Lives, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) (l Lives, err error) {
		scope, err := r.Scope(from.Focus)
		if err == nil {
			l.Addr, err = scope.Address(address)
		}
		if err != nil {
			return l, err
		}
		found, err := a.Heap.Lives(ctx, from.Position, l.Addr)
		if err != nil {
			return l, err
		}
		switch {
		case found.Count > 0:
		case r.Program().IsGo():
			l.Note = "Go's own heap is not followed"
		case !a.Heap.HasAllocator(r.Program()):
			l.Note = "no allocator that ttd knows is loaded here, or it has no symbols"
		case r.Recording.Image(from.Position.Image).Resumed:
			l.Note = "blocks from before the start of the recording are unknown"
		}
		l.Count = found.Count
		l.Lives, err = a.Heap.Describe(ctx, r.Engine, found.Blocks...)
		return l, err
	})
}

// Check is the misuse of the heap in all processes.
type Check struct {
	Findings  []heap.Finding
	Unchecked []string
	CutShort  error
}

// Check replays every process.
func (a *Analyst) Check(ctx context.Context, leaks bool) (Check, error) {
	found, ending := events.WhileOpen(ctx, a.Cursor.Sources().Recording, func(ctx context.Context) (*heap.Check, error) { return a.Heap.Check(ctx, leaks) })
	if found == nil {
		return Check{}, ending
	}
	if found.IsClean() {
		return Check{nil, found.Warnings, ending}, nil
	}
	findings, err := cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, _ cursor.State) ([]heap.Finding, error) {
		return a.Heap.Findings(ctx, r.Engine, found)
	})
	return Check{findings, found.Warnings, ending}, err
}
