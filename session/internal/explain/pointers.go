package explain

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/flow"
	"github.com/ttd/ttd/session/internal/heap"
)

// pointers works out how an access came by its address: the pointer, what was added to it, and the tests that bounded it.
type pointers struct {
	travel    *traveller
	decisions *decisions
	blocks    *blocks
	heap      *heap.Heap
	copies    map[engine.Position]*copying
}

// bounds gathers what let an access go as far as it did: a copy's length, and the last test that its own code made.
func (p *pointers) bounds(at engine.Position) (tests []Step, leads []lead) {
	if c := p.copyAt(at); c != nil && c.length != nil {
		leads = append(leads, *c.length)
	}
	s := p.travel.visit(at)
	if s == nil || !s.hasOwn() {
		return nil, leads
	}
	var numbers []uint64
	for _, l := range leads {
		numbers = append(numbers, word(l.Input))
	}
	for _, m := range s.line().mentions() {
		if number, err := m.value.Uint(); err == nil && !m.value.IsPointer() {
			numbers = append(numbers, number)
		}
	}
	n := s.site.Own.Number
	f, ok := flow.At(s.stack.Program, s.stack.PCOf(n))
	if !ok || !p.decisions.backInCall(s, n, f, f.Conditionals()) {
		return nil, leads
	}
	branch, _ := f.Next(p.travel.replay.Position().PC)
	if s = p.decisions.backToComparison(); s == nil {
		return nil, leads
	}
	// A test of one value against a constant is a bound only if it closes a loop, or is of the index or the length.
	if operands := s.usage().Operands; len(operands) == 1 && branch.Target > branch.PC && !slices.Contains(numbers, word(operands[0])) {
		return nil, leads
	}
	return []Step{s.testStep(Tested, "makes the last test before that")}, append(leads, s.leads(lead{}, s.usage().Operands...)...)
}

// indexOf gathers the number that own code adds to a pointer, to make an access.
func (p *pointers) indexOf(a *access) []lead {
	s := p.travel.visit(a.at)
	if s == nil || s.inLibrary() {
		return nil
	}
	for _, use := range s.usage().Addresses {
		if use.Index == nil || use.Addr > a.span.Addr || a.span.Addr-use.Addr >= widestAccess {
			continue
		}
		for _, part := range []*engine.Input{use.Index, use.Base} {
			if part != nil && !s.isMapped(engine.Addr(word(*part))) {
				return s.leads(lead{}, *part)
			}
		}
	}
	// Unoptimised code adds the index beforehand.
	mentions := s.line().mentions()
	if !slices.ContainsFunc(mentions, func(m mention) bool { return m.span.Contains(a.span.Addr) && strings.Contains(m.text, "[") }) {
		return nil
	}
	leads := p.pointerOf(a)
	for i := range leads {
		leads[i].address = true
	}
	return leads
}

// pointerOf gathers the pointer that an access is made through.
func (p *pointers) pointerOf(a *access) []lead {
	at, c := a.at, p.copyBy(a)
	if c != nil {
		at = c.at
	}
	s := p.travel.visit(at)
	if s == nil {
		return nil
	}
	var parts []engine.Input
	if c != nil {
		for n := 1; n <= 2; n++ {
			if start := c.startFor(a); start != 0 && engine.Addr(word(s.argument(n))) == start {
				parts = append(parts, s.argument(n))
			}
		}
		return s.leads(lead{}, parts...)
	}
	for _, use := range s.usage().Addresses {
		for _, part := range []*engine.Input{use.Base, use.Index} {
			if part != nil && a.span.Addr-use.Addr < widestAccess && pointsNear(*part, a.span.Addr) {
				parts = append(parts, *part)
			}
		}
	}
	// A check of the heap judges a string function at its entry.
	for n := 1; n <= 2 && parts == nil && s.inLibrary(); n++ {
		if engine.Addr(word(s.argument(n))) == a.span.Addr {
			parts = append(parts, s.argument(n))
		}
	}
	return s.leads(lead{}, parts...)
}

// wrongPointerOf is pointerOf for an access that has been found wrong.
func (p *pointers) wrongPointerOf(a *access) []lead {
	leads := p.pointerOf(a)
	for i := range leads {
		leads[i].sound = false
	}
	return leads
}

func pointsNear(input engine.Input, addr engine.Addr) bool {
	const reach = 1 << 24
	return min(word(input)-uint64(addr), uint64(addr)-word(input)) <= reach && word(input) >= uint64(addr)/2
}

const widestAccess = 64
