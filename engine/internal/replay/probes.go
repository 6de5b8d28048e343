package replay

import (
	"maps"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
)

// probes is a probe.Set as armed in one machine. Its methods accept nil, which stands for none.
//
// Compiled routines in the program filter out what is surely no hit, and count hits that are to be skipped.
// Every stop is then checked here in full, by the same code that checks single steps and events.
type probes struct {
	*probe.Set
	m           *Machine
	breakpoints map[base.Addr][]probe.Breakpoint
	armed       []*watch // for writes
	reads       []*readWatch
	tapper      *Tapper // or nil
	outdated    bool    // the mappings have changed under it
	unsynced    bool    // the program's copies of small watches are stale
	exact       bool    // the routines' verdict is final, so they can count

	skip, delegated uint64            // hits to pass over; of those, how many the routines may
	onFault         map[uint64]uint64 // where a routine goes on if a load faults
}

// Disarm removes the probes.
func (m *Machine) Disarm() {
	m.examined = false
	if m.probes != nil {
		m.probes = nil
		m.run.Code.SetVariant(translate.Variant{})
	}
}

func (p *probes) resolve() {
	m := p.m
	p.breakpoints, p.armed, p.outdated, p.unsynced, p.exact = map[base.Addr][]probe.Breakpoint{}, nil, false, true, true
	p.reads = nil
	if p.Breakpoints != nil {
		for _, b := range p.Breakpoints(m.Mappings()) {
			b.Condition = simplify(b.Condition)
			p.breakpoints[b.Addr] = append(p.breakpoints[b.Addr], b)
			p.exact = p.exact && !b.Ask
		}
	}
	for _, w := range p.Watches {
		w.Condition = simplify(w.Condition)
		w.Span.Len = min(w.Span.Len, addressEnd)
		if w.Span.Len > 0 && w.Access != probe.Writes {
			p.reads = append(p.reads, &readWatch{w, m.withAliases(w.Span)})
			p.exact = p.exact && !w.Ask && w.Thread == 0 && w.If == nil
		}
		if w.Span.Len > 0 && w.Access != probe.Reads {
			added := p.newWatch(w)
			p.armed = append(p.armed, added)
			p.exact = p.exact && !w.Ask && (added.small || !w.Changes && w.Thread == 0 && w.If == nil)
		}
	}
	p.exact = p.exact && (p.reads == nil || p.armed == nil) // one instruction may hit both
	if p.tapper != nil {
		p.tapper.resolve(p.breakpoints)
	}
	addrs := slices.Sorted(maps.Keys(p.breakpoints))
	m.run.Code.SetVariant(translate.Variant{Breakpoints: addrs, Stores: len(p.armed) > 0, Loads: p.watchingReads()})
	p.compile(addrs)
	if p.watching() {
		m.run.Mem.Store(layout.Filters, p.filters())
	}
}

// Skip makes Advance pass over the next n hits.
func (m *Machine) Skip(n uint64) { m.probes.skip = n }

// Unskipped returns how many of those have yet to come.
func (m *Machine) Unskipped() uint64 { return m.probes.skip }

// MarkExamined keeps a breakpoint or signal at the position from being a hit.
func (m *Machine) MarkExamined() { m.examined = true }

func (p *probes) breaksAt(pc base.Addr) bool { return p != nil && p.breakpoints[pc] != nil }

func (p *probes) watching() bool { return p != nil && len(p.armed)+len(p.reads) > 0 }

// concerns reports whether an instruction is of a kind that could hit a watch.
func (p *probes) concerns(in *x86.Inst) bool {
	return p != nil && (len(p.armed) > 0 && in.Store().Kind != x86.NoStore || p.watchingReads() && in.Loads().Kind != x86.NoLoad)
}

func (p *probes) beforeRun() {
	if p == nil {
		return
	}
	p.delegated = 0
	if p.exact && p.skip > 0 {
		p.delegated = p.skip - 1 // the last comes here, to bring the copies of large watches up to date
	}
	p.m.run.Context.Set(layout.Skip, p.delegated)
	if p.unsynced {
		p.syncSmall()
	}
	if p.tapper != nil {
		p.tapper.beforeRun()
	}
}

func (p *probes) afterRun() {
	if p != nil {
		p.skip -= p.delegated - min(p.delegated, p.m.run.Context.Get(layout.Skip))
	}
}

// recover lets a routine go on after one of its loads has faulted.
func (p *probes) recover(raw *x86.Regs) bool {
	if p == nil || p.onFault[raw.Rip] == 0 {
		return false
	}
	raw.Rip = p.onFault[raw.Rip]
	return true
}

// report returns a hit, unless it is to be skipped.
func (p *probes) report(hit *probe.Hit) *probe.Hit {
	if hit == nil || p.skip == 0 {
		return hit
	}
	p.skip--
	if p.skip == 0 {
		for _, w := range p.armed {
			w.reload(p.m)
		}
	}
	return nil
}

func (m *Machine) examine() *probe.Hit {
	p := m.probes
	if p != nil && p.outdated {
		p.resolve()
	}
	if p == nil || m.examined {
		return nil
	}
	m.examined = true
	hit := probe.Hit{At: m.Position(), TID: m.current.TID}
	if r := m.next; m.due() && r.Kind() == trace.Signal && r.Has(trace.Fault|trace.Fatal) && p.Signals {
		hit.Cause = probe.AtSignal
		return p.report(&hit)
	} else if m.due() && (comesBetween(r) || r.Kind() == trace.Signal && !r.Has(trace.Fault)) {
		return nil // the instruction does not run now
	}
	if p.tapper != nil {
		p.tapper.examine(hit)
	}
	for _, b := range p.breakpoints[hit.At.PC] {
		hit.Cause, hit.ID = probe.AtBreakpoint, b.ID
		if p.holds(&b.Condition, &hit) {
			return p.report(&hit)
		}
	}
	return nil
}

func (p *probes) holds(c *probe.Condition, hit *probe.Hit) bool {
	if c.Thread != 0 && c.Thread != hit.TID || !c.If.Holds(termState{p.m}) {
		return false
	}
	return !c.Ask || p.Accept == nil || p.Accept(p.m, *hit)
}

// Counts reports whether hits can be skipped at full speed.
func (m *Machine) Counts() bool { return m.probes.exact }
