package session

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/ttd/ttd/engine"
)

// Event is a decoded event.
type Event struct {
	Number   EventNumber
	Position Position
	PID, TID TID
	Kind     string
	Name     string
	Text     string // as strace would show it
	Detail   string // Text with what each descriptor refers to; set by Session.Events only
	Result   string
	Error    string
	Stream   int // 1 or 2 if it wrote to standard output or error
}

// JSON returns the event as one line, with no line end.
func (e Event) JSON() []byte { return e.object().appendTo(nil) }

func (e Event) object() object {
	return object{}.number("event", uint64(e.Number)).text("position", e.Position.String()).
		integer("pid", int(e.PID)).integer("tid", int(e.TID)).text("kind", e.Kind).text("name", e.Name).
		text("text", e.Text).optional("result", e.Result).optional("error", e.Error)
}

// String returns the event as one line of text.
func (e Event) String() string { return fmt.Sprintf("%6d  %-7d %s", e.Number, e.TID, e.Text) }

func (s *Session) describeEvent(e engine.Event) Event {
	stream, _ := e.Output()
	return Event{
		Number: e.Position.Event, Position: s.momentOf(e), PID: e.PID, TID: e.TID, Kind: string(e.Kind),
		Name: e.Name(), Text: Escape(e.Text(nil)), Result: Escape(e.Result()), Error: e.Error(), Stream: stream,
	}
}

// events is the recording's, with an end when ctx is cancelled.
func (s *Session) events(ctx context.Context, r engine.EventRange) iter.Seq2[engine.Event, error] {
	const checkEvery = 256
	return func(yield func(engine.Event, error) bool) {
		seen := 0
		for event, err := range s.recording.Events(r) {
			if err == nil && seen%checkEvery == 0 {
				err = ctx.Err()
			}
			if seen++; !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// eachMatch visits matching events until visit returns false.
func (s *Session) eachMatch(ctx context.Context, q *Query, r engine.EventRange, visit func(engine.Event) bool) error {
	_, err := whileOpen(ctx, s, func(ctx context.Context) (none struct{}, _ error) {
		var c candidate
		for event, err := range s.events(ctx, r) {
			if c = (candidate{Event: event}); err != nil || q.matches(&c) && !visit(event) {
				return none, err
			}
		}
		return none, nil
	})
	return err
}

// AllEvents yields the matching events of all processes in order.
func (s *Session) AllEvents(ctx context.Context, q *Query) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		err := s.eachMatch(ctx, q, engine.EventRange{}, func(e engine.Event) bool { return yield(s.describeEvent(e), nil) })
		if err != nil {
			yield(Event{}, err)
		}
	}
}

// Events returns up to limit matching events, from a number on (inclusive; 0 for the first, or Backward the last).
// Either way they are returned oldest first.
func (s *Session) Events(ctx context.Context, q *Query, from EventNumber, direction Direction, limit int) ([]Event, error) {
	if limit <= 0 {
		return nil, nil
	}
	var list []Event
	var failure error
	err := s.eachMatch(ctx, q, engine.EventRange{From: from, Backward: direction == Backward}, func(e engine.Event) bool {
		event := s.describeEvent(e)
		event.Detail, failure = s.detail(ctx, e)
		list = append(list, event)
		return len(list) < limit && failure == nil
	})
	if direction == Backward {
		slices.Reverse(list)
	}
	return list, errors.Join(err, failure)
}

// Matches sums up the events that match a query.
type Matches struct {
	Count  uint64
	Sample []Position // all of them, or a few thousand spread evenly
}

// CountMatches reads all the events. If sofar is not nil it is given the running count now and then.
func (s *Session) CountMatches(ctx context.Context, q *Query, sofar func(count uint64)) (Matches, error) {
	const maxSample, reportEvery = 8192, 1 << 14
	var m Matches
	stride := uint64(1)
	err := s.eachMatch(ctx, q, engine.EventRange{}, func(e engine.Event) bool {
		if len(m.Sample) == maxSample {
			for n := range maxSample / 2 {
				m.Sample[n] = m.Sample[2*n]
			}
			m.Sample, stride = m.Sample[:maxSample/2], 2*stride
		}
		if m.Count%stride == 0 {
			m.Sample = append(m.Sample, s.momentOf(e))
		}
		if m.Count++; sofar != nil && (m.Count%reportEvery == 0 || m.Count&(m.Count-1) == 0) {
			sofar(m.Count)
		}
		return true
	})
	return m, err
}

// ErrNoMatch is the error of a search that finds nothing.
var ErrNoMatch = errors.New("no event matches")

// Search moves to the nearest event of any process that matches; a nil query matches all.
// With wrap it goes on from the other end. It fails with ErrNoMatch.
func (s *Session) Search(ctx context.Context, q *Query, direction Direction, wrap bool) (State, error) {
	return s.jump(ctx, func(ctx context.Context) (arrival, error) {
		state := s.State()
		r := engine.EventRange{From: state.Position.Event, Backward: direction == Backward}
		if state.event != 0 {
			r.From = state.event
		}
		var found *engine.Event
		err := s.eachMatch(ctx, q, r, func(e engine.Event) bool {
			if s.momentOf(e) != state.Position && (direction == Forward || e.Position.Event < r.From) {
				found = &e
			}
			return found == nil
		})
		if found == nil && err == nil && wrap {
			r.From = 0
			err = s.eachMatch(ctx, q, r, func(e engine.Event) bool { found = &e; return false })
		}
		switch {
		case err != nil:
			return arrival{}, err
		case found != nil:
			return s.seekEvent(ctx, *found)
		case wrap:
			return arrival{}, ErrNoMatch
		case direction == Backward:
			return arrival{}, fmt.Errorf("%w before the cursor", ErrNoMatch)
		}
		return arrival{}, fmt.Errorf("%w after the cursor", ErrNoMatch)
	})
}
