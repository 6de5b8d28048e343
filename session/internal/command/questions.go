package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/session/internal/analysis"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/inspect"
)

// listed says how much of a long answer is shown.
func listed(count uint64, shown int, noun string) string {
	if uint64(shown) < count {
		return fmt.Sprintf("%s; these are the %d nearest the cursor", plural(count, noun), shown)
	}
	return plural(count, noun)
}

func whoReply(at inspect.At, own inspect.Frame, goroutine int64) api.Who {
	return api.Who{Own: siteReply(inspect.Site{At: at, Own: own}), Goroutine: goroutine}
}

// whoCells leads with the program's own line, and names the function that it had called, if any.
func whoCells(at inspect.At, own inspect.Frame, goroutine int64) []string {
	who, where := fmt.Sprintf("thread %d", at.TID), locationText(own.Location)
	if goroutine != 0 {
		who = fmt.Sprintf("goroutine %d", goroutine)
	}
	if own.Number > 0 && at.Function != "" {
		where += ", in " + at.Function
	}
	return []string{at.Position.String(), who, where}
}

func runHistory(c *call) error {
	h, err := c.Analyst.History(c.ctx, c.arguments, nil)
	c.answer.History = &h
	c.answer.Fields = api.History{Count: h.Count, More: h.More, Note: api.Text(h.Caveat), Writes: replies(h.Writes, func(w inspect.Write) api.Write {
		return api.Write{At: atReply(w.At), Change: changeReply(w)}
	})}
	c.answer.text = func() string {
		summary := listed(h.Count, len(h.Writes), "write") + " " + h.Caveat
		if h.More {
			summary = fmt.Sprintf("these are the %d writes nearest the cursor; the rest of the call was not searched", len(h.Writes))
		}
		return table(h.Writes, func(w inspect.Write) []string { return append(whoCells(w.At, w.Own, w.Goroutine), w.Change()) }) +
			strings.TrimSpace(summary)
	}
	return err
}

func runLog(c *call) error {
	parts := inspect.SplitArguments(c.arguments)
	if slices.Contains(parts, "") {
		return c.errUsage()
	}
	l, err := c.Analyst.Log(c.ctx, parts[0], parts[1:], nil)
	c.answer.Log = &l
	c.answer.Fields = api.Log{Count: l.Count, Note: api.Text(l.Note), Hits: replies(l.Hits, func(h analysis.LogHit) api.Hit {
		return api.Hit{At: atReply(h.At), Values: texts(h.Values), Who: whoReply(h.At, h.Own, h.Goroutine)}
	})}
	c.answer.text = func() string {
		return table(l.Hits, func(h analysis.LogHit) []string {
			cells := whoCells(h.At, h.Own, h.Goroutine)
			for n, value := range h.Values {
				cells = append(cells, l.Expressions[n]+" = "+value)
			}
			return cells
		}) + strings.TrimSpace(listed(l.Count, len(l.Hits), "hit")+"\n"+l.Note)
	}
	return err
}

func runOrigin(c *call) error {
	return c.answerChain(c.Analyst.Origin(c.ctx, c.arguments))
}

func runOperand(c *call) error {
	number, err := strconv.Atoi(c.arguments)
	if err != nil {
		return c.errUsage()
	}
	return c.answerChain(c.Analyst.FollowOperand(c.ctx, number))
}

func (c *call) answerChain(chain []analysis.Link, err error) error {
	c.answer.Origin = chain
	c.answer.Fields = api.Origin{Chain: replies(chain, linkReply)}
	c.answer.text = func() string { return chainText(chain) }
	return err
}

func linkReply(l analysis.Link) api.Link {
	return api.Link{
		At: atReply(l.At), Text: api.Text(l.Text), Syscall: api.Text(l.Syscall), End: l.End,
		Who: whoReply(l.At, l.Own, l.Goroutine), Hop: l.Hop, Leftover: api.Text(l.Leftover),
		Operands: replies(l.Operands, func(o analysis.Operand) api.Operand {
			return api.Operand{Number: o.Number, Place: api.Text(o.Place), Name: api.Text(o.Name), Value: api.Text(o.Value)}
		}),
	}
}

// chainText folds hops into the link that they lead to.
func chainText(chain []analysis.Link) string {
	var rows [][]string
	var operands []analysis.Operand
	var hops uint64
	for _, l := range slices.Backward(chain) {
		if l.Hop {
			hops++
			continue
		}
		text := l.Text
		if hops > 0 {
			text += ", after " + plural(hops, "hop")
		}
		if l.Leftover != "" {
			text += "; left over from " + l.Leftover + ", which has returned"
		}
		rows, hops = append(rows, append(whoCells(l.At, l.Own, l.Goroutine), text)), 0
		operands = append(operands, l.Operands...)
	}
	slices.Reverse(rows)
	return table(rows, func(cells []string) []string { return cells }) + table(operands, func(o analysis.Operand) []string {
		text := o.Place + " = " + o.Value
		if o.Name != "" {
			text = o.Name + " = " + o.Value + ", in " + o.Place
		}
		return []string{fmt.Sprintf("operand %d", o.Number), text}
	})
}
