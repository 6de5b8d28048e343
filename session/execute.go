package session

import (
	"context"
	"fmt"
	"strings"
)

// call is one command being run. Its handler fills in the answer.
type call struct {
	*Session
	ctx       context.Context
	command   Command
	arguments string
	answer    Answer
}

// Execute runs one line of the command language. A blank line or a # comment succeeds and does nothing.
func (s *Session) Execute(ctx context.Context, line string) Answer {
	c := &call{Session: s, ctx: ctx}
	err := c.dispatch(strings.TrimSpace(line))
	if err == nil && !c.answer.Moved {
		c.answer.State, err = s.Where(ctx)
	}
	if err != nil {
		c.answer = Answer{Err: err, State: s.State()}
	}
	c.answer.Command, c.answer.Warnings = c.command.Name, s.Warnings()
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

func (c *call) errUsage() error { return fmt.Errorf("usage: %s", c.command.synopsis()) }

// count reads the arguments as an optional number.
func (c *call) count(otherwise uint64, bits int) (uint64, error) {
	if c.arguments == "" {
		return otherwise, nil
	}
	return parseNumber(strings.Trim(c.command.Usage, "[]"), c.arguments, bits)
}

// show makes a state the answer's text.
func (c *call) show(state State, err error) error {
	instruction := strings.HasSuffix(c.command.Name, "stepi") || strings.HasSuffix(c.command.Name, "nexti")
	if err == nil {
		text := c.stateText(c.ctx, state, instruction)
		c.answer.State, c.answer.text = state, func() string { return text }
	}
	return err
}

// moved answers for a command that moved the cursor.
func (c *call) moved(state State, err error) error {
	c.answer.Moved = true
	return c.show(state, err)
}

func (c *call) help() error {
	chosen := commands
	if c.arguments != "" {
		command, _, ok := LookupCommand(c.arguments)
		if !ok {
			return errUnknownCommand(c.arguments)
		}
		chosen = []Command{command}
	}
	c.answer.fields = list("commands", chosen, func(c Command) object {
		return object{}.text("name", c.Name).texts("short", c.Short).text("usage", c.Usage).text("summary", c.Summary)
	})
	c.answer.text = func() string { return helpText(chosen) }
	return nil
}

func helpText(chosen []Command) string {
	names := func(c Command) string { return strings.Join(append([]string{c.Name}, c.Short...), ", ") }
	if c := chosen[0]; len(chosen) == 1 {
		text := c.synopsis() + "\n  " + c.Summary + "."
		if len(c.Short) > 0 {
			text += " Short form: " + strings.Join(c.Short, ", ") + "."
		}
		return text
	}
	var rows [][]string
	for n, c := range chosen {
		if n == 0 || c.Group != chosen[n-1].Group {
			rows = append(rows, []string{c.Group, ""})
		}
		rows = append(rows, []string{"  " + names(c), c.Summary})
	}
	return table(rows, func(row []string) []string { return row }) + "`help COMMAND` gives a command's arguments."
}

func (c *call) awaitIndex() error {
	c.answer.text = say("indexed")
	return c.index(c.ctx)
}

func bookmarkFields(b Bookmark) object { return object{}.text("name", b.Name).at(b.At) }

func (c *call) bookmark() error {
	if _, err := c.Where(c.ctx); err != nil {
		return err
	}
	b, err := c.SetBookmark(c.arguments)
	c.answer.fields = object{}.text("name", b.Name)
	c.answer.text = say("bookmark %s: %s", b.Name, b.At.Position)
	return err
}

func (c *call) listBookmarks() error {
	all := c.Bookmarks()
	c.answer.fields = list("bookmarks", all, bookmarkFields)
	c.answer.text = orElse("no bookmarks", all, func(b Bookmark) []string {
		return []string{b.Name, b.At.Position.String(), locationText(b.At.location())}
	})
	return nil
}

func (c *call) deleteBookmark() error { return c.DeleteBookmark(c.arguments) }
