package app

import (
	"slices"

	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/pane"
)

// screen is which pane is where.
type screen struct {
	width, height int
	lanes         int
	boxes         []layout.Box
	focus         layout.ID
	maximised     bool
	// shown counts when each pane was last brought forward. A box shows the latest of its panes.
	shown [layout.Count]int
}

// body is the area between the top and the bottom row.
func (s *screen) body() layout.Rect {
	return layout.Rect{Y: 1, Width: s.width, Height: max(s.height-2, 0)}
}

func (s *screen) latest(ids []layout.ID) layout.ID {
	return slices.MaxFunc(ids, func(a, b layout.ID) int { return s.shown[a] - s.shown[b] })
}

// front returns the pane that a box shows.
func (s *screen) front(box layout.Box) layout.ID { return s.latest(box.Panes) }

func (m *Model) arrange() {
	s := &m.screen
	s.boxes = layout.Arrange(s.body(), s.lanes)
	if s.maximised {
		s.boxes = []layout.Box{{Rect: s.body(), Panes: layout.Numbered(1, 2, 3, 4, 5, 6, 7)}}
	}
	s.shown[s.focus] = slices.Max(s.shown[:]) + 1
	for _, box := range s.boxes {
		if inner := box.Inner(); s.maximised {
			m.focused().Resize(inner.Width, inner.Height)
		} else {
			for _, id := range box.Panes {
				m.panes.byID(id).Resize(inner.Width, inner.Height)
			}
		}
	}
	if wants := m.wants.Load(); wants != nil && !wants.Threads && m.visible(layout.Threads) {
		m.refresh()
	}
}

func (m *Model) focused() pane.Pane { return m.panes.byID(m.screen.focus) }

func (m *Model) visible(id layout.ID) bool {
	return m.screen.front(m.screen.boxes[layout.Find(m.screen.boxes, id)]) == id
}

// offered leaves out the panes that appear only once they have something to show.
func (m *Model) offered(ids []layout.ID) []layout.ID {
	return slices.DeleteFunc(slices.Clone(ids), func(id layout.ID) bool {
		return id == layout.Origin && m.panes.origin.Empty() || id == layout.Console && m.panes.console.Empty()
	})
}

func (m *Model) focus(id layout.ID) {
	m.screen.focus = id
	m.arrange()
}

// reveal brings a pane into view. It takes the focus only if it covers the pane that had it.
func (m *Model) reveal(id layout.ID) {
	s := &m.screen
	if layout.Find(s.boxes, id) == layout.Find(s.boxes, s.focus) {
		s.focus = id
	}
	s.shown[id] = slices.Max(s.shown[:]) + 1
	m.arrange()
}

// focusNumber focuses the pane of a number, or its next tab if it has the focus already.
func (m *Model) focusNumber(number int) {
	ids := m.offered(layout.Numbered(number))
	m.sameBytes = false
	if i := slices.Index(ids, m.screen.focus); i >= 0 {
		m.focus(ids[(i+1)%len(ids)])
	} else if number == layout.Variables.Number() && m.visible(layout.Variables) {
		m.focus(layout.Variables) // on a large screen it is in view along with another of its number
	} else {
		m.focus(m.screen.latest(ids))
	}
}

func (m *Model) cycleFocus(step int) {
	numbers := layout.Timeline.Number()
	m.focusNumber((m.screen.focus.Number()-1+step+numbers)%numbers + 1)
}

func (m *Model) toggleMaximised() {
	m.screen.maximised = !m.screen.maximised
	m.arrange()
}

func (m *Model) frame(box layout.Box) layout.Frame {
	id := m.screen.front(box)
	f := layout.Frame{Rect: box.Rect, Tabs: m.offered(box.Panes), Active: id, Focused: id == m.screen.focus}
	f.Title, f.Footer = m.panes.byID(id).Caption(f.Focused)
	return f
}
