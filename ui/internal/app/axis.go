package app

import (
	"context"
	"path/filepath"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

// axis keeps the Timeline pane supplied.
type axis struct {
	timeline      *session.Timeline // nil while it is being read
	first         session.ImageID   // of the process that it is for
	window        pane.Window       // of the strip last asked for
	loader, strip work.Slot
	// aiming keeps the cursor where the user put it. A scrub lands a little short, and must not drift back each time.
	aiming   bool
	dragging bool
	adrift   bool // a move is under way, and where it will end is not known
	owed     *debt
}

// loadAxis reads the timeline of the cursor's process, if that is not the one in hand.
func (m *Model) loadAxis() {
	image := m.state.Position.Image
	process := m.session.ProcessOf(image)
	if len(process.Images) == 0 || process.Images[0].ID == m.axis.first {
		return
	}
	m.axis.timeline, m.axis.first, m.axis.window = nil, process.Images[0].ID, pane.Window{}
	m.axis.strip.Stop()
	m.panes.timeline.SetProcess(0, nil)
	m.axis.loader.Start(m.group, func(ctx context.Context, post func(func())) {
		timeline, err := m.session.Timeline(ctx, image)
		names := map[session.TID]string{}
		for _, p := range m.session.Processes() {
			if len(p.Command) > 0 {
				names[p.PID] = filepath.Base(p.Command[0])
			}
		}
		post(func() {
			if m.panes.timeline.Err = err; err == nil {
				m.axis.timeline = timeline
				m.panes.timeline.SetProcess(timeline.Ticks+timeline.Events, names)
				m.placeCursor()
				m.showMarks()
				m.showIndexed()
			}
		})
	})
}

func (m *Model) loadStrip() {
	timeline, window := m.axis.timeline, m.panes.timeline.Window()
	if timeline == nil || window == m.axis.window {
		return
	}
	m.axis.window = window
	m.axis.strip.Start(m.group, func(ctx context.Context, post func(func())) {
		strip, err := timeline.Strip(ctx, window.From, window.To, window.Columns)
		post(func() {
			m.panes.timeline.SetStrip(window, strip)
			m.report(err)
		})
	})
}

// aim puts the cursor on a point of the axis, ahead of the replay.
func (m *Model) aim(x float64) {
	m.axis.aiming, m.axis.adrift = true, false
	m.panes.timeline.SetCursor(x)
}

// anticipate puts the cursor where a seek will land.
func (m *Model) anticipate(to session.Position) {
	if m.axis.adrift = false; m.axis.timeline != nil {
		m.panes.timeline.SetCursor(m.axis.timeline.Fraction(to))
	}
}

// placeCursor puts the cursor at the moment that the panes show.
func (m *Model) placeCursor() {
	if !m.axis.aiming && m.progress.waiting == 0 {
		m.anticipate(m.state.Position)
	}
}

func (m *Model) showIndexed() {
	if t, image := m.axis.timeline, m.image; t != nil {
		start, end := t.Fraction(image.Start), t.Fraction(image.End)
		if m.panes.timeline.Indexed = start + (end-start)*m.progress.Indexed; m.progress.Indexed >= 1 && image.Next == 0 {
			m.panes.timeline.Indexed = 1
		}
	}
}

// showMarks brings breakpoints, bookmarks, matches and writes to the panes that flag them.
func (m *Model) showMarks() {
	breakpoints, bookmarks := m.session.Breakpoints(), m.session.Bookmarks()
	m.panes.source.SetBreakpoints(breakpoints)
	m.panes.disassembly.SetBreakpoints(breakpoints)
	m.panes.breakpoints.Set(breakpoints, bookmarks, m.state.Breakpoint)

	var marks pane.Marks
	if t := m.axis.timeline; t != nil {
		for _, b := range bookmarks {
			marks.Bookmarks = append(marks.Bookmarks, t.Fraction(b.At.Position))
		}
		for _, at := range m.search.sample {
			marks.Matches = append(marks.Matches, t.Fraction(at))
		}
		for _, write := range m.panes.history.Writes() {
			marks.Writes = append(marks.Writes, t.Fraction(write.At.Position))
		}
		if write := m.state.Write; write != nil {
			marks.Writes = append(marks.Writes, t.Fraction(write.At.Position))
		}
	}
	m.panes.timeline.Marks = marks
}
