package pane

import (
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// menu is a list whose rows are made beforehand, each with what Enter and Remove ask for.
type menu struct {
	list
	items []item
}

type item struct {
	row
	enter, remove Request
}

func (m *menu) setItems(items []item) {
	m.items = items
	m.setLength(len(items))
}

func (m *menu) drawItems(focused bool) []text.Line {
	return m.draw(focused, func(i int) row { return m.items[i].row })
}

func (m *menu) Act(a action.Action) Request {
	it, _ := selected(&m.list, m.items)
	switch a {
	case action.Enter:
		return it.enter
	case action.Remove:
		return it.remove
	}
	m.move(a)
	return nil
}

func (m *menu) Caption(bool) (title, footer text.Line) { return nil, m.place() }

func (m *menu) Selection() Selection {
	it, _ := selected(&m.list, m.items)
	return Selection{Text: it.body.String()}
}
