package pane

import (
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/text"
)

// Waits shows who waited for what at one moment, deadlocks first. It stays as it is while the cursor visits its rows.
type Waits struct {
	menu
	waits      session.Waits
	deadlocked int
	asked      bool
}

// GoToSighting asks to move to where a thread or goroutine waits, or took a lock.
type GoToSighting struct{ Sighting session.Sighting }

func (GoToSighting) request() {}

const markDeadlock = "↻"

// Set replaces the rows, and selects the first place where a lock was taken.
func (p *Waits) Set(waits session.Waits) {
	p.waits, p.deadlocked, p.asked = waits, 0, true
	var items []item
	for _, w := range waits.Waits {
		if w.Deadlocked {
			p.deadlocked++
		}
		gutter := mark(w.Deadlocked, themes.Error, markDeadlock).Space(1)
		body := text.New(themes.Strong, w.Party.String()+" ").Join(whereIn(w.Own.Location)).Add(themes.Text, "  "+w.On)
		items = append(items, item{row: row{gutter: gutter, body: body}, enter: GoToSighting{w.Sighting}})
		for _, o := range w.Obstacles {
			it := item{row: row{gutter: gutter, body: text.New(themes.Text, "  "+o.Text)}}
			if o.Taken != nil {
				it.body, it.enter = it.body.Add(themes.Text, ", taken in ").Join(whereIn(o.Taken.Own.Location)), GoToSighting{*o.Taken}
			}
			items = append(items, it)
		}
	}
	if waits.Note != "" {
		items = append(items, choice(false, text.New(themes.Faint, waits.Note), nil))
	}
	p.setItems(items)
	p.moveTo(0)
	if len(items) > 1 && len(waits.Waits[0].Obstacles) > 0 && items[1].enter != nil {
		p.moveTo(1)
	}
}

// Empty reports whether nothing has been asked yet.
func (p *Waits) Empty() bool { return !p.asked }

func (p *Waits) View(focused bool) []text.Line {
	if len(p.items) == 0 {
		return message(p.width, themes.Faint, "Nothing is blocked.")
	}
	return p.drawItems(focused)
}

func (p *Waits) Caption(bool) (title, footer text.Line) {
	if p.deadlocked > 0 {
		title = text.New(themes.Error, "deadlock ")
	}
	return title.Add(themes.Faint, "at tick "+text.Count(uint64(p.waits.Position.Tick))), p.place()
}

func (p *Waits) Hints() []Hint {
	return []Hint{{action.Enter, "go there"}, {Action: action.Undo}, {Action: action.Maximise}}
}
