package events

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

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
	Text     string // as strace -y would show it
	Detail   string // Text with shorter names for descriptors; set only in a page, as is Life
	Life     string // the query for all calls on what its descriptor is open on, if it has one
	Result   string
	Error    string
	Stream   int // 1 or 2 if it wrote to standard output or error

	Time     time.Duration // from the start of the recording; for a call, when it began
	Duration time.Duration // of a call
}

// Reply returns the event as scripts read it.
func (e Event) Reply() api.Event {
	reply := api.Event{
		Event: e.Number, Position: e.Position.String(), PID: e.PID, TID: e.TID, Kind: api.Text(e.Kind), Name: api.Text(e.Name),
		Text: api.Text(e.Text), Result: api.Text(e.Result), Error: api.Text(e.Error), Time: seconds(e.Time),
	}
	if e.Kind == string(engine.SyscallEvent) {
		reply.Duration = new(seconds(e.Duration))
	}
	return reply
}

// seconds divides once, so that JSON has no more digits than the time does.
func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// Took shows a call's duration as strace does, and is empty for what took under a millisecond.
func (e Event) Took() string {
	if e.Duration < time.Millisecond {
		return ""
	}
	return fmt.Sprintf(" <%.3fs>", e.Duration.Seconds())
}

// Describe decodes an event, all but what only Page sets.
func (r *Recording) Describe(ctx context.Context, e engine.Event) (Event, error) {
	return WhileOpen(ctx, r, func(ctx context.Context) (Event, error) {
		c := r.newCandidate(ctx)
		c.moveTo(e)
		event := c.describe()
		return event, c.err
	})
}

func (c *candidate) describe() Event {
	stream, _ := c.Output()
	return Event{
		Number: c.Position.Event, Position: c.recording.MomentOf(c.Event), PID: c.PID, TID: c.TID, Kind: string(c.Kind),
		Name: c.Name(), Text: spelling.Escape(c.fullText()), Result: spelling.Escape(c.Result()), Error: c.Error(), Stream: stream,
		Time: c.Time(), Duration: c.Duration(),
	}
}

// eachMatch visits matching events, unfinished calls included, until visit returns false.
func (r *Recording) eachMatch(ctx context.Context, q *Query, within engine.EventRange, visit func(*candidate) bool) error {
	return r.eachMatchWhile(ctx, q, within, func(engine.Event) bool { return true }, visit)
}

// eachMatchWhile also ends at the first event, matching or not, that fails a test.
func (r *Recording) eachMatchWhile(ctx context.Context, q *Query, within engine.EventRange, while func(engine.Event) bool, visit func(*candidate) bool) error {
	within.Unfinished = true
	_, err := WhileOpen(ctx, r, func(ctx context.Context) (none struct{}, _ error) {
		var search *dataSearch
		c := r.newCandidate(ctx)
		for event, err := range r.Events(ctx, within) {
			if err != nil || !while(event) {
				return none, err
			}
			c.moveTo(event)
			v := q.judge(c)
			if v == undecided {
				if search == nil {
					search = r.searches.use(q)
					defer search.release()
				}
				v = search.decide(c)
			}
			if c.err != nil || v == match && !visit(c) {
				return none, c.err
			}
		}
		return none, cmp.Or(c.err, ctx.Err())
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
	const reportEvery = 1 << 14
	var m Sample
	err := r.eachMatch(ctx, q, engine.EventRange{}, func(c *candidate) bool {
		m.Add(r.MomentOf(c.Event))
		if sofar != nil && (m.Count%reportEvery == 0 || m.Count&(m.Count-1) == 0) {
			sofar(m.Count)
		}
		return true
	})
	return Matches{m.Count, m.Positions}, err
}

// EachMatch visits the matching events of all processes in order, until visit returns false.
func (r *Recording) EachMatch(ctx context.Context, q *Query, visit func(Event) bool) error {
	return r.eachMatch(ctx, q, engine.EventRange{}, func(c *candidate) bool {
		event := c.describe()
		return c.err == nil && visit(event)
	})
}

// ErrNoMatch is the error of a search that finds nothing.
var ErrNoMatch = errors.New("no event matches")

// Search returns the nearest match to a position, which is at the given event unless that is 0.
// With wrap it goes on from the other end.
func (r *Recording) Search(ctx context.Context, q *Query, from engine.Position, event engine.EventNumber, direction engine.Direction, wrap bool) (*engine.Event, error) {
	r.seeking.Store(q)
	defer r.seeking.Store(nil)
	within := engine.EventRange{From: cmp.Or(event, r.firstEventFrom(from)), Backward: direction == engine.Backward}
	atUnfinished := event != 0 && event < from.Event && from != r.Image(from.Image).Start
	var found *engine.Event
	take := func(c *candidate) bool { found = new(c.Event); return false }
	err := r.eachMatch(ctx, q, within, func(c *candidate) bool {
		n := c.Position.Event
		here := r.MomentOf(c.Event) == from
		if _, unfinished := c.CutOff(); unfinished || atUnfinished { // they share a moment, and are visited in turn
			here = n == event
		}
		return here || direction == engine.Backward && n >= within.From || take(c)
	})
	if found == nil && err == nil && wrap {
		within.From = 0
		err = r.eachMatch(ctx, q, within, take)
	}
	if found != nil || err != nil {
		return found, err
	}
	where := " after the cursor"
	if wrap {
		where = ""
	} else if direction == engine.Backward {
		where = " before the cursor"
	}
	notes, err := r.Notes(ctx, q)
	return nil, cmp.Or(err, fmt.Errorf("%w%s", ErrNoMatch, strings.Join(append([]string{where}, notes...), "; ")))
}

// firstEventFrom returns the number of the first event at or after a position. Calls that never returned are numbered
// below the position's own, if that is of the event that ends them.
func (r *Recording) firstEventFrom(from engine.Position) engine.EventNumber {
	first := from.Event
	for e, err := range r.File.Events(engine.EventRange{Image: from.Image, From: max(first, 2) - 1, Backward: true, Unfinished: true}) {
		if end, unfinished := e.CutOff(); err != nil || !unfinished || end.Event != from.Event || end == from {
			break
		}
		first = e.Position.Event
	}
	return first
}

// SearchProgress is ReplayProgress for the Search that is running, if one is.
func (r *Recording) SearchProgress() (done float64, replaying bool) {
	return r.ReplayProgress(r.seeking.Load())
}
