package events

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
)

// Catalog is what one pass over the events has learnt so far: what descriptors referred to, and where the output is.
// The pass goes only as far as it has been asked about.
type Catalog struct {
	recording *Recording
	lock      *semaphore.Weighted // guards the rest
	through   engine.EventNumber  // the last event read

	descriptors map[descriptor][]binding
	bindings    int
	forks       map[engine.TID]fork
	output      []eventRun
}

// NewCatalog returns a catalog that has read nothing yet.
func NewCatalog(r *Recording) *Catalog {
	return &Catalog{recording: r, lock: semaphore.NewWeighted(1), descriptors: map[descriptor][]binding{}, forks: map[engine.TID]fork{}}
}

type descriptor struct {
	pid engine.TID
	fd  int32
}

// binding is what a descriptor referred to after an event; nothing if it was closed.
type binding struct {
	after engine.EventNumber
	name  string
}

type fork struct {
	parent engine.TID
	event  engine.EventNumber
}

// eventRun is a range of events in which output is dense.
type eventRun struct{ first, last engine.EventNumber }

const (
	maxBindings = 1 << 20 // past this a descriptor's name is forgotten when it changes
	outputGap   = 256
)

// covering runs use with the lock held, once the catalog covers an event.
func (c *Catalog) covering(ctx context.Context, through engine.EventNumber, use func()) error {
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.lock.Release(1)
	if c.through < through {
		const ahead = 4096 // so that a list read forwards does not start the pass again for each row
		for event, err := range c.recording.Events(ctx, engine.EventRange{From: c.through + 1}) {
			if err != nil && c.through < through {
				return err
			}
			if err != nil || event.Position.Event > through+ahead {
				break
			}
			c.add(event)
		}
		c.through = max(c.through, through)
	}
	use()
	return nil
}

func (c *Catalog) add(event engine.Event) {
	n := event.Position.Event
	c.through = n
	if event.Kind != engine.SyscallEvent {
		return
	}
	if stream, _ := event.Output(); stream != 0 {
		if last := len(c.output) - 1; last >= 0 && n-c.output[last].last <= outputGap {
			c.output[last].last = n
		} else {
			c.output = append(c.output, eventRun{n, n})
		}
	}
	for _, child := range event.Children() {
		if child.PID != event.PID {
			c.forks[child.PID] = fork{event.PID, n}
		}
	}
	for _, effect := range event.Effects() {
		key, name := descriptor{event.PID, effect.FD}, c.nameAfter(event, effect)
		if c.bindings >= maxBindings {
			name = ""
		}
		if name != c.name(key, n) {
			c.descriptors[key] = append(c.descriptors[key], binding{n, name})
			c.bindings++
		}
	}
}

func (c *Catalog) nameAfter(event engine.Event, effect engine.DescriptorEffect) string {
	nameOf := func(fd int32) string { return c.name(descriptor{event.PID, fd}, event.Position.Event) }
	switch {
	case effect.Closed:
		return ""
	case effect.CopyOf >= 0:
		return nameOf(effect.CopyOf)
	case effect.Under >= 0 && nameOf(effect.Under) != "" && !strings.HasPrefix(effect.Name, "/"):
		return strings.TrimSuffix(nameOf(effect.Under), "/") + "/" + effect.Name
	}
	return effect.Name
}

// name returns what a descriptor referred to just before an event.
func (c *Catalog) name(key descriptor, before engine.EventNumber) string {
	for {
		history := c.descriptors[key]
		if n := sort.Search(len(history), func(n int) bool { return history[n].after >= before }); n > 0 {
			return history[n-1].name
		}
		origin, forked := c.forks[key.pid]
		if !forked || origin.event >= before {
			return ""
		}
		key.pid, before = origin.parent, origin.event
	}
}

// detail returns an event's text with the names of its descriptors.
func (c *Catalog) detail(ctx context.Context, event engine.Event) (text string, err error) {
	if len(event.Descriptors()) == 0 {
		return spelling.Escape(event.Text(nil)), nil
	}
	err = c.covering(ctx, event.Position.Event, func() {
		text = event.Text(func(fd int32) string { return c.name(descriptor{event.PID, fd}, event.Position.Event) })
	})
	return spelling.Escape(text), err
}

// Events returns up to limit matching events, from a number on (inclusive; 0 for the first, or Backward the last).
// Either way they are returned oldest first.
func (c *Catalog) Events(ctx context.Context, q *Query, from engine.EventNumber, direction engine.Direction, limit int) ([]Event, error) {
	if limit <= 0 {
		return nil, nil
	}
	var list []Event
	var failure error
	err := c.recording.eachMatch(ctx, q, engine.EventRange{From: from, Backward: direction == engine.Backward}, func(e engine.Event) bool {
		event := c.recording.Describe(e)
		event.Detail, failure = c.detail(ctx, e)
		list = append(list, event)
		return len(list) < limit && failure == nil
	})
	if direction == engine.Backward {
		slices.Reverse(list)
	}
	return list, errors.Join(err, failure)
}

// OutputLine is a line that the program printed.
type OutputLine struct {
	Position engine.Position // of the event that began it
	Stream   int             // 1 or 2
	Text     string          // with no line end
}

// printed is the output of one event.
type printed struct {
	position engine.Position
	stream   int
	data     []byte
}

const maxLineLength = 2048

// Output returns the last lines, at most limit, that all processes had printed before a position.
func (c *Catalog) Output(ctx context.Context, before engine.Position, limit int) ([]OutputLine, error) {
	return WhileOpen(ctx, c.recording, func(ctx context.Context) ([]OutputLine, error) {
		var runs []eventRun
		err := c.covering(ctx, before.Event, func() {
			runs = slices.Clone(c.output[:sort.Search(len(c.output), func(n int) bool { return c.output[n].first >= before.Event })])
		})
		if err != nil || limit <= 0 {
			return nil, err
		}
		pieces, err := c.lastOutput(ctx, runs, before.Event, limit)
		lines := splitLines(pieces)
		return lines[max(len(lines)-limit, 0):], err
	})
}

// lastOutput returns enough of the output before an event to fill some lines, newest first.
func (c *Catalog) lastOutput(ctx context.Context, runs []eventRun, before engine.EventNumber, lines int) ([]printed, error) {
	var pieces []printed
	budget := (lines + 1) * maxLineLength
	for _, run := range slices.Backward(runs) {
		for event, err := range c.recording.Events(ctx, engine.EventRange{From: min(run.last, before-1), Backward: true}) {
			if err != nil {
				return nil, err
			}
			if event.Position.Event < run.first {
				break
			}
			if stream, data := event.Output(); stream != 0 {
				data = bytes.Clone(data[max(len(data)-budget, 0):])
				pieces = append(pieces, printed{event.Position, stream, data})
				lines, budget = lines-bytes.Count(data, []byte{'\n'}), budget-len(data)
				if lines < 0 || budget <= 0 {
					return pieces, nil
				}
			}
		}
	}
	return pieces, nil
}

// splitLines takes pieces newest first. A line ends at a line end, at a change of stream, or when it is too long.
func splitLines(pieces []printed) []OutputLine {
	var lines []OutputLine
	open := false
	for _, piece := range slices.Backward(pieces) {
		for data := piece.data; len(data) > 0; {
			if last := len(lines) - 1; !open || lines[last].Stream != piece.stream || len(lines[last].Text) == maxLineLength {
				lines = append(lines, OutputLine{Position: piece.position, Stream: piece.stream})
			}
			line := &lines[len(lines)-1]
			text, _, ended := bytes.Cut(data[:min(len(data), maxLineLength-len(line.Text))], []byte{'\n'})
			line.Text += string(text)
			data, open = data[len(text):], !ended
			if ended {
				data = data[1:]
			}
		}
	}
	for n := range lines {
		lines[n].Text = spelling.Escape(strings.ReplaceAll(strings.TrimSuffix(lines[n].Text, "\r"), "\t", "    "))
	}
	return lines
}
