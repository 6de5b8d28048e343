package x86

// plainOpcode returns the bytes of an instruction from its opcode on, and its REX prefix, if it has no other prefix.
func (in *Inst) plainOpcode() (code []byte, rex byte) {
	code = in.Bytes[:in.Len]
	if code[0]&0xf0 == 0x40 {
		return code[1:], code[0]
	}
	return code, 0
}

// Load reports whether the instruction is a mov, movzx or movsx that replaces a whole register with size bytes of memory.
func (in *Inst) Load() (dst Reg, size int, signed, ok bool) {
	code, rex := in.plainOpcode()
	wide := rex&8 != 0
	switch {
	case !in.HasMem:
		return 0, 0, false, false
	case code[0] == 0x8b && wide:
		size, code = 8, code[1:]
	case code[0] == 0x8b, code[0] == 0x63 && wide:
		size, signed, code = 4, code[0] == 0x63, code[1:]
	case code[0] == 0x0f && (code[1]&^1 == 0xb6 || code[1]&^1 == 0xbe && wide):
		size, signed, code = 1+int(code[1]&1), code[1]&8 != 0, code[2:]
	default:
		return 0, 0, false, false
	}
	return Reg(code[0]>>3&7 | rex&4<<1), size, signed, true
}

// IsNop reports whether the instruction is one of those that assemblers pad with.
func (in *Inst) IsNop() bool {
	code := in.Bytes[:in.Len]
	for len(code) > 1 && (code[0] == 0x66 || code[0] == 0x2e) {
		code = code[1:]
	}
	return len(code) == 1 && code[0] == 0x90 || len(code) > 2 && code[0] == 0x0f && code[1] == 0x1f
}

// IsEndBranch reports whether the instruction is endbr64.
func (in *Inst) IsEndBranch() bool { return string(in.Bytes[:in.Len]) == "\xf3\x0f\x1e\xfa" }

// IsFarLoad reports whether the instruction loads the accumulator from an address that it holds whole.
func (in *Inst) IsFarLoad() bool { return in.Scheme == Legacy && in.Op&^1 == 0xa0 }

// StateSave describes an instruction that saves floating-point state.
type StateSave struct {
	Masked      bool // eax chooses the components
	SkipsUnused bool
	Compact     bool
	HasVectors  bool // the area is fxsave's or xsave's
	// The range that describes the last x87 instruction: its opcode, address and operand.
	PointersAt, PointersEnd int32
}

// Where fxsave's and xsave's area has that range.
const (
	X87PointersAt  = 6
	X87PointersEnd = 24
)

// StateSave reports whether the instruction is fnstenv, fnsave, fxsave or of the xsave family.
func (in *Inst) StateSave() (save StateSave, ok bool) {
	if !in.HasMem || in.Scheme != Legacy || in.Prefix > Prefix66 || in.Lock {
		return save, false
	}
	switch op, digit := in.Op, in.Digit(); {
	case (op == 0xd9 || op == 0xdd) && digit == 6 && in.OperandSize() == 2:
		return StateSave{PointersAt: 6, PointersEnd: 14}, true
	case (op == 0xd9 || op == 0xdd) && digit == 6:
		return StateSave{PointersAt: 12, PointersEnd: 26}, true
	case in.Prefix != NoPrefix:
		return save, false
	case op == 0x1ae && digit == 0:
	case op == 0x1ae && digit == 4:
		save.Masked = true
	case op == 0x1ae && digit == 6, op == 0x1c7 && digit == 4:
		save.Masked, save.SkipsUnused, save.Compact = true, true, op == 0x1c7
	default:
		return save, false
	}
	save.HasVectors, save.PointersAt, save.PointersEnd = true, X87PointersAt, X87PointersEnd
	return save, true
}

// AsXSave returns the xsave that has an xsaveopt's operand, for the assembler to redirect.
func (in Inst) AsXSave() Inst {
	in.ModRM, in.RegField = in.ModRM&^(7<<3)|4<<3, 4
	return in
}

// ComparedWith returns the constant of a cmp that has one.
func (in *Inst) ComparedWith() (int64, bool) {
	isGroup := (in.Op == 0x80 || in.Op == 0x81 || in.Op == 0x83) && in.Digit() == aluCMP
	return in.Imm(), in.Scheme == Legacy && (isGroup || in.Op == 0x3c || in.Op == 0x3d)
}
