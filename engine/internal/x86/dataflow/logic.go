package dataflow

import "github.com/ttd/ttd/engine/internal/x86"

// Logic describes an instruction in which each bit of the result comes from one bit of each operand.
type Logic struct {
	kind       logicKind
	constant   uint64 // an immediate operand, or the count of a shift
	isConstant bool
}

type logicKind uint8

const (
	anding logicKind = iota + 1
	oring
	xoring
	bitTest
	leftShift
	rightShift
)

var (
	arithmeticKinds = [8]logicKind{1: oring, 4: anding, 6: xoring}
	shiftKinds      = [8]logicKind{4: leftShift, 5: rightShift, 7: rightShift}
)

// LogicOf classifies an instruction.
func LogicOf(in *x86.Inst) Logic {
	immediate := uint64(in.Imm())
	switch op := in.Op; {
	case in.Scheme != x86.Legacy:
	case op < 0x38:
		return Logic{arithmeticKinds[op>>3], immediate, op&4 != 0}
	case op&^3 == 0x80:
		return Logic{arithmeticKinds[in.Digit()], immediate, true}
	case op&^1 == 0xa8, op&^1 == 0xf6 && in.Digit() == 0:
		return Logic{bitTest, immediate, true}
	case op&^1 == 0xc0:
		return Logic{shiftKinds[in.Digit()], immediate & 63, true}
	case op&^1 == 0xd0:
		return Logic{shiftKinds[in.Digit()], 1, true}
	}
	return Logic{}
}

// IsBitwise reports whether the instruction is such logic at all.
func (l Logic) IsBitwise() bool { return l.kind != 0 }

// Masks reports whether it is an and or an or, which may leave some bits of an operand unused.
func (l Logic) Masks() bool { return l.kind == anding || l.kind == oring }

// Tested returns the bits that a test against a constant looks at, or 0.
func (l Logic) Tested() uint64 {
	if l.kind != bitTest {
		return 0
	}
	return l.constant
}

// Used returns the bits of an operand on which some bits of the result depend, given its value and that of any other operand.
// Where either operand would have settled a bit, both count. It reports false if the instruction is not such logic.
func (l Logic) Used(result, operand, other uint64, size uint64) (bits uint64, ok bool) {
	top := uint64(1) << (8*size - 1)
	all := top<<1 - 1
	if result&^all != 0 { // an extension of its sign, perhaps
		result = result&all | top
	}
	switch {
	case l.kind == anding && l.isConstant:
		bits = result & l.constant
	case l.kind == anding:
		bits = result &^ (operand &^ other)
	case l.kind == oring && l.isConstant:
		bits = result &^ l.constant
	case l.kind == oring:
		bits = result &^ (other &^ operand)
	case l.kind == xoring:
		bits = result
	case l.kind == leftShift:
		bits = result >> l.constant
	case l.kind == rightShift && result&^(all>>l.constant) != 0: // the sign may come in
		bits = result<<l.constant | top
	case l.kind == rightShift:
		bits = result << l.constant
	default:
		return 0, false
	}
	return bits & all, true
}
