package pane

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/themes"
	"github.com/ttd/ttd/ui/internal/action"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/text"
)

// Threads shows the live goroutines and threads, and all the processes.
type Threads struct {
	menu
	Processes []session.Process
	state     session.State
}

// Show takes a snapshot's threads and goroutines.
func (p *Threads) Show(s *snapshot.Snapshot) {
	var items, system []item
	for _, g := range s.Goroutines {
		body := text.Line(nil).Addf(themes.Strong, "goroutine %d ", g.ID).Join(whereIn(g.Location)).Add(themes.Text, " "+g.State)
		it := choice(g.ID == s.State.Goroutine, body, run("goroutine %d", g.ID))
		if g.System {
			it.body = it.body.As(themes.Faint)
			system = append(system, it)
		} else {
			items = append(items, it)
		}
	}
	for _, t := range s.Threads {
		body := text.Line(nil).Addf(themes.Strong, "thread %d ", t.TID)
		if t.Name != "" {
			body = body.Add(themes.String, t.Name+" ")
		}
		if t.Waits != "" {
			body = body.Add(themes.Text, "waits in "+t.Waits+" ")
		}
		body = body.Join(whereIn(t.Location))
		if t.Running && len(s.Threads) > 1 {
			body = body.Add(themes.Text, " running")
		}
		items = append(items, choice(t.Focused, body, run("thread %d", t.TID)))
	}
	if s.ThreadsErr != nil {
		items = append(items, choice(false, text.New(themes.Error, s.ThreadsErr.Error()), nil))
	}
	hadNone := len(p.items) <= len(p.Processes)
	p.setItems(slices.Concat(items, p.processItems(s.State.PID, s.Title), system))
	if hadNone || s.State.At != p.state.At || s.State.Goroutine != p.state.Goroutine {
		p.jump(slices.IndexFunc(p.items, func(it item) bool { return it.current }))
	}
	p.state = s.State
}

func (p *Threads) processItems(current session.TID, title string) []item {
	var items []item
	for _, process := range p.Processes {
		role := themes.Faint
		if process.Status != 0 {
			role = themes.Error
		}
		command := strings.Join(process.Command, " ")
		if process.PID == current && title != "" {
			command = title
		}
		body := text.Line(nil).Addf(themes.Strong, "process %d ", process.PID).Add(role, process.Outcome()).
			Add(themes.Text, " "+command)
		items = append(items, choice(process.PID == current, body, run("process %d", process.PID)))
	}
	return items
}

func choice(current bool, body text.Line, enter Request) item {
	return item{row: row{mark(current, themes.Cursor, markNow).Space(1), body, current}, enter: enter}
}

func (p *Threads) View(focused bool) []text.Line { return p.drawItems(focused) }

func (p *Threads) Hints() []Hint {
	return []Hint{{action.Enter, "switch to it"}, {Action: action.NextThread}}
}
