package app

import (
	"context"
	"path/filepath"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
	"github.com/ttd/ttd/ui/internal/work"
)

// axis keeps the Timeline pane supplied, and its cursor and marks in place.
type axis struct {
	session              *session.Session
	screen               *screen
	worker               *worker
	timeline             *session.Timeline // nil while it is being read
	first                session.ImageID   // of the process that it is for
	window               pane.Window       // of the strip last asked for
	profile              *session.Profile  // of that timeline
	chartWindow          pane.Window
	chartImage           session.ImageID
	loader, strip, chart work.Slot
	matches              []session.Position // a sample of the events that pass the filter
	catches              catches
	// pinned keeps the cursor where the user put it. A scrub lands a little short, and must not drift back each time.
	pinned     bool
	jumping    bool // a command is under way that is one seek, so the session knows where it will end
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
	a.stopSampling()
	a.chartWindow = pane.Window{}
	a.screen.panes.timeline.SetProcess(0, nil)
	a.screen.arrange()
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
				a.timeline, a.profile = timeline, a.session.NewProfile(timeline)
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

// loadChart has the window sampled, while it is in view.
func (a *axis) loadChart() {
	p, profile := &a.screen.panes.timeline, a.profile
	if a.timeline == nil || !a.screen.visible(layout.Timeline) {
		a.stopSampling()
		a.chartWindow = pane.Window{}
		return
	}
	// Only the cursor's image is indexed, so another may have more to show once the cursor is there.
	window, image := p.Window(), a.screen.state.Position.Image
	if window == a.chartWindow && image == a.chartImage {
		return
	}
	a.chartWindow, a.chartImage, p.Sampling = window, image, true
	a.chart.Start(a.worker.group, func(ctx context.Context, post func(func())) {
		err := profile.Chart(ctx, window.From, window.To, window.Columns, func(chart session.Chart) {
			post(func() { p.SetChart(window, chart) })
		})
		post(func() {
			p.Sampling = false
			a.screen.report(err)
		})
	})
}

// stopSampling leaves the chart as it is until the window changes.
func (a *axis) stopSampling() {
	a.chart.Stop()
	a.screen.panes.timeline.Sampling = false
}

func (a *axis) zoom(levels int) {
	a.screen.panes.timeline.Zoom(levels)
	a.screen.arrange()
}

func (a *axis) switchLanes() {
	if !a.screen.panes.timeline.SwitchLanes() {
		a.screen.say("No goroutine has been seen running in this part of the timeline")
	}
}

// pinCursor puts the cursor on a point of the axis, ahead of the replay.
func (a *axis) pinCursor(x float64) {
	a.pinned, a.endUnknown = true, false
	a.screen.panes.timeline.SetCursor(x)
	if a.timeline != nil {
		a.label(a.timeline.Estimate(x), true)
	}
}

// predictCursor puts the cursor where a seek will land.
func (a *axis) predictCursor(to session.Position) {
	a.endUnknown = false
	if a.timeline != nil {
		a.screen.panes.timeline.SetCursor(a.timeline.Fraction(to))
		a.label(a.pointOf(to), true)
	}
}

// followJump puts the cursor where a command's seek is heading.
func (a *axis) followJump() {
	if !a.jumping || a.timeline == nil || a.worker.waiting != 1 {
		return
	}
	if x, ok := a.session.Heading(a.timeline); ok {
		a.screen.panes.timeline.SetCursor(x)
		a.label(a.timeline.Estimate(x), true)
	}
}

// placeCursor labels the cursor with the moment that the panes show, and puts it there unless it is pinned.
func (a *axis) placeCursor() {
	if a.worker.waiting > 0 {
		return
	}
	a.jumping = false
	now := a.screen.state.Position
	if !a.pinned {
		a.predictCursor(now)
	}
	a.label(a.pointOf(now), false)
}

func (a *axis) pointOf(p session.Position) session.Point {
	point := session.Point{Image: p.Image, Event: p.Event, Tick: p.Tick}
	if a.timeline != nil {
		point.Time = a.timeline.Estimate(a.timeline.Fraction(p)).Time
	}
	return point
}

func (a *axis) label(point session.Point, ahead bool) {
	image, _ := a.session.Image(point.Image)
	a.screen.panes.timeline.Label = pane.Label{Point: point, Percent: pane.Percent(point.Tick, image), Ahead: ahead}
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
		a.catches.follow(a.session, a.worker.group, a.first, func(err error) {
			a.screen.report(err)
			a.showMarks()
		})
		for _, at := range a.catches.at {
			marks.Catches = append(marks.Catches, t.Fraction(at))
		}
		for _, at := range a.screen.panes.findings.Positions() {
			marks.Findings = append(marks.Findings, t.Fraction(at))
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
