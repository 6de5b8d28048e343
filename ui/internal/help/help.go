// Package help turns the action table and the command language into the help screen and the key reference.
package help

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

const (
	keyWidth    = 10
	columnWidth = 54
)

// Screen is the help, scrolled and filtered.
type Screen struct {
	Filter string
	keys   *action.Keymap
	top    int
}

// New returns the help for a keymap.
func New(keys *action.Keymap) *Screen { return &Screen{keys: keys} }

// Scroll handles an action that moves, in a view of some size.
func (s *Screen) Scroll(a action.Action, width, height int) {
	lines := len(s.lines(width))
	s.top += map[action.Action]int{
		action.Up: -1, action.Down: 1, action.PageUp: -height, action.PageDown: height, action.Top: -lines, action.Bottom: lines,
	}[a]
	s.top = max(min(s.top, lines-height), 0)
}

// View draws the help, and reports whether there is more below.
func (s *Screen) View(width, height int) (lines []text.Line, more bool) {
	lines = s.lines(width)
	if len(lines) == 0 {
		return []text.Line{text.New(themes.Faint, " Nothing matches.")}, false
	}
	lines = lines[max(min(s.top, len(lines)-height), 0):]
	return lines[:min(len(lines), height)], len(lines) > height
}

func (s *Screen) matches(texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(s.Filter)), func(word string) bool { return !strings.Contains(all, word) })
}

func (s *Screen) lines(width int) []text.Line {
	var groups [][]text.Line
	for _, group := range action.Table {
		if rows := s.keyRows(group); len(rows) > 0 {
			groups = append(groups, slices.Concat([]text.Line{text.New(themes.Strong, " "+group.Title)}, rows, []text.Line{nil}))
		}
	}
	columns := max(width/columnWidth, 1)
	if s.Filter != "" {
		columns = 1 // to leave room for the actions' names
	}
	return append(sideBySide(groups, columns, width/columns), s.commandRows()...)
}

func (s *Screen) keyRows(group action.Group) []text.Line {
	var lines []text.Line
	for _, row := range group.Rows {
		label, names := s.keys.RowLabel(row), ""
		for _, binding := range row.Bindings {
			names += " :" + string(binding.Action)
		}
		if !s.matches(label, row.Help, names) {
			continue
		}
		line := text.New(themes.Accent, "  "+label).Pad(keyWidth+2).Space(1).Add(themes.Text, row.Help)
		if s.Filter != "" {
			line = line.Pad(columnWidth).Add(themes.Faint, names)
		}
		lines = append(lines, line)
	}
	return lines
}

func (s *Screen) commandRows() []text.Line {
	var lines []text.Line
	for _, c := range session.Commands() {
		if s.matches(c.Name, c.Usage, c.Summary) {
			usage := text.New(themes.Accent, "  "+c.Name).Add(themes.Type, " "+c.Usage)
			lines = append(lines, usage.Pad(33).Space(2).Add(themes.Text, c.Summary))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]text.Line{text.New(themes.Strong, " Commands, after "+s.keys.Label(action.Command))}, lines...)
}

// sideBySide deals the groups, in order, into columns of about equal height.
func sideBySide(groups [][]text.Line, columns, width int) []text.Line {
	remaining := len(slices.Concat(groups...))
	var lines []text.Line
	for column := range columns {
		share, y := remaining/(columns-column), 0
		for ; len(groups) > 0 && (y == 0 || y+len(groups[0])/2 <= share); groups = groups[1:] {
			for _, line := range groups[0] {
				if y == len(lines) {
					lines = append(lines, nil)
				}
				lines[y] = lines[y].Fit(column * width).Join(line)
				y++
			}
		}
		remaining -= y
	}
	return lines
}
