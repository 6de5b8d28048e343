package app

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/layout"
)

const wheelRows = 3

func (m *Model) mouse(msg tea.MouseMsg) {
	at := msg.Mouse()
	i := slices.IndexFunc(m.screen.boxes, func(b layout.Box) bool { return b.Contains(at.X, at.Y) })
	switch msg.(type) {
	case tea.MouseReleaseMsg:
		m.axis.dragging = false
	case tea.MouseMotionMsg:
		if m.axis.dragging {
			m.drag(at.X)
		}
	case tea.MouseWheelMsg:
		if i >= 0 && m.question == nil {
			m.wheel(m.screen.front(m.screen.boxes[i]), at.Button)
		}
	case tea.MouseClickMsg:
		if i >= 0 && at.Button == tea.MouseLeft && m.question == nil && m.help == nil {
			m.notice = notice{}
			m.click(m.screen.boxes[i], at.X, at.Y)
		}
	}
}

func (m *Model) drag(x int) {
	box := m.screen.boxes[layout.Find(m.screen.boxes, layout.Timeline)]
	m.scrubTo(m.panes.timeline.FractionAt(x - box.Inner().X))
}

// click picks a tab, scrubs, or selects a row. On a row that is selected already it is Enter.
func (m *Model) click(box layout.Box, x, y int) {
	id, inner := m.screen.front(box), box.Inner()
	if tab, ok := m.frame(box).TabAt(x); ok && y == box.Y {
		id = tab
	}
	if id == layout.Timeline && inner.Contains(x, y) && m.panes.timeline.OnAxis(x-inner.X) {
		m.axis.dragging = true
		m.drag(x)
		return
	}
	hadFocus := m.screen.focus == id
	m.sameBytes = false
	m.focus(id)
	if inner.Contains(x, y) && m.focused().Click(x-inner.X, y-inner.Y) && hadFocus {
		m.do(action.Enter, "")
	}
}

func (m *Model) wheel(id layout.ID, button tea.MouseButton) {
	move, levels := action.Up, 1
	if button == tea.MouseWheelDown {
		move, levels = action.Down, -1
	} else if button != tea.MouseWheelUp {
		return
	}
	if id == layout.Timeline && m.help == nil {
		m.panes.timeline.Zoom(levels)
		return
	}
	for range wheelRows {
		if m.help != nil {
			m.helpKey(move)
		} else {
			m.focus(id)
			m.do(move, "")
		}
	}
}
