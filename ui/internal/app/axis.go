package app

import (
	"context"
	"path/filepath"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

// axis keeps the Timeline pane supplied, and its cursor and marks in place.
type axis struct {
	session       *session.Session
	screen        *screen
	worker        *worker
	timeline      *session.Timeline // nil while it is being read
	first         session.ImageID   // of the process that it is for
	window        pane.Window       // of the strip last asked for
	loader, strip work.Slot
	matches       []session.Position // a sample of the events that pass the filter
	// pinned keeps the cursor where the user put it. A scrub lands a little short, and must not drift back each time.
	pinned     bool
	endUnknown bool // a move is under way, and where it will end is not known
}

// load reads the timeline of the cursor's process, if that is not the one in hand.
func (a *axis) load() {
	image := a.screen.state.Position.Image
	process := a.session.ProcessOf(image)
	if len(process.Images) == 0 || process.Images[0].ID == a.first {
		return
	}
	a.timeline, a.first, a.window = nil, process.Images[0].ID, pane.Window{}
	a.strip.Stop()
	a.screen.panes.timeline.SetProcess(0, nil)
	a.loader.Start(a.worker.group, func(ctx context.Context, post func(func())) {
		timeline, err := a.session.Timeline(ctx, image)
		names := map[session.TID]string{}
		for _, p := range a.session.Processes() {
			if len(p.Command) > 0 {
				names[p.PID] = filepath.Base(p.Command[0])
			}
		}
		post(func() {
			a.screen.panes.timeline.Err = err
			if err == nil {
				a.timeline = timeline
				a.screen.panes.timeline.SetProcess(timeline.Ticks+timeline.Events, names)
				a.placeCursor()
				a.showMarks()
			}
		})
	})
}

func (a *axis) loadStrip() {
	timeline, window := a.timeline, a.screen.panes.timeline.Window()
	if timeline == nil || window == a.window {
		return
	}
	a.window = window
	a.strip.Start(a.worker.group, func(ctx context.Context, post func(func())) {
		strip, err := timeline.Strip(ctx, window.From, window.To, window.Columns)
		post(func() {
			a.screen.panes.timeline.SetStrip(window, strip)
			a.screen.report(err)
		})
	})
}

// pinCursor puts the cursor on a point of the axis, ahead of the replay.
func (a *axis) pinCursor(x float64) {
	a.pinned, a.endUnknown = true, false
	a.screen.panes.timeline.SetCursor(x)
}

// predictCursor puts the cursor where a seek will land.
func (a *axis) predictCursor(to session.Position) {
	a.endUnknown = false
	if a.timeline != nil {
		a.screen.panes.timeline.SetCursor(a.timeline.Fraction(to))
	}
}

// placeCursor puts the cursor at the moment that the panes show.
func (a *axis) placeCursor() {
	if !a.pinned && a.worker.waiting == 0 {
		a.predictCursor(a.screen.state.Position)
	}
}

func (a *axis) showIndexed(part float64) {
	if t := a.timeline; t != nil {
		start, end := t.Fraction(a.screen.image.Start), t.Fraction(a.screen.image.End)
		a.screen.panes.timeline.Indexed = start + (end-start)*part
		if part >= 1 && a.screen.image.Next == 0 {
			a.screen.panes.timeline.Indexed = 1
		}
	}
}

// showMarks brings breakpoints, bookmarks, matches and writes to the panes that flag them.
func (a *axis) showMarks() {
	breakpoints, bookmarks := a.session.Breakpoints(), a.session.Bookmarks()
	a.screen.panes.source.SetBreakpoints(breakpoints)
	a.screen.panes.disassembly.SetBreakpoints(breakpoints)
	a.screen.panes.breakpoints.Set(breakpoints, bookmarks, a.screen.state.Breakpoint)

	var marks pane.Marks
	if t := a.timeline; t != nil {
		for _, b := range bookmarks {
			marks.Bookmarks = append(marks.Bookmarks, t.Fraction(b.At.Position))
		}
		for _, at := range a.matches {
			marks.Matches = append(marks.Matches, t.Fraction(at))
		}
		for _, write := range a.screen.panes.history.Writes() {
			marks.Writes = append(marks.Writes, t.Fraction(write.At.Position))
		}
		if write := a.screen.state.Write; write != nil {
			marks.Writes = append(marks.Writes, t.Fraction(write.At.Position))
		}
	}
	a.screen.panes.timeline.Marks = marks
}
