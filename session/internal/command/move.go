package command

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/api"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/session/internal/step"
)

func runWhere(c *call) error { return c.show(c.Cursor.Where(c.ctx)) }

func moveBy(motion step.Motion, direction engine.Direction) func(*call) error {
	return func(c *call) error {
		count, err := c.count(1, 64)
		if err != nil {
			return err
		}
		return c.moved(c.Steps.Move(c.ctx, motion, direction, count))
	}
}

// targets are the words that may follow goto.
var targets = map[string]struct {
	argument bool
	seek     func(c *call, argument string) (cursor.State, error)
}{
	"start":   {false, func(c *call, _ string) (cursor.State, error) { return c.Cursor.SeekEdge(c.ctx, engine.Backward) }},
	"end":     {false, func(c *call, _ string) (cursor.State, error) { return c.Cursor.SeekEdge(c.ctx, engine.Forward) }},
	"failure": {false, func(c *call, _ string) (cursor.State, error) { return c.Analyst.SeekFailure(c.ctx) }},
	"main":    {false, func(c *call, _ string) (cursor.State, error) { return c.Analyst.SeekMain(c.ctx) }},
	"panic":   {false, func(c *call, _ string) (cursor.State, error) { return c.Analyst.SeekRecovered(c.ctx) }},
	"tick": {true, func(c *call, argument string) (cursor.State, error) {
		n, err := parseNumber("the tick", argument, 64)
		if err != nil {
			return cursor.State{}, err
		}
		return c.Cursor.SeekTick(c.ctx, engine.Tick(n))
	}},
	"event": {true, func(c *call, argument string) (cursor.State, error) {
		n, err := parseNumber("the event", argument, 64)
		if err != nil {
			return cursor.State{}, err
		}
		return c.Cursor.SeekEvent(c.ctx, engine.EventNumber(n))
	}},
	"time": {true, func(c *call, argument string) (cursor.State, error) {
		t, err := events.ParseTime(argument)
		if err != nil {
			return cursor.State{}, fmt.Errorf("goto time %w", err)
		}
		return c.Cursor.SeekTime(c.ctx, t)
	}},
	"bookmark": {true, func(c *call, name string) (cursor.State, error) {
		b, err := c.Bookmarks.Find(name)
		if err != nil {
			return cursor.State{}, err
		}
		return c.Cursor.Seek(c.ctx, b.At.Position)
	}},
}

func runJump(c *call) error {
	word, rest := cutWord(c.arguments)
	target, known := targets[word]
	switch {
	case known && target.argument == (rest != ""):
		return c.moved(target.seek(c, rest))
	case known || rest != "":
		return c.errUsage()
	case strings.HasSuffix(word, "%"):
		tick, err := shareOf(c.Recording.Image(c.Cursor.State().Position.Image), strings.TrimSuffix(word, "%"))
		if err != nil {
			return err
		}
		return c.moved(c.Cursor.SeekTick(c.ctx, tick))
	case !strings.Contains(word, ":"):
		return fmt.Errorf("cannot go to %q; %w", word, c.errUsage())
	}
	position, err := engine.ParsePosition(word)
	if err != nil {
		return err
	}
	return c.moved(c.Cursor.Seek(c.ctx, position))
}

var decimal = lazy.Regexp(`^([0-9]+\.?[0-9]*|\.[0-9]+)$`)

// shareOf returns the tick that is some percent through an image, exactly and rounded down.
func shareOf(image engine.Image, percent string) (engine.Tick, error) {
	var share *big.Rat
	if decimal().MatchString(percent) {
		share, _ = new(big.Rat).SetString(percent)
	}
	if share == nil || share.Cmp(big.NewRat(100, 1)) > 0 {
		return 0, fmt.Errorf("%s%% is not a share from 0%% to 100%%", percent)
	}
	share.Mul(share, big.NewRat(int64(image.End.Tick-image.Start.Tick), 100))
	return image.Start.Tick + engine.Tick(new(big.Int).Quo(share.Num(), share.Denom()).Uint64()), nil
}

func seekWrite(direction engine.Direction) func(*call) error {
	return func(c *call) error { return c.moved(c.Analyst.SeekWrite(c.ctx, direction, c.arguments)) }
}

func seekRead(direction engine.Direction) func(*call) error {
	return func(c *call) error { return c.moved(c.Analyst.SeekRead(c.ctx, direction, c.arguments)) }
}

func search(direction engine.Direction) func(*call) error {
	return func(c *call) error {
		q, err := events.ParseQuery(c.arguments)
		if err != nil {
			return err
		}
		if err := c.moved(c.Cursor.Search(c.ctx, q, direction, false)); err != nil {
			return err
		}
		found, err := c.Recording.File.Event(c.answer.State.Event)
		if err != nil {
			return err
		}
		event, err := c.Recording.Describe(c.ctx, found)
		if err != nil {
			return err
		}
		where := c.answer.text
		c.answer.Fields = api.Found{Event: event.Reply()}
		c.answer.text = func() string { return fmt.Sprintf("event %d: %s\n%s", event.Number, event.Text, where()) }
		return nil
	}
}

func runPrinted(c *call) error {
	text := c.arguments
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		text = unquoted
	}
	if text == "" {
		return c.errUsage()
	}
	return c.moved(c.Analyst.SeekPrinted(c.ctx, text))
}

func runTo(c *call) error   { return c.moved(c.Steps.RunToLocation(c.ctx, c.arguments)) }
func runUndo(c *call) error { return c.moved(c.Cursor.Undo(c.ctx)) }
func runRedo(c *call) error { return c.moved(c.Cursor.Redo(c.ctx)) }
