package replay

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// watch is an armed probe.Watch.
type watch struct {
	probe.Watch
	places []base.Span // the span and its aliases
	// small says that it is one integer, whose present and previous value the routines keep at slot.
	small bool
	slot  base.Addr
	old   []byte // the bytes before the current write; nil if too large to be of use
}

const (
	// maxCompared bounds a watch for changes, of which each machine keeps a copy.
	maxCompared = 1 << 30
	// addressEnd is above all user memory. Cutting watches there keeps sums of lengths from wrapping round.
	addressEnd = 1 << 57
)

func (p *probes) newWatch(w probe.Watch) *watch {
	if w.Changes && w.Span.Len > maxCompared {
		tracee.Fail("a watch of %d bytes is too large to compare; watch it for writes, or watch at most %d", w.Span.Len, maxCompared)
	}
	armed := &watch{Watch: w, places: p.m.withAliases(w.Span), slot: layout.Watched + base.Addr(16*len(p.armed))}
	size := w.Span.Len
	armed.small = size <= 8 && size&(size-1) == 0 && len(armed.places) == 1 && len(p.armed) < layout.MaxWatched
	if size <= probe.MaxValue || w.Changes {
		armed.old = make([]byte, size)
	}
	armed.reload(p.m)
	return armed
}

// read fills p from memory, with zeros for what is not mapped.
func (m *Machine) read(addr base.Addr, p []byte) {
	clear(p)
	for r := range m.run.Space.Within(base.Span{Addr: addr, Len: uint64(len(p))}) {
		m.run.Mem.Load(r.Addr, p[r.Addr-addr:][:r.Len])
	}
}

func (w *watch) reload(m *Machine) { m.read(w.Span.Addr, w.old) }

// touched returns the part of the watch that a write may have changed.
func (w *watch) touched(written []base.Span) (part base.Span) {
	for _, span := range written {
		for i, place := range w.places {
			if !place.Overlaps(span) {
				continue
			} else if i > 0 || part.Len > 0 {
				return w.Span
			}
			part = place.Intersect(span)
		}
	}
	return part
}

// watches reports whether an event writes to a watch, or reads from one.
func (p *probes) watches(r trace.Record) bool {
	if !p.watching() {
		return false
	}
	written, read := p.m.written(r), readBy(r)
	return slices.ContainsFunc(p.armed, func(w *watch) bool { return w.touched(written).Len > 0 }) ||
		slices.ContainsFunc(p.reads, func(w *readWatch) bool { return w.touchedBy(read) })
}

func (p *probes) writtenPlaces() (places []base.Span) {
	for _, w := range p.armed {
		places = append(places, w.places...)
	}
	return places
}

func (p *probes) readPlaces() (places []base.Span) {
	for _, w := range p.reads {
		places = append(places, w.places...)
	}
	return places
}

func (p *probes) syncSmall() {
	slots := make([]byte, 16*min(len(p.armed), layout.MaxWatched))
	for _, w := range p.armed {
		if w.small {
			p.m.read(w.Span.Addr, slots[w.slot-layout.Watched:][:w.Span.Len])
		}
	}
	p.m.run.Mem.Store(layout.Watched, slots)
	p.unsynced = false
}

// filters returns the tables that let most accesses pass with one look.
func (p *probes) filters() []byte {
	var tables []byte
	places := append(p.writtenPlaces(), p.readPlaces()...)
	for size := uint64(1); size <= translate.MaxFiltered; size *= 2 {
		table := make([]byte, layout.FilterSize)
		for _, place := range places {
			for i := range min(place.Len+size-1, layout.FilterSize) {
				table[uint16(uint64(place.Addr)-(size-1)+i)] = 1
			}
		}
		tables = append(tables, table...)
	}
	return tables
}

// watchWrite makes a write happen that the routines do not see, and returns its hit, which has yet to be reported.
func (m *Machine) watchWrite(written []base.Span, hit probe.Hit, onlyChanges bool, write func()) *probe.Hit {
	p := m.probes
	_, remaps := m.next.Find(trace.Mapping)
	for _, w := range p.armed {
		// The routines may have let writes pass, and what is about to be mapped may have been unmapped.
		if (w.small || p.exact || hit.ByEvent && remaps) && w.touched(written).Len > 0 {
			w.reload(m)
			p.unsynced = true
		}
	}
	write()
	return p.checkWatches(written, hit, onlyChanges)
}

// watchInstruction runs one instruction.
func (m *Machine) watchInstruction() *probe.Hit {
	step := func() { m.checkCourse(m.block(func(base.Addr, *x86.Inst) bool { return false })) }
	if !m.probes.watching() {
		step()
		return nil
	}
	in, _ := m.Decode()
	p, hit := m.probes, probe.Hit{At: m.Position(), TID: m.current.TID}
	mayRead, didRead := m.readsOf(&in)
	pending := p.beforeRead(mayRead, hit)
	write := m.watchWrite(in.Writes(m.pc(), &m.current.regs, m.xstate), hit, false, step)
	return p.report(cmp.Or(write, p.afterRead(pending, didRead())))
}

// watchEvent completes the event that is due.
func (m *Machine) watchEvent() *probe.Hit {
	if !m.probes.watching() {
		m.applyEvent()
		return nil
	}
	r, written := m.next, append(m.written(m.next), m.partialStores()...)
	read := readBy(r)
	if count, ok := m.repeatsDone(); ok {
		regs := m.current.regs
		regs.Rcx = count
		in, _ := m.Decode()
		written = append(written, in.Writes(m.pc(), &regs, m.xstate)...)
		read = in.Reads(m.pc(), &regs, m.xstate)
	}
	// What another process has changed is logged in whole ranges, of which only the bytes that differ are its work.
	outside := r.Kind() == trace.Memory && !r.Has(trace.Continued)
	p, hit := m.probes, probe.Hit{At: m.Position(), TID: m.current.TID, ByEvent: true}
	pending := p.beforeRead(read, hit)
	write := m.watchWrite(written, hit, outside, m.applyEvent)
	return p.report(cmp.Or(write, p.afterRead(pending, read)))
}

// stored checks a store that the routines have stopped after.
func (m *Machine) stored(exit translate.Exit) *probe.Hit {
	p := m.probes
	written := []base.Span{{Addr: base.Addr(m.run.Context.Get(layout.StoreAddr)), Len: uint64(exit.Size)}}
	hit := probe.Hit{At: m.Position(), TID: m.current.TID}
	hit.At.PC = exit.PC
	for _, w := range p.armed {
		if w.small && w.touched(written).Len > 0 {
			m.run.Mem.Load(w.slot+8, w.old)
		}
	}
	if exit.Kind == translate.Pushed {
		m.checkCourse(m.block(func(base.Addr, *x86.Inst) bool { return false }))
	}
	return p.report(p.checkWatches(written, hit, false))
}

// checkWatches returns the first watch's hit by a write that has just happened. Each watch has its old bytes.
func (p *probes) checkWatches(written []base.Span, hit probe.Hit, onlyChanges bool) *probe.Hit {
	var first *probe.Hit
	hit.Cause, hit.After = probe.AtWrite, p.m.Position()
	for _, w := range p.armed {
		part := w.touched(written)
		if part.Len == 0 {
			continue
		}
		own, changed := hit, true
		own.ID = w.ID
		if w.old != nil {
			if w.Span.Len <= probe.MaxValue {
				own.Old = bytes.Clone(w.old)
			}
			now, was := make([]byte, part.Len), w.old[part.Addr-w.Span.Addr:][:part.Len]
			p.m.read(part.Addr, now)
			changed = !bytes.Equal(now, was)
			copy(was, now)
			if own.Old != nil {
				own.New = bytes.Clone(w.old)
			}
		}
		if first == nil && (changed || !w.Changes && !onlyChanges) && p.holds(&w.Condition, &own) {
			first = &own
		}
	}
	return first
}
