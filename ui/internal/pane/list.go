package pane

import (
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// list is the selection and scrolling of a pane that shows rows.
type list struct {
	width, height int
	length        int
	top, cursor   int
	shift         int // cells scrolled off to the left
}

const sideStep = 8

// Resize sets the size of the view.
func (l *list) Resize(width, height int) {
	if width != l.width || height != l.height {
		l.width, l.height = width, height
		l.jump(l.cursor)
	}
}

// Click selects a row.
func (l *list) Click(_, y int) (again bool) {
	if y < 0 || l.top+y >= l.length {
		return false
	}
	again, l.cursor = l.cursor == l.top+y, l.top+y
	return again
}

// setLength keeps the selection and the view where they are, as far as the rows allow.
func (l *list) setLength(n int) {
	l.length = n
	l.moveTo(l.cursor)
}

// moveTo selects a row, scrolling as little as possible.
func (l *list) moveTo(row int) {
	l.cursor = max(min(row, l.length-1), 0)
	l.top = max(min(l.top, l.cursor, l.length-l.height), l.cursor-max(l.height, 1)+1, 0)
}

// jump selects a row. The view holds still if the row is well inside it, and otherwise is centred on it.
func (l *list) jump(row int) {
	if margin := min(l.height/5, 2); row < l.top+margin || row >= l.top+l.height-margin {
		l.top = row - l.height/2
	}
	l.moveTo(row)
}

// move handles the actions that move about in a list, and reports whether a was one.
func (l *list) move(a action.Action) bool {
	page := max(l.height-1, 1)
	switch a {
	case action.Up:
		l.moveTo(l.cursor - 1)
	case action.Down:
		l.moveTo(l.cursor + 1)
	case action.PageUp:
		l.top -= page
		l.moveTo(l.cursor - page)
	case action.PageDown:
		l.top += page
		l.moveTo(l.cursor + page)
	case action.Top:
		l.moveTo(0)
	case action.Bottom:
		l.moveTo(l.length - 1)
	case action.Left:
		l.shift = max(l.shift-sideStep, 0)
	case action.Right:
		l.shift += sideStep
	default:
		return false
	}
	return true
}

// row is one row of a list. Only its body scrolls sideways.
type row struct {
	gutter, body text.Line
	current      bool
}

func (l *list) draw(focused bool, rowAt func(i int) row) []text.Line {
	var lines []text.Line
	for i := l.top; i < min(l.top+l.height, l.length); i++ {
		r := rowAt(i)
		if l.shift == 0 {
			r.body = r.body.Shorten(l.width - r.gutter.Width())
		}
		line := r.gutter.Join(r.body.Cut(l.shift, l.shift+l.width+1)).Fit(l.width)
		if focused && i == l.cursor {
			line = line.On(themes.Selection)
		} else if r.current {
			line = line.On(themes.Current)
		}
		lines = append(lines, line)
	}
	return lines
}

// place says where the selection is in a list that does not fit.
func (l *list) place() text.Line {
	if l.length <= l.height {
		return nil
	}
	return text.New(themes.Faint, text.Count(l.cursor+1)+" of "+text.Count(l.length))
}

// message is the view of a pane that has no rows.
func message(width int, role themes.Role, paragraphs ...string) []text.Line {
	var lines []text.Line
	for _, paragraph := range paragraphs {
		for _, line := range text.Wrap(role, paragraph, width-2) {
			lines = append(lines, text.Line(nil).Space(1).Join(line))
		}
	}
	return lines
}

// selected returns the item under a list's cursor.
func selected[T any](l *list, items []T) (item T, ok bool) {
	if l.cursor >= len(items) {
		return item, false
	}
	return items[l.cursor], true
}
