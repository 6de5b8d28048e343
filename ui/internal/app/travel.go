package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/prompt"
	"github.com/ttd/ttd/ui/internal/work"
)

// mover is a call of the session that may move the cursor.
type mover func(ctx context.Context) (session.State, error)

// depart prepares the panes for a move.
func (m *Model) depart() {
	m.panes.disassembly.Follow(false)
	m.axis.aiming, m.axis.adrift, m.axis.owed, m.sameBytes = false, true, nil, false
}

// move queues a move that can be undone. arrived may be nil.
func (m *Model) move(kind work.Kind, label string, run mover, arrived func(session.State)) {
	m.depart()
	m.submit(kind, label, func(ctx context.Context) (func(), error) {
		defer m.traveller.remember(m.session.State(), false)
		state, err := run(ctx)
		if arrived == nil {
			return nil, err
		}
		return func() { arrived(state) }, err
	}, nil)
}

// open makes the first move, which has nothing before it to undo to.
func (m *Model) open() {
	m.grant(m.panes.events.Follow(m.state.Position))
	m.submit(work.Seek, "Replaying to the failure", func(ctx context.Context) (func(), error) {
		_, err := m.session.SeekFailure(ctx)
		return nil, err
	}, nil)
}

func (m *Model) step(motion session.Motion, direction session.Direction) {
	label := "Running"
	if direction == session.Backward {
		label = "Running backwards"
	}
	m.move(work.Slow, label, func(ctx context.Context) (session.State, error) {
		return m.session.Move(ctx, motion, direction, 1)
	}, nil)
}

func (m *Model) seek(to session.Position) {
	m.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) { return m.session.Seek(ctx, to) }, nil)
	m.anticipate(to)
}

// seekWrite goes to a write that is already known, with the write as the reason for being there.
func (m *Model) seekWrite(write session.Write) {
	m.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) {
		state, err := m.session.Seek(ctx, write.At.Position)
		if err != nil {
			return state, err
		}
		state.Stop, state.Write = session.StopWatchpoint, &write
		return m.session.Restore(ctx, state)
	}, nil)
	m.anticipate(write.At.Position)
}

func (m *Model) goToEdge(direction session.Direction) {
	m.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) {
		return m.session.SeekEdge(ctx, direction)
	}, nil)
	m.aim(float64(max(direction, 0)))
}

func (m *Model) goToFailure() {
	m.move(work.Seek, "Replaying to the failure", m.session.SeekFailure, nil)
}

func (m *Model) goTo(target string) {
	if target != "" {
		m.execute("goto " + target)
		return
	}
	q := m.ask("go to: ", "", m.goTo)
	q.Example = "50%, event 120, tick 5000, start, end, failure or a position"
	m.completeAs(q, "goto ")
}

// retrace undoes a move, or going Forward redoes one.
func (m *Model) retrace(direction session.Direction) {
	m.depart()
	m.submit(work.Slow, "Seeking", func(ctx context.Context) (func(), error) {
		t := m.traveller
		from, to, verb := &t.undo, &t.redo, "undo"
		if direction == session.Forward {
			from, to, verb = to, from, "redo"
		}
		if len(*from) == 0 {
			return func() { m.say("Nothing to " + verb) }, nil
		}
		here, last := m.session.State(), len(*from)-1
		if _, err := m.session.Restore(ctx, (*from)[last]); err != nil {
			return nil, err
		}
		*from, *to, t.scrubbing = (*from)[:last], append(*to, here), false
		return nil, nil
	}, nil)
}

// runTo goes to the next time that a location is reached, else to the last.
func (m *Model) runTo(location string) {
	m.move(work.Slow, "Running to the line", func(ctx context.Context) (session.State, error) {
		here := m.session.State()
		places, err := m.session.Resolve(ctx, location)
		if err != nil {
			return here, err
		}
		var traps session.Traps
		for _, place := range places {
			traps.Breakpoints = append(traps.Breakpoints, session.Addr(place.PC))
		}
		for _, direction := range []session.Direction{session.Forward, session.Backward} {
			state, err := m.session.RunTo(ctx, direction, traps)
			if err != nil {
				return state, err
			} else if state.Stop == session.StopBreakpoint {
				state.Stop = session.StopDone // the trap was no breakpoint of the user's
				return m.session.Restore(ctx, state)
			}
			if _, err := m.session.Restore(ctx, here); err != nil {
				return here, err
			}
		}
		return here, errors.New("that is not reached at any other moment")
	}, nil)
}

func (m *Model) changeFrame(outwards int) {
	m.panes.disassembly.Follow(true)
	m.sameBytes = false
	m.submit(work.Slow, "Reading the stack", func(ctx context.Context) (func(), error) {
		n := m.session.State().Frame.Number + outwards
		if n < 0 {
			return func() { m.say("This is the innermost frame") }, nil
		}
		_, err := m.session.SelectFrame(ctx, n)
		return nil, err
	}, nil)
}

func (m *Model) changeThread(step int) {
	m.depart()
	m.submit(work.Slow, "Reading the threads", func(ctx context.Context) (func(), error) {
		threads, err := m.session.Threads(ctx)
		if err != nil || len(threads) < 2 {
			return func() { m.say("There is no other thread now") }, err
		}
		i := slices.IndexFunc(threads, func(t session.Thread) bool { return t.Focused })
		_, err = m.session.SelectThread(ctx, threads[(max(i, 0)+step+len(threads))%len(threads)].TID)
		return nil, err
	}, nil)
}

func (m *Model) setBookmark(name string) {
	set := func(name string) {
		m.submit(work.Kept, "Saving the bookmark", func(context.Context) (func(), error) {
			bookmark, err := m.session.SetBookmark(name)
			return func() {
				m.showMarks()
				m.say(fmt.Sprintf("Saved bookmark %s; %s lists them", bookmark.Name, m.keys.Label(action.Bookmarks)))
			}, err
		}, nil)
	}
	if name != "" {
		set(name)
		return
	}
	q := m.ask("bookmark: ", "", set)
	q.Example, q.acceptEmpty = "a name, or nothing for a number", true
}

func (m *Model) goToBookmark(name string) {
	var choices []prompt.Choice
	for _, b := range m.session.Bookmarks() {
		if name != "" && b.Name == name {
			m.seek(b.At.Position)
			return
		}
		choices = append(choices, prompt.Choice{Line: b.Name, Note: strings.TrimSpace(b.At.Function + " " + b.At.Position.String())})
	}
	switch {
	case name != "":
		m.report(fmt.Errorf("there is no bookmark %q", name))
	case len(choices) == 0:
		m.say("No bookmarks yet; " + m.keys.Label(action.Bookmark) + " sets one")
	default:
		m.pick("go to bookmark: ", choices, m.goToBookmark)
	}
}
