package session

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/events"
)

// Outcome says how the process ended: "exit 0", "SIGSEGV", "cut short", or "ran on" once ttd let go.
func (p Process) Outcome() string { return events.Process(p).Outcome() }

// Processes lists the processes in the order in which they started.
func (s *Session) Processes() []Process {
	return convert(s.recording.Processes, func(p events.Process) Process { return Process(p) })
}

// ProcessOf returns the process that an image belongs to.
func (s *Session) ProcessOf(image ImageID) Process { return Process(s.recording.ProcessOf(image)) }

// JSON returns the event as one line, with no line end.
func (e Event) JSON() []byte { return api.Encode(events.Event(e).Reply()) }

// String returns the event as one line of text.
func (e Event) String() string {
	return fmt.Sprintf("%6d  %-7d %8.3fs  %s%s", e.Number, e.TID, e.Time.Seconds(), e.Text, e.Took())
}

// Took shows a call's duration as strace does, after a space. It is empty for what took under a millisecond.
func (e Event) Took() string { return events.Event(e).Took() }

// ParseQuery reads terms such as `name:openat -err:ENOENT "some text" /regexp/`.
func ParseQuery(text string) (*Query, error) {
	q, err := events.ParseQuery(text)
	return (*Query)(q), err
}

// String returns the text that was parsed.
func (q *Query) String() string { return (*events.Query)(q).String() }

// AllEvents yields the matching events of all processes in order.
func (s *Session) AllEvents(ctx context.Context, q *Query) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		if err := s.recording.EachMatch(ctx, (*events.Query)(q), func(e events.Event) bool { return yield(Event(e), nil) }); err != nil {
			yield(Event{}, err)
		}
	}
}

// Events returns up to limit matching events, from a number on (inclusive; 0 for the first, or Backward the last).
// Either way they are returned oldest first.
func (s *Session) Events(ctx context.Context, q *Query, from EventNumber, direction Direction, limit int) ([]Event, error) {
	return s.page(ctx, events.Page{Query: (*events.Query)(q), From: from, Direction: direction, Limit: limit})
}

// FoldedEvents is Events with no query, and one entry for each run of cpuid and rdtsc.
func (s *Session) FoldedEvents(ctx context.Context, from EventNumber, direction Direction, limit int) ([]Event, error) {
	return s.page(ctx, events.Page{From: from, Direction: direction, Limit: limit, Fold: true})
}

// WithoutNoise returns the query for the events that FoldedEvents never folds.
func WithoutNoise() *Query { return (*Query)(events.WithoutNoise()) }

func (s *Session) page(ctx context.Context, p events.Page) ([]Event, error) {
	all, err := s.recording.Page(ctx, p)
	return convert(all, func(e events.Event) Event { return Event(e) }), err
}

// QueryProgress reports whether a replay is under way for a query, to see data that the log lacks, and its share done.
func (s *Session) QueryProgress(q *Query) (done float64, replaying bool) {
	return s.recording.ReplayProgress((*events.Query)(q))
}

// QueryNotes says why a query that has just been run may have found less than was meant.
func (s *Session) QueryNotes(ctx context.Context, q *Query) ([]string, error) {
	return s.recording.Notes(ctx, (*events.Query)(q))
}

// EventData returns up to length of the bytes that a call read or wrote, from an offset on. If the query, which may be
// nil, matches in them, a negative offset counts back from the match. It does not move the cursor.
func (s *Session) EventData(ctx context.Context, n EventNumber, q *Query, offset, length int64) (EventData, error) {
	data, err := s.analyst.EventData(ctx, n, (*events.Query)(q), offset, length)
	return EventData(data), err
}

// CountMatches reads all the events. If sofar is not nil it is given the running count now and then.
func (s *Session) CountMatches(ctx context.Context, q *Query, sofar func(count uint64)) (Matches, error) {
	m, err := s.recording.CountMatches(ctx, (*events.Query)(q), sofar)
	return Matches(m), err
}

// Output returns the last lines, at most limit, that all processes had printed before a position.
func (s *Session) Output(ctx context.Context, before Position, limit int) ([]OutputLine, error) {
	all, err := s.recording.Catalog.Output(ctx, before, limit)
	return convert(all, func(l events.OutputLine) OutputLine { return OutputLine(l) }), err
}

// Timeline lays one process along an axis from 0 to 1 that blends ticks with the count of events.
// It never changes, and is safe for concurrent use.
type Timeline struct {
	Process Process
	Ticks   uint64 // in all its images
	Events  uint64

	timeline *events.Timeline
}

// Timeline returns the timeline of the process that an image belongs to. The first call reads all its events.
func (s *Session) Timeline(ctx context.Context, image ImageID) (*Timeline, error) {
	t, err := s.timelines.Of(ctx, image)
	if err != nil {
		return nil, err
	}
	return &Timeline{Process(t.Process), t.Ticks, t.Events, t}, nil
}

// Fraction places a position on the axis, at once. One in another process is placed by its event number.
func (t *Timeline) Fraction(p Position) float64 { return t.timeline.Fraction(p) }

// Estimate says at once about what lies at a point of the axis.
func (t *Timeline) Estimate(x float64) Point { return Point(t.timeline.Estimate(x)) }

// Strip is a part of a timeline, cut into columns.
type Strip struct {
	Threads   []Lane // of this process, oldest first
	Processes []Lane // the others that are alive in this part
	Density   []int  // events in each column
	Signals   []bool
	Output    []bool
	Times     []time.Duration // at which each column begins, from the start of the recording
	Waits     []Wait          // the longest first
}

// Strip sums up the axis between two fractions. When zoomed far in it reads a few events.
func (t *Timeline) Strip(ctx context.Context, from, to float64, columns int) (Strip, error) {
	s, err := t.timeline.Strip(ctx, from, to, columns)
	wait := func(w events.Wait) Wait { return Wait(w) }
	lane := func(l events.Lane) Lane { return Lane(l) }
	return Strip{convert(s.Threads, lane), convert(s.Processes, lane), s.Density, s.Signals, s.Output, s.Times, convert(s.Waits, wait)}, err
}
