package replay

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// EventName names an event in a word or two, and reports whether that is the name of a system call or an operation.
func EventName(r trace.Record) (name string, call bool) {
	return describe(r), isCall(r) || r.Kind() == trace.Completion
}

// Due returns the event that happens at the position, or nil if an instruction runs there.
func (m *Machine) Due() trace.Record {
	if !m.due() {
		return nil
	}
	return m.next
}

// RepeatsDone returns how many rounds of a rep instruction belong to the fault that is due, if any do.
func (m *Machine) RepeatsDone() (uint64, bool) { return m.repeatsDone() }

// Aliases returns the other places that show some of a span's bytes.
func (m *Machine) Aliases(span base.Span) []base.Span { return m.withAliases(span)[1:] }

// ForkOps returns the ways in which a child's address space would differ from this one.
func (m *Machine) ForkOps() []trace.MapOp { return m.run.Space.ForkOps() }

// FrameVectors returns where the signal frame at an address has its vector state.
func (m *Machine) FrameVectors(frame base.Addr) base.Span {
	_, area := m.run.SignalFrame(frame)
	return area
}
