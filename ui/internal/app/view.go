package app

import (
	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/text"
)

// View implements tea.Model.
func (m *Model) View() tea.View {
	width, height := m.screen.width, m.screen.height
	view := tea.View{AltScreen: true, MouseMode: tea.MouseModeCellMotion}
	if width <= 0 || height <= 0 {
		return view
	}
	lines := make([]text.Line, height)
	lines[0] = m.topRow().Draw(width)
	if m.help != nil {
		copy(lines[1:], m.helpView())
	} else {
		m.drawBoxes(lines)
	}
	if q := m.question; q != nil {
		choices := q.Choices(width, height-2)
		for i, row := range choices {
			y := height - 1 - len(choices) + i
			lines[y] = row.Join(lines[y].Cut(row.Width(), width))
		}
		var caret int
		lines[height-1], caret = q.View(width)
		view.Cursor = tea.NewCursor(caret, height-1)
	} else if height > 1 {
		lines[height-1] = m.bottomRow()
	}
	view.SetContent(m.look.painter.Paint(lines))
	return view
}

func (m *Model) drawBoxes(lines []text.Line) {
	for _, box := range m.screen.boxes {
		frame := m.frame(box)
		var content []text.Line
		if inner := box.Inner(); inner.Width > 0 && inner.Height > 0 {
			content = m.panes.byID(frame.Active).View(frame.Focused)
		}
		for y, line := range frame.Draw(content) {
			lines[box.Y+y] = lines[box.Y+y].Join(line)
		}
	}
}

func (m *Model) helpView() []text.Line {
	frame := layout.Frame{Rect: m.screen.body(), Focused: true, Title: text.New(themes.Accent, "Help")}
	if m.help.Filter != "" {
		frame.Title = frame.Title.Add(themes.Match, " /"+m.help.Filter)
	}
	content, more := m.help.View(frame.Inner().Width, frame.Inner().Height)
	if more {
		frame.Footer = text.New(themes.Faint, m.keys.Label(action.Down)+" more")
	}
	return frame.Draw(content)
}
