package x86

// This file tells what an instruction does with a general register. The high ones are r8 to r15, which nothing but
// syscall uses without naming them.

// vectorOnly lists opcodes whose register fields never name a general register, under any scheme but XOP.
var vectorOnly = func() (only [0x400]bool) {
	for _, r := range [][2]Op{
		{0x110, 0x117}, {0x128, 0x129}, {0x12b, 0x12b}, {0x12e, 0x12f}, {0x151, 0x16d}, {0x16f, 0x176}, {0x17c, 0x17d}, {0x17f, 0x17f},
		{0x1c2, 0x1c2}, {0x1c6, 0x1c6}, {0x1d0, 0x1d6}, {0x1d8, 0x1fe},
		{0x200, 0x247}, {0x250, 0x25b}, {0x262, 0x279}, {0x27d, 0x27f}, {0x28c, 0x2df},
		{0x300, 0x306}, {0x308, 0x30f}, {0x318, 0x31f}, {0x321, 0x321}, {0x323, 0x373}, {0x3cc, 0x3df},
	} {
		for op := r[0]; op <= r[1]; op++ {
			only[op] = true
		}
	}
	return only
}()

func (in *Inst) addressesBy(r Reg) bool { return in.Mem.Base == r || in.Mem.Index == r }

func (in *Inst) fieldsWith(r Reg) (inReg, inRM bool) {
	return Reg(in.RegField) == r, !in.HasMem && Reg(in.RMField) == r
}

func (in *Inst) mayOperateOn(r Reg) bool {
	named := Reg(in.RegField&15) == r || Reg(in.RMField&15) == r || Reg(in.VField&15) == r
	return named && (in.Scheme == XOP || int(in.Op) >= len(vectorOnly) || !vectorOnly[in.Op])
}

// MayName reports whether the instruction may have a high register among its operands.
func (in *Inst) MayName(r Reg) bool { return in.addressesBy(r) || in.mayOperateOn(r) }

// MayChange reports whether it may write to one.
func (in *Inst) MayChange(r Reg) bool { return in.mayOperateOn(r) && !in.Keeps(r) }

// Replaces reports whether it is sure to set all of a high register, whatever that held. It knows only the commonest.
func (in *Inst) Replaces(r Reg) bool {
	if in.Scheme != Legacy || in.Has66 || in.addressesBy(r) {
		return false
	}
	inReg, inRM := in.fieldsWith(r)
	switch in.Op {
	case 0x63, 0x8b, 0x8d, 0x1b6, 0x1b7, 0x1be, 0x1bf: // movsx, mov, lea, movzx
		return inReg && !inRM
	case 0x89, 0xc7:
		return inRM && !inReg
	case 0x31, 0x33: // xor
		return inReg && inRM
	}
	return (in.Op&^7 == 0xb8 || in.Op&^7 == 0x58) && inRM // mov, pop
}

// Keeps reports whether the instruction is sure to leave a general register as it is. It knows only the commonest.
func (in *Inst) Keeps(r Reg) bool {
	const cmp = 0x38
	inReg, inRM := in.fieldsWith(r)
	switch op := in.Op; {
	case in.Scheme != Legacy:
		return false
	case in.Flow == Branch, in.IsNop(), op&^3 == cmp, op&^1 == 0x84, op == 0x88 && in.HasMem:
		return true
	case (op == 0x81 || op == 0x83) && in.Digit() == aluCMP:
		return true
	case op < 0x40 && op&7 == 1, op == 0x89, op&^7 == 0xb8, op == 0xc1, op == 0xc7, op == 0x81, op == 0x83:
		return !inRM
	case op < 0x40 && op&7 == 3, op == 0x8b, op == 0x8d, op == 0x63, op&^9 == 0x1b6, op&^15 == 0x140, op == 0x1af:
		return !inReg
	}
	return false
}
