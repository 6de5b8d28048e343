package layout

import (
	"strings"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/text"
)

// Frame is the border of a box, with its tabs in the top edge.
type Frame struct {
	Rect
	Tabs    []ID
	Active  ID
	Focused bool
	Title   text.Line // follows the active tab's name
	Footer  text.Line // at the right of the bottom edge
}

// shortening is how far the inactive tabs are shortened to make room.
type shortening int

const (
	fullNames shortening = iota
	shortNames
	onePerNumber
	activeOnly
)

// Draw returns the frame around a pane's lines, each exactly as wide as the box.
func (f Frame) Draw(content []text.Line) []text.Line {
	inner, edge := f.Inner(), f.edge()
	tabs, _ := f.fittingTabs()
	tabs = tabs.Clip(inner.Width - 1)
	lines := []text.Line{text.New(edge, "╭─").Join(tabs).Add(edge, rule(inner.Width-1-tabs.Width())+"╮")}
	side := text.New(edge, "│")
	for y := range inner.Height {
		var line text.Line
		if y < len(content) {
			line = content[y]
		}
		lines = append(lines, side.Join(line.Fit(inner.Width), side))
	}
	var footer text.Line
	if f.Footer != nil {
		footer = footer.Space(1).Join(f.Footer.Clip(inner.Width - 4)).Space(1)
	}
	lines = append(lines, text.New(edge, "╰"+rule(inner.Width-1-footer.Width())).Join(footer).Add(edge, "─╯"))
	for i := range lines {
		lines[i] = lines[i].Cut(0, f.Width)
	}
	return lines[:min(len(lines), f.Height)]
}

// TabAt returns the tab whose title is at a column of the screen.
func (f Frame) TabAt(x int) (ID, bool) {
	_, cells := f.fittingTabs()
	x -= f.X + len([]rune("╭─"))
	if x >= 0 && x < len(cells) {
		return cells[x], true
	}
	return 0, false
}

func (f Frame) edge() themes.Role {
	if f.Focused {
		return themes.Focus
	}
	return themes.Border
}

func rule(n int) string { return strings.Repeat("─", max(n, 0)) }

// fittingTabs returns the least shortened tabs that leave room for the title, and the tab at each of their cells.
func (f Frame) fittingTabs() (line text.Line, cells []ID) {
	if len(f.Tabs) == 0 {
		return f.Title.Space(1), nil
	}
	available := f.Width - 3
	for level := fullNames; ; level++ {
		line, _ = f.tabs(level, f.Title.Clip(available/3))
		if line.Width() <= available || level == activeOnly {
			bare, _ := f.tabs(level, nil)
			return f.tabs(level, f.Title.Clip(available-bare.Width()-1))
		}
	}
}

func (f Frame) tabs(level shortening, title text.Line) (line text.Line, cells []ID) {
	number := 0
	for _, id := range f.Tabs {
		name, role := id.String(), themes.Faint
		switch {
		case id == f.Active && f.Focused:
			role = themes.Accent
		case id == f.Active:
			role = themes.Strong
		case level == activeOnly, level == onePerNumber && (id.Number() == number || id.Number() == f.Active.Number()):
			continue
		case level != fullNames:
			name = panes[id].short
		}
		if line != nil {
			line = line.Add(themes.Border, "· ")
		}
		if id.Number() != number {
			number = id.Number()
			line = line.Addf(themes.Faint, "%d ", number)
		}
		line = line.Add(role, name).Space(1)
		if id == f.Active && len(title) > 0 {
			line = line.Join(title).Space(1)
		}
		for len(cells) < line.Width() {
			cells = append(cells, id)
		}
	}
	return line, cells
}
