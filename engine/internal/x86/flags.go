package x86

// The bits of eflags.
const (
	flagCarry     = 1 << 0
	flagParity    = 1 << 2
	flagAdjust    = 1 << 4
	flagZero      = 1 << 6
	flagSign      = 1 << 7
	flagDirection = 1 << 10
	flagOverflow  = 1 << 11

	statusFlags = flagCarry | flagParity | flagAdjust | flagZero | flagSign | flagOverflow
)

// Backwards reports whether string instructions run towards lower addresses.
func (r *Regs) Backwards() bool { return r.Eflags&flagDirection != 0 }

// The arithmetic operations that need telling apart, by their number in the opcode or the digit.
const (
	aluADC = 2
	aluSBB = 3
	aluCMP = 7
)

// FlagUse classes the instruction by what it does with the flags.
func (in *Inst) FlagUse() FlagUse {
	if in.Scheme != Legacy || in.Lock {
		return FlagsOther
	}
	if in.ignoresFlags() {
		return FlagsIgnored
	}
	switch replaces, compares := in.replacesFlags(); {
	case replaces && !in.HasMem:
		return FlagsReplaced
	case compares:
		return FlagsCompared
	}
	return FlagsOther
}

func (in *Inst) ignoresFlags() bool {
	switch op := in.Op; op {
	case 0x63, 0x88, 0x89, 0x8a, 0x8b, 0x1b6, 0x1b7, 0x1be, 0x1bf: // mov, movsx, movzx
		return !in.HasMem
	case 0xc6, 0xc7:
		return !in.HasMem && in.Digit() == 0
	case 0xf6, 0xf7: // not
		return !in.HasMem && in.Digit() == 2
	case 0x8d:
		return in.HasMem
	case 0x90: // pause is left out, as a hint to switch threads
		return in.Prefix != PrefixF3
	case 0x98, 0x99, 0x11f: // sign extensions of rax, nop
		return true
	default:
		return op&^15 == 0xb0
	}
}

// replacesFlags reports whether it sets the flags without reading any, and whether that is all it does.
func (in *Inst) replacesFlags() (replaces, compares bool) {
	op, digit := in.Op, in.Digit()
	if op < 0x40 {
		op, digit = 0x80, uint8(op>>3)
	}
	switch op {
	case 0x80, 0x81, 0x83:
		return digit != aluADC && digit != aluSBB, digit == aluCMP
	case 0x84, 0x85, 0xa8, 0xa9: // test
		return true, true
	case 0xf6, 0xf7: // test, neg
		return digit == 0 || digit == 3, digit == 0
	case 0xfe, 0xff: // inc, dec
		return digit < 2, false
	}
	return false, false
}

// AlignmentCheck is the flag that makes a misaligned access fault.
const AlignmentCheck = 1 << 18
