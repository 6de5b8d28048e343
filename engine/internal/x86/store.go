package x86

// Store describes the memory that the instruction writes.
func (in *Inst) Store() Store {
	if rule := in.storeRule(); rule != nil {
		return in.storeBy(rule)
	}
	return Store{}
}

// BitOffset returns the register by which a bts, btr or btc moves its store away from the operand.
func (in *Inst) BitOffset() (Reg, bool) {
	rule := in.storeRule()
	return Reg(in.RegField), rule != nil && rule.to == toBit
}

func (in *Inst) storeRule() *storeRule { return in.ruleIn(&storeRulesByOp) }

func (in *Inst) ruleIn(index *ruleIndex) *storeRule {
	if int(in.Op) >= len(index) {
		return nil
	}
	for _, r := range index[in.Op] {
		if r.schemes.allows(uint8(in.Scheme)) && r.prefixes.allows(uint8(in.Prefix)) &&
			r.digits.allows(in.Digit()) && in.reaches(r.to) {
			return r
		}
	}
	return nil
}

// reaches reports whether the instruction has the form that writes to the target.
func (in *Inst) reaches(to target) bool {
	switch to {
	case toStack, toFrame, toString, toOffset, toSource, toBothStrings, toTable:
		return true
	case toRDIBytes:
		return !in.HasMem
	case toLine:
		return in.ModRM == 0xfc
	}
	return in.HasMem
}

func (in *Inst) storeBy(r *storeRule) Store {
	size := in.bytesOf(r.size)
	s := Store{ExactStore, uint32(size), in.ScaledMem(size)}
	switch r.to {
	case toOperand:
		if in.Mask != 0 {
			s.Kind = BoundedStore
		}
	case toFrame:
		size *= 1 + int(in.Bytes[in.Len-1]&31)
		fallthrough
	case toStack:
		s.Size, s.Mem = uint32(size), Mem{Base: RSP, Index: NoReg, Disp: int32(-size)}
	case toPopped:
		if s.Mem.Base == RSP {
			s.Mem.Disp += int32(size)
		}
	case toString:
		s.Mem = Mem{Base: RDI, Index: NoReg, Addr32: in.Mem.Addr32}
		if in.IsRep() {
			s.Kind = StringStore
		}
	case toRegister:
		s.Mem = Mem{Base: Reg(in.RegField), Index: NoReg, Addr32: in.Mem.Addr32}
	case toOffset:
		s.Mem.Disp = int32(in.Imm())
		if int64(s.Mem.Disp) != in.Imm() {
			s.Kind, s.Mem.Disp = WildStore, 0
		}
	case toSelected:
		s.Kind = BoundedStore
	case toRDIBytes:
		s.Kind, s.Mem = BoundedStore, in.Implicit(RDI)
	case toCompressed:
		s.Kind, s.Mem = BoundedStore, in.ScaledMem(in.bytesOf(r.element))
	case toFXSave:
		s.Kind, s.Size = BoundedStore, legacySize
	case toXSave:
		s.Kind, s.Size = BoundedStore, uint32(XStateSize())
	case toLine:
		s.Kind, s.Mem = WildStore, in.Implicit(RAX)
	case toBit, toScattered:
		s.Kind = WildStore
	}
	return s
}

func (in *Inst) bytesOf(w width) int {
	byW := 1
	if in.W {
		byW = 2
	}
	switch w {
	case operandWide:
		return in.OperandSize()
	case stackWide:
		return in.StackSize()
	case wordOrByte:
		return byW
	case quadOrDword:
		return 4 * byW
	case pairWide:
		return 8 * byW
	case maskWide:
		if in.Prefix == Prefix66 {
			return byW * byW
		}
		return 2 * byW * byW
	case envWide:
		return 7 * min(in.OperandSize(), 4)
	case x87Wide:
		return in.bytesOf(envWide) + 80
	case farWide:
		return min(in.OperandSize(), 4) + 2
	case duplicated:
		if in.VectorLog == 0 {
			return 8
		}
		return in.VectorSize()
	case halfUnlessW:
		return in.VectorSize() / 2 * byW
	case vectorWide, halfVector, quarterVector, eighthVector:
		return in.VectorSize() >> (w - vectorWide)
	}
	return int(w)
}
