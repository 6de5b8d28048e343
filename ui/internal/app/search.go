package app

import (
	"context"
	"errors"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

const (
	minEventReach = 150 // events read on each side of the view
	outputLines   = 5000
)

// search keeps the Events pane supplied.
type search struct {
	filter        *session.Query // of the pane
	last          *session.Query // for next and previous match; it outlives the filter
	sample        []session.Position
	page, counter work.Slot
}

func (m *Model) loadEvents(around session.EventNumber) {
	filter, reach := m.search.filter, max(minEventReach, 2*m.screen.height)
	m.search.page.Start(m.group, func(ctx context.Context, post func(func())) {
		var before, after []session.Event
		var errBefore, errAfter error
		if around != 0 {
			after, errAfter = m.session.Events(ctx, filter, around, session.Forward, reach)
		}
		if around != 1 {
			before, errBefore = m.session.Events(ctx, filter, max(around, 1)-1, session.Backward, reach)
		}
		page := pane.EventPage{
			Events: append(before, after...), First: len(before) < reach, Last: len(after) < reach, Err: errors.Join(errBefore, errAfter),
		}
		post(func() { m.panes.events.SetPage(page) })
	})
}

func (m *Model) setFilter(filter *session.Query) {
	m.search.filter, m.search.sample = filter, nil
	m.showMarks()
	if filter == nil {
		m.search.counter.Stop()
		m.grant(m.panes.events.SetFilter(""))
		return
	}
	m.grant(m.panes.events.SetFilter(filter.String()))
	m.search.counter.Start(m.group, func(ctx context.Context, post func(func())) {
		matches, err := m.session.CountMatches(ctx, filter, func(count uint64) {
			post(func() { m.panes.events.SetMatches(count, false) })
		})
		post(func() {
			m.panes.events.SetMatches(matches.Count, err == nil)
			m.search.sample = matches.Sample
			m.showMarks()
			m.report(err)
		})
	})
}

// filterBy filters the events by a query's text. Text that is no query leaves the filter as it was.
func (m *Model) filterBy(line string) error {
	if strings.TrimSpace(line) == "" {
		m.setFilter(nil)
		return nil
	}
	query, err := session.ParseQuery(line)
	if err == nil && (m.search.filter == nil || m.search.filter.String() != query.String()) {
		m.setFilter(query)
	}
	return err
}

func (m *Model) startSearch(line string) {
	m.reveal(layout.Events)
	if line != "" {
		if err := m.filterBy(line); err != nil {
			m.report(err)
			return
		}
		m.search.last = m.search.filter
		m.focus(layout.Events)
		m.goToMatch(session.Forward)
		return
	}
	before := m.search.filter
	q := m.ask("/", "", m.startSearch)
	q.Example = `text, "a phrase", /regexp/, name:openat, err:any, fd:1, kind:signal, -term`
	q.cancelled = func() { m.setFilter(before) }
	q.edited = func(line string) {
		if err := m.filterBy(line); err != nil {
			q.Problem = err.Error()
		}
	}
}

func (m *Model) goToMatch(direction session.Direction) {
	query := m.search.last
	if query == nil {
		m.startSearch("")
		return
	}
	m.move(work.Slow, "Searching", func(ctx context.Context) (session.State, error) {
		return m.session.Search(ctx, query, direction, true)
	}, nil)
}

func (m *Model) goToEvent(direction session.Direction) {
	m.move(work.Slow, "Seeking", func(ctx context.Context) (session.State, error) {
		state, err := m.session.Search(ctx, nil, direction, false)
		if errors.Is(err, session.ErrNoMatch) {
			err = errors.New("there are no more events that way")
		}
		return state, err
	}, nil)
}

// output keeps the Output pane supplied, while it is in view.
type output struct {
	at      session.Position
	logging bool
	loader  work.Slot
}

func (m *Model) loadOutput() {
	at, logging := m.state.Position, m.panes.output.Logging()
	if !m.visible(layout.Output) || at == m.output.at && logging == m.output.logging {
		return
	}
	m.output.at, m.output.logging = at, logging
	m.output.loader.Start(m.group, func(ctx context.Context, post func(func())) {
		var printed pane.Printed
		printed.Before, printed.Err = m.session.Output(ctx, at, outputLines)
		printed.Partial = len(printed.Before) == outputLines
		if images := m.session.ProcessOf(at.Image).Images; logging && printed.Err == nil && len(images) > 0 {
			printed.After, printed.Err = m.session.Output(ctx, images[len(images)-1].End, outputLines)
			printed.Partial = printed.Partial || len(printed.After) == outputLines
			for len(printed.After) > 0 && printed.After[0].Position.Event < at.Event {
				printed.After = printed.After[1:]
			}
		}
		post(func() { m.panes.output.SetPrinted(at, printed) })
	})
}
