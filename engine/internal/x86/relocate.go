package x86

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/base"
)

// Address returns the operand's address, segment base included, given the address of the next instruction.
func (m Mem) Address(next base.Addr, regs *Regs) base.Addr { return m.addressPlus(0, next, regs) }

// addressPlus adds an offset before the address is cut to 32 bits.
func (m Mem) addressPlus(offset uint64, next base.Addr, regs *Regs) base.Addr {
	a := offset + uint64(m.Disp)
	if m.RIP {
		a += uint64(next)
	} else if m.Base != NoReg {
		a += *regs.At(m.Base)
	}
	if m.Index != NoReg {
		a += *regs.At(m.Index) << m.Shift
	}
	if m.Addr32 {
		a = uint64(uint32(a))
	}
	return base.Addr(a + [...]uint64{FS: regs.FSBase, GS: regs.GSBase}[m.Segment])
}

// RIPTarget returns the address that a RIP-relative operand of the instruction at pc names, before any segment base.
func (in *Inst) RIPTarget(pc base.Addr) base.Addr {
	a := pc + base.Addr(in.Len) + base.Addr(in.Mem.Disp)
	if in.Mem.Addr32 {
		return base.Addr(uint32(a))
	}
	return a
}

// LEA returns the destination of a 64-bit lea.
func (in *Inst) LEA() (dst Reg, ok bool) {
	if in.Op != 0x8d || !in.W || !in.HasMem || in.Lock {
		return NoReg, false
	}
	return Reg(in.RegField), true
}

// TakesAddress returns the constant that a lea or a mov at pc puts in a register.
func (in *Inst) TakesAddress(pc base.Addr) (base.Addr, bool) {
	if _, ok := in.LEA(); ok && in.Mem.RIP {
		return in.RIPTarget(pc), true
	}
	return base.Addr(in.Imm()), in.Scheme == Legacy && (in.Op&^7 == 0xb8 || in.Op == 0xc7 && !in.HasMem)
}

// FreeReg returns a low register that an instruction with a RIP-relative operand does not use.
func (in *Inst) FreeReg() Reg {
	// Nothing with a ModRM memory operand uses rsi or rdi implicitly. It takes both reg and vvvv to
	// name the two, and no instruction that has vvvv uses rbx implicitly or can name bh.
	for _, r := range [...]Reg{RSI, RDI} {
		if Reg(in.RegField) != r && Reg(in.VField) != r {
			return r
		}
	}
	return RBX
}

// AppendAbsolute appends the instruction with [addr] in place of its RIP-relative operand.
// If that would be too long it appends nothing and returns false.
func (in *Inst) AppendAbsolute(dst []byte, addr int32) ([]byte, bool) {
	const useSIB, noBaseOrIndex = 4, 0x25
	if in.Len == MaxLen {
		return dst, false
	}
	dst = append(in.appendHead(dst, useSIB), noBaseOrIndex)
	return in.appendImm(binary.LittleEndian.AppendUint32(dst, uint32(addr))), true
}

// AppendWithBase appends the instruction with [reg] in place of its RIP-relative operand. Take reg from FreeReg.
func (in *Inst) AppendWithBase(dst []byte, reg Reg) []byte {
	return in.appendImm(in.appendHead(dst, byte(reg)))
}

// appendHead appends everything up to ModRM, with mod 0, the given rm, and the X and B extensions off.
func (in *Inst) appendHead(dst []byte, rm byte) []byte {
	at := len(dst) + int(in.extendAt)
	dst = append(append(dst, in.Bytes[:in.modRMAt]...), in.Digit()<<3|rm)
	switch {
	case in.HasREX:
		dst[at] &^= rexX | rexB
	case in.extended:
		dst[at] |= (rexX | rexB) << 5 // stored inverted
	}
	return dst
}

func (in *Inst) appendImm(dst []byte) []byte {
	return append(dst, in.Bytes[in.Len-in.ImmLen:in.Len]...)
}
