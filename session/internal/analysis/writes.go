// Package analysis answers the questions that search the recording: the writes to a place, the origin of a value,
// a log added afterwards, and what went wrong.
//
// Each question runs under the cursor's lock, which also guards what the Analyst remembers between them. It may take
// the replay anywhere, since the cursor brings it back.
package analysis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols/spelling"
)

// Analyst asks questions at a cursor.
type Analyst struct {
	Cursor *cursor.Cursor

	lastPlace   *inspect.Place // of the latest SeekWrite
	executables map[engine.ImageID]Executable
}

// SeekWrite moves to just before the nearest write to a place. An empty place means the same bytes as last time.
func (a *Analyst) SeekWrite(ctx context.Context, direction engine.Direction, place string) (cursor.State, error) {
	return a.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (cursor.StopInfo, error) {
		p, err := a.placeOrLast(r, from, strings.TrimSpace(place))
		if err != nil {
			return cursor.StopInfo{}, err
		}
		hit, err := r.Engine.Run(ctx, engine.RunOptions{
			Direction: direction, SkipWrite: direction == engine.Forward,
			Probes: engine.Probes{Watches: []engine.Watch{{ID: 1, Span: p.Span}}},
		})
		if err != nil {
			return cursor.StopInfo{}, err
		}
		a.lastPlace = p
		stop := cursor.StopInfo{Stop: cursor.StopOf[hit.Cause]}
		if hit.Cause == engine.AtWrite {
			stop.Write = r.DescribeWrite(p, hit)
		} else if direction == engine.Forward {
			stop.Note = "no later write to " + p.Text
		} else {
			stop.Note = "no earlier write to " + p.Text
		}
		return stop, nil
	})
}

func (a *Analyst) placeOrLast(r *cursor.Replay, from cursor.State, text string) (*inspect.Place, error) {
	switch {
	case text != "":
		return r.Place(text, from.Focus)
	case a.lastPlace == nil:
		return nil, errors.New("name a place: there is no earlier last-write or next-write to repeat")
	case a.lastPlace.Exec != r.Recording.ExecOf(r.Position().Image).ID:
		return nil, fmt.Errorf("name a place: %s was in another program's memory", a.lastPlace.Text)
	}
	return a.lastPlace, nil
}

// History is the writes to one place.
type History struct {
	Place  string
	Count  uint64          // all of them
	Writes []inspect.Write // the 10,000 nearest the cursor, oldest first
}

// History finds every write to a place in the current image. If each is not nil it is given the listed writes
// as they are found, roughly nearest first; it must not wait for the session. An empty place is as for SeekWrite.
func (a *Analyst) History(ctx context.Context, place string, each func(inspect.Write)) (History, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) (History, error) {
		p, err := a.placeOrLast(r, from, strings.TrimSpace(place))
		if err != nil {
			return History{}, err
		}
		h := History{Place: spelling.Escape(p.Text)}
		probes := engine.Probes{Watches: []engine.Watch{{ID: 1, Span: p.Span}}}
		h.Count, err = r.Engine.Scan(ctx, probes, inspect.MaxListed, func(view engine.View, hit engine.Hit) {
			w := *r.In(view).DescribeWrite(p, hit)
			h.Writes = append(h.Writes, w)
			if each != nil {
				each(w)
			}
		})
		slices.SortStableFunc(h.Writes, func(a, b inspect.Write) int { return a.At.Position.Compare(b.At.Position) })
		return h, err
	})
}
