package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// A value that is passed or returned in a register is loaded and stored nowhere on the lines that hand it over.
// Those lines are found by comparing the stacks at two links of its chain.

// holder is the stack on which a value was used.
type holder struct {
	at    engine.Position
	tid   engine.TID
	calls []liveCall // innermost first
}

// liveCall is a machine frame.
type liveCall struct {
	call
	returnsTo uint64
}

func (s *scene) holder() *holder {
	const deepest = 8
	h := &holder{at: s.Position(), tid: s.site.At.TID}
	for n := 0; len(h.calls) < deepest && s.stack.Frame(n) != nil && !s.stack.Frame(n).Signal; n++ {
		if f := s.stack.Frame(n); !f.Inlined && !f.Tail {
			h.calls = append(h.calls, liveCall{callOf(f), f.ReturnAddress})
		}
	}
	return h
}

// handOver tells how a value came from a link, which the scene is at, to its user. It returns the user for the link before.
func (t *trail) handOver(l *lead, s *scene, link engine.Link, user *holder) *holder {
	from := s.holder()
	if link.Stored.Len == 0 {
		t.handovers(l, from, user)
	} else if s.owner(link.Stored.Addr) >= 0 && s.name(link.Stored) == "" && !s.stack.Program.IsGo() {
		return nil // a register that a function merely saves was not passed to it
	}
	return from
}

// handovers tells of the returns and calls that took a value in a register from one holder to a later one, newest first.
func (t *trail) handovers(l *lead, from, to *holder) {
	if to == nil || from.tid != to.tid {
		return
	}
	entered := slices.IndexFunc(to.calls, func(c liveCall) bool { return slices.Contains(from.calls, c) })
	if entered < 0 {
		return
	}
	// The stacks only suggest a call: the value may be in a register that is merely kept, or have gone on in a tail call.
	for n := range entered {
		if step, ok := t.q.passed(l, from.at, to.at, n); ok {
			t.add(l, step)
		}
	}
	for n := slices.Index(from.calls, to.calls[entered]) - 1; n >= 0; n-- {
		if step, ok := t.q.returned(l, from.at, to.at, n); ok {
			t.add(l, step)
		}
	}
}

var (
	argumentRegisters   = []symbols.Register{symbols.RDI, symbols.RSI, symbols.RDX, symbols.RCX, symbols.R8, symbols.R9}
	goArgumentRegisters = []symbols.Register{symbols.RAX, symbols.RBX, symbols.RCX, symbols.RDI, symbols.RSI, symbols.R8, symbols.R9}
)

// passed proves that a call which is live at the later of two moments was made between them, with the value as an argument.
func (q *inquiry) passed(l *lead, from, to engine.Position, depth int) (Step, bool) {
	s, n, step := q.callStep(to, depth, "passes %s to %s", l)
	if s == nil || !q.travel.backToCall(s.stack, n) || before(q.travel.replay.Position(), from) {
		return step, false
	}
	s = q.travel.here()
	registers := argumentRegisters
	if s.stack.Program.IsGo() {
		registers = goArgumentRegisters
	}
	return step, slices.ContainsFunc(registers, func(r symbols.Register) bool { return isIn(l.Input, s.register(r)) })
}

// returned proves that a call which is live at the earlier of two moments returns the value between them.
func (q *inquiry) returned(l *lead, from, to engine.Position, depth int) (step Step, ok bool) {
	s, n, step := q.callStep(from, depth, "gets %s from %s", l)
	if s != nil && s.inFrame(n+1).callee() != "free" { // what that leaves in the register is no result
		step.resultOf = s.inFrame(n + 1).callee()
		q.travel.returnOf(s.stack.Frame(n), from, to, func(result uint64) { ok = isIn(l.Input, result) })
	}
	return step, ok
}

// callStep goes to a moment, and gives the machine frame at some depth and a step for its caller. The scene is nil if that is not own code.
func (q *inquiry) callStep(at engine.Position, depth int, format string, l *lead) (s *scene, n int, step Step) {
	if s = q.travel.visit(at); s == nil {
		return nil, 0, step
	}
	for ; s.stack.Frame(n).Inlined || s.stack.Frame(n).Tail || depth > 0; n++ {
		if f := s.stack.Frame(n); !f.Inlined && !f.Tail {
			depth--
		}
	}
	// A compiler may split a function, and have one part call the other.
	caller := s.stack.Frame(n + 1)
	if caller == nil || !caller.IsOwn() || caller.Line <= 0 || caller.Tail || caller.Function == s.stack.Frame(n).Function {
		return nil, 0, step
	}
	outer := s.inFrame(n + 1)
	step = outer.step(Copied, format, l.shown(), Brief(outer.callee()))
	step.distance = forHandover
	return s, n, step
}
