package cursor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
)

// Breakpoints is the user's breakpoints and watches. Listing and deleting them does not wait for a move.
type Breakpoints struct {
	Cursor *Cursor

	mu     sync.Mutex
	all    []*Breakpoint // replaced, never changed in place
	lastID int
}

// Describe lists the breakpoints and watches by id.
func (l *Breakpoints) Describe() []BreakpointInfo {
	var list []BreakpointInfo
	for _, b := range l.All() {
		list = append(list, b.describe())
	}
	return list
}

// All returns those that are set now. The slice must not be changed.
func (l *Breakpoints) All() []*Breakpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.all
}

// Break sets a breakpoint. The condition may be empty.
func (l *Breakpoints) Break(ctx context.Context, location, condition string) (BreakpointInfo, error) {
	return UseAtCursor(ctx, l.Cursor, func(ctx context.Context, r *Replay, from State) (BreakpointInfo, error) {
		b, err := NewBreakpoint(ctx, r, from, location, condition)
		if err != nil {
			return BreakpointInfo{}, err
		}
		return l.add(b), nil
	})
}

// Watch sets a watch on the bytes that a place has now, or on a variable of one call. The condition may be empty.
func (l *Breakpoints) Watch(ctx context.Context, place, condition string) (BreakpointInfo, error) {
	return UseAtCursor(ctx, l.Cursor, func(_ context.Context, r *Replay, from State) (none BreakpointInfo, err error) {
		b := new(Breakpoint)
		if b.text, b.owner, err = cutOwner(r.Moment, place); err != nil {
			return none, err
		}
		if b.Condition, err = inspect.ParseCondition(condition); err != nil {
			return none, err
		}
		place, err := track.NewPlace(r.Moment, b.text, from.Focus)
		if err != nil {
			return none, err
		}
		b.Place, b.Variable = place.Place, place.Variable
		if b.Test, err = b.Place.CompileCondition(b.Condition); err != nil {
			return none, err
		}
		b.Test = b.owner.narrow(b.Test)
		return l.add(b), nil
	})
}

func (l *Breakpoints) add(b *Breakpoint) BreakpointInfo {
	l.mu.Lock()
	l.lastID++
	b.ID = l.lastID
	l.all = append(slices.Clip(l.all), b)
	l.mu.Unlock()
	return b.describe()
}

// Delete removes a breakpoint or watch; all of them if id is 0.
func (l *Breakpoints) Delete(id int) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	kept := slices.DeleteFunc(slices.Clone(l.all), func(b *Breakpoint) bool { return id == 0 || b.ID == id })
	if id != 0 && len(kept) == len(l.all) {
		return fmt.Errorf("there is no breakpoint or watch %d; `breakpoints` lists them", id)
	}
	l.all = kept
	return nil
}
