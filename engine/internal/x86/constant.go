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
