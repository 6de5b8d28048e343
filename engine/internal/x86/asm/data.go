package asm

import "github.com/ttd/ttd/engine/internal/x86"

// Moves. None changes flags.

func (a *Asm) Mov(dst, src x86.Reg)           { a.regs(w64, 0x8b, dst, src) }
func (a *Asm) Mov32(dst, src x86.Reg)         { a.regs(w32, 0x8b, dst, src) }
func (a *Asm) Low16(dst, src x86.Reg)         { a.regs(w32, 0x0fb7, dst, src) }
func (a *Asm) Load(dst x86.Reg, m x86.Mem)    { a.mem(w64, 0x8b, dst, m) }
func (a *Asm) Load32(dst x86.Reg, m x86.Mem)  { a.mem(w32, 0x8b, dst, m) }
func (a *Asm) Load8(dst x86.Reg, m x86.Mem)   { a.mem(w32, 0x0fb6, dst, m) }
func (a *Asm) Store(m x86.Mem, src x86.Reg)   { a.mem(w64, 0x89, src, m) }
func (a *Asm) Store32(m x86.Mem, src x86.Reg) { a.mem(w32, 0x89, src, m) }
func (a *Asm) Lea(dst x86.Reg, m x86.Mem)     { a.mem(w64, 0x8d, dst, m) }
func (a *Asm) Lea32(dst x86.Reg, m x86.Mem)   { a.mem(w32, 0x8d, dst, m) }
func (a *Asm) Push(r x86.Reg)                 { a.head(w32, 0x50|opcode(r&7), 0, 0, r) }
func (a *Asm) Pop(r x86.Reg)                  { a.head(w32, 0x58|opcode(r&7), 0, 0, r) }
func (a *Asm) PushFlags()                     { a.Bytes(0x9c) }
func (a *Asm) MovIf(c x86.Cond, d, s x86.Reg) { a.regs(w64, 0x0f40|opcode(c), d, s) }

// Store8 stores the low byte of rax, rcx, rdx or rbx.
func (a *Asm) Store8(m x86.Mem, src x86.Reg) { a.mem(w32, 0x88, src, m) }

// widen gives the loads that extend a narrow integer to 64 bits, by size and signedness.
var widen = map[int][2]struct {
	w  width
	op opcode
}{
	1: {{w32, 0x0fb6}, {w64, 0x0fbe}},
	2: {{w32, 0x0fb7}, {w64, 0x0fbf}},
	4: {{w32, 0x8b}, {w64, 0x63}},
	8: {{w64, 0x8b}, {w64, 0x8b}},
}

// LoadSized loads an integer of 1, 2, 4 or 8 bytes and extends it.
func (a *Asm) LoadSized(dst x86.Reg, m x86.Mem, size int, signed bool) {
	form := widen[size][0]
	if signed {
		form = widen[size][1]
	}
	a.mem(form.w, form.op, dst, m)
}

// MovImm loads a constant by the shortest encoding.
func (a *Asm) MovImm(dst x86.Reg, v uint64) {
	short := v>>32 == 0
	a.head(width(!short), 0xb8|opcode(dst&7), 0, 0, dst)
	if short {
		a.Word32(uint32(v))
	} else {
		a.Word64(v)
	}
}

// LoadFar loads rax, or with size 4 eax, from any address.
func (a *Asm) LoadFar(addr uint64, size int) {
	a.head(width(size == 8), 0xa1, 0, 0, 0)
	a.Word64(addr)
}

// LoadFar8 loads al from any address.
func (a *Asm) LoadFar8(addr uint64) {
	a.Bytes(0xa0)
	a.Word64(addr)
}

// Low8 zero-extends the low byte of rax, rcx, rdx or rbx.
func (a *Asm) Low8(dst, src x86.Reg) { a.regs(w32, 0x0fb6, dst, src) }

// StoreImm stores a sign-extended constant.
func (a *Asm) StoreImm(m x86.Mem, v int32) {
	a.memImm(w64, 0xc7, 0, m, uint32(v))
}

// StoreImm32 stores four bytes.
func (a *Asm) StoreImm32(m x86.Mem, v uint32) {
	a.memImm(w32, 0xc7, 0, m, v)
}

// Store16 stores a register's low half-word.
func (a *Asm) Store16(m x86.Mem, src x86.Reg) {
	a.Bytes(0x66)
	a.Store32(m, src)
}

// RotateRight is rorx, of BMI2, on the first eight registers. It keeps the flags.
func (a *Asm) RotateRight(dst, src x86.Reg, bits uint8) {
	a.Bytes(0xc4, 0xe3, 0xfb, 0xf0, 0xc0|byte(dst)<<3|byte(src), bits)
}

// StoreMXCSR is stmxcsr.
func (a *Asm) StoreMXCSR(m x86.Mem) { a.mem(w32, 0x0fae, 3, m) }

// StoreImm8 stores one byte. The operand cannot be relative to rip.
func (a *Asm) StoreImm8(m x86.Mem, v byte) {
	a.mem(w32, 0xc6, 0, m)
	a.Bytes(v)
}

// SwapBytes32 reverses the bytes of a register's low half, and clears the rest.
func (a *Asm) SwapBytes32(r x86.Reg) { a.head(w32, 0x0fc8|opcode(r&7), 0, 0, r) }

// PushImm pushes a sign-extended constant.
func (a *Asm) PushImm(v int32) {
	a.Bytes(0x68)
	a.Word32(uint32(v))
}

func (a *Asm) PushMem(m x86.Mem) { a.mem(w32, 0xff, 6, m) }
func (a *Asm) PopMem(m x86.Mem)  { a.mem(w32, 0x8f, 0, m) }
func (a *Asm) Not(r x86.Reg)     { a.regs(w64, 0xf7, 2, r) } // it keeps the flags

// FillBytes is rep stosb.
func (a *Asm) FillBytes() { a.Bytes(0xf3, 0xaa) }

// CopyBytes is rep movsb.
func (a *Asm) CopyBytes() { a.Bytes(0xf3, 0xa4) }

// Op is a two-operand arithmetic instruction.
type Op uint8

// The operations. All change flags.
const (
	Add Op = 0
	Or  Op = 1
	And Op = 4
	Sub Op = 5
	Xor Op = 6
	Cmp Op = 7
)

func (a *Asm) Do(op Op, dst, src x86.Reg)            { a.regs(w64, opcode(op)<<3|3, dst, src) }
func (a *Asm) DoMem(op Op, dst x86.Reg, m x86.Mem)   { a.mem(w64, opcode(op)<<3|3, dst, m) }
func (a *Asm) DoMem32(op Op, dst x86.Reg, m x86.Mem) { a.mem(w32, opcode(op)<<3|3, dst, m) }
func (a *Asm) DoToMem32(op Op, m x86.Mem, r x86.Reg) { a.mem(w32, opcode(op)<<3|1, r, m) }
func (a *Asm) Test(x, y x86.Reg)                     { a.regs(w64, 0x85, x, y) }
func (a *Asm) Neg(r x86.Reg)                         { a.regs(w64, 0xf7, 3, r) }
func (a *Asm) BitTest(m x86.Mem, bit x86.Reg)        { a.mem(w64, 0x0fa3, bit, m) }
func (a *Asm) PopFlags()                             { a.Bytes(0x9d) }
func (a *Asm) ClearDirection()                       { a.Bytes(0xfc) }

// DecMem leaves the carry flag alone.
func (a *Asm) DecMem(m x86.Mem) { a.mem(w64, 0xff, 1, m) }

// DoImm applies an operation to a register and a sign-extended constant.
func (a *Asm) DoImm(op Op, dst x86.Reg, v int32) {
	a.regs(w64, 0x81, x86.Reg(op), dst)
	a.Word32(uint32(v))
}

// DoImm32 applies an operation to the low half of a register.
func (a *Asm) DoImm32(op Op, dst x86.Reg, v uint32) {
	a.regs(w32, 0x81, x86.Reg(op), dst)
	a.Word32(v)
}

// DoMemImm applies an operation to memory and a sign-extended constant.
func (a *Asm) DoMemImm(op Op, m x86.Mem, v int32) {
	a.memImm(w64, 0x81, x86.Reg(op), m, uint32(v))
}

// TestImm32 tests bits in the low half of a register.
func (a *Asm) TestImm32(r x86.Reg, mask uint32) {
	a.regs(w32, 0xf7, 0, r)
	a.Word32(mask)
}

// MulImm32 multiplies the low half of src by a constant.
func (a *Asm) MulImm32(dst, src x86.Reg, v uint32) {
	a.regs(w32, 0x69, dst, src)
	a.Word32(v)
}

// ShiftRight is a logical shift.
func (a *Asm) ShiftRight(r x86.Reg, bits uint8) {
	a.regs(w64, 0xc1, 5, r)
	a.Bytes(bits)
}

// ShiftRightSigned is an arithmetic shift.
func (a *Asm) ShiftRightSigned(r x86.Reg, bits uint8) {
	a.regs(w64, 0xc1, 7, r)
	a.Bytes(bits)
}

// ShiftLeftByCL shifts by the low six bits of rcx.
func (a *Asm) ShiftLeftByCL(r x86.Reg) { a.regs(w64, 0xd3, 4, r) }

// ShiftRightByCL shifts by the low six bits of rcx.
func (a *Asm) ShiftRightByCL(r x86.Reg, signed bool) {
	if signed {
		a.regs(w64, 0xd3, 7, r)
	} else {
		a.regs(w64, 0xd3, 5, r)
	}
}

// Mul keeps the low half of a product.
func (a *Asm) Mul(dst, src x86.Reg) { a.regs(w64, 0x0faf, dst, src) }

// Divide divides rax, and leaves the quotient there and the remainder in rdx.
func (a *Asm) Divide(by x86.Mem, signed bool) {
	if signed {
		a.Bytes(0x48, 0x99) // cqo
		a.mem(w64, 0xf7, 7, by)
	} else {
		a.MovImm(x86.RDX, 0)
		a.mem(w64, 0xf7, 6, by)
	}
}

// Extend extends the low 1, 2, 4 or 8 bytes of rax, rcx, rdx or rbx.
func (a *Asm) Extend(r x86.Reg, size int, signed bool) {
	form := widen[size][0]
	if signed {
		form = widen[size][1]
	}
	a.regs(form.w, form.op, r, r)
}

// MovFromVector copies the low word of one of the first 16 xmm registers.
func (a *Asm) MovFromVector(dst x86.Reg, xmm uint8) {
	a.Bytes(0x66)
	a.regs(w64, 0x0f7e, x86.Reg(xmm), dst)
}

// CompareAndSwap is lock cmpxchg, which compares with rax.
func (a *Asm) CompareAndSwap(m x86.Mem, r x86.Reg) {
	a.Bytes(0xf0)
	a.mem(w64, 0x0fb1, r, m)
}

// FetchAdd is lock xadd.
func (a *Asm) FetchAdd(m x86.Mem, r x86.Reg) {
	a.Bytes(0xf0)
	a.mem(w64, 0x0fc1, r, m)
}

// CRC extends a CRC-32C by 1 or 8 bytes of memory.
func (a *Asm) CRC(sum x86.Reg, m x86.Mem, size int) {
	a.Bytes(0xf2)
	if size == 1 {
		a.mem(w32, 0x0f38f0, sum, m)
	} else {
		a.mem(w64, 0x0f38f1, sum, m)
	}
}

// CRCOf is CRC of a register.
func (a *Asm) CRCOf(sum, src x86.Reg) {
	a.Bytes(0xf2)
	a.regs(w32, 0x0f38f1, sum, src)
}

// FlagsToAX saves the arithmetic flags in ax, far faster than pushf and popf do.
func (a *Asm) FlagsToAX() { a.Bytes(0x9f, 0x0f, 0x90, 0xc0) } // lahf; seto al

// FlagsFromAX undoes FlagsToAX.
func (a *Asm) FlagsFromAX() { a.Bytes(0x04, 0x7f, 0x9e) } // add al, 127; sahf

// Redirect emits an instruction that has a digit in its ModRM byte and no prefix but for its size, with another operand.
func (a *Asm) Redirect(in *x86.Inst, m x86.Mem) {
	w, op := w32, opcode(in.Op)
	if in.W {
		w = w64
	}
	if in.OperandSize() == 2 {
		a.Bytes(0x66)
	}
	if op > 0xff {
		op = 0x0f00 | op&0xff
	}
	a.mem(w, op, x86.Reg(in.Digit()), m)
}
