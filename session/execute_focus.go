package session

import (
	"errors"
	"fmt"
	"strings"
)

func (c *call) frame() error {
	n, err := c.count(uint64(c.State().Frame.Number), 31)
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
		return c.showFrame(c.State().Frame.Number + sign*int(n))
	}
}

func (c *call) showFrame(n int) error {
	state, err := c.SelectFrame(c.ctx, n)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("#%d  %s\n%s", n, frameText(state.Frame), c.sourceText(state.Frame.Location))
	c.answer.fields, c.answer.text = frameField(state.Frame), func() string { return text }
	return nil
}

func (c *call) threads() error {
	all, err := c.Threads(c.ctx)
	c.answer.fields = list("threads", all, func(t Thread) object {
		return object{}.integer("tid", int(t.TID)).integer("pid", int(t.PID)).location(t.Location).
			flag("running", t.Running).flag("current", t.Focused)
	})
	c.answer.text = orElse("no threads", all, func(t Thread) []string {
		state := "waiting"
		if t.Running {
			state = "running"
		}
		return []string{fmt.Sprintf("%s %d", mark(t.Focused), t.TID), state, locationText(t.Location)}
	})
	return err
}

func (c *call) thread() error {
	tid, err := c.count(0, 31)
	if err != nil {
		return err
	}
	return c.show(c.SelectThread(c.ctx, TID(tid)))
}

func (c *call) listGoroutines() error {
	all, err := c.Goroutines(c.ctx)
	if err != nil {
		return err
	}
	focused := c.State().Goroutine
	c.answer.fields = list("goroutines", all, func(g Goroutine) object {
		o := object{}.number("id", uint64(g.ID)).text("state", g.State).location(g.Location)
		if g.Thread != 0 {
			o = o.integer("tid", g.Thread)
		}
		return o.flag("system", g.System).flag("current", g.ID == focused)
	})
	c.answer.text = orElse("no goroutines", all, func(g Goroutine) []string {
		state := g.State
		if g.Thread != 0 {
			state += fmt.Sprintf(" on thread %d", g.Thread)
		}
		return []string{fmt.Sprintf("%s %d", mark(g.ID == focused), g.ID), state, locationText(g.Location)}
	})
	return nil
}

func (c *call) goroutine() error {
	id, err := c.count(0, 63)
	if err != nil {
		return err
	}
	if id == 0 {
		return errors.New("goroutines are numbered from 1")
	}
	return c.show(c.selectGoroutine(c.ctx, int64(id)))
}

func (c *call) listProcesses() error {
	all, image := c.Processes(), c.State().Position.Image
	c.answer.fields = list("processes", all, func(p Process) object {
		o := object{}.integer("pid", int(p.PID))
		if p.Parent != 0 {
			o = o.integer("parent", int(p.Parent))
		}
		return o.text("program", p.last().Program).texts("command", p.Command).text("outcome", p.Outcome()).
			text("start", p.first().Start.String()).text("end", p.last().End.String()).flag("current", p.indexOf(image) >= 0)
	})
	c.answer.text = orElse("no processes", all, func(p Process) []string {
		parent := ""
		if p.Parent != 0 {
			parent = fmt.Sprintf("child of %d", p.Parent)
		}
		return []string{fmt.Sprintf("%s %d", mark(p.indexOf(image) >= 0), p.PID), parent, p.Outcome(), strings.Join(p.Command, " ")}
	})
	return nil
}

func (c *call) process() error {
	pid, err := c.count(0, 31)
	if err != nil {
		return err
	}
	return c.moved(c.selectProcess(c.ctx, TID(pid)))
}
