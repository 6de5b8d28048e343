package analysis

import (
	"context"
	"fmt"
	"io"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
)

// EventData is a part of what a call read or wrote.
type EventData struct {
	Event  engine.EventNumber
	Name   string // of the call
	Size   int64  // of the whole
	Offset int64
	Bytes  []byte // not escaped
	// MatchStart and MatchEnd are the offsets of the query's first match, and equal if there is none.
	MatchStart, MatchEnd int64
}

// EventData returns up to length bytes from an offset on. A negative offset counts back from the query's match, and is
// rounded down to a row of a hex dump.
func (a *Analyst) EventData(ctx context.Context, n engine.EventNumber, q *events.Query, offset, length int64) (EventData, error) {
	return cursor.Use(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, _ cursor.State) (EventData, error) {
		event, err := r.Recording.File.Event(n)
		if err != nil {
			return EventData{}, err
		}
		whole, err := wholeData(ctx, r, event)
		if err != nil {
			return EventData{}, err
		}
		match, _ := q.FindIn(ctx, whole)
		if offset < 0 {
			offset = max(match.Start+offset, 0) &^ 15
		}
		if offset >= whole.Size() {
			return EventData{}, fmt.Errorf("event %d has only %d bytes of data", n, whole.Size())
		}
		data := EventData{Event: n, Name: event.Name(), Size: whole.Size(), Offset: offset, MatchStart: match.Start, MatchEnd: match.End}
		if data.Bytes, err = io.ReadAll(io.NewSectionReader(whole, offset, max(length, 0))); err != nil {
			return EventData{}, err
		}
		return data, ctx.Err()
	})
}

func wholeData(ctx context.Context, r *cursor.Replay, event engine.Event) (*io.SectionReader, error) {
	if _, source := event.Data(); source == engine.InKernel {
		return nil, fmt.Errorf("event %d (%s) moved its data inside the kernel, so the recording does not hold it", event.Position.Event, event.Name())
	}
	data, err := r.Engine.EventData(ctx, event)
	if data == nil && err == nil {
		err = fmt.Errorf("event %d (%s) read and wrote no data", event.Position.Event, event.Name())
	}
	return data, err
}
