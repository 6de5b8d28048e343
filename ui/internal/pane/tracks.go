package pane

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

const (
	glyphRunning = "━"
	glyphLight   = "─"
	glyphUnknown = "┄"
	glyphBlocked = "·"
	markWait     = "‖"
)

// cells is a track's body while it is drawn: one cell for each column.
type cells []text.Line

func repeated(role themes.Role, glyph string, columns int) cells {
	return slices.Repeat(cells{text.New(role, glyph)}, columns)
}

func (c cells) paint(on []bool, glyph text.Line) {
	for i := range on {
		if on[i] {
			c[i] = glyph
		}
	}
}

// write puts text of narrow characters from a column on.
func (c cells) write(column int, role themes.Role, s string) {
	for i, r := range []rune(s) {
		c[column+i] = text.New(role, string(r))
	}
}

func (c cells) line() text.Line { return text.Line(nil).Join(c...) }

// cursorOver leaves marks and the letters of names readable.
func cursorOver(cell text.Line, isMarks bool) text.Line {
	switch glyph := cell.String(); {
	case glyph == glyphRunning || glyph == "┝":
		return text.New(themes.Cursor, "╋")
	case isMarks && (glyph == glyphLight || glyph == glyphUnknown):
		return text.New(themes.Cursor, "┸")
	case isMarks:
		return cell
	case glyph > " " && glyph <= "~" || glyph == markWait:
		return cell.As(themes.Cursor)
	}
	return text.New(themes.Cursor, "┃")
}

func eventTrack(strip session.Strip) track {
	c := repeated(themes.Text, " ", len(strip.Density))
	// On a logarithmic scale a lone event still shows beside a storm.
	most := math.Log(float64(slices.Max(append([]int{len(bars)}, strip.Density...))))
	for i, n := range strip.Density {
		if n > 0 {
			c[i] = text.New(themes.Address, bars[int(math.Log(float64(n))/most*float64(len(bars)-2))])
		}
	}
	c.flagStalls(strip.Waits, make([]bool, len(c)))
	return track{label: text.New(themes.Faint, "events"), body: c.line()}
}

func waitLabel(w session.Wait) string { return w.Name + " " + text.Duration(w.Duration, w.Duration/10) }

// flagStalls marks the blocked calls during which little else ran, which so have no width. The longest get their names.
// It keeps off the cells that are taken.
func (c cells) flagStalls(waits []session.Wait, taken []bool) {
	const narrow, mostNamed = 2, 3
	named := 0
	for _, w := range waits {
		if w.To-w.From > narrow || w.To >= len(c) || taken[w.To] {
			continue
		}
		label := waitLabel(w)
		for _, start := range []int{w.To + 1, w.To - len(label)} {
			if end := start + len(label); named < mostNamed && start >= 0 && end <= len(c) && !slices.Contains(taken[start:end], true) {
				c.write(start, themes.Keyword, label)
				copy(taken[start:], slices.Repeat([]bool{true}, len(label)))
				named++
				break
			}
		}
		c[w.To], taken[w.To] = text.New(themes.Keyword, markWait), true
	}
}

// markTrack draws the axis, solid as far as it is indexed, then the marks from the least important to the most.
func (p *Timeline) markTrack(strip session.Strip, withStalls bool) track {
	w := p.Window()
	c := repeated(themes.Border, glyphLight, w.Columns)
	for i := range c {
		if p.FractionAt(labelWidth+i) > p.Indexed {
			c[i] = text.New(themes.Border, glyphUnknown)
		}
	}
	taken := make([]bool, w.Columns)
	copy(taken, strip.Signals)
	flag := func(points []float64, glyph text.Line) {
		for _, x := range points {
			if column := w.column(x); column >= 0 {
				c[column], taken[column] = glyph, true
			}
		}
	}
	c.paint(strip.Output, text.New(themes.String, "•"))
	c.paint(strip.Signals, text.New(themes.Error, "▲"))
	flag(p.Marks.Matches, text.New(themes.Match, "/"))
	flag(p.Marks.Catches, text.New(themes.Breakpoint, markCatch))
	flag(p.Marks.Writes, text.New(themes.Changed, markWrite))
	flag(p.Marks.Findings, text.New(themes.Error, markFinding))
	flag(p.Marks.Bookmarks, text.New(themes.Bookmark, markBookmark))
	if withStalls {
		c.flagStalls(strip.Waits, taken)
	}
	return track{label: text.New(themes.Faint, "marks"), body: c.line()}
}

// legend names the rarer marks only while there are some, and first, since a narrow pane cuts its end off.
func (p *Timeline) legend() text.Line {
	line := text.New(themes.Faint, " ")
	if len(p.Marks.Findings) > 0 {
		line = line.Add(themes.Error, markFinding).Add(themes.Faint, " finding  ")
	}
	if len(p.Marks.Catches) > 0 {
		line = line.Add(themes.Breakpoint, markCatch).Add(themes.Faint, " catch  ")
	}
	return line.Add(themes.Error, "▲").Add(themes.Faint, " signal  ").Add(themes.String, "•").Add(themes.Faint, " output  ").
		Add(themes.Match, "/").Add(themes.Faint, " match  ").Add(themes.Changed, markWrite).Add(themes.Faint, " write  ").
		Add(themes.Bookmark, markBookmark).Add(themes.Faint, " bookmark  ").Add(themes.Keyword, markWait).
		Add(themes.Faint, " blocked  "+glyphUnknown+" not indexed")
}

// ruler labels columns with their times. As the pane's footer it ends a column short of the axis, and so lines up with it.
func ruler(times []time.Duration, focused bool) (line text.Line) {
	const spacing = 15
	edge := themes.Border
	if focused {
		edge = themes.Focus
	}
	width, previous := len(times)-1, ""
	if width <= 0 {
		return nil
	}
	ruleTo := func(column int) { line = line.Add(edge, strings.Repeat(glyphLight, column-line.Width())) }
	step := (times[width] - times[0]) * spacing / time.Duration(width)
	for column := 0; column < width; column += spacing {
		if next := column + spacing; next < width && times[next] > times[column] {
			step = min(step, times[next]-times[column])
		}
	}
	for column := 0; column < width; column += spacing {
		label := text.Duration(times[column], max(step, 1))
		if label != previous && column >= line.Width() && column+1+len(label) <= width {
			ruleTo(column)
			line, previous = line.Add(edge, "┴").Add(themes.Faint, label), label
		}
	}
	ruleTo(width)
	return line
}
