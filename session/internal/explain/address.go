package explain

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"

	"github.com/ttd/ttd/engine"
)

// memoryFault returns the address of a fault that is due, which is 0 if the processor gave none.
func (q *inquiry) memoryFault() (addr engine.Addr, ok bool) {
	signal := q.travel.replay.Signal()
	if signal == nil || !signal.Fault || signal.Number != int(syscall.SIGSEGV) && signal.Number != int(syscall.SIGBUS) {
		return 0, false
	}
	return signal.Addr, true
}

// badAddress follows the pointer or index that a faulting access was made through.
func badAddress(q *inquiry) *finding {
	addr, ok := q.memoryFault()
	s := q.travel.here()
	used := s.usage().Addresses
	if !ok || len(used) == 0 {
		return nil
	}
	n := slices.IndexFunc(used, func(a engine.AddressUse) bool { return !s.isMapped(a.Addr) })
	if n < 0 {
		distance := func(a engine.AddressUse) engine.Addr { return min(addr-a.Addr, a.Addr-addr) }
		n = slices.Index(used, slices.MinFunc(used, func(a, b engine.AddressUse) int { return cmp.Compare(distance(a), distance(b)) }))
	}
	use, detail := used[n], ""
	var parts []engine.Input
	switch {
	case use.Base != nil && (use.Index == nil || !s.isMapped(engine.Addr(word(*use.Base)))):
		parts, detail = []engine.Input{*use.Base}, fmt.Sprintf("%suses the pointer %#x", s.by(), word(*use.Base))
	case use.Index != nil:
		parts, detail = []engine.Input{*use.Index}, fmt.Sprintf("%suses the index %s", cmp.Or(s.by(), "the instruction "), s.shown(*use.Index))
	}
	leads, start := s.leads(lead{address: true}, parts...), []Step{q.failed(detail)}
	faulting := &access{span: engine.Span{Addr: cmp.Or(addr, use.Addr), Len: 1}, at: q.travel.start, faults: true, lead: &lead{}}
	for _, rule := range []func(*inquiry, *access) *finding{freedBlock, ranOffBlock, pastArray} {
		if found := rule(q, faulting); found != nil {
			found.steps[0].Role, found.steps[0].Text = Failed, q.failed(found.steps[0].Text).Text
			return found
		}
	}
	if c := q.pointers.copyAt(q.travel.start); c != nil && c.length != nil && c.ranOff(faulting.span.Addr) {
		start = []Step{q.failed(fmt.Sprintf("%s was given a length of %s", c.name, c.length.shown()))}
		leads = []lead{*c.length}
	} else if s = q.travel.visit(q.travel.start); s != nil && justPastMemory(s, faulting.span.Addr) { // a loop has run off the end
		tests, bounds := q.pointers.bounds(q.travel.start)
		start, leads = append(start, tests...), append(leads, bounds...)
		for i := range leads {
			leads[i].forked = true
		}
	}
	return q.pursue(start, leads)
}

// ranOffBlock proves that a faulting access was aimed from within a live block.
func ranOffBlock(q *inquiry, a *access) *finding {
	const farthest = 1 << 20 // beyond that the index is what matters
	if s := q.travel.visit(a.at); s == nil || s.stack.Program.IsGo() || q.blocks.allocatorFrame(s) >= 0 {
		return nil
	}
	for _, start := range q.pointers.starts(a) {
		if b := q.blocks.nearest(a.at, start); b != nil && b.Holds(start) && !b.FreedBy(a.at) && !b.Holds(a.span.Addr) && b.Distance(a.span.Addr) < farthest {
			return q.outside(a, b)
		}
	}
	return nil
}

func justPastMemory(s *scene, addr engine.Addr) bool {
	const stride = 64 << 10
	return addr > stride && slices.ContainsFunc(s.View().Mappings(), func(m engine.Mapping) bool { return m.Write && addr-m.End < stride })
}
