package explain

import (
	"slices"

	"github.com/ttd/ttd/engine"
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
	for _, s := range t.callers(to.at, entered, "passes %s to %s", l) {
		t.add(l, s)
	}
	for _, s := range slices.Backward(t.callers(from.at, slices.Index(from.calls, to.calls[entered]), "gets %s from %s", l)) {
		t.add(l, s)
	}
}

// callers gives a step for each line of own code that has made one of the innermost calls at a moment.
func (q *inquiry) callers(at engine.Position, count int, format string, l *lead) (steps []Step) {
	if count == 0 {
		return nil
	}
	s := q.visit(at)
	for n := 0; s != nil && count > 0; n++ {
		if f := s.stack.Frame(n); f.Inlined || f.Tail {
			continue
		}
		count--
		if caller := s.stack.Frame(n + 1); caller != nil && caller.IsOwn() && caller.Line > 0 && !caller.Tail {
			outer := s.inFrame(n + 1)
			step := outer.step(Copied, format, shown(l.Input), outer.callee())
			step.cost = 2
			steps = append(steps, step)
		}
	}
	return steps
}
