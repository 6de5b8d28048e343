package analysis

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// LogHit is one pass through a logged location.
type LogHit struct {
	At        inspect.At
	Values    []string
	Own       inspect.Frame // as in a Site
	Goroutine int64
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
func (a *Analyst) Log(ctx context.Context, location string, expressions []string, each func(LogHit)) (Log, error) {
	return cursor.UseAtCursor(ctx, a.Cursor, func(ctx context.Context, r *cursor.Replay, from cursor.State) (Log, error) {
		l := logger{replay: r, each: each, log: Log{Location: spelling.Escape(location)}}
		for _, text := range expressions {
			parsed, err := symbols.Parse(text)
			if err != nil {
				return Log{}, err
			}
			l.expressions, l.log.Expressions = append(l.expressions, parsed), append(l.log.Expressions, spelling.Escape(text))
		}
		location, condition, err := inspect.SplitCondition(location)
		if err != nil {
			return Log{}, err
		}
		if l.point, err = cursor.NewBreakpoint(ctx, r, from, location, condition); err != nil {
			return Log{}, err
		}
		l.point.ID, l.failures = 1, make([]failures, len(expressions))
		if err := l.scanProcess(ctx); err != nil {
			return Log{}, err
		}
		slices.SortStableFunc(l.log.Hits, func(a, b LogHit) int { return a.At.Position.Compare(b.At.Position) })
		return l.log, l.evaluationError()
	})
}

type logger struct {
	replay      *cursor.Replay
	point       *cursor.Breakpoint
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
	here := l.replay.Position()
	p := l.replay.Recording.ProcessOf(here.Image)
	own := p.IndexOf(here.Image)
	starts := []engine.Position{here}
	for distance := 1; distance < len(p.Images); distance++ {
		if n := own + distance; n < len(p.Images) {
			starts = append(starts, p.Images[n].Start)
		}
		if n := own - distance; n >= 0 {
			starts = append(starts, p.Images[n].End)
		}
	}
	probes := step.Probes(l.replay, l.point)
	for _, start := range starts {
		if err := l.replay.Seek(ctx, start); err != nil {
			return err
		}
		count, err := l.replay.Engine.Scan(ctx, probes, inspect.MaxListed-len(l.log.Hits), l.visit)
		if err != nil {
			return err
		}
		l.log.Count += count
	}
	return nil
}

func (l *logger) visit(view engine.View, hit engine.Hit) {
	m := l.replay.In(view)
	stack, _ := m.Stack(inspect.Focus{TID: hit.TID}) // only a parked goroutine's can fail
	stack.Hidden = l.point.HiddenAt(stack)
	out := LogHit{At: m.At(hit.At, hit.TID, stack.Frame(0).Location), Values: []string{}}
	out.Own, out.Goroutine = stack.Describe(max(stack.OwnFrame(0), 0)), stack.Goroutine()
	for n, expression := range l.expressions {
		value, err := stack.Frame(0).Evaluate(expression)
		if err != nil {
			l.failures[n] = failures{l.failures[n].count + 1, err}
			out.Values = append(out.Values, "<"+spelling.Escape(err.Error())+">")
			continue
		}
		out.Values = append(out.Values, value.Text())
	}
	l.log.Hits = append(l.log.Hits, out)
	if l.each != nil {
		l.each(out)
	}
}

// evaluationError returns the error of an expression that could not be evaluated at any hit.
func (l *logger) evaluationError() error {
	for _, f := range l.failures {
		if f.count == len(l.log.Hits) && f.count > 0 {
			return f.latest
		}
	}
	return nil
}
