package x86

import "encoding/binary"

// Exchanges reports whether the instruction leaves in registers what its memory operand held: xchg, xadd and each cmpxchg.
func (in *Inst) Exchanges() bool { return in.Exchanged(&Regs{}) != nil }

// Exchanged returns what such an instruction has found in memory, given the registers after it.
func (in *Inst) Exchanged(after *Regs) []byte {
	const exchange, compare, add, pair = 0x86, 0x1b0, 0x1c0, 0x1c7
	if !in.HasMem || in.Scheme != Legacy {
		return nil
	}
	size := in.Store().Size
	low := func(v uint64, size uint32) []byte { return binary.LittleEndian.AppendUint64(nil, v)[:size] }
	switch reg, op := Reg(in.RegField), in.Op&^1; {
	case in.Op == pair && in.Digit() == 1:
		return append(low(after.Rax, size/2), low(after.Rdx, size/2)...)
	case op == compare:
		return low(after.Rax, size)
	case op != exchange && op != add:
		return nil
	case size == 1 && !in.HasREX && reg >= RSP: // ah to bh
		return low(*after.At(reg - RSP)>>8, 1)
	default:
		return low(*after.At(reg), size)
	}
}
