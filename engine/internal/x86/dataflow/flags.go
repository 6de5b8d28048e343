package dataflow

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/x86"
)

var (
	floatComparisons = ops(0x12e, 0x12f)
	flagSetters      = slices.Concat(opRange(0x00, 0x3d), opRange(0x80, 0x85), opRange(0xd0, 0xd3), floatComparisons,
		ops(0x69, 0x6b, 0xa6, 0xa7, 0xa8, 0xa9, 0xae, 0xaf, 0xc0, 0xc1, 0xfe, 0x1a3, 0x1ab, 0x1af, 0x1b0, 0x1b1, 0x1b3, 0x1b8,
			0x1ba, 0x1bb, 0x1bc, 0x1bd, 0x1c0, 0x1c1, 0x1c7, 0x198, 0x199, 0x217, 0x2f2, 0x2f3))
)

// SetsFlags reports whether an instruction is one by which compiled code sets the flags for a condition.
func SetsFlags(in *x86.Inst) bool {
	const not, call = 2, 2
	switch in.Op {
	case 0xf6, 0xf7:
		return in.Digit() != not
	case 0xff:
		return in.Digit() < call
	case 0x198, 0x199: // the tests of a mask register share their codes with sets and setns
		return in.Scheme != x86.Legacy
	}
	return slices.Contains(flagSetters, in.Op)
}

// ReadsFlags reports whether an instruction makes a value of the flags alone: setcc.
func ReadsFlags(in *x86.Inst) bool { return in.Scheme == x86.Legacy && in.Op&^0xf == 0x190 }

// Divides reports whether an instruction divides integers. The divisor is the second of its Operands.
func Divides(in *x86.Inst) bool { return in.Op&^1 == 0xf6 && in.Digit() >= 6 }

// Operands is Inputs for scalars, and also knows the comparisons, which write no place.
func Operands(in *x86.Inst, state State) []Input {
	s := &step{Inst: in, State: state}
	switch {
	case in.Op >= 0x38 && in.Op <= 0x3d:
		return slices.Compact(inputs(false, s.arithmeticInputs()...))
	case in.Op&^1 == 0x84:
		return slices.Compact(inputs(false, s.rm(s.size()), s.reg(s.size())))
	case in.Op&^1 == 0xa8:
		return inputs(false, accumulator(s.size()))
	case in.Op == 0x1a3:
		return inputs(false, s.rm(s.OperandSize()), s.reg(s.OperandSize()))
	case slices.Contains(floatComparisons, in.Op) && in.Prefix == x86.Prefix66:
		return inputs(true, s.vreg(8), s.vrm(8))
	case slices.Contains(floatComparisons, in.Op):
		return inputs(true, s.vreg(4), s.vrm(4))
	case Divides(in):
		return inputs(false, s.unaryInputs()...)
	}
	return Inputs(in, state, Place{})
}
