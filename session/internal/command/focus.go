package command

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

func runFrame(c *call) error {
	n, err := c.count(uint64(c.Cursor.State().Frame.Number), 31)
	if err != nil {
		return err
	}
	return c.showFrame(int(n))
}

func shiftFrame(sign int) func(*call) error {
	return func(c *call) error {
		n, err := c.count(1, 31)
		if err != nil {
			return err
		}
		return c.showFrame(c.Cursor.State().Frame.Number + sign*int(n))
	}
}

func (c *call) showFrame(n int) error {
	state, err := c.Cursor.SelectFrame(c.ctx, n)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("#%d  %s\n%s", n, frameText(state.Frame), c.sourceText(state.Frame.Location))
	c.answer.Fields = api.Selected{Frame: &api.NumberedFrame{Number: n, Frame: frameReply(state.Frame)}}
	c.answer.text = func() string { return text }
	return nil
}

func runThreads(c *call, scope inspect.Scope) error {
	all, err := scope.Threads(c.ctx)
	if err != nil {
		return err
	}
	title, err := c.Recording.Title(scope.View())
	c.answer.Fields = api.Threads{Title: api.Text(title), Threads: replies(all, func(t inspect.Thread) api.Thread {
		return api.Thread{
			TID: t.TID, PID: t.PID, Location: locationReply(t.Location), Name: api.Text(t.Name), Waits: api.Text(t.Waits),
			Running: t.Running, Current: t.Focused,
		}
	})}
	c.answer.text = orElse("no threads", all, func(t inspect.Thread) []string {
		state := "waiting"
		if t.Running {
			state = "running"
		} else if t.Waits != "" {
			state = "waiting in " + t.Waits
		}
		return []string{fmt.Sprintf("%s %d", mark(t.Focused), t.TID), t.Name, state, locationText(t.Location)}
	})
	return err
}

func runThread(c *call) error {
	tid, err := c.count(0, 31)
	if err != nil {
		return err
	}
	return c.show(c.Cursor.SelectThread(c.ctx, engine.TID(tid)))
}

func runListGoroutines(c *call, scope inspect.Scope) error {
	all, err := scope.Goroutines()
	if err != nil {
		return err
	}
	focused := c.Cursor.State().Goroutine
	c.answer.Fields = api.Goroutines{Goroutines: replies(all, func(g symbols.Goroutine) api.Goroutine {
		return api.Goroutine{
			ID: g.ID, State: api.Text(g.State), Location: locationReply(g.Location), TID: g.Thread, System: g.System, Current: g.ID == focused,
		}
	})}
	c.answer.text = orElse("no goroutines", all, func(g symbols.Goroutine) []string {
		state := g.State
		if g.Thread != 0 {
			state += fmt.Sprintf(" on thread %d", g.Thread)
		}
		return []string{fmt.Sprintf("%s %d", mark(g.ID == focused), g.ID), state, locationText(g.Location)}
	})
	return nil
}

func runGoroutine(c *call) error {
	id, err := c.count(0, 63)
	if err != nil {
		return err
	}
	if id == 0 {
		return errors.New("goroutines are numbered from 1")
	}
	return c.show(c.Cursor.SelectGoroutine(c.ctx, int64(id)))
}

func runListProcesses(c *call, scope inspect.Scope) error {
	all, image := c.Recording.Processes, c.Cursor.State().Position.Image
	title, err := c.Recording.Title(scope.View())
	if err != nil {
		return err
	}
	titleOf := func(p events.Process) string {
		if p.IndexOf(image) < 0 {
			return ""
		}
		return title
	}
	c.answer.Fields = api.Processes{Processes: replies(all, func(p events.Process) api.Process {
		return api.Process{
			PID: p.PID, Parent: p.Parent, Program: api.Text(p.Last().Program), Command: texts(p.Command), Outcome: p.Outcome(),
			Start: p.First().Start.String(), End: p.Last().End.String(), Current: p.IndexOf(image) >= 0, Title: api.Text(titleOf(p)),
		}
	})}
	c.answer.text = orElse("no processes", all, func(p events.Process) []string {
		parent := ""
		if p.Parent != 0 {
			parent = fmt.Sprintf("child of %d", p.Parent)
		}
		return []string{fmt.Sprintf("%s %d", mark(p.IndexOf(image) >= 0), p.PID), parent, p.Outcome(), cmp.Or(titleOf(p), strings.Join(p.Command, " "))}
	})
	return nil
}

func runProcess(c *call) error {
	pid, err := c.count(0, 31)
	if err != nil {
		return err
	}
	return c.moved(c.Cursor.SeekProcess(c.ctx, engine.TID(pid)))
}
