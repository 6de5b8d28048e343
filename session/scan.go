package session

import (
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// maxListed is how many writes or hits an answer lists.
const maxListed = 10_000

// History is the writes to one place.
type History struct {
	Place  string
	Count  uint64  // all of them
	Writes []Write // the 10,000 nearest the cursor, oldest first
}

// History finds every write to a place in the current image. If each is not nil it is given the listed writes
// as they are found, roughly nearest first; it must not wait for the session. An empty place is as for SeekWrite.
func (s *Session) History(ctx context.Context, place string, each func(Write)) (History, error) {
	return atCursor(ctx, s, func(ctx context.Context) (History, error) {
		p, err := s.placeOrLast(strings.TrimSpace(place))
		if err != nil {
			return History{}, err
		}
		s.stack = nil
		h := History{Place: Escape(p.text)}
		probes := engine.Probes{Watches: []engine.Watch{{ID: 1, Span: p.span}}}
		h.Count, err = s.replay.Scan(ctx, probes, maxListed, func(view engine.View, hit engine.Hit) {
			w := *s.describeWrite(p, view, hit)
			if h.Writes = append(h.Writes, w); each != nil {
				each(w)
			}
		})
		slices.SortStableFunc(h.Writes, func(a, b Write) int { return a.At.Position.Compare(b.At.Position) })
		return h, err
	})
}

// LogHit is one pass through a logged location.
type LogHit struct {
	At     At
	Values []string
}

// Log is the output of a print statement added afterwards.
type Log struct {
	Location    string
	Expressions []string
	Count       uint64
	Hits        []LogHit // limited and ordered as in a History
}

// Log evaluates expressions each time that the current process passes a location, which may end in "if CONDITION".
// each is as for History.
func (s *Session) Log(ctx context.Context, location string, expressions []string, each func(LogHit)) (Log, error) {
	return atCursor(ctx, s, func(ctx context.Context) (Log, error) {
		l := logger{Session: s, each: each, log: Log{Location: Escape(location)}}
		for _, text := range expressions {
			parsed, err := symbols.Parse(text)
			if err != nil {
				return Log{}, err
			}
			l.expressions, l.log.Expressions = append(l.expressions, parsed), append(l.log.Expressions, Escape(text))
		}
		location, condition, err := splitCondition(location)
		if err != nil {
			return Log{}, err
		}
		if l.point, err = s.newBreakpoint(ctx, location, condition); err != nil {
			return Log{}, err
		}
		l.point.id, l.failures = 1, make([]failures, len(expressions))
		if err := l.scanProcess(ctx); err != nil {
			return Log{}, err
		}
		slices.SortStableFunc(l.log.Hits, func(a, b LogHit) int { return a.At.Position.Compare(b.At.Position) })
		return l.log, l.mistake()
	})
}

type logger struct {
	*Session
	point       *breakpoint
	expressions []*symbols.Expression
	failures    []failures // for each expression
	each        func(LogHit)
	log         Log
}

type failures struct {
	count  int
	latest error
}

// scanProcess scans the cursor's image, then the others of its process, nearest first and from their nearer end.
func (l *logger) scanProcess(ctx context.Context) error {
	cursor := l.here()
	p := l.ProcessOf(cursor.Image)
	own := p.indexOf(cursor.Image)
	starts := []Position{cursor}
	for distance := 1; distance < len(p.Images); distance++ {
		if n := own + distance; n < len(p.Images) {
			starts = append(starts, p.Images[n].Start)
		}
		if n := own - distance; n >= 0 {
			starts = append(starts, p.Images[n].End)
		}
	}
	l.stack = nil
	r := &runner{Session: l.Session, user: []*breakpoint{l.point}}
	for _, start := range starts {
		if err := l.seek(ctx, start); err != nil {
			return err
		}
		probes := r.probes(traps{})
		probes.Signals = false
		count, err := l.replay.Scan(ctx, probes, maxListed-len(l.log.Hits), l.visit)
		if err != nil {
			return err
		}
		l.log.Count += count
	}
	return nil
}

func (l *logger) visit(view engine.View, hit engine.Hit) {
	k, _ := l.stackOf(fixed(view), focus{tid: hit.TID}) // only a parked goroutine's can fail
	k.hidden = l.point.hiddenAt(k)
	out := LogHit{At: l.at(view, hit.At, hit.TID, k.location(0)), Values: []string{}}
	for n, expression := range l.expressions {
		value, err := k.frame(0).Evaluate(expression)
		if err != nil {
			l.failures[n] = failures{l.failures[n].count + 1, err}
			out.Values = append(out.Values, "<"+Escape(err.Error())+">")
			continue
		}
		out.Values = append(out.Values, value.Text())
	}
	if l.log.Hits = append(l.log.Hits, out); l.each != nil {
		l.each(out)
	}
}

// mistake returns the error of an expression that could not be evaluated at any hit.
func (l *logger) mistake() error {
	for _, f := range l.failures {
		if f.count == len(l.log.Hits) && f.count > 0 {
			return f.latest
		}
	}
	return nil
}
