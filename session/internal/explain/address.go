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
	signal := q.replay.Signal()
	if signal == nil || !signal.Fault || signal.Number != int(syscall.SIGSEGV) && signal.Number != int(syscall.SIGBUS) {
		return 0, false
	}
	return signal.Addr, true
}

// badAddress follows the pointer or index that a faulting access was made through.
func badAddress(q *inquiry) *finding {
	addr, ok := q.memoryFault()
	s := q.here()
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
		parts, detail = []engine.Input{*use.Index}, fmt.Sprintf("%suses the index %s", s.by(), shown(*use.Index))
	}
	leads, start := s.leads(lead{address: true}, parts...), []Step{q.failed(detail)}
	faulting := &access{span: engine.Span{Addr: cmp.Or(addr, use.Addr), Len: 1}, at: q.start, faults: true, lead: &lead{}}
	if found := freedBlock(q, faulting); found != nil {
		found.steps = slices.Concat(start, found.steps[1:])
		return found
	}
	if c := q.copyAt(q.start); c != nil && c.length != nil && c.ranOff(faulting.span.Addr) {
		start = []Step{q.failed(fmt.Sprintf("%s was given a length of %s", c.name, shown(c.length.Input)))}
		leads = []lead{*c.length}
	}
	return q.pursue(start, leads)
}
