package analysis

import (
	"context"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
)

// SeekRead moves to just before the nearest read of a place. An empty place is as for SeekWrite.
func (a *Analyst) SeekRead(ctx context.Context, direction engine.Direction, place string) (cursor.State, error) {
	return a.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (cursor.StopInfo, error) {
		p, err := a.placeOrLast(r, from, strings.TrimSpace(place))
		if err != nil {
			return cursor.StopInfo{}, err
		}
		read, err := p.SeekRead(ctx, r.Tracked(), direction)
		if err != nil {
			return cursor.StopInfo{}, err
		}
		a.lastPlace = p
		switch {
		case read != nil:
			return cursor.StopInfo{Stop: cursor.StopWatchpoint, Read: read}, nil
		case direction == engine.Backward:
			return cursor.StopInfo{Stop: cursor.StopStart, Note: "no earlier read of " + p.Text}, nil
		}
		return cursor.StopInfo{Stop: cursor.StopEnd, Note: "no later read of " + p.Text}, nil
	})
}
