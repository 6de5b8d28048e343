package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

// analysis asks about the whole run: the writes to a place, the origin of a value, and logs.
type analysis struct {
	session   *session.Session
	keys      *action.Keymap
	screen    *screen
	prompts   *prompter
	worker    *worker
	axis      *axis
	mover     *mover
	lastPlace string // of the last search for a write, if that succeeded; it belongs to the queue's goroutine
}

// placeName returns a place, or for an empty one the place whose bytes the session will use again.
func (a *analysis) placeName(place string) (string, error) {
	if place = cmp.Or(place, a.lastPlace); place == "" {
		return "", errors.New("name a place: there is no earlier search for a write to go on with")
	}
	return place, nil
}

// access is what a search of a place looks for.
type access struct {
	noun string
	seek func(*session.Session, context.Context, session.Direction, string) (session.State, error)
}

var (
	writes = access{"write", (*session.Session).SeekWrite}
	reads  = access{"read", (*session.Session).SeekRead}
)

// findAccess goes to a write or read of a place, else of the same bytes as just now, else of the selection. Else it asks.
func (a *analysis) findAccess(kind access, direction session.Direction, place string) {
	which, other := "last", "earlier"
	if direction == session.Forward {
		which, other = "next", "later"
	}
	if place == "" && !a.screen.sameBytes {
		if place = a.screen.focused().Selection().Place; place == "" {
			a.prompts.askPlace(which+" "+kind.noun+" of: ", func(place string) { a.findAccess(kind, direction, place) })
			return
		}
	}
	a.screen.panes.memory.Follow("")
	a.mover.move(work.Slow, "Looking for the "+which+" "+kind.noun, func(ctx context.Context) (session.State, error) {
		name, err := a.placeName(place)
		if err != nil {
			return session.State{}, err
		}
		state, err := kind.seek(a.session, ctx, direction, place)
		a.lastPlace = name
		if err != nil {
			a.lastPlace = "" // the session may still have an older search's
			a.worker.group.Post(func() { a.screen.sameBytes = false })
		}
		return state, err
	}, func(state session.State) {
		if state.Write == nil && state.Stop == session.StopDone { // the cursor has stayed
			a.screen.say("There is " + state.Note)
		} else if state.Write == nil && state.Read == nil {
			a.screen.say(fmt.Sprintf("There is no %s %s; %s goes back", other, kind.noun, a.keys.Label(action.Undo)))
		}
	})
	a.screen.sameBytes = true
}

func (a *analysis) findHistory(place string) {
	if place == "" && !a.screen.sameBytes {
		if place = a.screen.focused().Selection().Place; place == "" {
			a.prompts.askPlace("history of: ", a.findHistory)
			return
		}
	}
	history := &a.screen.panes.history
	found := &batch[session.Write]{group: a.worker.group, show: func(writes []session.Write) {
		history.Add(writes)
		a.axis.showMarks()
	}}
	a.screen.focus(layout.History)
	a.worker.submit(work.Slow, "Finding every write", func(ctx context.Context) (func(), error) {
		label, err := a.placeName(place)
		if err != nil {
			return nil, err
		}
		a.worker.group.Post(func() { history.Begin(label) })
		all, err := a.session.History(ctx, place, found.add)
		found.post(true)
		if err != nil {
			a.worker.group.Post(history.Stop)
		}
		return func() {
			history.End(all)
			a.axis.showMarks()
		}, err
	}, nil)
}

// findOrigin explains a place, else the selection, else the value about to be written or the bad address of a fault.
func (a *analysis) findOrigin(place string) {
	if !a.screen.sameBytes {
		place = cmp.Or(place, a.screen.focused().Selection().Value)
	} else if read := a.screen.state.Read; read != nil {
		place = cmp.Or(place, fmt.Sprintf("%#x:%d", read.Span.Addr, read.Span.Len))
	}
	if place == "" && !a.screen.sameBytes && a.screen.state.OriginSubject() == "" {
		a.prompts.askPlace("origin of: ", a.findOrigin)
		return
	}
	a.worker.submit(work.Slow, "Following the value back", func(ctx context.Context) (func(), error) {
		subject := cmp.Or(place, a.session.State().OriginSubject())
		if subject == "" {
			return nil, errors.New("name a place: no instruction is about to write here")
		}
		chain, err := a.session.Origin(ctx, place)
		links := a.withSource(chain)
		return func() {
			a.screen.panes.origin.Set(subject, links)
			a.screen.focus(layout.Origin)
		}, err
	}, nil)
}

func (a *analysis) followOperand(number int) {
	a.worker.submit(work.Slow, "Following the operand back", func(ctx context.Context) (func(), error) {
		chain, err := a.session.FollowOperand(ctx, number)
		links := a.withSource(chain)
		return func() { a.screen.panes.origin.Open(number, links) }, err
	}, nil)
}

func (a *analysis) withSource(chain []session.Link) []pane.Link {
	links := make([]pane.Link, len(chain))
	for i, link := range chain {
		links[i].Link = link
		if source := a.worker.reader.Source(link.Own.File); source.Has(link.Own.Line) {
			line := source.Text.Line(link.Own.Line - 1)
			indent := len(line.String()) - len(strings.TrimLeft(line.String(), " "))
			links[i].Source = line.Cut(indent, line.Width())
		}
	}
	return links
}

func (a *analysis) addLog(arguments string) {
	if arguments == "" {
		typed := a.screen.focused().Selection().Location
		if typed != "" {
			typed = filepath.Base(typed) + ", "
		}
		q := a.prompts.ask("log ", typed, a.addLog)
		q.Example = "LOCATION, EXPRESSION, …"
		a.prompts.completeAs(q, "log ")
		return
	}
	parts := session.SplitArguments(arguments)
	if len(parts) < 2 || slices.Contains(parts, "") {
		a.screen.report(errors.New("a log needs a location, a comma and what to print: log list.c:40, n->size"))
		return
	}
	log := &pane.Log{Log: session.Log{Location: parts[0], Expressions: parts[1:]}}
	output := &a.screen.panes.output
	found := &batch[session.LogHit]{group: a.worker.group, show: func(hits []session.LogHit) {
		log.Hits = append(log.Hits, hits...)
		output.Update()
	}}
	output.AddLog(log)
	a.screen.focus(layout.Output)
	a.worker.submit(work.Slow, "Logging", func(ctx context.Context) (func(), error) {
		all, err := a.session.Log(ctx, parts[0], parts[1:], found.add)
		found.post(true)
		return func() {
			log.Log, log.Progress = all, pane.Complete
			output.Update()
			if all.Note != "" {
				a.screen.say(all.Note)
			}
		}, err
	}, func() {
		log.Progress = pane.Stopped
		if len(log.Hits) == 0 {
			output.RemoveLog(log)
		}
	})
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
	b.items = append(b.items, item)
	if len(b.items) == 1 {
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
