package pane

import (
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Marks are the moments to flag, as fractions of the axis.
type Marks struct{ Bookmarks, Matches, Writes, Findings, Catches []float64 }

// Label says where the timeline's cursor is.
type Label struct {
	session.Point
	Percent int
	Ahead   bool // the replay is on its way there
}

// Timeline shows one process from its start to its end: what ran when and in which thread, the events, and the cursor.
type Timeline struct {
	viewport
	Label    Label
	Marks    Marks
	Indexed  float64 // the fraction of the axis that the background pass has covered
	LaneRows int     // that lanes keep, however deep the flame chart is
	Sampling bool    // a better chart is on its way
	Err      error

	state       session.State
	names       map[session.TID]string
	strip       session.Strip
	stripWindow Window
	flame       flame
	byThread    bool // lanes are threads even where there are goroutines
	chosen      int  // among all rows, in view or not
	// picked is the column of the selected call, counting from 1. At 0 that is the cursor's.
	picked int
}

// SetProcess starts on a process with so many ticks and events in all. names gives the programs of the other processes.
func (p *Timeline) SetProcess(moments uint64, names map[session.TID]string) {
	p.moments, p.names, p.Err = moments, names, nil
	p.zoom, p.from, p.strip, p.stripWindow, p.flame = 0, 0, session.Strip{}, Window{}, flame{}
}

// SetState gives the moment that the other panes show.
func (p *Timeline) SetState(state session.State) { p.state = state }

// SetStrip gives the events of a window.
func (p *Timeline) SetStrip(window Window, strip session.Strip) {
	p.stripWindow, p.strip = window, strip
}

// SetChart gives the functions of a window.
func (p *Timeline) SetChart(window Window, chart session.Chart) {
	if window != p.flame.window {
		p.chosen, p.picked = 0, 0
	}
	p.flame = newFlame(window, chart)
}

// SetCursor moves the cursor, and the view if the cursor has left it.
func (p *Timeline) SetCursor(x float64) {
	if x != p.cursor {
		p.picked = 0
	}
	p.moveTo(x)
}

// SwitchLanes changes between goroutines and threads. It reports whether there are goroutines to show.
func (p *Timeline) SwitchLanes() bool {
	if len(p.flame.Goroutines) == 0 {
		return false
	}
	p.byThread = !p.byThread
	return true
}

// track is a row of the timeline.
type track struct {
	label, body text.Line
	calls       []session.Call
	enter       Request
}

// inView returns the strip and the chart, if they are of the window in view. Older ones would put things at the wrong moments.
func (p *Timeline) inView() (strip session.Strip, chart flame) {
	if p.stripWindow == p.Window() {
		strip = p.strip
	}
	if p.flame.window == p.Window() {
		chart = p.flame
	}
	return strip, chart
}

// rows is the tracks that can be selected: the functions, the levels of the flame chart, and the lanes.
type rows struct {
	tracks []track
	levels int // how many of them are levels
	// So many levels are in view, from the one numbered top.
	top, shown int
	chosen     int
	events     bool // there is room for their track
	legend     bool
}

// visible returns the numbers of the tracks in view.
func (r rows) visible() (numbers []int) {
	for n := range r.tracks {
		if level := n - 1; n == 0 || level >= r.levels || level >= r.top && level < r.top+r.shown {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// rows shares out the height.
func (p *Timeline) rows() rows {
	const tall = 14
	strip, chart := p.inView()
	r := rows{events: p.height > 2+p.LaneRows, legend: p.height >= tall}
	spare := max(p.height-2-countTrue([]bool{r.events, r.legend}), 0)
	lanes := p.lanes(strip, chart)
	if depth := spare - min(len(lanes), max(p.LaneRows, spare/3)); depth > 1 && spare > p.LaneRows {
		r.levels, r.shown = len(chart.levels), min(depth, len(chart.levels))
	}
	r.tracks = slices.Concat([]track{chart.lead}, chart.levels[:r.levels])
	r.tracks[0].label = text.New(themes.Faint, "functions")
	for _, l := range fold(lanes, spare-r.shown) {
		r.tracks = append(r.tracks, l.track())
	}
	r.chosen = min(p.chosen, len(r.tracks)-1)
	r.top = chart.top(r.shown)
	if level := r.chosen - 1; level >= 0 && level < r.levels {
		r.top = min(max(r.top, level+1-r.shown), level)
	}
	return r
}

// selectedCall returns the number of the call in a track that is at the picked column, or else nearest it; -1 if none.
func (p *Timeline) selectedCall(t track) int {
	column := p.Window().column(p.cursor)
	if p.picked > 0 {
		column = p.picked - 1
	}
	nearest, least := -1, 0
	for n, call := range t.calls {
		if far := max(call.From-column, column+1-call.To); nearest < 0 || far < least {
			nearest, least = n, far
		}
	}
	return nearest
}

func (p *Timeline) View(focused bool) []text.Line {
	if p.Err != nil {
		return message(p.width, themes.Error, p.Err.Error())
	}
	r, w := p.rows(), p.Window()
	var tracks []track
	for _, n := range r.visible() {
		t := r.tracks[n]
		if focused && n == r.chosen {
			t = t.selected(p.selectedCall(t))
		}
		tracks = append(tracks, t)
	}
	strip, _ := p.inView()
	below := []track{p.markTrack(strip, !r.events)}
	if r.events {
		below = slices.Insert(below, 0, eventTrack(strip))
	}
	blank := p.height - len(tracks) - len(below) - countTrue([]bool{r.legend})
	tracks = slices.Concat(tracks, make([]track, max(blank, 0)), below)
	var lines []text.Line
	for y, t := range tracks {
		body := t.body.Pad(w.Columns)
		if cursor := w.column(p.cursor); cursor >= 0 {
			body = body.Cut(0, cursor).Join(cursorOver(body.Cut(cursor, cursor+1), y == len(tracks)-1), body.Cut(cursor+1, w.Columns))
		}
		lines = append(lines, text.Line(nil).Space(1).Join(t.label.Fit(labelWidth-2)).Space(1).Join(body))
	}
	if r.legend {
		lines = append(lines, p.legend())
	}
	return lines
}

// selected highlights one of a track's calls, or if that is -1 its label.
func (t track) selected(call int) track {
	if call < 0 {
		t.label = t.label.Fit(labelWidth - 2).On(themes.Selection)
		return t
	}
	c := t.calls[call]
	t.label = text.New(themes.Accent, "› ").Join(t.label)
	t.body = t.body.Cut(0, c.From).Join(t.body.Cut(c.From, c.To).On(themes.Selection), t.body.Cut(c.To, t.body.Width()))
	return t
}

func (p *Timeline) Caption(focused bool) (title, footer text.Line) {
	if p.moments == 0 {
		return text.New(themes.Faint, "reading the events…"), nil
	}
	strip, _ := p.inView()
	role := themes.Faint
	if p.Label.Ahead {
		role = themes.Cursor
		title = title.Add(role, "→ ")
	}
	title = title.Addf(role, "%s, %d%%", text.Duration(p.Label.Time, 0), p.Label.Percent)
	if p.zoom > 0 {
		title = title.Add(themes.Accent, "  zoom ×"+text.Count(uint64(1/p.span())))
	}
	r := p.rows()
	if call := p.selectedCall(r.tracks[r.chosen]); focused && call >= 0 {
		title = title.Space(2).AddName(themes.Function, r.tracks[r.chosen].calls[call].Function)
	} else {
		title = title.Add(role, "  event "+text.Count(uint64(p.Label.Event))+", tick "+text.Count(uint64(p.Label.Tick)))
	}
	if focused && p.Sampling {
		title = title.Add(themes.Faint, "  sampling…")
	}
	return title, ruler(strip.Times, focused)
}

func (p *Timeline) Act(a action.Action) Request {
	r := p.rows()
	t := r.tracks[r.chosen]
	call := p.selectedCall(t)
	switch {
	case a == action.Enter && call >= 0:
		return GoToCall{t.calls[call]}
	case a == action.Enter:
		return t.enter
	case a == action.Down && r.chosen == 0:
		r.chosen = r.top // so that it comes to the first level in view
	case a == action.Left && call > 0:
		p.picked = t.calls[call-1].From + 1
	case a == action.Right && call >= 0 && call+1 < len(t.calls):
		p.picked = t.calls[call+1].From + 1
	}
	all := list{length: len(r.tracks), height: p.height, cursor: r.chosen}
	all.move(a)
	p.chosen = all.cursor
	return nil
}

func (p *Timeline) Click(_, y int) (again bool) {
	r := p.rows()
	visible := r.visible()
	if y >= len(visible) {
		return false
	}
	again, p.chosen = visible[y] == r.chosen, visible[y]
	return again
}

func (p *Timeline) Selection() Selection {
	r := p.rows()
	call := p.selectedCall(r.tracks[r.chosen])
	if call < 0 {
		return Selection{}
	}
	name := r.tracks[r.chosen].calls[call].Function
	return Selection{Location: name, Text: name}
}

func (p *Timeline) Hints() []Hint {
	hints := []Hint{{Action: action.ZoomIn}, {action.Enter, "switch to lane"}}
	if p.Selection().Text != "" {
		hints = []Hint{{Action: action.ZoomIn}, {action.Enter, "go to call"}, {action.Right, "next call"}}
	}
	if p.Sampling {
		hints = append(hints, Hint{action.Cancel, "stop sampling"})
	}
	if len(p.flame.Goroutines) > 0 {
		hints = append(hints, Hint{Action: action.Lanes})
	}
	return append(hints, Hint{action.Maximise, "flame chart"}, Hint{Action: action.ScrubBackFine}, Hint{Action: action.Start}, Hint{Action: action.Goto})
}
