package dataflow

import (
	"bytes"
	"slices"

	"github.com/ttd/ttd/engine/internal/x86"
)

// integerModels covers the legacy opcodes that are not MMX or SSE.
var integerModels = byOp([]row{
	{opRange(0x00, 0xff), nothing}, // tests, jumps, flag changes and x87 are what remains
	{slices.Concat(opRange(0x106, 0x10f), opRange(0x118, 0x123), opRange(0x180, 0x18f), ops(0x1a3, 0x1b9, 0x1ff, 0x2f8, 0x2fc)), nothing},
	{slices.Concat(opRange(0x130, 0x137), ops(0x1aa, 0x280, 0x281, 0x282, 0x2d8, 0x2fa, 0x2fb)), (*step).anything},

	{opRange(0x00, 0x37), (*step).arithmetic},
	{ops(0x80, 0x81, 0x83), func(s *step) { s.computeIf(s.Digit() != 7, s.size()) }},
	{ops(0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0xfe), func(s *step) { s.set(s.rm(s.size()), Computed) }},
	{opRange(0x190, 0x19f), func(s *step) { s.set(s.rm(1), Computed) }},
	{slices.Concat(ops(0x1a4, 0x1a5, 0x1ac, 0x1ad), opRange(0x1c8, 0x1cf)), func(s *step) { s.set(s.rm(s.OperandSize()), Computed) }},
	{ops(0x1ab, 0x1b3, 0x1bb), (*step).changeBit},
	{ops(0x1ba), func(s *step) { s.computeIf(s.Digit() > 4, s.OperandSize()) }},
	{ops(0x69, 0x6b, 0x1af, 0x1b8), func(s *step) { s.set(s.reg(s.OperandSize()), Computed) }},
	{ops(0x2f6), func(s *step) { s.set(s.reg(4), Computed) }},
	{ops(0x1bc, 0x1bd), (*step).scanBits},
	{ops(0x2f0, 0x2f1), (*step).swapOrChecksum},
	{ops(0xf6, 0xf7), (*step).unary},
	{ops(0x8d), (*step).loadAddress},
	{ops(0x99), func(s *step) { s.set(InRegister(x86.RDX, s.OperandSize()), Computed) }},
	{ops(0x9f), func(s *step) { s.set(Place{General, 0, 1, 1}, Computed) }},
	{ops(0xe0, 0xe1, 0xe2), func(s *step) { s.setWhole(Computed, x86.RCX) }},

	{ops(0x88, 0x89), func(s *step) { s.move(s.rm(s.size()), s.reg(s.size())) }},
	{ops(0x8a, 0x8b), func(s *step) { s.move(s.reg(s.size()), s.rm(s.size())) }},
	{ops(0x1c3, 0x2f9), func(s *step) { s.move(s.rm(s.byW(4)), s.reg(s.byW(4))) }},
	{ops(0x63), func(s *step) { s.move(s.reg(s.OperandSize()), s.rm(min(s.OperandSize(), 4))) }},
	{ops(0x1b6, 0x1b7, 0x1be, 0x1bf), func(s *step) { s.move(s.reg(s.OperandSize()), s.rm(1<<(s.Op&1))) }},
	{ops(0x98), func(s *step) { s.move(accumulator(s.OperandSize()), accumulator(s.OperandSize()/2)) }},
	{ops(0xa0, 0xa1), func(s *step) { s.move(accumulator(s.size()), s.absolute()) }},
	{ops(0xa2, 0xa3), func(s *step) { s.move(s.absolute(), accumulator(s.size())) }},
	{ops(0xd7), (*step).translate},
	{opRange(0xb0, 0xb7), func(s *step) { s.set(s.rm(1), Constant) }},
	{opRange(0xb8, 0xbf), func(s *step) { s.set(s.rm(s.OperandSize()), Constant) }},
	{ops(0xc6, 0xc7), (*step).moveImmediate},
	{opRange(0x140, 0x14f), (*step).moveIf},
	{ops(0x86, 0x87), func(s *step) { s.exchange(s.rm(s.size()), s.reg(s.size())) }},
	{opRange(0x90, 0x97), (*step).exchangeAccumulator},
	{ops(0x1c0, 0x1c1), func(s *step) { s.move(s.reg(s.size()), s.rm(s.size())); s.set(s.rm(s.size()), Computed) }},
	{ops(0x1b0, 0x1b1), (*step).compareExchange},
	{ops(0x1c7), (*step).compareExchangePair},

	{opRange(0x50, 0x57), (*step).pushOperand},
	{append(opRange(0x58, 0x5f), 0x8f), (*step).pop},
	{ops(0x68, 0x6a, 0xe8), func(s *step) { s.push(Constant) }},
	{ops(0x9c), func(s *step) { s.push(Computed) }},
	{ops(0x1a0, 0x1a8), func(s *step) { s.push(NotModelled) }},
	{ops(0x9d, 0xc2, 0xc3, 0x1a1, 0x1a9), func(s *step) { s.setWhole(Computed, x86.RSP) }},
	{ops(0xcf), func(s *step) { s.move(InRegister(x86.RSP, 8), s.stack(24, 8)) }},
	{ops(0xc8), (*step).enter},
	{ops(0xc9), (*step).leave},
	{ops(0xff), (*step).incrementCallOrPush},

	{ops(0xa4, 0xa5), (*step).moveString},
	{ops(0xaa, 0xab), (*step).storeString},
	{ops(0xac, 0xad), (*step).loadString},
	{ops(0xa6, 0xa7), func(s *step) { s.advance(x86.RSI, x86.RDI) }},
	{ops(0xae, 0xaf), func(s *step) { s.advance(x86.RDI) }},

	{ops(0x105), func(s *step) { s.setWhole(Outside, x86.RAX); s.setWhole(Computed, x86.RCX, x86.R11) }},
	{ops(0x1ae), (*step).saveOrRestore},
	{ops(0xdf), (*step).x87Status},
	{ops(0x8c, 0x100), (*step).systemRegister},
	{ops(0x101), (*step).systemGroup},
	{ops(0x102, 0x1b2, 0x1b4, 0x1b5), func(s *step) { s.set(s.reg(8), NotModelled) }},
	{ops(0x6c, 0x6d, 0x6e, 0x6f, 0xe4, 0xe5, 0xec, 0xed), (*step).anything},
})

func accumulator(size int) Place { return InRegister(x86.RAX, size) }

func (s *step) computeIf(writes bool, size int) {
	if writes {
		s.set(s.rm(size), Computed)
	}
}

func (s *step) arithmetic() {
	const sub, xor = 5, 6
	to, how := accumulator(s.size()), Computed
	switch s.Op & 6 {
	case 0:
		to = s.rm(s.size())
	case 2:
		to = s.reg(s.size())
	}
	if kind := s.Op >> 3; (kind == sub || kind == xor) && s.HasModRM() && !s.HasMem && s.RegField == s.RMField {
		how = Constant
	}
	s.set(to, how)
}

func (s *step) changeBit() {
	s.stores(Computed)
	s.computeIf(!s.HasMem, s.OperandSize())
}

// unary is test, not, neg, mul and div.
func (s *step) unary() {
	switch size := s.size(); {
	case s.Digit() < 4:
		s.computeIf(s.Digit() >= 2, size)
	case size == 1:
		s.set(accumulator(2), Computed)
	default:
		s.set(accumulator(size), Computed)
		s.set(InRegister(x86.RDX, size), Computed)
	}
}

// scanBits is tzcnt and lzcnt, and bsf and bsr, which keep the destination if the source is zero.
func (s *step) scanBits() {
	to := s.reg(s.OperandSize())
	if s.Prefix == x86.PrefixF3 {
		s.set(to, Computed)
	} else if source, ok := s.read(s.rm(s.OperandSize())); !ok {
		s.set(to, NotModelled)
	} else if slices.Max(source) != 0 {
		s.set(to, Computed)
	} else if to.Len == 4 { // some processors clear the upper half even so
		s.add(Write{To: to.part(4, 4)})
	}
}

// swapOrChecksum is movbe and crc32.
func (s *step) swapOrChecksum() {
	switch {
	case s.Prefix == x86.PrefixF2:
		s.set(s.reg(8), Computed)
	case s.Op == 0x2f0:
		s.set(s.reg(s.OperandSize()), Computed)
	default:
		s.stores(Computed)
	}
}

func (s *step) loadAddress() {
	switch m, to := s.Mem, s.reg(s.OperandSize()); {
	case m.Index == x86.NoReg && m.Base == x86.NoReg:
		s.set(to, Constant)
	case m.Index == x86.NoReg && m.Disp == 0 && !m.Addr32:
		s.move(to, InRegister(m.Base, s.OperandSize()))
	default:
		s.set(to, Computed)
	}
}

// absolute returns the memory whose address is the immediate.
func (s *step) absolute() Place {
	offset := uint64(s.Imm())
	if s.Mem.Addr32 {
		offset = uint64(uint32(offset))
	}
	return s.memory(s.Implicit(x86.NoReg), 0).part(offset, uint64(s.size()))
}

func (s *step) translate() {
	m := s.Implicit(x86.RBX)
	m.Disp = int32(uint8(s.Regs.Rax))
	s.move(accumulator(1), s.memory(m, 1))
}

func (s *step) moveImmediate() {
	if s.Digit() == 0 {
		s.set(s.rm(s.size()), Constant)
	}
}

func (s *step) moveIf() {
	to := s.reg(s.OperandSize())
	if x86.Cond(s.Op & 15).Holds(s.Regs.Eflags) {
		s.move(to, s.rm(s.OperandSize()))
	} else {
		s.move(to, to)
	}
}

func (s *step) exchange(a, b Place) {
	s.move(a, b)
	s.move(b, a)
}

func (s *step) exchangeAccumulator() {
	if s.RMField != 0 { // otherwise nop or pause
		s.exchange(accumulator(s.OperandSize()), s.rm(s.OperandSize()))
	}
}

func (s *step) compareExchange() {
	size := s.size()
	s.exchangeIfEqual([]Place{s.rm(size)}, []Place{accumulator(size)}, []Place{s.reg(size)})
}

func (s *step) compareExchangePair() {
	if s.Digit() != 1 || !s.HasMem {
		return
	}
	size := s.byW(4)
	s.exchangeIfEqual([]Place{s.rm(size), s.rm(size).part(uint64(size), uint64(size))},
		[]Place{accumulator(size), InRegister(x86.RDX, size)},
		[]Place{InRegister(x86.RBX, size), InRegister(x86.RCX, size)})
}

func (s *step) exchangeIfEqual(targets, expected, replacements []Place) {
	known, equal := true, true
	for i := range targets {
		have, ok := s.read(targets[i])
		want, _ := s.read(expected[i])
		known, equal = known && ok, equal && bytes.Equal(have, want)
	}
	for i, target := range targets {
		switch {
		case !known:
			s.set(target, NotModelled)
			s.set(expected[i], NotModelled)
		case equal:
			s.move(target, replacements[i])
		default:
			s.add(Write{target, Copied, target})
			s.move(expected[i], target)
		}
	}
}
