// Package asm emits the few x86-64 instructions that the translator and its routines are made of.
//
// Operands are 64 bits wide unless the name says otherwise. A method changes flags only if its instruction does.
package asm

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/x86"
)

// Asm appends machine code to Buf, which will run at Origin.
type Asm struct {
	Buf    []byte
	Origin uint64
}

// Here returns the address of the next instruction.
func (a *Asm) Here() uint64 { return a.Origin + uint64(len(a.Buf)) }

// Abs is the memory at an address that is below 2 GB, or within 2 GB of the code.
func Abs[T ~int32 | ~int | ~uint64](addr T) x86.Mem {
	return x86.Mem{Base: x86.NoReg, Index: x86.NoReg, Disp: int32(addr), RIP: !Fits32(uint64(addr))}
}

// At is the memory at a register plus an offset.
func At(base x86.Reg, disp int32) x86.Mem { return x86.Mem{Base: base, Index: x86.NoReg, Disp: disp} }

// Indexed is the memory at base + index<<shift + disp. base may be x86.NoReg.
func Indexed(base, index x86.Reg, shift uint8, disp int32) x86.Mem {
	return x86.Mem{Base: base, Index: index, Shift: shift, Disp: disp}
}

// Fits32 reports whether a value survives being sign-extended from 32 bits.
func Fits32(v uint64) bool { return int64(v) == int64(int32(v)) }

func fits8(v int64) bool { return v == int64(int8(v)) }

// Bytes appends code or data as it is.
func (a *Asm) Bytes(b ...byte) { a.Buf = append(a.Buf, b...) }

// Word32 appends four bytes of data.
func (a *Asm) Word32(v uint32) { a.Buf = binary.LittleEndian.AppendUint32(a.Buf, v) }

// Word64 appends eight bytes of data.
func (a *Asm) Word64(v uint64) { a.Buf = binary.LittleEndian.AppendUint64(a.Buf, v) }

// Patch32 overwrites the four bytes that end at an offset in Buf.
func (a *Asm) Patch32(end int, v uint32) { binary.LittleEndian.PutUint32(a.Buf[end-4:], v) }

type width bool

const (
	w32 width = false
	w64 width = true
)

// opcode holds up to three bytes, the first in the highest place.
type opcode uint32

func (a *Asm) head(w width, op opcode, reg, index, base x86.Reg) {
	rex := byte(reg>>3&1)<<2 | byte(index>>3&1)<<1 | byte(base>>3&1)
	if w {
		rex |= 8
	}
	if rex != 0 {
		a.Buf = append(a.Buf, 0x40|rex)
	}
	if op > 0xffff {
		a.Buf = append(a.Buf, byte(op>>16))
	}
	if op > 0xff {
		a.Buf = append(a.Buf, byte(op>>8))
	}
	a.Buf = append(a.Buf, byte(op))
}

// regs emits an instruction whose ModRM byte names two registers.
func (a *Asm) regs(w width, op opcode, reg, rm x86.Reg) {
	a.head(w, op, reg, 0, rm)
	a.Buf = append(a.Buf, 0xc0|byte(reg&7)<<3|byte(rm&7))
}

var segmentPrefix = [...]byte{x86.FS: 0x64, x86.GS: 0x65}

// memImm emits an instruction with a memory operand and a 32-bit constant.
func (a *Asm) memImm(w width, op opcode, reg x86.Reg, m x86.Mem, v uint32) {
	if m.RIP {
		m.Disp -= 4
	}
	a.mem(w, op, reg, m)
	a.Word32(v)
}

// mem emits an instruction with a memory operand.
func (a *Asm) mem(w width, op opcode, reg x86.Reg, m x86.Mem) {
	if m.Segment != x86.Flat {
		a.Bytes(segmentPrefix[m.Segment])
	}
	if m.Addr32 {
		a.Bytes(0x67)
	}
	a.head(w, op, reg, m.Index, m.Base) // NoReg has bit 3 clear
	field := byte(reg&7) << 3
	if m.RIP { // from Abs, so Disp is the low half of the address
		a.Bytes(field | 5)
		a.relative(uint64(m.Disp))
		return
	}
	sib := byte(4 << 3)
	if m.Index != x86.NoReg {
		sib = m.Shift<<6 | byte(m.Index&7)<<3
	}
	if m.Base == x86.NoReg {
		a.Bytes(field|4, sib|5)
		a.Word32(uint32(m.Disp))
		return
	}
	mod := byte(0x80)
	if m.Disp == 0 && m.Base&7 != x86.RBP {
		mod = 0
	} else if fits8(int64(m.Disp)) {
		mod = 0x40
	}
	if m.Index != x86.NoReg || m.Base&7 == x86.RSP {
		a.Bytes(mod|field|4, sib|byte(m.Base&7))
	} else {
		a.Bytes(mod | field | byte(m.Base&7))
	}
	switch mod {
	case 0x40:
		a.Bytes(byte(m.Disp))
	case 0x80:
		a.Word32(uint32(m.Disp))
	}
}

// relative appends the displacement from the end of the instruction to target.
func (a *Asm) relative(target uint64) { a.Word32(uint32(target - (a.Here() + 4))) }

// Align pads to a multiple of 8, and returns that address. Data needs it, as a program may turn alignment checks on.
func (a *Asm) Align() uint64 {
	for a.Here()%8 != 0 {
		a.Nop(1)
	}
	return a.Here()
}
