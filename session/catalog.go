package session

import (
	"bytes"
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/ttd/ttd/engine"
)

// catalog is what one pass over the events has learnt so far: what descriptors referred to, and where the output is.
// The pass goes only as far as it has been asked about.
type catalog struct {
	turn    turn
	through EventNumber // the last event read

	descriptors map[descriptor][]naming
	namings     int
	forks       map[TID]fork
	output      []eventRun
}

type descriptor struct {
	pid TID
	fd  int32
}

// naming is what a descriptor referred to after an event; nothing if it was closed.
type naming struct {
	after EventNumber
	name  string
}

type fork struct {
	parent TID
	event  EventNumber
}

// eventRun is a range of events in which output is dense.
type eventRun struct{ first, last EventNumber }

const (
	maxNamings = 1 << 20 // past this a descriptor's name is forgotten when it changes
	outputGap  = 256
)

// withCatalog runs use on a catalog that covers an event.
func (s *Session) withCatalog(ctx context.Context, through EventNumber, use func(*catalog)) error {
	c := &s.catalog
	if err := c.turn.take(ctx); err != nil {
		return err
	}
	defer c.turn.give()
	if c.descriptors == nil {
		c.descriptors, c.forks = map[descriptor][]naming{}, map[TID]fork{}
	}
	if c.through < through {
		const ahead = 4096 // so that a list read forwards does not start the pass again for each row
		for event, err := range s.events(ctx, engine.EventRange{From: c.through + 1}) {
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
	use(c)
	return nil
}

func (c *catalog) add(event engine.Event) {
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
		if c.namings >= maxNamings {
			name = ""
		}
		if name != c.name(key, n) {
			c.descriptors[key] = append(c.descriptors[key], naming{n, name})
			c.namings++
		}
	}
}

func (c *catalog) nameAfter(event engine.Event, effect engine.DescriptorEffect) string {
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
func (c *catalog) name(key descriptor, before EventNumber) string {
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
func (s *Session) detail(ctx context.Context, event engine.Event) (text string, err error) {
	if len(event.Descriptors()) == 0 {
		return Escape(event.Text(nil)), nil
	}
	err = s.withCatalog(ctx, event.Position.Event, func(c *catalog) {
		text = event.Text(func(fd int32) string { return c.name(descriptor{event.PID, fd}, event.Position.Event) })
	})
	return Escape(text), err
}

// OutputLine is a line that the program printed.
type OutputLine struct {
	Position Position // of the event that began it
	Stream   int      // 1 or 2
	Text     string   // with no line end
}

// printed is the output of one event.
type printed struct {
	position Position
	stream   int
	data     []byte
}

const maxLineLength = 2048

// Output returns the last lines, at most limit, that all processes had printed before a position.
func (s *Session) Output(ctx context.Context, before Position, limit int) ([]OutputLine, error) {
	return whileOpen(ctx, s, func(ctx context.Context) ([]OutputLine, error) {
		var runs []eventRun
		err := s.withCatalog(ctx, before.Event, func(c *catalog) {
			runs = slices.Clone(c.output[:sort.Search(len(c.output), func(n int) bool { return c.output[n].first >= before.Event })])
		})
		if err != nil || limit <= 0 {
			return nil, err
		}
		pieces, err := s.lastOutput(ctx, runs, before.Event, limit)
		lines := splitLines(pieces)
		return lines[max(len(lines)-limit, 0):], err
	})
}

// lastOutput returns enough of the output before an event to fill some lines, newest first.
func (s *Session) lastOutput(ctx context.Context, runs []eventRun, before EventNumber, lines int) ([]printed, error) {
	var pieces []printed
	room := (lines + 1) * maxLineLength
	for _, run := range slices.Backward(runs) {
		for event, err := range s.events(ctx, engine.EventRange{From: min(run.last, before-1), Backward: true}) {
			if err != nil {
				return nil, err
			}
			if event.Position.Event < run.first {
				break
			}
			if stream, data := event.Output(); stream != 0 {
				data = bytes.Clone(data[max(len(data)-room, 0):])
				pieces = append(pieces, printed{event.Position, stream, data})
				if lines, room = lines-bytes.Count(data, []byte{'\n'}), room-len(data); lines < 0 || room <= 0 {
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
			if data, open = data[len(text):], !ended; ended {
				data = data[1:]
			}
		}
	}
	for n := range lines {
		lines[n].Text = Escape(strings.ReplaceAll(strings.TrimSuffix(lines[n].Text, "\r"), "\t", "    "))
	}
	return lines
}
