package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/calls"
)

func runCalls(c *call) error { return c.answerCalls(calls.Of(c.ctx, c.Cursor, c.arguments, nil)) }

func runCallees(c *call) error { return c.answerCalls(calls.Callees(c.ctx, c.Cursor, nil, nil)) }

func (c *call) answerCalls(list calls.List, err error) error {
	c.answer.Fields = api.Calls{Count: list.Count, Note: api.Text(list.Note), Calls: replies(list.Calls, callReply)}
	c.answer.text = func() string {
		return table(list.Calls, func(one calls.Call) []string {
			who, from := fmt.Sprintf("thread %d", one.At.TID), ""
			if one.Goroutine != 0 {
				who = fmt.Sprintf("goroutine %d", one.Goroutine)
			}
			if one.Caller.PC != 0 {
				from = "from " + locationText(one.Caller.Location)
			}
			return []string{one.At.Position.String(), who, from, one.String()}
		}) + withNote(listed(list.Count, len(list.Calls), "call"), list.Note)
	}
	return err
}

func withNote(summary, note string) string { return strings.TrimSuffix(summary+"; "+note, "; ") }

func callReply(c calls.Call) api.Call {
	reply := api.Call{
		At: atReply(c.At), Function: api.Text(c.Function), Result: api.Text(c.Result), Inlined: c.Inlined,
		Caller: locationReply(c.Caller.Location).Source, Goroutine: c.Goroutine,
		Arguments: replies(c.Arguments, func(a calls.Argument) api.Variable {
			return api.Variable{Name: api.Text(a.Name), Type: api.Text(a.Type), Value: api.Text(a.Value)}
		}),
	}
	if c.Returned() {
		reply.End = atReply(c.End)
	}
	return reply
}

func runLines(c *call) error {
	lines, err := calls.LinesOf(c.ctx, c.Cursor, 0)
	ran := slices.DeleteFunc(slices.Clone(lines.Counts), func(l calls.LineCount) bool { return l.Count == 0 })
	c.answer.Fields = api.Lines{
		Function: api.Text(lines.Function), File: api.Text(lines.File), Note: api.Text(lines.Note),
		Lines: replies(ran, func(l calls.LineCount) api.LineCount { return api.LineCount(l) }),
	}
	sources := c.Cursor.Sources()
	c.answer.text = func() string {
		return table(lines.Counts, func(l calls.LineCount) []string {
			count := "-"
			if l.Count > 0 {
				count = fmt.Sprint(l.Count, "×")
			}
			text, _ := sources.Line(lines.File, l.Line)
			return []string{count, strconv.Itoa(l.Line), strings.ReplaceAll(text, "\t", "    ")}
		}) + withNote(fmt.Sprintf("this call of %s runs %d of its %s", lines.Function, len(ran), plural(uint64(len(lines.Counts)), "line")), lines.Note)
	}
	return err
}

func seekPass(direction engine.Direction) func(*call) error {
	return func(c *call) error {
		line, err := c.count(uint64(c.Cursor.State().Frame.Line), 31)
		if err != nil {
			return err
		}
		return c.moved(calls.SeekPass(c.ctx, c.Cursor, int(line), direction))
	}
}
