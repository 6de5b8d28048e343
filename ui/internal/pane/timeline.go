package pane

import (
	"math"
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

const (
	labelWidth = 15
	zoomFactor = 4
	// A scrub crosses the view in this many steps, or in this many fine ones.
	coarseSteps, fineSteps = 50, 500
)

// Window is the part of the axis in view, and the columns that it is cut into.
type Window struct {
	From, To float64
	Columns  int
}

// Marks are the moments to flag, as fractions of the axis.
type Marks struct{ Bookmarks, Matches, Writes []float64 }

// Timeline shows one process from its start to its end: who ran when, the events, and the cursor.
type Timeline struct {
	Marks   Marks
	Indexed float64 // the fraction of the axis that the background pass has covered
	Err     error

	width, height int
	from          float64
	zoom          int // the view is 1/zoomFactor^zoom of the axis
	moments       uint64
	cursor        float64
	state         session.State
	names         map[session.TID]string
	strip         session.Strip
	stripWindow   Window
	chosen        int
}

// SetProcess starts on a process with so many ticks and events in all. names gives the programs of the other processes.
func (p *Timeline) SetProcess(moments uint64, names map[session.TID]string) {
	p.moments, p.names, p.Err = moments, names, nil
	p.zoom, p.from, p.strip, p.stripWindow = 0, 0, session.Strip{}, Window{}
}

// SetState gives the moment that the other panes show.
func (p *Timeline) SetState(state session.State) { p.state = state }

// SetStrip gives the contents of a window.
func (p *Timeline) SetStrip(window Window, strip session.Strip) {
	p.stripWindow, p.strip = window, strip
}

// Window returns what is in view.
func (p *Timeline) Window() Window {
	return Window{p.from, p.from + p.span(), max(p.width-labelWidth-1, 1)}
}

func (p *Timeline) span() float64 { return math.Pow(zoomFactor, -float64(p.zoom)) }

// SetCursor moves the cursor, and the view if the cursor has left it.
func (p *Timeline) SetCursor(x float64) {
	p.cursor = min(max(x, 0), 1)
	if w := p.Window(); p.cursor < w.From || p.cursor > w.To {
		p.centre()
	}
}

func (p *Timeline) centre() { p.from = max(min(p.cursor-p.span()/2, 1-p.span()), 0) }

// Cursor returns the cursor's point on the axis.
func (p *Timeline) Cursor() float64 { return p.cursor }

// ScrubStep is how far along the axis one key moves.
func (p *Timeline) ScrubStep(fine bool) float64 {
	if fine {
		return p.span() / fineSteps
	}
	return p.span() / coarseSteps
}

// Zoom goes in by some levels, or out, around the cursor. It stops when a tick is wider than a column.
func (p *Timeline) Zoom(levels int) {
	const headroom = 4 // ticks may have only a part of the axis
	deepest := math.Ceil(math.Log(headroom*float64(p.moments+1)/float64(p.Window().Columns)) / math.Log(zoomFactor))
	p.zoom = max(min(p.zoom+levels, int(deepest)), 0)
	p.centre()
}

// FractionAt returns the point of the axis under a column of the pane. Its ends stand for those of the view.
func (p *Timeline) FractionAt(x int) float64 {
	w := p.Window()
	switch column := x - labelWidth; {
	case column <= 0:
		return w.From
	case column >= w.Columns-1:
		return w.To
	default:
		return w.From + (float64(column)+0.5)/float64(w.Columns)*p.span()
	}
}

// OnAxis reports whether a column of the pane is past the labels.
func (p *Timeline) OnAxis(x int) bool { return x >= labelWidth }

// column returns the column of a point, or -1 if it is out of view.
func (w Window) column(x float64) int {
	if x < w.From || x > w.To {
		return -1
	}
	return min(int((x-w.From)/(w.To-w.From)*float64(w.Columns)), w.Columns-1)
}

func (p *Timeline) Resize(width, height int) { p.width, p.height = width, height }

// track is a row of the timeline before it is joined up.
type track struct {
	label text.Line
	cells []text.Line
}

func (p *Timeline) View(focused bool) []text.Line {
	if p.Err != nil {
		return message(p.width, themes.Error, p.Err.Error())
	}
	var tracks []track
	lanes := p.lanes()
	for i, l := range lanes {
		if focused && i == min(p.chosen, len(lanes)-1) {
			l.label = l.label.Fit(labelWidth - 2).On(themes.Selection)
		}
		tracks = append(tracks, p.laneTrack(l))
	}
	for len(tracks) < p.laneRows() {
		tracks = append(tracks, p.blankTrack(nil))
	}
	tracks = append(tracks, p.eventTrack(), p.markTrack())
	cursor := p.Window().column(p.cursor)
	lines := make([]text.Line, len(tracks))
	for y, t := range tracks {
		if cursor >= 0 {
			t.cells[cursor] = cursorOver(t.cells[cursor], y == len(tracks)-1)
		}
		lines[y] = text.Line(nil).Space(1).Join(t.label.Fit(labelWidth - 2)).Space(1).Join(t.cells...)
	}
	return lines
}

const (
	glyphRunning = "━"
	glyphIndexed = "─"
	glyphUnknown = "┄"
)

func cursorOver(cell text.Line, isMarks bool) text.Line {
	switch glyph := cell.String(); {
	case glyph == glyphRunning:
		return text.New(themes.Cursor, "╋")
	case !isMarks:
		return text.New(themes.Cursor, "┃")
	case glyph == glyphIndexed || glyph == glyphUnknown:
		return text.New(themes.Cursor, "┸")
	}
	return cell
}

func (p *Timeline) blankTrack(label text.Line) track {
	return track{label, slices.Repeat([]text.Line{text.New(themes.Text, " ")}, p.Window().Columns)}
}

// current reports whether the strip is of the window in view. An older one would put things at the wrong moments.
func (p *Timeline) current() bool { return p.stripWindow == p.Window() }

func (p *Timeline) paint(t track, on []bool, glyph text.Line) {
	for i := range on {
		if on[i] && p.current() {
			t.cells[i] = glyph
		}
	}
}

func (p *Timeline) laneTrack(l lane) track {
	t := p.blankTrack(l.label)
	p.paint(t, l.active, text.New(l.role, glyphRunning))
	return t
}

func (p *Timeline) eventTrack() track {
	t := p.blankTrack(text.New(themes.Faint, "events"))
	if !p.current() || len(p.strip.Density) == 0 {
		return t
	}
	// On a logarithmic scale a lone event still shows beside a storm.
	most := math.Log(float64(max(slices.Max(p.strip.Density), len(bars))))
	for i, n := range p.strip.Density {
		if n > 0 {
			t.cells[i] = text.New(themes.Address, bars[int(math.Log(float64(n))/most*float64(len(bars)-2))])
		}
	}
	return t
}

// markTrack draws the axis, solid as far as it is indexed, then the marks from the least important to the most.
func (p *Timeline) markTrack() track {
	t, w := p.blankTrack(text.New(themes.Faint, "marks")), p.Window()
	indexed, unknown := text.New(themes.Border, glyphIndexed), text.New(themes.Border, glyphUnknown)
	for i := range t.cells {
		t.cells[i] = indexed
		if p.FractionAt(labelWidth+i) > p.Indexed {
			t.cells[i] = unknown
		}
	}
	flag := func(points []float64, glyph text.Line) {
		for _, x := range points {
			if column := w.column(x); column >= 0 {
				t.cells[column] = glyph
			}
		}
	}
	p.paint(t, p.strip.Output, text.New(themes.String, "•"))
	p.paint(t, p.strip.Signals, text.New(themes.Error, "▲"))
	flag(p.Marks.Matches, text.New(themes.Match, "/"))
	flag(p.Marks.Writes, text.New(themes.Changed, markWrite))
	flag(p.Marks.Bookmarks, text.New(themes.Bookmark, markBookmark))
	return t
}

func (p *Timeline) Caption(focused bool) (title, footer text.Line) {
	if p.moments == 0 {
		return text.New(themes.Faint, "reading the events…"), nil
	}
	title = text.New(themes.Faint, "event "+text.Count(uint64(p.state.Position.Event))+", tick "+text.Count(uint64(p.state.Position.Tick)))
	if p.zoom > 0 {
		w, digits := p.Window(), max(p.zoom*6/10-1, 0)
		title = title.Add(themes.Accent, "  zoom ×"+text.Count(uint64(1/p.span()))).
			Addf(themes.Faint, " %.*f%% to %.*f%%", digits, 100*w.From, digits, 100*w.To)
	}
	if focused {
		footer = text.New(themes.Error, "▲").Add(themes.Faint, " signal  ").Add(themes.String, "•").Add(themes.Faint, " output  ").
			Add(themes.Match, "/").Add(themes.Faint, " match  ").Add(themes.Changed, markWrite).Add(themes.Faint, " write  ").
			Add(themes.Bookmark, markBookmark).Add(themes.Faint, " bookmark  "+glyphUnknown+" not indexed")
	}
	return title, footer
}

func (p *Timeline) Act(a action.Action) Request {
	lanes := p.lanes()
	rows := list{length: len(lanes), height: len(lanes)}
	rows.moveTo(p.chosen)
	rows.move(a)
	p.chosen = rows.cursor
	if l, ok := selected(&rows, lanes); ok && a == action.Enter {
		return l.enter
	}
	return nil
}

func (p *Timeline) Click(_, y int) (again bool) {
	again, p.chosen = y == p.chosen, y
	return again && y < len(p.lanes())
}

func (p *Timeline) Selection() Selection { return Selection{} }

func (p *Timeline) Hints() []Hint {
	return []Hint{
		{Action: action.ZoomIn}, {Action: action.ScrubBackFine}, {Action: action.Start}, {action.Enter, "switch to lane"},
		{Action: action.Bookmark}, {Action: action.Goto},
	}
}
