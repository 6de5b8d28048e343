package dataflow

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/x86"
)

// vectorModels covers maps 1 to 3, under every scheme. An opcode without a row computes the vector in ModRM.reg.
var vectorModels = byOp([]row{
	{ops(0x110, 0x111), (*step).moveWholeOrScalar},
	{ops(0x128, 0x16f, 0x1f0), (*step).load},
	{ops(0x129, 0x17f, 0x1e7), (*step).store},
	{ops(0x12b), (*step).moveWholeOrScalar},
	{ops(0x22a), (*step).loadOrSpreadMask},
	{ops(0x112, 0x116), (*step).loadHalfOrDuplicate},
	{ops(0x113, 0x117), func(s *step) { s.move(s.rm(8), s.vreg(16).part(uint64(s.Op&4)*2, 8)) }},
	{ops(0x16e), func(s *step) { s.moveLow(s.vreg(16), s.rm(s.byW(4))) }},
	{ops(0x17e), (*step).storeLowOrLoadQuad},
	{ops(0x1d6), (*step).storeQuad},
	{ops(0x1f7, 0x22e, 0x22f, 0x28e), (*step).storeSelected},
	{ops(0x22c, 0x22d, 0x28c), (*step).loadSelected},
	{ops(0x177), (*step).zeroUpper},

	{ops(0x218, 0x219, 0x21a, 0x21b, 0x258, 0x259, 0x25a, 0x25b, 0x278, 0x279, 0x27a, 0x27b, 0x27c), (*step).broadcast},
	{ops(0x1c4, 0x320, 0x322), (*step).insertInteger},
	{ops(0x321), (*step).insertFloat},
	{ops(0x1c5, 0x314, 0x315, 0x316, 0x317), (*step).extractInteger},
	{ops(0x318, 0x31a, 0x338, 0x33a), (*step).insertPart},
	{ops(0x319, 0x31b, 0x339, 0x33b), (*step).extractPart},
	{ops(0x114, 0x115, 0x160, 0x161, 0x162, 0x168, 0x169, 0x16a, 0x16c, 0x16d), (*step).unpack},
	{ops(0x170), (*step).shuffleIntegers},
	{ops(0x1c6), (*step).shuffleFloats},
	{ops(0x200), (*step).shuffleBytes},
	{ops(0x30f), (*step).align},
	{ops(0x300, 0x301), (*step).permuteQuads},
	{ops(0x306, 0x346), (*step).permuteLanes},
	{ops(0x302, 0x30c, 0x30d, 0x30e), (*step).blend},
	{ops(0x171, 0x172, 0x173), (*step).shift},
	{slices.Concat(opRange(0x220, 0x225), opRange(0x230, 0x235)), (*step).widen},

	// These move data about in ways that are not followed.
	{ops(0x20c, 0x20d, 0x216, 0x236, 0x262, 0x264, 0x265, 0x266, 0x275, 0x276, 0x277, 0x27d, 0x27e, 0x27f, 0x288, 0x289, 0x28d,
		0x303, 0x304, 0x305, 0x323, 0x343, 0x34a, 0x34b, 0x34c), func(s *step) { s.result(s.RegField, NotModelled) }},
	{opRange(0x210, 0x215), (*step).blendOrCompute},
	{ops(0x263, 0x28a, 0x28b), func(s *step) { s.resultInRM(NotModelled) }},
	{opRange(0x290, 0x293), (*step).gather},

	{ops(0x12a, 0x151, 0x152, 0x153, 0x158, 0x159, 0x15a, 0x15c, 0x15d, 0x15e, 0x15f, 0x1c2), (*step).floatArithmetic},
	{ops(0x30a, 0x30b), func(s *step) { s.scalar(4<<(s.Op&1), s.first(16)) }},
	{ops(0x299, 0x29b, 0x29d, 0x29f, 0x2a9, 0x2ab, 0x2ad, 0x2af, 0x2b9, 0x2bb, 0x2bd, 0x2bf), func(s *step) { s.scalar(s.byW(4), s.vreg(16)) }},
	{ops(0x243, 0x24d, 0x24f, 0x327, 0x351, 0x355, 0x357), func(s *step) { s.scalar(s.byW(4), s.first(16)) }},
	{ops(0x157, 0x1ef), (*step).exclusiveOr},
	{ops(0x31d), func(s *step) { s.resultInRM(Computed) }},
	{ops(0x360, 0x362), func(s *step) { s.result(0, Computed) }},
	{ops(0x361, 0x363), func(s *step) { s.setWhole(Computed, x86.RCX) }},
	{ops(0x12c, 0x12d, 0x178, 0x179), (*step).convertToInteger},
	{ops(0x150, 0x1d7, 0x2f2, 0x2f5, 0x2f7, 0x3f0), func(s *step) { s.set(s.reg(8), Computed) }},
	{ops(0x2f3), func(s *step) { s.set(s.general(s.VField, 8), Computed) }},
	{ops(0x2f6), func(s *step) { s.setWhole(Computed, x86.Reg(s.VField&15), x86.Reg(s.RegField&15)) }},
	{append(opRange(0x2e0, 0x2ef), 0x193), func(s *step) { s.set(s.reg(8), NotModelled) }},

	// These write only flags, masks, or memory that Analyze marks.
	{slices.Concat(opRange(0x141, 0x14b), opRange(0x190, 0x192), opRange(0x2a0, 0x2a3), opRange(0x330, 0x333),
		ops(0x12e, 0x12f, 0x198, 0x199, 0x1ae, 0x20e, 0x20f, 0x217, 0x249, 0x2c6, 0x2c7)), nothing},
})

// toMask holds the opcodes whose EVEX forms write a mask register.
var toMask = ops(0x164, 0x165, 0x166, 0x174, 0x175, 0x176, 0x1c2, 0x226, 0x227, 0x229, 0x237, 0x268, 0x28f,
	0x31e, 0x31f, 0x33e, 0x33f, 0x366, 0x367, 0x3c2)

// vector handles all that integerModels does not.
func (s *step) vector() {
	op, evex := s.Op, s.Scheme == x86.EVEX
	switch {
	case int(op) >= len(vectorModels), op >= 0x35c && op <= 0x37f && op&^7 != 0x360 && !evex:
		s.unknownVector() // half precision, XOP, FMA4
	case s.Scheme == x86.Legacy && s.Prefix == x86.NoPrefix && isMMX(op):
		s.mmx()
	case evex && (slices.Contains(toMask, op) || op == 0x239 && s.Prefix == x86.PrefixF3):
	case evex && s.Prefix == x86.PrefixF3 && op >= 0x210 && op <= 0x235 && op&15 <= 5: // narrowing moves
		s.resultInRM(NotModelled)
	case evex && op.Map() == 3 && s.Prefix != x86.Prefix66: // half precision
		s.unknownVector()
	case vectorModels[op] != nil:
		vectorModels[op](s)
	case evex && (op == 0x2cb || op == 0x2cd): // scalars, on the opcodes of SHA
		s.scalar(s.byW(4), s.first(16))
	default:
		s.result(s.RegField, Computed)
	}
}

func isMMX(op x86.Op) bool {
	return op >= 0x160 && op <= 0x17f || op == 0x1c4 || op == 0x1c5 || op >= 0x1d0 && op <= 0x21e && (op < 0x210 || op > 0x217) || op == 0x30f
}

func (s *step) mmx() {
	switch {
	case s.Op == 0x17e:
		s.set(s.rm(s.byW(4)), NotModelled)
	case s.Op == 0x1c5:
		s.set(s.reg(8), NotModelled)
	case s.Op == 0x1d7:
		s.set(s.reg(8), Computed)
	}
}

// unknownVector marks every register that the instruction's fields can name as a destination.
func (s *step) unknownVector() {
	s.add(Write{To: InVector(s.RegField, 64)})
	if s.Op.Map() == 3 {
		return
	}
	s.setWhole(NotModelled, x86.Reg(s.RegField&15), x86.Reg(s.VField&15))
	if !s.HasMem {
		s.setWhole(NotModelled, s.RM)
	}
	if !s.HasMem && s.RMField != s.RegField {
		s.add(Write{To: InVector(s.RMField, 64)})
	}
}

// result gives one source to a whole vector.
func (s *step) result(n uint8, how How) {
	if s.Mask != 0 && !s.Zeroing { // which bytes are kept depends on an element size that is not known here
		how = NotModelled
	}
	to := InVector(n, s.VectorSize())
	s.add(Write{To: to, How: how})
	s.clearAbove(to)
}

func (s *step) resultInRM(how How) {
	if s.HasMem {
		s.stores(how)
	} else {
		s.result(s.RMField, how)
	}
}

// scalar computes the low element and takes the rest of 16 bytes from another vector.
func (s *step) scalar(size int, rest Place) {
	s.fillScalar(s.vreg(16), size, func(int) source { return source{how: Computed} }, copyOf(rest))
}

func (s *step) floatArithmetic() {
	const fromInteger, toOtherSize = 0x12a, 0x15a
	switch {
	case s.Prefix == x86.NoPrefix && s.Op == fromInteger:
		s.scalar(8, s.first(16))
	case s.Prefix < x86.PrefixF3:
		s.result(s.RegField, Computed)
	case (s.Prefix == x86.PrefixF3) != (s.Op == toOtherSize):
		s.scalar(4, s.first(16))
	default:
		s.scalar(8, s.first(16))
	}
}

func (s *step) exclusiveOr() {
	if size := s.VectorSize(); s.first(size) == s.vrm(size) {
		s.result(s.RegField, Constant)
	} else {
		s.result(s.RegField, Computed)
	}
}

func (s *step) convertToInteger() {
	switch legacy := s.Scheme == x86.Legacy; {
	case legacy && s.Op >= 0x178: // extrq, insertq
		s.unknownVector()
	case s.Prefix >= x86.PrefixF3:
		s.set(s.reg(8), Computed)
	case !legacy:
		s.result(s.RegField, Computed)
	}
}

// blendOrCompute is the SSE variable blends, whose opcodes later schemes use for shifts.
func (s *step) blendOrCompute() {
	if s.Scheme == x86.Legacy {
		s.result(s.RegField, NotModelled)
	} else {
		s.result(s.RegField, Computed)
	}
}

func (s *step) gather() {
	s.result(s.RegField, NotModelled)
	if s.Scheme == x86.VEX && s.VField != s.RegField {
		s.result(s.VField, Constant)
	}
}

func (s *step) zeroUpper() {
	for n := range uint8(16) {
		if s.VectorLog == 0 {
			s.clearAbove(InVector(n, 16))
		} else {
			s.add(Write{To: InVector(n, 64), How: Constant})
		}
	}
}
