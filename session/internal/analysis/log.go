package analysis

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/sweep"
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
	Note        string   // says that passes are left out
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
		l.point.Reads(l.expressions...)
		l.failures = make([]failures, len(expressions))
		if err := l.scanProcess(ctx); err != nil {
			return Log{}, err
		}
		slices.SortStableFunc(l.log.Hits, func(a, b LogHit) int { return a.At.Position.Compare(b.At.Position) })
		if l.untested != nil && !l.tested && l.log.Count == 0 {
			return Log{}, l.untested
		} else if l.untested != nil {
			l.log.Note = spelling.Escape("passes are left out where the condition cannot be tested: " + l.untested.Error())
		}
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

	mu       sync.Mutex
	seen     map[engine.Position]evaluated
	tested   bool  // the condition, at some pass
	untested error // why not at another
}

type evaluated struct {
	LogHit
	errors []error // for each expression
}

type failures struct {
	count  int
	latest error
}

// scanProcess logs the passes through the location, nearest first. The first are evaluated on the way, which saves a
// second replay if there are few. Those that turn out to be nearer are visited afterwards.
func (l *logger) scanProcess(ctx context.Context) error {
	here := l.replay.Position()
	nearest := sweep.Nearest[engine.Position]{Here: here, Room: inspect.MaxListed, At: func(p *engine.Position) engine.Position { return *p }}
	var looks atomic.Int64
	looks.Store(inspect.MaxListed)
	for _, ring := range sweep.Plan(l.replay.Recording, here) {
		l.seen = map[engine.Position]evaluated{}
		for _, window := range ring {
			log, found := window.Log(), nearest.Gather()
			log.Taps, log.Accept = l.taps, l.accept
			log.Look, log.Looks = func(view engine.View, _ *engine.Entry) { l.evaluate(view) }, &looks
			log.Read = func(e *engine.Entry) bool {
				if place := found.Add(e.At); place != nil {
					*place = e.At
				}
				return true
			}
			if err := l.replay.Engine.Log(ctx, log); err != nil {
				return err
			}
			found.Close()
		}
		if err := l.list(ctx, nearest.Take()); err != nil {
			return err
		}
	}
	l.log.Count = nearest.Count
	return nil
}

func (l *logger) taps(mappings []engine.Mapping) (taps []engine.Tap) {
	for _, site := range l.point.Sites(l.replay.Programs.Of(mappings)) {
		taps = append(taps, engine.Tap{Breakpoint: engine.Breakpoint{Addr: engine.Addr(site.PC), Condition: site.Test}})
	}
	return taps
}

func (l *logger) accept(view engine.View, hit engine.Hit) bool {
	holds, err := l.point.Holds(l.replay.In(view), hit.TID)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tested, l.untested = l.tested || err == nil, cmp.Or(l.untested, err)
	return holds && err == nil
}

func (l *logger) list(ctx context.Context, positions []engine.Position) error {
	unseen := slices.DeleteFunc(slices.Clone(positions), func(p engine.Position) bool { return l.seen[p].Values != nil })
	if err := l.replay.Engine.VisitAll(ctx, unseen, func(_ int, view engine.View) { l.evaluate(view) }); err != nil {
		return err
	}
	for _, position := range positions {
		hit := l.seen[position]
		for n, err := range hit.errors {
			if err != nil {
				l.failures[n] = failures{l.failures[n].count + 1, err}
			}
		}
		l.log.Hits = append(l.log.Hits, hit.LogHit)
		if l.each != nil {
			l.each(hit.LogHit)
		}
	}
	return nil
}

// evaluate is called by several of the engine's workers at once.
func (l *logger) evaluate(view engine.View) {
	m := l.replay.In(view)
	stack, _ := m.Stack(inspect.Focus{}) // only a parked goroutine's can fail
	stack.Hidden = l.point.HiddenAt(stack)
	out := evaluated{LogHit: LogHit{At: m.At(m.Position(), view.Current().TID, stack.Frame(0).Location), Values: []string{}}}
	out.Own, out.Goroutine = stack.Describe(max(stack.OwnFrame(0), 0)), stack.Goroutine()
	for _, expression := range l.expressions {
		value, err := stack.Frame(0).Evaluate(expression)
		out.errors = append(out.errors, err)
		if err != nil {
			out.Values = append(out.Values, "<"+spelling.Escape(err.Error())+">")
		} else {
			out.Values = append(out.Values, value.Text())
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen[m.Position()] = out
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
