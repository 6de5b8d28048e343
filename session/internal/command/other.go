package command

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/cursor"
)

func runHelp(c *call) error {
	chosen := commands
	if c.arguments != "" {
		command, _, ok := LookupCommand(c.arguments)
		if !ok {
			return errUnknownCommand(c.arguments)
		}
		chosen = []Command{command}
	}
	c.answer.Fields = api.Help{Commands: replies(chosen, func(c Command) api.Command {
		return api.Command{Name: c.Name, Short: texts(c.Short), Usage: c.Usage, Summary: c.Summary}
	})}
	c.answer.text = func() string { return helpText(chosen) }
	return nil
}

func helpText(chosen []Command) string {
	names := func(c Command) string { return strings.Join(append([]string{c.Name}, c.Short...), ", ") }
	if len(chosen) == 1 {
		c := chosen[0]
		text := c.Synopsis() + "\n  " + c.Summary + "."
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
	return table(rows, slices.Clone) + "`help COMMAND` gives a command's arguments."
}

func runAwaitIndex(c *call) error {
	c.answer.text = say("indexed")
	return c.Cursor.Index(c.ctx)
}

func runBookmark(c *call) error {
	state, err := c.Cursor.Where(c.ctx)
	if err != nil {
		return err
	}
	b, err := c.Bookmarks.Set(c.arguments, state.At)
	c.answer.Fields = api.Bookmark{Name: api.Text(b.Name)}
	c.answer.text = say("bookmark %s: %s", b.Name, b.At.Position)
	return err
}

func runListBookmarks(c *call) error {
	all := c.Bookmarks.List()
	c.answer.Fields = api.Bookmarks{Bookmarks: replies(all, func(b cursor.Bookmark) api.Bookmark {
		return api.Bookmark{Name: api.Text(b.Name), At: atReply(b.At)}
	})}
	c.answer.text = orElse("no bookmarks", all, func(b cursor.Bookmark) []string {
		return []string{b.Name, b.At.Position.String(), locationText(b.At.Location())}
	})
	return nil
}

func runDeleteBookmark(c *call) error { return c.Bookmarks.Delete(c.arguments) }
