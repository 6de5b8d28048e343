package command

import (
	"fmt"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/track"
)

// withLastValue adds to the answer of print what a variable that is optimised out last held.
func withLastValue(printer func(*call) error) func(*call) error {
	return func(c *call) error {
		if err := printer(c); err != nil {
			return err
		}
		fields, ok := c.answer.Fields.(api.Value)
		if !ok {
			return nil
		}
		lasts, err := c.Analyst.LastValues(c.ctx, track.LastQuery{Expressions: []string{c.arguments}, Format: c.format, Reach: track.WholeCall})
		if err != nil {
			return err
		}
		text := c.answer.text
		fields.Last = lastReply(lasts[0])
		c.answer.Fields, c.answer.text = fields, func() string { return text() + lastText(lasts[0]) }
		return nil
	}
}

func runLocals(c *call) error {
	all, err := cursor.Look(c.ctx, c.Cursor, inspect.Scope.Locals)
	if err != nil {
		return err
	}
	lasts, err := c.Analyst.LastValuesOf(c.ctx, all)
	if err != nil {
		return err
	}
	fields, rows := api.Locals{Variables: []api.Variable{}}, []string{}
	for n, v := range all {
		reply := api.Variable{Name: api.Text(v.Name), Type: api.Text(v.Type), Value: api.Text(v.Value), Last: lastReply(lasts[n]), MayBeStale: v.MayBeStale}
		fields.Variables, rows = append(fields.Variables, reply), append(rows, v.Name+" = "+v.Value+v.Caveat()+lastText(lasts[n]))
	}
	c.answer.Fields = fields
	c.answer.text = orElse("no variables", rows, func(row string) []string { return []string{row} })
	return nil
}

func lastReply(last *track.Last) *api.Last {
	if last == nil {
		return nil
	}
	return &api.Last{Value: api.Text(last.Value), At: atReply(last.At)}
}

func lastText(last *track.Last) string {
	if last == nil {
		return ""
	}
	return fmt.Sprintf(", last seen as %s in %s (%s)", last.Value, locationText(last.At.Location()), last.At.Position)
}
