package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/invoke"
	"github.com/ttd/ttd/symbols"
)

// calling is looking, for a handler whose expression may call functions. It is then run again, in a copy of the moment.
func calling(handler func(*call, inspect.Scope) error) func(*call) error {
	return func(c *call) error {
		arguments := c.arguments
		if err := looking(handler)(c); !errors.Is(err, symbols.ErrNeedsCaller) {
			return err
		}
		c.arguments = arguments
		effects, err := invoke.Look(c.ctx, c.Cursor, func(scope inspect.Scope) error { return handler(c, scope) })
		if err != nil || len(effects.Output) == 0 && len(effects.Refused) == 0 {
			return withEffects(err, effects)
		}
		c.answer.effects = &api.Effects{Output: api.Text(effects.Output), OutputCut: effects.Cut, Refused: effects.Refused}
		value := c.answer.text
		c.answer.text = func() string { return invoke.Describe(effects) + value() }
		return nil
	}
}

// withEffects adds the end of what a failed call printed, which often says why.
func withEffects(err error, effects engine.CallEffects) error {
	const most = 400
	if len(effects.Refused) > 0 {
		err = fmt.Errorf("%w; it was refused %s", err, strings.Join(effects.Refused, ", "))
	}
	if output := strings.TrimSpace(string(effects.Output)); output != "" {
		err = fmt.Errorf("%w; it printed %q", err, output[max(len(output)-most, 0):])
	}
	return err
}
