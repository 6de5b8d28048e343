package explain

import (
	"fmt"
	"strconv"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/lazy"
)

var addressReport = lazy.Regexp(`AddressSanitizer: (?:attempting )?(\S+)(?:.*? (0x[[:xdigit:]]+))?`)

// sanitizedAccess follows the address in a report of AddressSanitizer's. The test that led to the report is the sanitizer's
// own, of its shadow memory, and says nothing about the program.
func sanitizedAccess(q *inquiry) *finding {
	m := addressReport().FindStringSubmatch(q.failure.Headline)
	if m == nil || q.travel.replay.Signal() != nil {
		return nil
	}
	number, _ := strconv.ParseUint(m[2], 0, 64) // some reports have none
	kind, addr, at := m[1], engine.Addr(number), q.travel.start
	b := q.blocks.nearest(at, addr)
	s := q.travel.visit(at)
	if s == nil {
		return nil
	}
	leads, place := s.argumentsFor(addr, b), placeOf(q.travel.first.Own)
	freed := b != nil && b.Holds(addr) && b.FreedBy(at)
	switch {
	case kind == "heap-use-after-free" && freed:
		use := q.failed(fmt.Sprintf("the address is in %s that has been freed", heap.ABlock(b.Size)))
		q.knownFreed = b.Freed
		return q.afterFreeing([]Step{use}, b, place+" uses a block that was freed in ", func() []lead { return leads })
	case kind == "double-free" && freed:
		return q.afterFreeing([]Step{q.failed("the block is free already")}, b, "the block was freed twice, first in ", func() []lead { return leads })
	case kind == "heap-buffer-overflow" && b != nil && !b.FreedBy(at) && addr == b.Addr+engine.Addr(b.Size):
		// Further out, the nearest block may not be the one that was meant.
		use := q.failed("the address is just past the end of " + heap.ABlock(b.Size))
		found := &finding{steps: append([]Step{use}, q.blocks.allocation(b, "its life begins here")...), cause: place + " goes past the end of " + heap.ABlock(b.Size)}
		return q.withBackground(found, func() ([]Step, []lead) { return nil, leads })
	case len(leads) == 0:
		return &finding{steps: []Step{q.failed("").ending("ttd does not know which argument led to that address")}}
	}
	return q.pursue([]Step{q.failed("")}, leads)
}

// argumentsFor returns the argument of the call at hand that is an address, or else points into its block. The call is one
// that makes the report, or one that the sanitizer checks, such as memcpy.
func (s *scene) argumentsFor(addr engine.Addr, b *heap.Block) []lead {
	for n := 1; n <= 2 && addr != 0; n++ {
		if pointer := s.argument(n); engine.Addr(word(pointer)) == addr || b != nil && b.Holds(engine.Addr(word(pointer))) {
			return s.leads(lead{address: b == nil || !b.Holds(engine.Addr(word(pointer)))}, pointer)
		}
	}
	return nil
}
