package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/work"
)

const maxUndo = 1000

// traveller is the state that belongs to the queue's goroutine. Undo lives here so that it comes after the moves
// that are still waiting, in the order of the keys.
type traveller struct {
	session    *session.Session
	camera     *snapshot.Camera
	undo, redo []session.State
	scrubbing  bool   // the last move was a scrub; a run of them is undone as one
	bytes      string // the place of the last search for a write, if that succeeded
	stale      bool   // the panes do not show the session's state
	taken      *snapshot.Wants
}

// remember notes where a move started, if it led anywhere.
func (t *traveller) remember(before session.State, scrubbing bool) {
	if t.session.State().Position == before.Position {
		return
	}
	if !scrubbing || !t.scrubbing {
		t.undo = append(t.undo[max(len(t.undo)-maxUndo, 0):], before)
	}
	t.redo, t.scrubbing = nil, scrubbing
}

// name returns a place, or for an empty one the place whose bytes the session will use again.
func (t *traveller) name(place string) (string, error) {
	if place = cmp.Or(place, t.bytes); place == "" {
		return "", errors.New("name a place: there is no earlier search for a write to go on with")
	}
	return place, nil
}

// task is work on the replay. The function that it returns, if any, runs on the loop unless there is an error.
type task func(ctx context.Context) (then func(), err error)

// submit queues a task. Its error goes to the user, unless the user cancelled it. failed may be nil.
func (m *Model) submit(kind work.Kind, label string, run task, failed func()) {
	m.publishWants()
	accepted := m.queue.Submit(work.Job{Kind: kind, Label: label, Run: func(ctx context.Context) {
		then, err := func() {}, ctx.Err()
		if err == nil {
			before := m.session.State()
			then, err = run(ctx)
			m.traveller.stale = m.traveller.stale || !sameState(before, m.session.State())
		}
		cancelled := ctx.Err() != nil
		m.group.Post(func() {
			m.progress.waiting--
			m.finish(then, err, cancelled, failed)
		})
	}})
	if !accepted {
		m.finish(nil, context.Canceled, true, failed)
		return
	}
	m.progress.waiting++
	m.progress.unsettled = true
}

func sameState(a, b session.State) bool {
	return a.At == b.At && a.Frame == b.Frame && a.Goroutine == b.Goroutine && a.Stop == b.Stop && a.Reason() == b.Reason()
}

func (m *Model) finish(then func(), err error, cancelled bool, failed func()) {
	switch {
	case err == nil && then != nil:
		then()
	case err != nil && failed != nil:
		failed()
	}
	if !cancelled {
		m.report(err)
	}
}

// refresh asks for a snapshot with what the panes want now.
func (m *Model) refresh() {
	m.publishWants()
	m.progress.unsettled = true
	m.queue.Refresh()
}

func (m *Model) publishWants() {
	m.wants.Store(&snapshot.Wants{
		Variables: m.panes.variables.Wants(),
		Memory:    m.panes.memory.Wants(),
		Code:      m.panes.disassembly.Wants(),
		Threads:   m.visible(layout.Threads),
	})
}

// settle brings the panes up to date. It runs on the queue's goroutine.
func (m *Model) settle(ctx context.Context) {
	t, wants := m.traveller, m.wants.Load()
	var taken *snapshot.Snapshot
	if t.stale || !wants.Equal(t.taken) {
		if taken = t.camera.Take(ctx, *wants); ctx.Err() != nil {
			return
		}
		t.stale, t.taken = false, wants
	}
	m.group.Post(func() {
		if taken != nil {
			m.show(taken)
		}
		m.settled(wants)
	})
}

// settled ends the wait, if the snapshot was the last one asked for.
func (m *Model) settled(wants *snapshot.Wants) {
	if wants == m.wants.Load() && m.progress.waiting == 0 {
		m.progress.unsettled = false
		m.placeCursor()
	}
}

// show hands a snapshot to the panes.
func (m *Model) show(s *snapshot.Snapshot) {
	moved := m.snapshot == nil || s.State.Position != m.state.Position
	m.snapshot, m.state = s, s.State
	m.image, _ = m.session.Image(s.State.Position.Image)
	m.panes.show(s)
	if moved {
		m.followCursor()
		m.question.offerSuggestions()
	}
	m.showMarks()
	m.report(s.Err)
	for _, warning := range m.session.Warnings() {
		m.warn(warning)
	}
}

// followCursor moves the panes that list moments.
func (m *Model) followCursor() {
	m.grant(m.panes.events.Follow(m.state.Position))
	m.panes.history.Follow(m.state.Position)
	m.panes.origin.Follow(m.state.Position)
	m.loadAxis()
	m.placeCursor()
}
