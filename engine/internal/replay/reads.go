package replay

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

// readWatch is an armed probe.Watch for reads.
type readWatch struct {
	probe.Watch
	places []base.Span // the span and its aliases
}

func (w *readWatch) touchedBy(read []base.Span) bool {
	for _, span := range read {
		for _, place := range w.places {
			if place.Overlaps(span) {
				return true
			}
		}
	}
	return false
}

func (p *probes) watchingReads() bool { return p != nil && len(p.reads) > 0 }

// readBy returns what a system call reads, as far as the log shows: all that it sends, and its paths and structures.
func readBy(r trace.Record) (spans []base.Span) {
	if !isCall(r) {
		return nil
	}
	for c := range r.Chunks() {
		if c.Role == trace.Note || c.Role == trace.Sent {
			spans = append(spans, c.Span)
		}
	}
	return spans
}

// pendingRead is what a read's hits need from before it.
type pendingRead struct {
	hit     probe.Hit
	watches []*readWatch
	values  [][]byte
}

// beforeRead notes the watches that an instruction or event may be about to read.
func (p *probes) beforeRead(read []base.Span, hit probe.Hit) pendingRead {
	pending := pendingRead{hit: hit}
	for _, w := range p.reads {
		if !w.touchedBy(read) {
			continue
		}
		var value []byte
		if w.Span.Len <= probe.MaxValue {
			value = make([]byte, w.Span.Len)
			p.m.read(w.Span.Addr, value)
		}
		pending.watches, pending.values = append(pending.watches, w), append(pending.values, value)
	}
	return pending
}

// afterRead returns the first of those watches' hits, given what was read in the end.
func (p *probes) afterRead(pending pendingRead, read []base.Span) *probe.Hit {
	for i, w := range pending.watches {
		hit := pending.hit
		hit.Cause, hit.ID, hit.After, hit.Old, hit.New = probe.AtRead, w.ID, p.m.Position(), pending.values[i], pending.values[i]
		if w.touchedBy(read) && p.holds(&w.Condition, &hit) {
			return &hit
		}
	}
	return nil
}

// readsOf returns what an instruction may read from the present state, and a function for what it did, once it has run.
func (m *Machine) readsOf(in *x86.Inst) (may []base.Span, did func() []base.Span) {
	pc, before := m.pc(), m.current.regs
	if m.probes.watchingReads() {
		may = in.Reads(pc, &before, m.xstate)
	}
	return may, func() []base.Span {
		if len(may) == 0 || !in.IsRep() {
			return may
		}
		before.Rcx -= m.current.regs.Rcx // a comparison may have ended early
		return in.Reads(pc, &before, m.xstate)
	}
}
