package session

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
)

func (c *call) where() error { return c.show(c.Where(c.ctx)) }

func moveBy(motion Motion, direction Direction) func(*call) error {
	return func(c *call) error {
		count, err := c.count(1, 64)
		if err != nil {
			return err
		}
		return c.moved(c.Move(c.ctx, motion, direction, count))
	}
}

// targets are the words that may follow goto.
var targets = map[string]struct {
	argument bool
	seek     func(c *call, argument string) (State, error)
}{
	"start":   {false, func(c *call, _ string) (State, error) { return c.SeekEdge(c.ctx, Backward) }},
	"end":     {false, func(c *call, _ string) (State, error) { return c.SeekEdge(c.ctx, Forward) }},
	"failure": {false, func(c *call, _ string) (State, error) { return c.SeekFailure(c.ctx) }},
	"tick": {true, func(c *call, argument string) (State, error) {
		n, err := parseNumber("the tick", argument, 64)
		if err != nil {
			return State{}, err
		}
		return c.seekTick(c.ctx, Tick(n))
	}},
	"event": {true, func(c *call, argument string) (State, error) {
		n, err := parseNumber("the event", argument, 64)
		if err != nil {
			return State{}, err
		}
		return c.seekEventNumber(c.ctx, EventNumber(n))
	}},
	"bookmark": {true, func(c *call, name string) (State, error) {
		all := c.Bookmarks()
		n := slices.IndexFunc(all, named(name))
		if n < 0 {
			return State{}, errNoBookmark(name)
		}
		return c.Seek(c.ctx, all[n].At.Position)
	}},
}

func (c *call) jump() error {
	word, rest := cutWord(c.arguments)
	target, known := targets[word]
	switch {
	case known && target.argument == (rest != ""):
		return c.moved(target.seek(c, rest))
	case known || rest != "":
		return c.errUsage()
	case strings.HasSuffix(word, "%"):
		tick, err := shareOf(c.image(c.State().Position.Image), strings.TrimSuffix(word, "%"))
		if err != nil {
			return err
		}
		return c.moved(c.seekTick(c.ctx, tick))
	case !strings.Contains(word, ":"):
		return fmt.Errorf("cannot go to %q; %w", word, c.errUsage())
	}
	position, err := engine.ParsePosition(word)
	if err != nil {
		return err
	}
	return c.moved(c.Seek(c.ctx, position))
}

var decimal = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+)$`)

// shareOf returns the tick that is some percent through an image, exactly and rounded down.
func shareOf(image Image, percent string) (Tick, error) {
	var share *big.Rat
	if decimal.MatchString(percent) {
		share, _ = new(big.Rat).SetString(percent)
	}
	if share == nil || share.Cmp(big.NewRat(100, 1)) > 0 {
		return 0, fmt.Errorf("%s%% is not a share from 0%% to 100%%", percent)
	}
	share.Mul(share, big.NewRat(int64(image.End.Tick-image.Start.Tick), 100))
	return image.Start.Tick + Tick(new(big.Int).Quo(share.Num(), share.Denom()).Uint64()), nil
}

func seekWrite(direction Direction) func(*call) error {
	return func(c *call) error { return c.moved(c.SeekWrite(c.ctx, direction, c.arguments)) }
}

func search(direction Direction) func(*call) error {
	return func(c *call) error {
		q, err := ParseQuery(c.arguments)
		if err != nil {
			return err
		}
		if err := c.moved(c.Search(c.ctx, q, direction, false)); err != nil {
			return err
		}
		found, err := c.recording.Event(c.answer.State.event)
		if err != nil {
			return err
		}
		event, where := c.describeEvent(found), c.answer.text
		c.answer.fields = object{}.object("event", event.object())
		c.answer.text = func() string { return fmt.Sprintf("event %d: %s\n%s", event.Number, event.Text, where()) }
		return nil
	}
}

func (c *call) setBreakpoint() error {
	location, condition, err := splitCondition(c.arguments)
	if err != nil {
		return err
	}
	return c.added(c.Break(c.ctx, location, condition))
}

func (c *call) setWatch() error {
	place, condition, err := splitCondition(c.arguments)
	if err != nil {
		return err
	}
	if flag, rest := cutWord(place); (flag == "-l" || flag == "-location") && rest != "" {
		place = rest // gdb's way to ask for what a watch here always does
	}
	return c.added(c.Watch(c.ctx, place, condition))
}

func (c *call) added(b Breakpoint, err error) error {
	c.answer.fields = object{}.integer("id", b.ID)
	c.answer.text = say("%s %d: %s", b.kind(), b.ID, b.where())
	return err
}

func (b Breakpoint) kind() string {
	if b.Watch {
		return "watch"
	}
	return "breakpoint"
}

func (b Breakpoint) where() (text string) {
	switch {
	case b.Watch:
		text = fmt.Sprintf("%s (%s at %#x)", b.Text, plural(b.Span.Len, "byte"), b.Span.Addr)
	case len(b.Locations) == 0:
		text = b.Text + " (in a file that is not mapped at the cursor)"
	case len(b.Locations) == 1:
		text = locationText(b.Locations[0])
	default:
		text = fmt.Sprintf("%s (%d addresses)", b.Text, len(b.Locations))
	}
	if b.Condition != "" {
		text += " if " + b.Condition
	}
	return text
}

func (c *call) delete() error {
	if c.arguments == "" {
		return c.Delete(0)
	}
	for word := range strings.FieldsSeq(c.arguments) {
		id, err := parseNumber("the id", word, 31)
		if err != nil {
			return err
		}
		if id == 0 {
			return fmt.Errorf("there is no breakpoint or watch 0; `delete` alone removes all")
		}
		if err := c.Delete(int(id)); err != nil {
			return err
		}
	}
	return nil
}

func (c *call) listBreakpoints() error {
	all := c.Breakpoints()
	c.answer.fields = list("breakpoints", all, func(b Breakpoint) object {
		o := object{}.integer("id", b.ID).text("kind", b.kind()).text("text", b.Text).optional("condition", b.Condition)
		if b.Watch {
			return o.hex("address", uint64(b.Span.Addr)).number("length", b.Span.Len)
		}
		return o.join(list("locations", b.Locations, object(nil).location))
	})
	c.answer.text = orElse("no breakpoints or watches", all, func(b Breakpoint) []string {
		return []string{strconv.Itoa(b.ID), b.kind(), b.where()}
	})
	return nil
}

// listed says how much of a long answer is shown.
func listed(count uint64, shown int, noun string) string {
	if uint64(shown) < count {
		return fmt.Sprintf("%s; these are the %d nearest the cursor", plural(count, noun), shown)
	}
	return plural(count, noun)
}

func atCells(at At) []string {
	return []string{at.Position.String(), fmt.Sprintf("thread %d", at.TID), locationText(at.location())}
}

func (c *call) history() error {
	h, err := c.History(c.ctx, c.arguments, nil)
	c.answer.History = &h
	c.answer.fields = object{}.number("count", h.Count).
		join(list("writes", h.Writes, func(w Write) object { return object{}.at(w.At).write(w) }))
	c.answer.text = func() string {
		return table(h.Writes, func(w Write) []string { return append(atCells(w.At), w.change()) }) +
			listed(h.Count, len(h.Writes), "write")
	}
	return err
}

func (c *call) log() error {
	parts := SplitArguments(c.arguments)
	if slices.Contains(parts, "") {
		return c.errUsage()
	}
	l, err := c.Log(c.ctx, parts[0], parts[1:], nil)
	c.answer.Log = &l
	c.answer.fields = object{}.number("count", l.Count).
		join(list("hits", l.Hits, func(h LogHit) object { return object{}.at(h.At).texts("values", h.Values) }))
	c.answer.text = func() string {
		return table(l.Hits, func(h LogHit) []string {
			cells := atCells(h.At)
			for n, value := range h.Values {
				cells = append(cells, l.Expressions[n]+" = "+value)
			}
			return cells
		}) + listed(l.Count, len(l.Hits), "hit")
	}
	return err
}

func (c *call) origin() error {
	chain, err := c.Origin(c.ctx, c.arguments)
	c.answer.Origin = chain
	c.answer.fields = list("chain", chain, func(l Link) object {
		return object{}.at(l.At).text("text", l.Text).optional("syscall", l.Syscall).optional("end", l.End)
	})
	c.answer.text = func() string { return table(chain, func(l Link) []string { return append(atCells(l.At), l.Text) }) }
	return err
}
