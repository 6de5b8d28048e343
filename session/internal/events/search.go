package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/symbols/spelling"
)

// Event is a decoded event.
type Event struct {
	Number   engine.EventNumber
	Position engine.Position
	PID, TID engine.TID
	Kind     string
	Name     string
	Text     string // as strace would show it
	Detail   string // Text with what each descriptor refers to; set by Session.Events only
	Result   string
	Error    string
	Stream   int // 1 or 2 if it wrote to standard output or error
}

// Reply returns the event as scripts read it.
func (e Event) Reply() api.Event {
	return api.Event{
		Event: e.Number, Position: e.Position.String(), PID: e.PID, TID: e.TID, Kind: api.Text(e.Kind), Name: api.Text(e.Name),
		Text: api.Text(e.Text), Result: api.Text(e.Result), Error: api.Text(e.Error),
	}
}

// Describe decodes an event, all but its Detail.
func (r *Recording) Describe(e engine.Event) Event {
	stream, _ := e.Output()
	return Event{
		Number: e.Position.Event, Position: r.MomentOf(e), PID: e.PID, TID: e.TID, Kind: string(e.Kind),
		Name: e.Name(), Text: spelling.Escape(e.Text(nil)), Result: spelling.Escape(e.Result()), Error: e.Error(), Stream: stream,
	}
}

// eachMatch visits matching events until visit returns false.
func (r *Recording) eachMatch(ctx context.Context, q *Query, within engine.EventRange, visit func(engine.Event) bool) error {
	_, err := WhileOpen(ctx, r, func(ctx context.Context) (none struct{}, _ error) {
		var c candidate
		for event, err := range r.Events(ctx, within) {
			c = candidate{Event: event}
			if err != nil || q.matches(&c) && !visit(event) {
				return none, err
			}
		}
		return none, nil
	})
	return err
}

// Matches sums up the events that match a query.
type Matches struct {
	Count  uint64
	Sample []engine.Position // all of them, or a few thousand spread evenly
}

// CountMatches reads all the events. If sofar is not nil it is given the running count now and then.
func (r *Recording) CountMatches(ctx context.Context, q *Query, sofar func(count uint64)) (Matches, error) {
	const maxSample, reportEvery = 8192, 1 << 14
	var m Matches
	interval := uint64(1)
	err := r.eachMatch(ctx, q, engine.EventRange{}, func(e engine.Event) bool {
		if len(m.Sample) == maxSample {
			for n := range maxSample / 2 {
				m.Sample[n] = m.Sample[2*n]
			}
			m.Sample, interval = m.Sample[:maxSample/2], 2*interval
		}
		if m.Count%interval == 0 {
			m.Sample = append(m.Sample, r.MomentOf(e))
		}
		m.Count++
		if sofar != nil && (m.Count%reportEvery == 0 || m.Count&(m.Count-1) == 0) {
			sofar(m.Count)
		}
		return true
	})
	return m, err
}

// EachMatch visits the matching events of all processes in order, until visit returns false.
func (r *Recording) EachMatch(ctx context.Context, q *Query, visit func(Event) bool) error {
	return r.eachMatch(ctx, q, engine.EventRange{}, func(e engine.Event) bool { return visit(r.Describe(e)) })
}

// ErrNoMatch is the error of a search that finds nothing.
var ErrNoMatch = errors.New("no event matches")

// Search returns the nearest match to a position, which is at the given event unless that is 0.
// With wrap it goes on from the other end.
func (r *Recording) Search(ctx context.Context, q *Query, from engine.Position, event engine.EventNumber, direction engine.Direction, wrap bool) (*engine.Event, error) {
	within := engine.EventRange{From: cmp.Or(event, from.Event), Backward: direction == engine.Backward}
	var found *engine.Event
	err := r.eachMatch(ctx, q, within, func(e engine.Event) bool {
		if r.MomentOf(e) != from && (direction == engine.Forward || e.Position.Event < within.From) {
			found = &e
		}
		return found == nil
	})
	if found == nil && err == nil && wrap {
		within.From = 0
		err = r.eachMatch(ctx, q, within, func(e engine.Event) bool { found = &e; return false })
	}
	switch {
	case found != nil || err != nil:
		return found, err
	case wrap:
		return nil, ErrNoMatch
	case direction == engine.Backward:
		return nil, fmt.Errorf("%w before the cursor", ErrNoMatch)
	}
	return nil, fmt.Errorf("%w after the cursor", ErrNoMatch)
}
