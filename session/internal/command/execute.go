// Package command is the debugger's command language.
//
// One table gives each command's name, arguments, help and handler. A handler asks the packages below, and fills in
// an Answer: a struct of package api for scripts, and a function that formats the same for people. The Interpreter has
// no state or lock of its own.
package command

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ttd/ttd/session/internal/analysis"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/symbols/spelling"
)

// Interpreter runs commands on the parts of one session.
type Interpreter struct {
	Recording   *events.Recording
	Cursor      *cursor.Cursor
	Breakpoints *cursor.Breakpoints
	Bookmarks   *cursor.Bookmarks
	Steps       *step.Driver
	Analyst     *analysis.Analyst
}

// call is one command being run. Its handler fills in the answer.
type call struct {
	Interpreter
	ctx       context.Context
	command   Command
	arguments string
	format    string // of print
	answer    Answer
}

// Execute runs one line of the command language. A blank line or a # comment succeeds and does nothing.
func (in Interpreter) Execute(ctx context.Context, line string) Answer {
	c := &call{Interpreter: in, ctx: ctx}
	err := c.dispatch(strings.TrimSpace(line))
	if err == nil && !c.answer.Moved {
		c.answer.State, err = in.Cursor.Where(ctx)
	}
	if err != nil {
		c.answer = Answer{Err: err, State: in.Cursor.State()}
	}
	c.answer.Command = c.command.Name
	return c.answer
}

func (c *call) dispatch(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	var ok bool
	if c.command, c.arguments, ok = LookupCommand(line); !ok {
		return errUnknownCommand(line)
	}
	usage := c.command.Usage
	if c.arguments != "" && usage == "" || c.arguments == "" && usage != "" && usage[0] != '[' {
		return c.errUsage()
	}
	return c.command.run(c)
}

func errUnknownCommand(line string) error {
	name, _ := cutWord(line)
	if near := nearestCommand(name); near != "" {
		return fmt.Errorf("unknown command %q: did you mean `%s`? `help` lists the commands", name, near)
	}
	return fmt.Errorf("unknown command %q: `help` lists the commands", name)
}

func (c *call) errUsage() error { return fmt.Errorf("usage: %s", c.command.Synopsis()) }

// count reads the arguments as an optional number.
func (c *call) count(otherwise uint64, bits int) (uint64, error) {
	if c.arguments == "" {
		return otherwise, nil
	}
	return parseNumber(strings.Trim(c.command.Usage, "[]"), c.arguments, bits)
}

// show makes a state the answer's text.
func (c *call) show(state cursor.State, err error) error {
	instruction := strings.HasSuffix(c.command.Name, "stepi") || strings.HasSuffix(c.command.Name, "nexti")
	if err == nil {
		text := c.stateText(state, instruction)
		c.answer.State, c.answer.text = state, func() string { return text }
	}
	return err
}

// moved answers for a command that moved the cursor.
func (c *call) moved(state cursor.State, err error) error {
	c.answer.Moved = true
	return c.show(state, err)
}

// looking makes a handler that is given the focus, and holds the cursor's lock.
func looking(handler func(*call, inspect.Scope) error) func(*call) error {
	return func(c *call) error {
		_, err := cursor.Look(c.ctx, c.Cursor, func(scope inspect.Scope) (struct{}, error) { return struct{}{}, handler(c, scope) })
		return err
	}
}

// cutWord returns the first word of some text and the rest, both trimmed.
func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if n := strings.IndexFunc(text, unicode.IsSpace); n >= 0 {
		return text[:n], strings.TrimSpace(text[n:])
	}
	return text, ""
}

// parseNumber reads a decimal or 0x number that fits in some bits.
func parseNumber(what, text string, bits int) (uint64, error) {
	digits, base := text, 10
	if rest, ok := strings.CutPrefix(text, "0x"); ok {
		digits, base = rest, 16
	}
	n, err := strconv.ParseUint(digits, base, bits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%s %s is too large", what, text)
	case err != nil:
		return 0, fmt.Errorf("%s must be a whole number that is not negative, not %q", what, text)
	}
	return n, nil
}

// nearestCommand returns the name that a mistyped one most likely meant, or "".
func nearestCommand(typed string) string {
	best, least := "", min(3, len(typed)/2+1)
	for _, c := range commands {
		distance := spelling.Distance(typed, c.Name)
		if len(typed) > 1 && strings.HasPrefix(c.Name, typed) {
			distance = 0
		}
		if distance < least {
			best, least = c.Name, distance
		}
	}
	return best
}
