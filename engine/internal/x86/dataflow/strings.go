package dataflow

import "github.com/ttd/ttd/engine/internal/x86"

// run returns the memory that a string instruction covers through rsi or rdi.
func (s *step) run(pointer x86.Reg) Place {
	m := s.Implicit(pointer)
	if pointer == x86.RDI {
		m.Segment = x86.Flat
	}
	return InMemory(s.Repeated(s.memory(m, s.size()).Span(), s.Regs))
}

// advance moves the pointers and the count, unless the count is zero.
func (s *step) advance(pointers ...x86.Reg) {
	if s.IsRep() {
		pointers = append(pointers, x86.RCX)
	}
	if s.run(x86.RDI).Len > 0 {
		s.setWhole(Computed, pointers...)
	} else if s.Mem.Addr32 { // some processors clear the upper halves even so
		s.setWhole(NotModelled, pointers...)
	}
}

func (s *step) moveString() {
	to, from := s.run(x86.RDI), s.run(x86.RSI)
	ahead := to.At - from.At
	if s.Regs.Backwards() {
		ahead = -ahead
	}
	switch size := uint64(s.size()); {
	case to.Len != from.Len: // it runs off the address space
		s.add(Write{To: to})
	case ahead == 0 || ahead >= to.Len || to.Len == size:
		s.add(Write{to, Copied, from})
	case ahead >= size && !s.Regs.Backwards(): // it reads what it has written, and so repeats the first bytes
		s.add(Write{to, Copied, from.part(0, ahead)})
	default:
		s.add(Write{To: to})
	}
	s.advance(x86.RSI, x86.RDI)
}

func (s *step) storeString() {
	s.add(Write{s.run(x86.RDI), Copied, accumulator(s.size())})
	s.advance(x86.RDI)
}

func (s *step) loadString() {
	if from, size := s.run(x86.RSI), uint64(s.size()); from.Len > 0 {
		last := from.Len - size
		if s.Regs.Backwards() {
			last = 0
		}
		s.move(accumulator(s.size()), from.part(last, size))
	}
	s.advance(x86.RSI)
}
