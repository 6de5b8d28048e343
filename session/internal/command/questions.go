package command

import (
	"fmt"
	"slices"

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

func atCells(at inspect.At) []string {
	return []string{at.Position.String(), fmt.Sprintf("thread %d", at.TID), locationText(at.Location())}
}

func runHistory(c *call) error {
	h, err := c.Analyst.History(c.ctx, c.arguments, nil)
	c.answer.History = &h
	c.answer.Fields = api.History{Count: h.Count, Writes: replies(h.Writes, func(w inspect.Write) api.Write {
		return api.Write{At: atReply(w.At), Change: changeReply(w)}
	})}
	c.answer.text = func() string {
		return table(h.Writes, func(w inspect.Write) []string { return append(atCells(w.At), w.Change()) }) +
			listed(h.Count, len(h.Writes), "write")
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
	c.answer.Fields = api.Log{Count: l.Count, Hits: replies(l.Hits, func(h analysis.LogHit) api.Hit {
		return api.Hit{At: atReply(h.At), Values: texts(h.Values)}
	})}
	c.answer.text = func() string {
		return table(l.Hits, func(h analysis.LogHit) []string {
			cells := atCells(h.At)
			for n, value := range h.Values {
				cells = append(cells, l.Expressions[n]+" = "+value)
			}
			return cells
		}) + listed(l.Count, len(l.Hits), "hit")
	}
	return err
}

func runOrigin(c *call) error {
	chain, err := c.Analyst.Origin(c.ctx, c.arguments)
	c.answer.Origin = chain
	c.answer.Fields = api.Origin{Chain: replies(chain, func(l analysis.Link) api.Link {
		return api.Link{At: atReply(l.At), Text: api.Text(l.Text), Syscall: api.Text(l.Syscall), End: l.End}
	})}
	c.answer.text = func() string {
		return table(chain, func(l analysis.Link) []string { return append(atCells(l.At), l.Text) })
	}
	return err
}
