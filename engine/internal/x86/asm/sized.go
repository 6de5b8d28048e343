package asm

import "github.com/ttd/ttd/engine/internal/x86"

// sized emits an instruction whose opcode for bytes is op, and the next for wider operands. reg is one of the first four.
func (a *Asm) sized(op opcode, reg x86.Reg, m x86.Mem, size int) {
	switch size {
	case 1:
		a.mem(w32, op, reg, m)
	case 2:
		a.Bytes(0x66)
		a.mem(w32, op+1, reg, m)
	case 4:
		a.mem(w32, op+1, reg, m)
	default:
		a.mem(w64, op+1, reg, m)
	}
}

// StoreSized stores the low 1, 2, 4 or 8 bytes of rax, rcx, rdx or rbx.
func (a *Asm) StoreSized(m x86.Mem, src x86.Reg, size int) { a.sized(0x88, src, m, size) }

// CompareExchange is lock cmpxchg, with operands as for StoreSized.
func (a *Asm) CompareExchange(m x86.Mem, src x86.Reg, size int) {
	a.Bytes(0xf0)
	a.sized(0x0fb0, src, m, size)
}
