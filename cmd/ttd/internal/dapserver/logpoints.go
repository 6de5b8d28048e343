package dapserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-dap"

	"github.com/ttd/ttd/session"
)

// maxLogged is the most messages that one move prints.
const maxLogged = 1000

// A logPoint never stops a move. All its hits are found once, at replay speed, and each move prints those that it passed.
type logPoint struct {
	location    string   // with its condition
	texts       []string // before, between and after the expressions
	expressions []string

	found *session.Log
	pid   session.TID // the process in which they were found
}

// parseLogPoint reads a message such as "i is {i}".
func parseLogPoint(w wish) (*logPoint, error) {
	l := &logPoint{location: w.subject}
	if w.condition != "" {
		l.location += " if " + w.condition
	}
	for rest := w.logMessage; ; {
		text, inner, opens := strings.Cut(rest, "{")
		l.texts = append(l.texts, text)
		if !opens {
			return l, nil
		}
		expression, after, closes := strings.Cut(inner, "}")
		if !closes {
			return nil, errors.New("the message has a { with no }")
		}
		l.expressions, rest = append(l.expressions, expression), after
	}
}

// complete reports whether the hits that were found are all those from one position to another.
func (l *logPoint) complete(first, last session.Position) bool {
	hits := l.found.Hits
	return l.found.Count == uint64(len(hits)) || hits[0].At.Position.Compare(first) <= 0 && last.Compare(hits[len(hits)-1].At.Position) <= 0
}

func (l *logPoint) message(hit session.LogHit) string {
	var text strings.Builder
	for n, part := range l.texts {
		text.WriteString(session.Escape(part))
		if n < len(l.expressions) {
			text.WriteString(hit.Values[n])
		}
	}
	return text.String()
}

// printLogPoints prints the hits that a move has passed or ended on, in its direction.
func (d *server) printLogPoints(ctx context.Context, from, to session.Position) {
	type message struct {
		point *logPoint
		hit   session.LogHit
	}
	first, last, sign := from, to, 1
	if to.Compare(from) < 0 {
		first, last, sign = to, from, -1
	}
	var messages []message
	partial := false
	for _, l := range d.breakpoints.logPoints() {
		if !d.findHits(ctx, l, first, last) {
			continue
		}
		partial = partial || !l.complete(first, last)
		for _, hit := range l.found.Hits {
			if at := hit.At.Position; at != from && first.Compare(at) <= 0 && at.Compare(last) <= 0 {
				messages = append(messages, message{l, hit})
			}
		}
	}
	slices.SortFunc(messages, func(a, b message) int {
		return cmp.Or(sign*a.hit.At.Position.Compare(b.hit.At.Position), slices.Compare(a.point.texts, b.point.texts))
	})
	if partial || len(messages) > maxLogged {
		messages = messages[max(len(messages)-maxLogged, 0):]
		d.link.print(console, "only the messages nearest this stop are shown")
	}
	for _, m := range messages {
		output := dap.OutputEventBody{Category: string(console), Output: m.point.message(m.hit) + "\n", Source: d.showSource(m.hit.At.File)}
		output.Line = d.client.line(m.hit.At.Line)
		d.link.event("output", output)
	}
}

// findHits searches unless an earlier search will do. It reports whether there is a result.
func (d *server) findHits(ctx context.Context, l *logPoint, first, last session.Position) bool {
	now := d.session.State()
	if l.found != nil && l.pid == now.PID && l.complete(first, last) {
		return true
	}
	found, err := d.session.Log(ctx, l.location, l.expressions, nil)
	if ctx.Err() != nil {
		return false
	}
	if err != nil {
		d.link.print(important, fmt.Sprintf("log point at %s: %v", l.location, err))
		found = session.Log{}
	}
	l.found, l.pid = &found, now.PID
	return true
}

func (b *breakpoints) logPoints() (all []*logPoint) {
	for _, points := range b.groups {
		for _, p := range points {
			if p.log != nil {
				all = append(all, p.log)
			}
		}
	}
	return all
}
