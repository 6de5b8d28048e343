package step

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
)

// variables returns the watches on variables that have no fixed address. The engine cannot look out for those, so
// their changes are searched for apart from its runs.
func (r *runner) variables() []*cursor.Breakpoint {
	return slices.DeleteFunc(slices.Clone(r.active()), func(b *cursor.Breakpoint) bool { return b.Variable == nil })
}

// variableChange is where a watch on a variable ends a move.
type variableChange struct {
	watch *cursor.Breakpoint
	write inspect.Write
	at    engine.Position
}

// nearestChange searches the watched variables, and returns nil if none changes. It may move the replay.
func (r *runner) nearestChange(ctx context.Context, q track.Query) (nearest *variableChange, _ error) {
	q.Direction = r.direction
	for _, b := range r.variables() {
		q.Condition = nil
		if b.IsConditional() {
			q.Condition = func(m inspect.Moment, tid engine.TID) bool {
				holds, err := b.Holds(m, tid)
				return holds || err != nil
			}
		}
		found, err := b.Variable.Nearest(ctx, r.replay.Tracked(), q)
		if err != nil {
			return nil, err
		} else if found == nil {
			continue
		}
		nearest = &variableChange{b, found.Write, found.After}
		if r.direction == engine.Backward {
			nearest.at = found.At.Position
		}
		q.Limit = &nearest.at
	}
	return nearest, nil
}

func (r *runner) stopAt(ctx context.Context, c *variableChange) (*cursor.StopInfo, error) {
	if err := r.replay.Seek(ctx, c.at); err != nil {
		return nil, err
	}
	stop := &cursor.StopInfo{Stop: cursor.StopWatchpoint, Breakpoint: c.watch.ID, Write: &c.write}
	r.noteUntestable(stop, c.watch, c.write.At.TID)
	return stop, nil
}

// watchingVariables makes a short move, and then takes back as much of it as lies beyond a change.
func (r *runner) watchingVariables(ctx context.Context, move func() (*cursor.StopInfo, error)) (*cursor.StopInfo, error) {
	q := track.Query{From: r.replay.Position(), SkipWrite: r.skipWrite}
	stop, err := move()
	if err != nil || len(r.variables()) == 0 {
		return stop, err
	}
	end := r.replay.Position()
	q.Limit = &end
	change, err := r.nearestChange(ctx, q)
	if err != nil {
		return nil, err
	} else if change != nil {
		return r.stopAt(ctx, change)
	}
	return stop, r.replay.Seek(ctx, end)
}

// runFar is run with no traps. That may go to the end of the image, so here the variables are searched first.
func (r *runner) runFar(ctx context.Context) (*cursor.StopInfo, error) {
	from := r.replay.Position()
	change, err := r.nearestChange(ctx, track.Query{From: from, SkipWrite: r.skipWrite})
	if err != nil {
		return nil, err
	}
	if change != nil {
		if hit, err := r.hitsBetween(ctx, from, change.at); err != nil {
			return nil, err
		} else if !hit {
			r.skipWrite = false
			return r.stopAt(ctx, change)
		}
	}
	if err := r.replay.Seek(ctx, from); err != nil {
		return nil, err
	}
	if change != nil {
		return r.run(ctx, traps{})
	}
	return r.runEngine(ctx, traps{})
}

// hitsBetween reports whether anything else may stop a run from one position to another.
func (r *runner) hitsBetween(ctx context.Context, from, to engine.Position) (found bool, err error) {
	var probes engine.Probes
	walk := engine.Walk{From: from, To: to}
	if r.direction == engine.Backward {
		walk.From, walk.To = to, from
	}
	walk.Probes = func(view engine.View) *engine.Probes {
		probes = r.probes(view, traps{})
		return &probes
	}
	walk.Visit = func(_ engine.View, hit engine.Hit) *engine.Probes {
		if hit.At == from && hit.Cause != engine.AtWrite {
			return &probes
		}
		found = true
		return nil
	}
	_, _, err = r.replay.Engine.Walk(ctx, walk)
	return found, err
}
