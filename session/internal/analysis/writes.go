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
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
	"github.com/ttd/ttd/symbols/spelling"
)

// Analyst asks questions at a cursor.
type Analyst struct {
	Cursor *cursor.Cursor
	Heap   *heap.Heap

	lastPlace   *track.Place // of the latest SeekWrite or SeekRead
	lastPrinted printedMatch
	operands    []Operand // by number, from 1
	executables map[engine.ImageID]Executable
}

// SeekWrite moves to just before the nearest write to a place. An empty place means the same bytes as last time.
func (a *Analyst) SeekWrite(ctx context.Context, direction engine.Direction, place string) (cursor.State, error) {
	return a.Cursor.Move(ctx, func(ctx context.Context, r *cursor.Replay, from cursor.State) (cursor.StopInfo, error) {
		p, err := a.placeOrLast(r, from, strings.TrimSpace(place))
		if err != nil {
			return cursor.StopInfo{}, err
		}
		hidden := p.Variable != nil && p.Variable.IsHidden(r.Moment)
		write, err := p.SeekWrite(ctx, r.Tracked(), direction)
		if err != nil {
			return cursor.StopInfo{}, err
		}
		a.lastPlace = p
		stop := cursor.StopInfo{Stop: cursor.StopWatchpoint, Write: write}
		switch {
		case write == nil:
			return noWrite(p, direction, from), nil
		case p.Variable != nil && write.Own.Number > 0:
			stop.Focus = inspect.Focus{Frame: write.Own.Number, Choice: inspect.ByUser}
		}
		if hidden && direction == engine.Backward && place != "" {
			stop.Note = "it is optimised out afterwards, where it may change unseen"
		}
		return stop, nil
	})
}

func noWrite(p *track.Place, direction engine.Direction, from cursor.State) cursor.StopInfo {
	stop := cursor.StopInfo{Stop: cursor.StopEnd, Note: "no later write to " + p.Text}
	if direction == engine.Backward {
		stop = cursor.StopInfo{Stop: cursor.StopStart, Note: "no earlier write to " + p.Text}
	}
	if p.Variable != nil { // the cursor has stayed
		stop.Stop, stop.Note, stop.Focus = cursor.StopDone, stop.Note+" "+p.Variable.Caveat(), from.Focus
	}
	return stop
}

func (a *Analyst) placeOrLast(r *cursor.Replay, from cursor.State, text string) (*track.Place, error) {
	switch {
	case text != "":
		return track.NewPlace(r.Moment, text, from.Focus)
	case a.lastPlace == nil:
		return nil, errors.New("name a place: there is no earlier search for a write or a read to repeat")
	case a.lastPlace.Exec != r.Recording.ExecOf(r.Position().Image).ID:
		return nil, fmt.Errorf("name a place: %s was in another program's memory", a.lastPlace.Text)
	}
	return a.lastPlace, nil
}

// History is the writes to one place.
type History struct {
	Place  string
	Count  uint64          // all of them, unless More is set
	More   bool            // the search stopped before it had covered the call of a variable that has no fixed address
	Caveat string          // for a local, where the writes were looked for
	Writes []inspect.Write // the 10,000 nearest the cursor, oldest first
}

// History finds every write to a place in the current image. If each is not nil it is given the listed writes
// as they are found, roughly nearest first; it must not wait for the session. An empty place is as for SeekWrite.
func (a *Analyst) History(ctx context.Context, place string, each func(inspect.Write)) (History, error) {
	return a.HistoryOf(ctx, place, inspect.MaxListed, each)
}

// HistoryOf is History with another limit on the list.
func (a *Analyst) HistoryOf(ctx context.Context, place string, limit int, each func(inspect.Write)) (History, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) (History, error) {
		p, err := a.placeOrLast(r, from, strings.TrimSpace(place))
		if err != nil {
			return History{}, err
		}
		h := History{Place: spelling.Escape(p.Text), Caveat: p.Caveat(r.Moment)}
		h.Count, h.More, err = p.History(ctx, r.Tracked(), limit, func(w inspect.Write) {
			h.Writes = append(h.Writes, w)
			if each != nil {
				each(w)
			}
		})
		slices.SortStableFunc(h.Writes, func(a, b inspect.Write) int { return a.At.Position.Compare(b.At.Position) })
		h.Writes = nearest(h.Writes, from.Position.Tick, limit)
		return h, err
	})
}

// nearest cuts writes that are in order down to a limit.
func nearest(writes []inspect.Write, to engine.Tick, limit int) []inspect.Write {
	for len(writes) > limit {
		if last := len(writes) - 1; writes[0].At.Position.Tick+writes[last].At.Position.Tick < 2*to {
			writes = writes[1:]
		} else {
			writes = writes[:last]
		}
	}
	return writes
}
