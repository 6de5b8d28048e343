package calls

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/sweep"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Callees lists the calls that one call makes itself: that of the selected frame, or else parent. each is as for Of.
func Callees(ctx context.Context, c *cursor.Cursor, parent *Call, each func(Call)) (List, error) {
	return cursor.UseAtCursor(ctx, c, func(ctx context.Context, r *cursor.Replay, from cursor.State) (List, error) {
		focus := from.Focus
		if parent != nil {
			focus = inspect.Focus{Hidden: parent.Hidden}
			if err := r.Seek(ctx, parent.At.Position); err != nil {
				return List{}, err
			}
		}
		x, err := extentOf(ctx, r, focus, 0)
		if err != nil {
			return List{}, err
		}
		nearest := sweep.Nearest[departure]{Here: from.Position, Room: inspect.MaxListed, At: func(d *departure) engine.Position { return d.at }}
		if err := x.departures(ctx, &nearest); err != nil {
			return List{}, err
		}
		calls, err := x.arrivals(ctx, nearest.Take())
		l := lister{replay: r, each: each, list: List{Title: x.Name}}
		if err == nil {
			err = complete(ctx, r.Engine, x.image.End, calls)
		}
		if err == nil {
			err = l.add(ctx, calls)
		}
		return l.finish(nearest.Count, x.note()), err
	})
}

// departure is the moment before a call, in the caller.
type departure struct {
	at           engine.Position
	inlined      *site
	target, back engine.Addr
	cfa, key     uint64 // of the callee's frame. Which is its key depends on its language
}

func (x *extent) departures(ctx context.Context, nearest *sweep.Nearest[departure]) error {
	found := nearest.Gather()
	defer found.Close()
	add := func(d departure) {
		if place := found.Add(d.at); place != nil {
			*place = d
		}
	}
	b, inlines := new(board), x.Inlines()
	var taps []engine.Tap
	for _, routine := range inlines {
		if s := newSite(routine); s != nil {
			taps = append(taps, b.starts(s, engine.Condition{If: equals(s.key, x.key)}, func(e *engine.Entry) {
				add(departure{at: e.At, inlined: s, back: engine.Addr(e.Words[1]), key: x.key})
			})...)
		}
	}
	host := x.Host()
	for _, branch := range x.branches {
		tail := !branch.Call && !branch.Conditional && !host.Contains(uint64(branch.Target))
		if branch.To == nil || !branch.Call && !tail || slices.ContainsFunc(inlines, func(r *symbols.Routine) bool { return r.Contains(uint64(branch.PC)) }) {
			continue
		}
		cfa, back := stackPointer, engine.ConstantTerm(uint64(branch.Next))
		if tail {
			cfa, back = stackPointer.Plus(8), inspect.TermOf(stackPointer).Word()
		}
		if tap, ok := x.tap(branch.PC, branch.To, back, inspect.TermOf(cfa), inspect.TermOf(x.Key(cfa))); ok {
			taps = append(taps, b.add(tap, func(e *engine.Entry) {
				if branch.Call || !host.Contains(e.Words[0]) { // else it is a switch
					add(departure{at: e.At, target: engine.Addr(e.Words[0]), back: engine.Addr(e.Words[1]), cfa: e.Words[2], key: e.Words[3]})
				}
			}))
		}
	}
	return x.run(ctx, b, taps)
}

// arrivals follows departures to the first lines of the routines that they lead to.
func (x *extent) arrivals(ctx context.Context, departures []departure) (calls []*call, err error) {
	sites := map[engine.Addr]*site{}
	// The view is of the call's end, when every stub that it used has been bound.
	err = x.replay.Engine.Visit(ctx, []engine.Position{x.to}, func(_ int, view engine.View) {
		for _, d := range departures {
			if d.inlined == nil && sites[d.target] == nil {
				sites[d.target] = siteBehind(x.replay.In(view), d.target)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	type way struct {
		*site
		back engine.Addr
	}
	ways, onTheWay := map[way]*route{}, map[*call]*call{}
	var travelling []*call
	for _, d := range departures {
		s := cmp.Or(d.inlined, sites[d.target])
		c := &call{route: s.route(d.back), key: d.key, at: d.at}
		calls = append(calls, c)
		if d.inlined == nil && !s.Moves() {
			c.key = d.cfa
		}
		if d.inlined != nil {
			continue
		}
		// The way to the first line is like a call that returns there.
		w := way{s, d.back}
		if ways[w] == nil {
			ways[w] = &route{s, d.back, []exit{{pc: engine.Addr(s.Body), key: s.key, returns: true}, {pc: d.back, key: inspect.TermOf(s.Key(stackPointer))}}}
		}
		onTheWay[c] = &call{route: ways[w], key: c.key, at: d.at}
		travelling = append(travelling, onTheWay[c])
	}
	err = complete(ctx, x.replay.Engine, x.image.End, travelling)
	for c, way := range onTheWay {
		if way.returned() {
			c.at = way.end
		}
	}
	return calls, err
}

// siteBehind returns the routine that a call of an address runs, looking through a stub of the PLT.
func siteBehind(m inspect.Moment, target engine.Addr) *site {
	const stubSize = 16
	program, name := m.Program(), ""
	if f, ok := program.FunctionAt(uint64(target)); ok && f.Trampoline && !f.Go {
		name = strings.TrimSuffix(program.LocationAt(uint64(target)).Function, "@plt")
		jumps := engine.Branches(program.Code(symbols.Range{Start: uint64(target), End: uint64(target) + stubSize}), target)
		if len(jumps) > 0 && jumps[0].To != nil {
			bound, _ := jumps[0].To.Value(m.TermState(m.View().Current().TID))
			target = engine.Addr(bound)
		}
	}
	if r := program.RoutineAt(uint64(target), 0); r != nil && r.Host().Entry == uint64(target) {
		r = r.Host()
		r.Name = cmp.Or(spelling.Escape(name), r.Name, "??") // the caller's name for it, and not that of the variant for this processor
		if s := newSite(r); s != nil {
			return s
		}
	}
	return newSite(program.UnknownRoutine(cmp.Or(spelling.Escape(name), fmt.Sprintf("%#x", target)), uint64(target)))
}
