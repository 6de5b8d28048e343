package dataflow

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/x86"
)

// Input is an operand of arithmetic.
type Input struct {
	Place
	Float bool
}

// Inputs returns the registers and memory from which an instruction computes some bytes of its result.
// It knows integer and floating-point arithmetic, and returns nothing for the rest.
func Inputs(in *x86.Inst, state State, result Place) []Input {
	s := &step{Inst: in, State: state}
	if int(in.Op) >= len(integerModels) {
		return nil
	}
	var all []Input
	if in.Scheme != x86.Legacy || integerModels[in.Op] == nil {
		all = s.vectorInputs(result)
	} else if read := integerInputs[in.Op]; read != nil {
		all = inputs(false, read(s)...)
	}
	return slices.Compact(all)
}

func inputs(float bool, places ...Place) (all []Input) {
	for _, p := range places {
		all = append(all, Input{p, float})
	}
	return all
}

var (
	integerInputs = tableOfInputs()
	shiftCount    = InRegister(x86.RCX, 1)
)

func tableOfInputs() map[x86.Op]func(*step) []Place {
	table := map[x86.Op]func(*step) []Place{}
	for _, row := range []struct {
		ops  []x86.Op
		read func(*step) []Place
	}{
		{opRange(0x00, 0x37), (*step).arithmeticInputs},
		{ops(0x80, 0x81, 0x83, 0xc0, 0xc1, 0xd0, 0xd1, 0xfe, 0xff), func(s *step) []Place { return []Place{s.rm(s.size())} }},
		{ops(0xd2, 0xd3), func(s *step) []Place { return []Place{s.rm(s.size()), shiftCount} }},
		{append(opRange(0x1c8, 0x1cf), 0x69, 0x6b, 0x1b8, 0x1ba, 0x1bc, 0x1bd), func(s *step) []Place { return []Place{s.rm(s.OperandSize())} }},
		{ops(0x1af), func(s *step) []Place { return []Place{s.reg(s.OperandSize()), s.rm(s.OperandSize())} }},
		{ops(0x1a4, 0x1ac), func(s *step) []Place { return []Place{s.rm(s.OperandSize()), s.reg(s.OperandSize())} }},
		{ops(0x1a5, 0x1ad), func(s *step) []Place { return []Place{s.rm(s.OperandSize()), s.reg(s.OperandSize()), shiftCount} }},
		{ops(0x1c0, 0x1c1), func(s *step) []Place { return []Place{s.rm(s.size()), s.reg(s.size())} }},
		{ops(0x99), func(s *step) []Place { return []Place{accumulator(s.OperandSize())} }},
		{ops(0xf6, 0xf7), (*step).unaryInputs},
		{ops(0x8d), (*step).addressInputs},
	} {
		for _, op := range row.ops {
			table[op] = row.read
		}
	}
	return table
}

func (s *step) arithmeticInputs() []Place {
	switch size := s.size(); s.Op & 6 {
	case 0:
		return []Place{s.rm(size), s.reg(size)}
	case 2:
		return []Place{s.reg(size), s.rm(size)}
	default:
		return []Place{accumulator(size)}
	}
}

func (s *step) unaryInputs() []Place {
	const multiply, divide = 4, 6
	switch size := s.size(); {
	case s.Digit() < multiply:
		return []Place{s.rm(size)}
	case s.Digit() < divide:
		return []Place{accumulator(size), s.rm(size)}
	case size == 1:
		return []Place{accumulator(2), s.rm(size)}
	default:
		return []Place{accumulator(size), s.rm(size), InRegister(x86.RDX, size)}
	}
}

func (s *step) addressInputs() (places []Place) {
	for _, r := range []x86.Reg{s.Mem.Base, s.Mem.Index} {
		if r != x86.NoReg {
			places = append(places, InRegister(r, s.OperandSize()))
		}
	}
	return places
}

var (
	floatPairs = ops(0x158, 0x159, 0x15c, 0x15d, 0x15e, 0x15f)
	floatLogic = opRange(0x154, 0x157)
	// integerLanes are the additions, multiplications, minima, maxima and logic in which each lane keeps to itself.
	integerLanes = slices.Concat(ops(0x1d4, 0x1d5, 0x1db, 0x1df, 0x1eb, 0x1ef), opRange(0x1f8, 0x1fe), opRange(0x238, 0x240))
)

func (s *step) vectorInputs(result Place) []Input {
	const fromInteger, toInteger, root, toOtherSize = 0x12a, 0x12c, 0x151, 0x15a
	op, size := s.Op, 4
	scalar := s.Prefix == x86.PrefixF3 || s.Prefix == x86.PrefixF2
	if s.Prefix == x86.PrefixF2 {
		size = 8
	}
	switch {
	case s.Mask != 0:
	case scalar && slices.Contains(floatPairs, op):
		return inputs(true, s.first(size), s.vrm(size))
	case scalar && (op == root || op == toOtherSize || op&^1 == toInteger):
		return inputs(true, s.vrm(size))
	case scalar && op == fromInteger:
		return inputs(false, s.rm(s.byW(4)))
	case op.Map() == 2 && op&0xff >= 0x99 && op&0xff <= 0xbf && op&9 == 9: // fused multiply and add
		return inputs(true, s.vreg(s.byW(4)), s.first(s.byW(4)), s.vrm(s.byW(4)))
	case op == 0x2f2 || op == 0x2f5 || op == 0x2f7: // andn, bzhi and the shifts that keep the flags
		return inputs(false, s.rm(s.byW(4)), s.general(s.VField, s.byW(4)))
	case op == 0x2f3 || op == 0x3f0:
		return inputs(false, s.rm(s.byW(4)))
	case result.Space != Vector || s.Broadcast || result.At+result.Len > uint64(s.VectorSize()):
	case slices.Contains(floatPairs, op) || slices.Contains(floatLogic, op) || slices.Contains(integerLanes, op):
		whole := s.VectorSize()
		return inputs(!slices.Contains(integerLanes, op), s.first(whole).part(result.At, result.Len), s.vrm(whole).part(result.At, result.Len))
	}
	return nil
}

// Read returns the bytes of a place in a state.
func Read(p Place, state State) (data []byte, ok bool) { return (&step{State: state}).read(p) }
