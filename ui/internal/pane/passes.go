package pane

import (
	"slices"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// SetLines gives what one call runs. It is shown for as long as that call is the selected frame's.
func (p *Source) SetLines(lines session.Lines) { p.lines = lines }

// HasLines reports whether what the selected frame's call runs is known.
func (p *Source) HasLines() bool {
	s, l := p.snapshot, &p.lines
	return s != nil && s.Call == l.Key && s.State.Frame.Function == l.Function && l.From.Image == s.State.Position.Image &&
		l.From.Compare(s.State.Position) <= 0 && s.State.Position.Compare(l.To) <= 0
}

// Line returns the selected line, if it is in the selected frame's file.
func (p *Source) Line() (int, bool) {
	return p.cursor + 1, p.snapshot != nil && p.file != nil && p.file.File == p.snapshot.State.Frame.File
}

// annotated returns a line as the selected frame's call runs it: dimmed if never, and with a count if more than once.
func (p *Source) annotated(line int, current bool) text.Line {
	body := p.file.Text.Line(line - 1)
	i, found := slices.BinarySearchFunc(p.lines.Counts, line, func(c session.LineCount, line int) int { return c.Line - line })
	var notes text.Line
	switch {
	case !found || !p.HasLines() || p.lines.File != p.file.File:
	case p.lines.Counts[i].Count == 0 && !current:
		body, notes = body.As(themes.Faint), text.New(themes.Faint, "  ×0")
	case p.lines.Counts[i].Count > 1:
		notes = text.New(themes.Number, "  ×"+text.Count(p.lines.Counts[i].Count))
	}
	room := p.width - p.gutterWidth()
	if body.Width()+notes.Width() <= room {
		body = body.Join(notes)
	}
	if current {
		body = body.Join(valuesOnLine(p.snapshot, room-body.Width()))
	}
	return body
}

// valuesOnLine returns as many as there is room for, shortest first.
func valuesOnLine(s *snapshot.Snapshot, room int) (line text.Line) {
	var all []text.Line
	for _, v := range s.Variables {
		if v.OnLine && v.Err == nil && !v.Absent {
			all = append(all, text.New(themes.Faint, "  "+v.Name+" = ").Add(valueRole(v.Value), v.Value).Add(themes.Faint, v.Caveat()))
		}
	}
	slices.SortStableFunc(all, func(a, b text.Line) int { return a.Width() - b.Width() })
	for _, value := range all {
		if line.Width()+value.Width() <= room {
			line = line.Join(value)
		}
	}
	return line
}
