package app

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

const (
	minEventReach = 150 // events read on each side of the view
	outputLines   = 5000
)

// search keeps the Events pane supplied, and moves among the events that match.
type search struct {
	session       *session.Session
	screen        *screen
	prompts       *prompter
	worker        *worker
	axis          *axis
	mover         *mover
	filter        *session.Query // of the pane
	last          *session.Query // for next and previous match; it outlives the filter
	page, counter work.Slot
}

// load reads the page that the Events pane asks for, if it asks for one.
func (s *search) load(request pane.Request) {
	wanted, ok := request.(pane.LoadEvents)
	if !ok {
		return
	}
	around, filter, reach := wanted.Around, s.filter, max(minEventReach, 2*s.screen.height)
	s.page.Start(s.worker.group, func(ctx context.Context, post func(func())) {
		read := func(from session.EventNumber, direction session.Direction) ([]session.Event, error) {
			if filter == nil {
				return s.session.FoldedEvents(ctx, from, direction, reach)
			}
			return s.session.Events(ctx, filter, from, direction, reach)
		}
		var before, after []session.Event
		var errBefore, errAfter error
		if around != 0 {
			after, errAfter = read(around, session.Forward)
		}
		if around != 1 {
			before, errBefore = read(max(around, 1)-1, session.Backward)
		}
		page := pane.EventPage{
			Events: append(before, after...), First: len(before) < reach, Last: len(after) < reach, Err: errors.Join(errBefore, errAfter),
		}
		post(func() { s.screen.panes.events.SetPage(page) })
	})
}

func (s *search) setFilter(filter *session.Query) {
	s.filter, s.axis.matches = filter, nil
	s.axis.showMarks()
	if filter == nil {
		s.counter.Stop()
		s.load(s.screen.panes.events.SetFilter(""))
		return
	}
	s.load(s.screen.panes.events.SetFilter(filter.String()))
	s.counter.Start(s.worker.group, func(ctx context.Context, post func(func())) {
		stop := s.followReplay(filter, post)
		matches, err := s.session.CountMatches(ctx, filter, func(count uint64) {
			post(func() { s.screen.panes.events.SetMatches(count, false) })
		})
		stop()
		var notes []string
		if err == nil {
			notes, err = s.session.QueryNotes(ctx, filter)
		}
		post(func() {
			s.screen.panes.events.Notes = notes
			s.screen.panes.events.SetReplayed(0, false)
			s.screen.panes.events.SetMatches(matches.Count, err == nil)
			s.axis.matches = matches.Sample
			s.axis.showMarks()
			s.screen.report(err)
		})
	})
}

// followReplay shows the progress of the replay that a filter needs, if it needs one, until stop.
func (s *search) followReplay(filter *session.Query, post func(func())) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		for ticks := time.Tick(frameInterval); ; {
			select {
			case <-ticks:
				done, replaying := s.session.QueryProgress(filter)
				post(func() { s.screen.panes.events.SetReplayed(done, replaying) })
			case stopped <- struct{}{}:
				return
			}
		}
	}()
	return func() { <-stopped }
}

// subject returns the event that a key means. If there is none, it says so.
func (s *search) subject() (session.Event, bool) {
	event, ok := s.screen.panes.events.Selected()
	if !ok {
		s.screen.say("No event is selected")
	}
	return event, ok
}

// narrow lists only the life of the selected event's descriptor.
func (s *search) narrow() {
	event, ok := s.subject()
	if !ok {
		return
	}
	query, err := session.ParseQuery(event.Life)
	if event.Life == "" || err != nil {
		s.screen.say(fmt.Sprintf("Event %d (%s) is not on a descriptor", event.Number, event.Name))
		return
	}
	s.screen.focus(layout.Events)
	s.setFilter(query)
	s.load(s.screen.panes.events.Select(event.Number))
}

// showData opens the selected event's data at the match of the last search. In Data it changes the form.
func (s *search) showData() {
	if s.screen.active == layout.Data {
		s.screen.panes.data.Act(action.EventData)
	} else if event, ok := s.subject(); ok {
		s.readData(event.Number, s.last, -pane.DataWindow/2, func(data session.EventData) {
			s.screen.panes.data.Open(data)
			s.screen.focus(layout.Data)
		})
	}
}

func (s *search) loadData(r pane.LoadData) {
	s.readData(r.Event, nil, r.Offset, s.screen.panes.data.SetWindow)
}

func (s *search) readData(n session.EventNumber, q *session.Query, offset int64, show func(session.EventData)) {
	s.worker.submit(work.Slow, "Reading the data", func(ctx context.Context) (func(), error) {
		data, err := s.session.EventData(ctx, n, q, offset, pane.DataWindow)
		return func() { show(data) }, err
	}, nil)
}

// filterBy filters the events by a query's text. Text that is no query leaves the filter as it was.
func (s *search) filterBy(line string) error {
	if strings.TrimSpace(line) == "" {
		s.setFilter(nil)
		return nil
	}
	query, err := session.ParseQuery(line)
	if err == nil && (s.filter == nil || s.filter.String() != query.String()) {
		s.setFilter(query)
	}
	return err
}

func (s *search) start(line string) {
	s.screen.reveal(layout.Events)
	if line != "" {
		if err := s.filterBy(line); err != nil {
			s.screen.report(err)
			return
		}
		s.last = s.filter
		s.screen.focus(layout.Events)
		s.goToMatch(session.Forward)
		return
	}
	before := s.filter
	q := s.prompts.ask("/", "", s.start)
	q.Example = `text, "a phrase", /regexp/, name:read|write, path:.conf, err:any, fd:1, -term`
	q.cancelled = func() { s.setFilter(before) }
	q.edited = func(line string) {
		if err := s.filterBy(line); err != nil {
			q.Problem = err.Error()
		}
	}
}

func (s *search) goToMatch(direction session.Direction) {
	query := s.last
	if query == nil {
		s.start("")
		return
	}
	s.mover.move(work.Slow, "Searching", func(ctx context.Context) (session.State, error) {
		return s.session.Search(ctx, query, direction, true)
	}, nil)
}

func (s *search) goToEvent(direction session.Direction) {
	s.mover.move(work.Slow, "Seeking", func(ctx context.Context) (session.State, error) {
		state, err := s.session.Search(ctx, session.WithoutNoise(), direction, false)
		if errors.Is(err, session.ErrNoMatch) {
			err = errors.New("there are no more events that way")
		}
		return state, err
	}, nil)
}

// output keeps the Output pane supplied, while it is in view.
type output struct {
	session *session.Session
	screen  *screen
	group   *work.Group
	at      session.Position
	logging bool
	loader  work.Slot
}

func (o *output) load() {
	at, logging := o.screen.state.Position, o.screen.panes.output.Logging()
	if !o.screen.visible(layout.Output) || at == o.at && logging == o.logging {
		return
	}
	o.at, o.logging = at, logging
	o.loader.Start(o.group, func(ctx context.Context, post func(func())) {
		var printed pane.Printed
		printed.Before, printed.Err = o.session.Output(ctx, at, outputLines)
		printed.Partial = len(printed.Before) == outputLines
		images := o.session.ProcessOf(at.Image).Images
		if logging && printed.Err == nil && len(images) > 0 {
			printed.After, printed.Err = o.session.Output(ctx, images[len(images)-1].End, outputLines)
			printed.Partial = printed.Partial || len(printed.After) == outputLines
			for len(printed.After) > 0 && printed.After[0].Position.Event < at.Event {
				printed.After = printed.After[1:]
			}
		}
		post(func() { o.screen.panes.output.SetPrinted(at, printed) })
	})
}
