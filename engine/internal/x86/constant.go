package x86

// Constant returns the register and the value of a mov that sets all of a register to a constant.
func (in *Inst) Constant() (dst Reg, value uint64, ok bool) {
	if in.Scheme != Legacy || in.Op&^7 != 0xb8 || in.Has66 {
		return NoReg, 0, false
	}
	if value = uint64(in.Imm()); !in.W {
		value = uint64(uint32(value))
	}
	return Reg(in.RMField), value, true
}

// Keeps reports whether the instruction is sure to leave a general register as it is. It knows only the commonest.
func (in *Inst) Keeps(r Reg) bool {
	const cmp = 0x38
	inReg, inRM := Reg(in.RegField) == r, !in.HasMem && Reg(in.RMField) == r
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
