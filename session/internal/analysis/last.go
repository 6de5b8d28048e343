package analysis

import (
	"context"

	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
)

// LastValues returns what each of some expressions in the selected frame was last seen to hold in this call.
// That is nil unless it is a variable that is optimised out, or a part of one.
func (a *Analyst) LastValues(ctx context.Context, q track.LastQuery) ([]*track.Last, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) ([]*track.Last, error) {
		return track.LastValues(ctx, r.Tracked(), from.Focus, q)
	})
}

// LastValuesOf is LastValues for a list of variables. It looks only nearby.
func (a *Analyst) LastValuesOf(ctx context.Context, variables []inspect.Variable) ([]*track.Last, error) {
	expressions := make([]string, len(variables))
	for n, v := range variables {
		if v.Absent {
			expressions[n] = v.Expression
		}
	}
	return a.LastValues(ctx, track.LastQuery{Expressions: expressions, Reach: track.Nearby})
}
