package x86

import "slices"

// loadRules has the form of storeRules. An instruction with a memory operand and no rule in either table reads a
// whole vector.
var loadRules = []storeRule{
	// lea, hints and what only names a cache line.
	{ops: slices.Concat([]Op{0x8d, 0x101, 0x10d, 0x1b9, 0x1ff}, opRange(0x118, 0x11f)), schemes: legacy, to: toNothing},
	{ops: []Op{0x1ae}, digits: digits(6, 7), to: toNothing},
	{ops: []Op{0x2c6, 0x2c7}, schemes: evex, to: toNothing},

	// Integers.
	{ops: []Op{0x00, 0x02, 0x08, 0x0a, 0x10, 0x12, 0x18, 0x1a, 0x20, 0x22, 0x28, 0x2a, 0x30, 0x32, 0x38, 0x3a,
		0x80, 0x84, 0x86, 0x8a, 0xc0, 0xd0, 0xd2, 0xf6, 0xfe, 0x1b0, 0x1b6, 0x1be, 0x1c0}, schemes: legacy, size: 1},
	{ops: append(opRange(0x140, 0x14f), 0x01, 0x03, 0x09, 0x0b, 0x11, 0x13, 0x19, 0x1b, 0x21, 0x23, 0x29, 0x2b, 0x31, 0x33,
		0x39, 0x3b, 0x69, 0x6b, 0x81, 0x83, 0x85, 0x87, 0x8b, 0xc1, 0xd1, 0xd3, 0xf7,
		0x1a4, 0x1a5, 0x1ac, 0x1ad, 0x1af, 0x1b1, 0x1b8, 0x1ba, 0x1bc, 0x1bd, 0x1c1), schemes: legacy, size: operandWide},
	{ops: []Op{0xff}, digits: digits(0, 1), size: operandWide},
	{ops: []Op{0xff}, size: stackWide},
	{ops: []Op{0x63}, size: 4},
	{ops: []Op{0x8e, 0x102, 0x103, 0x1b7, 0x1bf}, schemes: legacy, size: 2},
	{ops: []Op{0x100}, digits: digits(2, 3, 4, 5), size: 2},
	{ops: []Op{0x1b2, 0x1b4, 0x1b5}, schemes: legacy, size: farWide},
	{ops: []Op{0xa0}, size: 1, to: toOffset},
	{ops: []Op{0xa1}, size: operandWide, to: toOffset},
	{ops: []Op{0xd7}, size: 1, to: toTable},
	{ops: []Op{0x1a3, 0x1ab, 0x1b3, 0x1bb}, schemes: legacy, size: operandWide, to: toBit},
	{ops: []Op{0x1c7}, schemes: legacy, digits: digits(1), size: pairWide},
	{ops: []Op{0x2f0}, prefixes: pF2, size: 1}, // crc32
	{ops: []Op{0x2f1}, prefixes: pF2, size: operandWide},
	{ops: []Op{0x2f0}, size: operandWide},                                           // movbe
	{ops: []Op{0x2f2, 0x2f3, 0x2f5, 0x2f6, 0x2f7, 0x2fc, 0x3f0}, size: quadOrDword}, // BMI, ADX, aadd
	{ops: opRange(0x2e0, 0x2ef), schemes: vex, size: quadOrDword},                   // cmpccxadd
	{ops: []Op{0x1ae}, prefixes: pF3, digits: digits(4), size: quadOrDword},         // ptwrite
	{ops: []Op{0x2f8}, schemes: legacy, size: 64},                                   // movdir64b, enqcmd
	{ops: []Op{0x190}, schemes: vex, size: maskWide},

	// The stack and strings.
	{ops: append(opRange(0x58, 0x5f), 0x8f, 0x9d, 0xc2, 0xc3, 0x1a1, 0x1a9), schemes: legacy, size: stackWide, to: toStack},
	{ops: []Op{iret}, schemes: legacy, size: 40, to: toStack},
	{ops: []Op{0xc9}, size: stackWide, to: toFrame},
	{ops: []Op{0xa4, 0xac}, size: 1, to: toSource},
	{ops: []Op{0xa5, 0xad}, size: operandWide, to: toSource},
	{ops: []Op{0xae}, size: 1, to: toString},
	{ops: []Op{0xaf}, size: operandWide, to: toString},
	{ops: []Op{0xa6}, size: 1, to: toBothStrings},
	{ops: []Op{0xa7}, size: operandWide, to: toBothStrings},

	// x87 and saved state.
	{ops: []Op{0xd8, 0xda}, size: 4},
	{ops: []Op{0xdc}, size: 8},
	{ops: []Op{0xde}, size: 2},
	{ops: []Op{0xd9, 0xdb}, digits: digits(0), size: 4},
	{ops: []Op{0xd9}, digits: digits(4), size: envWide},
	{ops: []Op{0xd9}, digits: digits(5), size: 2},
	{ops: []Op{0xdb}, digits: digits(5), size: 10},
	{ops: []Op{0xdd}, digits: digits(0), size: 8},
	{ops: []Op{0xdd}, digits: digits(4), size: x87Wide},
	{ops: []Op{0xdf}, digits: digits(0), size: 2},
	{ops: []Op{0xdf}, digits: digits(4), size: 10},
	{ops: []Op{0xdf}, digits: digits(5), size: 8},
	{ops: []Op{0x1ae}, digits: digits(1), to: toFXSave},
	{ops: []Op{0x1ae}, digits: digits(2), size: 4}, // ldmxcsr
	{ops: []Op{0x1ae}, digits: digits(5), to: toXSave},

	// MMX.
	{ops: opRange(0x160, 0x162), schemes: legacy, prefixes: pNone, size: 4},
	{ops: []Op{0x16e}, size: quadOrDword},
	{ops: slices.Concat(opRange(0x163, 0x176), opRange(0x1d1, 0x1e5), opRange(0x1e8, 0x1fe), opRange(0x200, 0x21e), []Op{0x10f, 0x30f}),
		schemes: legacy, prefixes: pNone, size: 8},

	// Scalars.
	{ops: append(scalarArithmetic(0x100), 0x1c2), prefixes: pF3, size: 4},
	{ops: append(scalarArithmetic(0x100), 0x1c2), prefixes: pF2, size: 8},
	{ops: []Op{0x12e, 0x12f}, prefixes: pNone, size: 4},
	{ops: []Op{0x12e, 0x12f}, size: 8},
	{ops: []Op{0x12a, 0x17b, 0x52a, 0x57b}, prefixes: pF3 | pF2, size: quadOrDword},
	{ops: scalarFused(0x200), size: quadOrDword},
	{ops: []Op{0x22d, 0x243, 0x24d, 0x24f, 0x2cb, 0x2cd, 0x327, 0x351, 0x355, 0x357, 0x367}, schemes: evex, prefixes: p66, size: quadOrDword},
	{ops: []Op{0x30a, 0x321, 0x36a, 0x36e, 0x37a, 0x37e}, prefixes: p66, size: 4},
	{ops: []Op{0x30b, 0x36b, 0x36f, 0x37b, 0x37f}, size: 8},

	// Parts of vectors, and broadcasts.
	{ops: []Op{0x112, 0x116, 0x12a}, prefixes: pNone | p66, size: 8},
	{ops: []Op{0x112}, prefixes: pF2, size: duplicated},
	{ops: []Op{0x12c, 0x12d}, prefixes: pNone, size: 8},
	{ops: []Op{0x17e}, prefixes: pF3, size: 8},
	{ops: []Op{0x278, 0x320}, size: 1},
	{ops: []Op{0x1c4, 0x279, 0x2b1}, size: 2},
	{ops: []Op{0x218, 0x258}, size: 4},
	{ops: []Op{0x219, 0x259}, size: 8},
	{ops: []Op{0x322}, size: quadOrDword},
	{ops: []Op{0x1d1, 0x1d2, 0x1d3, 0x1e1, 0x1e2, 0x1f1, 0x1f2, 0x1f3, 0x21a, 0x25a, 0x318, 0x338}, size: 16},
	{ops: []Op{0x252, 0x253, 0x29a, 0x29b, 0x2aa, 0x2ab}, prefixes: pF2, size: 16}, // the four-round instructions
	{ops: []Op{0x21b, 0x25b, 0x31a, 0x33a}, size: 32},

	// What widens its elements.
	{ops: []Op{0x15a}, prefixes: pNone, size: halfVector, element: 4},
	{ops: []Op{0x1e6}, schemes: legacy | vex, prefixes: pF3, size: halfVector},
	{ops: []Op{0x1e6, 0x17a}, prefixes: pF3, size: halfUnlessW, element: quadOrDword},
	{ops: opRange(0x178, 0x17b), prefixes: p66, size: halfUnlessW, element: quadOrDword},
	{ops: []Op{0x220, 0x230}, prefixes: p66, size: halfVector, element: 1},
	{ops: []Op{0x221, 0x231}, prefixes: p66, size: quarterVector, element: 1},
	{ops: []Op{0x222, 0x232}, prefixes: p66, size: eighthVector, element: 1},
	{ops: []Op{0x213, 0x223, 0x233}, prefixes: p66, size: halfVector, element: 2},
	{ops: []Op{0x224, 0x234}, prefixes: p66, size: quarterVector, element: 2},
	{ops: []Op{0x225, 0x235}, prefixes: p66, size: halfVector, element: 4},

	// Half precision.
	{ops: []Op{0x51d}, prefixes: pNone, size: 4},
	{ops: []Op{0x55a}, prefixes: pF2, size: 8},
	{ops: append(scalarArithmetic(0x500), 0x3c2), prefixes: pF3, size: 2},
	{ops: append(scalarFused(0x600), 0x52e, 0x52f, 0x56e, 0x62d, 0x643, 0x64d, 0x64f), size: 2},
	{ops: []Op{0x30a, 0x327, 0x357, 0x367, 0x613}, prefixes: pNone, size: 2},
	{ops: []Op{0x657, 0x6d7}, size: 4},
	{ops: []Op{0x55a}, prefixes: pNone, size: quarterVector, element: 2},
	{ops: opRange(0x578, 0x57b), prefixes: p66, size: quarterVector, element: 2},
	{ops: []Op{0x55b, 0x613}, prefixes: p66 | pF3, size: halfVector, element: 2},
	{ops: []Op{0x578, 0x579}, prefixes: pNone, size: halfVector, element: 2},
	{ops: []Op{0x308, 0x326, 0x356, 0x366, 0x3c2}, schemes: evex, prefixes: pNone, size: vectorWide, element: 2},
	{ops: slices.Concat([]Op{0x551, 0x558, 0x559, 0x57c, 0x57d, 0x62c, 0x642, 0x64c, 0x64e}, opRange(0x55c, 0x55f), opRange(0x696, 0x6be)),
		size: vectorWide, element: 2},

	// Whole vectors, of which a mask selects elements. Under any other instruction's mask, all count as read.
	{ops: []Op{0x22c}, schemes: vex, size: vectorWide, element: 4, to: toSelected},
	{ops: []Op{0x22d}, schemes: vex, size: vectorWide, element: 8, to: toSelected},
	{ops: []Op{0x28c}, schemes: vex, size: vectorWide, element: quadOrDword, to: toSelected},
	{ops: []Op{0x262}, schemes: evex, size: vectorWide, element: wordOrByte, to: toCompressed},
	{ops: []Op{0x288, 0x289}, schemes: evex, size: vectorWide, element: quadOrDword, to: toCompressed},
	{ops: opRange(0x290, 0x293), size: quadOrDword, to: toScattered},
	{ops: []Op{0x16f}, prefixes: pF2, size: vectorWide, element: wordOrByte},
	{ops: []Op{0x226, 0x266, 0x33e, 0x33f}, size: vectorWide, element: wordOrByte},
	{ops: []Op{0x164, 0x174, 0x1da, 0x1de, 0x1f8, 0x1fc, 0x238, 0x23c}, size: vectorWide, element: 1},
	{ops: []Op{0x165, 0x175, 0x1d5, 0x1ea, 0x1ee, 0x1f9, 0x1fd, 0x23a, 0x23e}, size: vectorWide, element: 2},
	{ops: slices.Concat([]Op{0x110, 0x128, 0x151, 0x166, 0x16f, 0x176, 0x1c2, 0x1d4, 0x1db, 0x1df, 0x1eb, 0x1ef, 0x1fa, 0x1fb, 0x1fe,
		0x227, 0x229, 0x237, 0x239, 0x23b, 0x23d, 0x23f, 0x240, 0x264, 0x265, 0x31e, 0x31f, 0x325},
		opRange(0x154, 0x159), opRange(0x15c, 0x15f), opRange(0x296, 0x29e), opRange(0x2a6, 0x2ae), opRange(0x2b6, 0x2be)),
		size: vectorWide, element: quadOrDword},
}

// scalarArithmetic lists the opcodes of a map whose prefix can make them work on one number.
func scalarArithmetic(opMap Op) []Op {
	return inMap(opMap, 0x10, 0x2c, 0x2d, 0x51, 0x52, 0x53, 0x58, 0x59, 0x5a, 0x5c, 0x5d, 0x5e, 0x5f, 0x78, 0x79)
}

func scalarFused(opMap Op) []Op {
	return inMap(opMap, 0x99, 0x9b, 0x9d, 0x9f, 0xa9, 0xab, 0xad, 0xaf, 0xb9, 0xbb, 0xbd, 0xbf)
}

func inMap(opMap Op, ops ...Op) []Op {
	for i := range ops {
		ops[i] += opMap
	}
	return ops
}

var (
	loadRulesByOp = indexRules(loadRules)
	wholeVector   = storeRule{size: vectorWide}
)
