package track

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// frameSlot is where a local lies in its call's frame. Before and after the call, other variables have those bytes.
type frameSlot struct {
	call  *Call
	depth uint64 // below the CFA
}

// newFrameSlot returns nil for a call whose beginning cannot be told.
func newFrameSlot(m inspect.Moment, k *inspect.Stack, n int, span engine.Span) *frameSlot {
	call := NewCall(m, k, n)
	if len(call.sites) == 0 {
		return nil
	}
	return &frameSlot{call, k.Frame(n).CFA - uint64(span.Addr)}
}

// isLive reports whether there is a slot, and a call that has it at a moment.
func (s *frameSlot) isLive(m inspect.Moment) bool {
	if s == nil {
		return false
	}
	_, n := s.call.find(m)
	return n >= 0
}

// isAbandoned reports whether other frames have taken the call's place, as after an exception or longjmp.
// A stack that is too damaged to show that is no proof.
func (s *frameSlot) isAbandoned(m inspect.Moment) bool {
	k, n := s.call.find(m)
	cfa := s.call.cfa(m.View())
	return k != nil && n < 0 && k.Find(0, func(f *symbols.Frame) bool { return f.CFA >= cfa && f.Function != "" }) >= 0
}

// edges returns probes that are hit where Call.edgeAt finds an edge, and by the writes to a slot that is abandoned.
// There is a watch for each address that the slot has.
func (s *frameSlot) edges(m inspect.Moment, watches []engine.Watch) *engine.Probes {
	var all []engine.Breakpoint
	probes := &engine.Probes{
		Breakpoints: func([]engine.Mapping) []engine.Breakpoint { return all },
		Accept:      func(view engine.View, _ engine.Hit) bool { return s.isAbandoned(m.In(view)) },
	}
	for _, w := range watches {
		add := func(pc engine.Addr, when ...engine.Comparison) {
			all = append(all, engine.Breakpoint{Addr: pc, Condition: engine.Condition{When: slices.Concat(when, w.When)}})
		}
		cfa := uint64(w.Span.Addr) + s.depth
		for _, pc := range append(slices.Clip(s.call.sites), s.call.ret) {
			add(pc, registerIs(symbols.RSP, cfa))
		}
		otherCaller := inspect.WordIs(cfa-returnAddressSize, engine.NotEqual, uint64(s.call.ret))
		add(engine.Addr(s.call.function.Entry), registerIs(symbols.RSP, cfa-returnAddressSize), otherCaller)
		w.When, w.Ask = append(slices.Clip(w.When), otherCaller), true
		probes.Watches = append(probes.Watches, w)
	}
	return probes
}
