package track

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Last is a variable that is optimised out, as print shows it at the latest moment of its call at which it was not.
type Last struct {
	Value string
	At    inspect.At
}

// Reach is how many ticks a search for last values goes back.
type Reach engine.Tick

// The reaches. Nearby bounds the cost of a list of variables in a call that has run for long.
const (
	Nearby    Reach = 1 << 26
	WholeCall Reach = 0
)

// LastQuery says which last values to find.
type LastQuery struct {
	Expressions []string
	Format      string // as for print; empty for the usual one
	Reach       Reach
}

// LastValues returns a Last or nil for each of a query's expressions in a frame. It may move the replay.
//
// It runs back to the instructions after which a variable may be lost, with traps that only the frame hits.
func LastValues(ctx context.Context, r Replay, focus inspect.Focus, q LastQuery) ([]*Last, error) {
	found := make([]*Last, len(q.Expressions))
	k, err := r.Stack(focus)
	if err != nil {
		return nil, err
	}
	s := newLastSearch(r.Moment, k, focus.Frame, q.Expressions)
	if s == nil {
		return found, nil
	}
	start := r.Position().Tick
	for len(s.lost) > 0 {
		hit, err := runBackWithin(ctx, r, s.traps(r.Moment), start, q.Reach)
		if err != nil {
			return nil, err
		}
		if !hit || !s.visit(r.Moment, q.Format, found) {
			break
		}
	}
	return found, nil
}

// runBackWithin goes to the latest hit that is within reach of a tick, and reports whether there is one.
func runBackWithin(ctx context.Context, r Replay, t *traps, start engine.Tick, reach Reach) (bool, error) {
	if reach == WholeCall || start <= engine.Tick(reach) {
		hit, err := r.Engine.Run(ctx, engine.RunOptions{Direction: engine.Backward, Probes: *t.probes()})
		return hit.Cause == engine.AtBreakpoint, err
	}
	// Each try replays all of its stretch, so the short ones come first.
	first := r.Recording.Image(r.Position().Image).Start.Tick
	for _, ticks := range []Reach{reach >> 10, reach >> 5, reach} {
		if hit, err := r.Engine.RunNearby(ctx, t.all, max(start-engine.Tick(ticks), first), 0); hit || err != nil {
			return hit, err
		}
	}
	return false, nil
}

// lastSearch looks back through one call.
type lastSearch struct {
	call *Call
	lost []*lostVariable
	// The search ends at the call's first instruction, and where an inlined call has yet to begin.
	firsts, outside []engine.Addr
	addresses       []engine.Addr // of all traps, which stay, since another set of them means translating again
}

type lostVariable struct {
	index    int
	variable *symbols.Roaming
	exits    []engine.Addr
}

// newLastSearch returns nil if there is nothing to find.
func newLastSearch(m inspect.Moment, k *inspect.Stack, n int, expressions []string) *lastSearch {
	f := k.Frame(n)
	if f == nil || f.CFA == 0 {
		return nil
	}
	s := &lastSearch{}
	var inlined *symbols.InlinedCall
	var code []*instruction
	for index, text := range expressions {
		expression, err := symbols.Parse(text)
		if err != nil {
			continue
		}
		variable := f.Roaming(expression)
		if variable == nil || variable.Read(f).Known != nil {
			continue
		}
		if s.call == nil {
			s.call, inlined = NewCall(m, k, n), inlinedCall(k, n)
		}
		code = (&Variable{variable: variable, call: s.call}).decode(m.View())
		if exits := exitsOf(variable, code, inlined, engine.Addr(f.PC)); len(exits) > 0 {
			s.lost, s.addresses = append(s.lost, &lostVariable{index, variable, exits}), append(s.addresses, exits...)
		}
	}
	if len(s.lost) == 0 {
		return nil
	}
	s.firsts = []engine.Addr{engine.Addr(s.call.function.Entry)}
	if inlined != nil {
		s.confineTo(inlined, k.Program, code)
	}
	if k.CalleeOf(n) == nil && slices.Contains(s.firsts, engine.Addr(f.PC)) {
		return nil
	}
	s.addresses = slices.Concat(s.addresses, s.firsts, s.outside)
	slices.Sort(s.addresses)
	s.addresses = slices.Compact(s.addresses)
	return s
}

// inlinedCall returns the call that frame n is, or nil if it is not inlined.
func inlinedCall(k *inspect.Stack, n int) *symbols.InlinedCall {
	depth := 0
	for f := k.Frame(n); f != nil && f.Inlined; f = k.Frame(n + depth) {
		depth++
	}
	if calls := k.Program.InlinedAt(k.PCOf(n)); depth > 0 && depth <= len(calls) {
		return &calls[depth-1]
	}
	return nil
}

func covers(call *symbols.InlinedCall, pc engine.Addr) bool {
	return call == nil || slices.ContainsFunc(call.Ranges, func(r symbols.Range) bool { return r.Contains(uint64(pc)) })
}

// confineTo keeps the search from an earlier pass through an inlined call. Nothing marks where one begins, so any sign
// of that counts: its entry, a copy of its first line, and a statement or a branch of its caller's.
func (s *lastSearch) confineTo(call *symbols.InlinedCall, program *symbols.Program, code []*instruction) {
	s.firsts = append(s.firsts, engine.Addr(call.Entry))
	first, _ := program.RowAt(call.Entry)
	for _, row := range program.Statements(call.Entry) {
		if pc := engine.Addr(row.Start); !covers(call, pc) {
			s.outside = append(s.outside, pc)
		} else if row.Line == first.Line && row.File == first.File {
			s.firsts = append(s.firsts, pc)
		}
	}
	for _, in := range code {
		if in.Jump && !covers(call, in.PC) {
			s.outside = append(s.outside, in.PC)
		}
	}
}

// exitsOf returns the instructions at which a variable is described, and after which it may be described otherwise.
// The call that returns to resume is one, since its callee may not have kept a register.
func exitsOf(variable *symbols.Roaming, code []*instruction, within *symbols.InlinedCall, resume engine.Addr) (exits []engine.Addr) {
	pieces := map[engine.Addr][]symbols.Piece{}
	for _, in := range code {
		if covers(within, in.PC) {
			pieces[in.PC] = in.pieces
		}
	}
	for _, in := range code {
		here, next := pieces[in.PC], in.PC+engine.Addr(in.Len)
		switch {
		case len(here) == 0:
		case !in.stops && !sameRules(here, pieces[next]),
			in.Jump && !sameRules(here, pieces[in.Target]),
			in.Call && (next == resume || !sameRules(here, variable.At(uint64(next-1)))):
			exits = append(exits, in.PC)
		}
	}
	return exits
}

func (s *lastSearch) traps(m inspect.Moment) *traps {
	t := &traps{call: s.call, cfa: s.call.cfa(m.View())}
	t.addEdges()
	for _, pc := range s.addresses {
		register, offset, framed := m.Program().FrameRule(uint64(pc))
		switch {
		case !s.wants(pc):
			t.add(pc, nil)
		case framed:
			t.addAt(pc, register, offset)
		default:
			t.add(pc, nil, nil)
		}
	}
	return t
}

func (s *lastSearch) wants(pc engine.Addr) bool {
	return slices.Contains(s.firsts, pc) || slices.Contains(s.outside, pc) ||
		slices.ContainsFunc(s.lost, func(v *lostVariable) bool { return slices.Contains(v.exits, pc) })
}

// visit reads what it can at a trap, and reports whether the search is to go on.
func (s *lastSearch) visit(m inspect.Moment, format string, found []*Last) bool {
	tid, pc := m.View().Current().TID, m.Position().PC
	k, _ := m.Stack(inspect.Focus{TID: tid}) // a thread's cannot fail
	switch {
	case s.call.edgeAt(m.View()) == ending:
		return false
	case !s.call.holds(k.Frame(0)):
		return s.call.edgeAt(m.View()) == noEdge
	case slices.Contains(s.outside, pc):
		return false
	}
	s.lost = slices.DeleteFunc(s.lost, func(v *lostVariable) bool {
		n := slices.Index(v.exits, pc)
		if n < 0 {
			return false
		}
		if reading := v.variable.Read(k.Frame(0)); reading.Known != nil {
			found[v.index] = &Last{reading.Formatted(format), m.At(m.Position(), tid, k.Frame(0).Location)}
			return true
		}
		// What cannot be worked out here, as a rule an argument's value on entry, would fail at each pass.
		v.exits = slices.Delete(v.exits, n, n+1)
		return len(v.exits) == 0
	})
	return !slices.Contains(s.firsts, pc)
}
