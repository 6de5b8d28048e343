package command

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

func runSetBreakpoint(c *call) error {
	location, condition, err := inspect.SplitCondition(c.arguments)
	if err != nil {
		return err
	}
	return c.added(c.Breakpoints.Break(c.ctx, location, condition))
}

func runSetWatch(c *call) error {
	place, condition, err := inspect.SplitCondition(c.arguments)
	if err != nil {
		return err
	}
	if flag, rest := cutWord(place); (flag == "-l" || flag == "-location") && rest != "" {
		place = rest // gdb's way to ask for what a watch here always does
	}
	return c.added(c.Breakpoints.Watch(c.ctx, place, condition))
}

func runCatch(c *call) error { return c.added(c.Breakpoints.Catch(c.ctx, c.arguments)) }

func (c *call) added(b cursor.BreakpointInfo, err error) error {
	c.answer.Fields = api.Added{ID: b.ID}
	c.answer.text = say("%s %d: %s", breakpointKind(b), b.ID, breakpointText(b))
	return err
}

func breakpointKind(b cursor.BreakpointInfo) string {
	if b.Watch {
		return "watch"
	}
	if b.Catch {
		return "catch"
	}
	return "breakpoint"
}

func breakpointText(b cursor.BreakpointInfo) (text string) {
	switch {
	case b.Catch:
		text = b.Text
	case b.Watch && b.Span.Len == 0:
		text = b.Text + " (in one call)"
	case b.Watch:
		text = fmt.Sprintf("%s (%s at %#x)", b.Text, plural(b.Span.Len, "byte"), b.Span.Addr)
	case len(b.Locations) == 0:
		text = b.Text + " (in a file that is not mapped at the cursor)"
	case len(b.Locations) == 1:
		text = locationText(b.Locations[0])
	default:
		text = fmt.Sprintf("%s (%d addresses)", b.Text, len(b.Locations))
	}
	if b.Thread != 0 {
		text += fmt.Sprintf(" thread %d", b.Thread)
	} else if b.Goroutine != 0 {
		text += fmt.Sprintf(" goroutine %d", b.Goroutine)
	}
	if b.Condition != "" {
		text += " if " + b.Condition
	}
	return text
}

func runDelete(c *call) error {
	if c.arguments == "" {
		return c.Breakpoints.Delete(0)
	}
	for word := range strings.FieldsSeq(c.arguments) {
		id, err := parseNumber("the id", word, 31)
		if err != nil {
			return err
		}
		if id == 0 {
			return fmt.Errorf("there is no breakpoint or watch 0; `delete` alone removes all")
		}
		if err := c.Breakpoints.Delete(int(id)); err != nil {
			return err
		}
	}
	return nil
}

func runListBreakpoints(c *call) error {
	all := c.Breakpoints.Describe()
	c.answer.Fields = api.Breakpoints{Breakpoints: replies(all, func(b cursor.BreakpointInfo) api.Breakpoint {
		reply := api.Breakpoint{ID: b.ID, Kind: breakpointKind(b), Text: api.Text(b.Text), Condition: api.Text(b.Condition), TID: b.Thread, Goroutine: b.Goroutine}
		if !b.Watch {
			reply.Locations = replies(b.Locations, locationReply)
		} else if b.Span.Len > 0 {
			reply.Address, reply.Length = new(api.Hex(b.Span.Addr)), b.Span.Len
		}
		return reply
	})}
	c.answer.text = orElse("no breakpoints or watches", all, func(b cursor.BreakpointInfo) []string {
		return []string{strconv.Itoa(b.ID), breakpointKind(b), breakpointText(b)}
	})
	return nil
}
