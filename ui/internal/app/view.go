package app

import (
	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/help"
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
	lines[0] = m.status.topRow().Draw(width)
	if m.help.open != nil {
		copy(lines[1:], m.help.draw())
	} else {
		m.screen.draw(lines)
	}
	if q := m.prompts.open; q != nil {
		choices := q.Choices(width, height-2)
		for i, row := range choices {
			y := height - 1 - len(choices) + i
			lines[y] = row.Join(lines[y].Cut(row.Width(), width))
		}
		var caret int
		lines[height-1], caret = q.View(width)
		view.Cursor = tea.NewCursor(caret, height-1)
	} else if height > 1 {
		lines[height-1] = m.status.bottomRow(m.help.open != nil, m.search.filter != nil)
	}
	view.SetContent(m.theme.painter.Paint(lines))
	return view
}

// helpScreen covers the panes while it is open.
type helpScreen struct {
	keys    *action.Keymap
	screen  *screen
	prompts *prompter
	open    *help.Screen
}

func (h *helpScreen) show(filter string) {
	h.open = help.New(h.keys)
	h.open.Filter = filter
}

func (h *helpScreen) act(a action.Action) {
	switch a {
	case action.Cancel, action.Help, action.Quit, action.Enter:
		h.open = nil
	case action.Search:
		q := h.prompts.ask("search help: ", h.open.Filter, func(string) {})
		q.edited = h.show
		q.cancelled = func() { h.show("") }
	default:
		area := h.screen.body().Inner()
		h.open.Scroll(a, area.Width, area.Height)
	}
}

func (h *helpScreen) draw() []text.Line {
	frame := layout.Frame{Rect: h.screen.body(), Focused: true, Title: text.New(themes.Accent, "Help")}
	if h.open.Filter != "" {
		frame.Title = frame.Title.Add(themes.Match, " /"+h.open.Filter)
	}
	content, more := h.open.View(frame.Inner().Width, frame.Inner().Height)
	if more {
		frame.Footer = text.New(themes.Faint, h.keys.Label(action.Down)+" more")
	}
	return frame.Draw(content)
}
