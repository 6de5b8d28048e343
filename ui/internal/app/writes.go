package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

// findWrite goes to a write of a place, else of the same bytes as just now, else of the selection. Else it asks.
func (m *Model) findWrite(direction session.Direction, place string) {
	which, other := "last", "earlier"
	if direction == session.Forward {
		which, other = "next", "later"
	}
	if place == "" && !m.sameBytes {
		if place = m.focused().Selection().Place; place == "" {
			m.askPlace(which+" write of: ", func(place string) { m.findWrite(direction, place) })
			return
		}
	}
	m.panes.memory.Follow("")
	m.move(work.Slow, "Looking for the "+which+" write", func(ctx context.Context) (session.State, error) {
		name, err := m.traveller.name(place)
		if err != nil {
			return session.State{}, err
		}
		state, err := m.session.SeekWrite(ctx, direction, place)
		if m.traveller.bytes = name; err != nil {
			m.traveller.bytes = "" // the session may still have an older search's
			m.group.Post(func() { m.sameBytes = false })
		}
		return state, err
	}, func(state session.State) {
		if state.Write == nil {
			m.say(fmt.Sprintf("There is no %s write; %s goes back", other, m.keys.Label(action.Undo)))
		}
	})
	m.sameBytes = true
}

// subject returns the place that a key with no argument means: the bytes of the write just found, else what the
// pane in focus has selected.
func (m *Model) subject(selected string) string {
	if write := m.state.Write; m.sameBytes && write != nil {
		return m.placeOf(*write)
	}
	return selected
}

// batch gathers what a scan finds and posts it a few times a second, since the panes sort what they are given.
type batch[T any] struct {
	group  *work.Group
	show   func([]T)
	mu     sync.Mutex
	items  []T
	closed bool
}

func (b *batch[T]) add(item T) {
	const interval = 100 * time.Millisecond
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.items = append(b.items, item); len(b.items) == 1 {
		time.AfterFunc(interval, func() { b.post(false) })
	}
}

func (b *batch[T]) post(last bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if items := b.items; !b.closed && len(items) > 0 {
		b.group.Post(func() { b.show(items) })
	}
	b.items, b.closed = nil, b.closed || last
}

func (m *Model) findHistory(place string) {
	if place == "" && !m.sameBytes {
		if place = m.focused().Selection().Place; place == "" {
			m.askPlace("history of: ", m.findHistory)
			return
		}
	}
	history := &m.panes.history
	found := &batch[session.Write]{group: m.group, show: func(writes []session.Write) {
		history.Add(writes)
		m.showMarks()
	}}
	m.focus(layout.History)
	m.submit(work.Slow, "Finding every write", func(ctx context.Context) (func(), error) {
		label, err := m.traveller.name(place)
		if err != nil {
			return nil, err
		}
		m.group.Post(func() { history.Begin(label) })
		all, err := m.session.History(ctx, place, found.add)
		if found.post(true); err != nil {
			m.group.Post(history.Stop)
		}
		return func() {
			history.End(all)
			m.showMarks()
		}, err
	}, nil)
}

func (m *Model) addLog(arguments string) {
	if arguments == "" {
		typed := m.focused().Selection().Location
		if typed != "" {
			typed = filepath.Base(typed) + ", "
		}
		q := m.ask("log ", typed, m.addLog)
		q.Example = "LOCATION, EXPRESSION, …"
		m.completeAs(q, "log ")
		return
	}
	parts := session.SplitArguments(arguments)
	if len(parts) < 2 || slices.Contains(parts, "") {
		m.report(errors.New("a log needs a location, a comma and what to print: log list.c:40, n->size"))
		return
	}
	log := &pane.Log{Log: session.Log{Location: parts[0], Expressions: parts[1:]}}
	output := &m.panes.output
	found := &batch[session.LogHit]{group: m.group, show: func(hits []session.LogHit) {
		log.Hits = append(log.Hits, hits...)
		output.Update()
	}}
	output.AddLog(log)
	m.focus(layout.Output)
	m.submit(work.Slow, "Logging", func(ctx context.Context) (func(), error) {
		all, err := m.session.Log(ctx, parts[0], parts[1:], found.add)
		found.post(true)
		return func() {
			log.Log, log.Progress = all, pane.Complete
			output.Update()
		}, err
	}, func() {
		if log.Progress = pane.Stopped; len(log.Hits) == 0 {
			output.RemoveLog(log)
		}
	})
}
