package x86

// A target says where an instruction writes, or reads.
type target uint8

const (
	toOperand    target = iota // the ModRM memory operand, under the EVEX mask if there is one
	toStack                    // below rsp; a load is at rsp
	toPopped                   // the operand, as addressed after rsp has risen
	toFrame                    // enter, leave
	toString                   // rdi
	toOffset                   // the address in the immediate
	toBit                      // the operand, moved by a bit offset in a register
	toSelected                 // the operand's elements whose sign bit is set in vvvv
	toRDIBytes                 // the bytes at rdi whose sign bit is set in ModRM.rm
	toCompressed               // as many elements of the operand as the mask has bits
	toScattered                // one element for each index in a vector
	toRegister                 // the address in ModRM.reg
	toLine                     // the cache line of rax
	toFXSave
	toXSave
	toSource      // rsi
	toBothStrings // rsi and rdi
	toTable       // xlat
	toNothing
)

// A width is a number of bytes, or one of the rules below.
type width uint8

const (
	operandWide width = 200 + iota
	stackWide
	wordOrByte  // 1, or 2 with W
	quadOrDword // 4, or 8 with W
	pairWide    // 8, or 16 with W
	maskWide    // of kmov
	envWide     // the x87 environment
	x87Wide     // the x87 environment and registers
	farWide     // an operand and a selector
	duplicated  // of movddup
	halfUnlessW
	vectorWide
	halfVector
	quarterVector
	eighthVector
)

// A set holds small numbers as bits. In a storeRule the empty set allows everything.
type set uint8

func (s set) allows(n uint8) bool { return s == 0 || s>>n&1 != 0 }

func digits(ns ...uint8) (s set) {
	for _, n := range ns {
		s |= 1 << n
	}
	return s
}

const (
	legacy, vex, evex     set = 1 << Legacy, 1 << VEX, 1 << EVEX
	pNone, p66, pF3, pF2  set = 1 << NoPrefix, 1 << Prefix66, 1 << PrefixF3, 1 << PrefixF2
	allButLast, notWithF2 set = 0x7f, pNone | p66 | pF3
)

// A storeRule describes the instructions with these opcodes, schemes, prefixes and digits. The first match counts.
type storeRule struct {
	ops                       []Op
	schemes, prefixes, digits set
	size                      width
	element                   width // what one mask bit covers
	to                        target
}

func opRange(first, last Op) (ops []Op) {
	for op := first; op <= last; op++ {
		ops = append(ops, op)
	}
	return ops
}

var storeRules = []storeRule{
	// Arithmetic, shifts, mov and xchg. cmpxchg writes even when the comparison fails.
	{ops: []Op{0x00, 0x08, 0x10, 0x18, 0x20, 0x28, 0x30, 0x86, 0x88, 0xc0, 0xd0, 0xd2}, size: 1},
	{ops: []Op{0x01, 0x09, 0x11, 0x19, 0x21, 0x29, 0x31, 0x87, 0x89, 0xc1, 0xd1, 0xd3}, size: operandWide},
	{ops: []Op{0x80}, digits: allButLast, size: 1},
	{ops: []Op{0x81, 0x83}, digits: allButLast, size: operandWide},
	{ops: []Op{0xc6}, digits: digits(0), size: 1},
	{ops: []Op{0xc7}, digits: digits(0), size: operandWide},
	{ops: []Op{0xf6}, digits: digits(2, 3), size: 1},
	{ops: []Op{0xf7}, digits: digits(2, 3), size: operandWide},
	{ops: []Op{0xfe}, digits: digits(0, 1), size: 1},
	{ops: []Op{0xff}, digits: digits(0, 1), size: operandWide},
	{ops: []Op{0x8c}, size: 2},
	{ops: []Op{0xa2}, size: 1, to: toOffset},
	{ops: []Op{0xa3}, size: operandWide, to: toOffset},
	{ops: append(opRange(0x190, 0x19f), 0x1b0, 0x1c0), schemes: legacy, size: 1},              // setcc, cmpxchg, xadd
	{ops: []Op{0x1a4, 0x1a5, 0x1ac, 0x1ad, 0x1b1, 0x1c1}, schemes: legacy, size: operandWide}, // shld, shrd, cmpxchg, xadd
	{ops: []Op{0x1ab, 0x1b3, 0x1bb}, schemes: legacy, size: operandWide, to: toBit},
	{ops: []Op{0x1ba}, schemes: legacy, digits: digits(5, 6, 7), size: operandWide},
	{ops: []Op{0x1c7}, schemes: legacy, digits: digits(1), size: pairWide},
	{ops: []Op{0x1c3, 0x2f9, 0x2fc}, schemes: legacy, size: quadOrDword},         // movnti, movdiri, aadd
	{ops: []Op{0x2f1}, schemes: legacy, prefixes: notWithF2, size: operandWide},  // movbe
	{ops: []Op{0x2f8}, schemes: legacy, size: 64, to: toRegister},                // movdir64b, enqcmd
	{ops: []Op{0x249}, schemes: vex, prefixes: p66, size: 64},                    // sttilecfg runs even though AMX is hidden
	{ops: opRange(0x2e0, 0x2ef), schemes: vex, size: quadOrDword},                // cmpccxadd
	{ops: []Op{0x100}, schemes: legacy, digits: digits(0, 1), size: 2},           // sldt, str
	{ops: []Op{0x101}, schemes: legacy, digits: digits(0, 1), size: 10},          // sgdt, sidt
	{ops: []Op{0x101}, schemes: legacy, digits: digits(4), size: 2},              // smsw
	{ops: []Op{0x101}, schemes: legacy, digits: digits(7), size: 64, to: toLine}, // clzero

	// The stack and strings.
	{ops: append(opRange(0x50, 0x57), 0x68, 0x6a, 0x9c, 0xe8, 0x1a0, 0x1a8), schemes: legacy, size: stackWide, to: toStack},
	{ops: []Op{0xff}, digits: digits(2, 6), size: stackWide, to: toStack},
	{ops: []Op{0x8f}, digits: digits(0), size: stackWide, to: toPopped},
	{ops: []Op{0xc8}, size: stackWide, to: toFrame},
	{ops: []Op{0xa4, 0xaa}, size: 1, to: toString},
	{ops: []Op{0xa5, 0xab}, size: operandWide, to: toString},

	// x87 and saved state.
	{ops: []Op{0xd9}, digits: digits(2, 3), size: 4},
	{ops: []Op{0xd9}, digits: digits(6), size: envWide},
	{ops: []Op{0xd9, 0xdd}, digits: digits(7), size: 2},
	{ops: []Op{0xdb}, digits: digits(1, 2, 3), size: 4},
	{ops: []Op{0xdb}, digits: digits(7), size: 10},
	{ops: []Op{0xdd}, digits: digits(1, 2, 3), size: 8},
	{ops: []Op{0xdd}, digits: digits(6), size: x87Wide},
	{ops: []Op{0xdf}, digits: digits(1, 2, 3), size: 2},
	{ops: []Op{0xdf}, digits: digits(6), size: 10},
	{ops: []Op{0xdf}, digits: digits(7), size: 8},
	{ops: []Op{0x1ae}, schemes: legacy, digits: digits(0), to: toFXSave},
	{ops: []Op{0x1ae}, digits: digits(3), size: 4}, // stmxcsr
	{ops: []Op{0x1ae}, schemes: legacy, prefixes: pNone, digits: digits(4, 6), to: toXSave},
	{ops: []Op{0x1c7}, schemes: legacy, prefixes: pNone, digits: digits(4), to: toXSave},

	// Vector moves.
	{ops: []Op{0x111, 0x129, 0x12b}, prefixes: pNone, size: vectorWide, element: 4},
	{ops: []Op{0x111, 0x129, 0x12b}, prefixes: p66, size: vectorWide, element: 8},
	{ops: []Op{0x111, 0x12b}, prefixes: pF3, size: 4},
	{ops: []Op{0x111, 0x12b}, prefixes: pF2, size: 8},
	{ops: []Op{0x113, 0x117}, size: 8},
	{ops: []Op{0x17e}, prefixes: pNone | p66, size: quadOrDword},
	{ops: []Op{0x17f, 0x1e7}, prefixes: pNone, size: 8},
	{ops: []Op{0x17f, 0x1e7}, prefixes: p66 | pF3, size: vectorWide, element: quadOrDword},
	{ops: []Op{0x17f}, prefixes: pF2, size: vectorWide, element: wordOrByte},
	{ops: []Op{0x1d6}, schemes: evex, prefixes: p66, size: quadOrDword},
	{ops: []Op{0x1d6}, prefixes: p66, size: 8},
	{ops: []Op{0x191}, schemes: vex, size: maskWide},
	{ops: []Op{0x511}, prefixes: pF3, size: 2},       // vmovsh
	{ops: []Op{0x57e}, prefixes: p66 | pF3, size: 2}, // vmovw

	// Parts of vectors.
	{ops: []Op{0x314}, size: 1},
	{ops: []Op{0x315}, size: 2},
	{ops: []Op{0x316}, size: quadOrDword},
	{ops: []Op{0x317}, size: 4},
	{ops: []Op{0x319, 0x339}, size: 16, element: quadOrDword},
	{ops: []Op{0x31b, 0x33b}, size: 32, element: quadOrDword},
	{ops: []Op{0x31d}, size: halfVector, element: 2}, // vcvtps2ph
	{ops: []Op{0x1f7}, prefixes: pNone, size: 8, element: 1, to: toRDIBytes},
	{ops: []Op{0x1f7}, prefixes: p66, size: 16, element: 1, to: toRDIBytes},
	{ops: []Op{0x22e}, schemes: vex, size: vectorWide, element: 4, to: toSelected},
	{ops: []Op{0x22f}, schemes: vex, size: vectorWide, element: 8, to: toSelected},
	{ops: []Op{0x28e}, schemes: vex, size: vectorWide, element: quadOrDword, to: toSelected},
	{ops: []Op{0x263}, schemes: evex, size: vectorWide, element: wordOrByte, to: toCompressed},
	{ops: []Op{0x28a, 0x28b}, schemes: evex, size: vectorWide, element: quadOrDword, to: toCompressed},
	{ops: opRange(0x2a0, 0x2a3), schemes: evex, size: quadOrDword, to: toScattered},

	// The narrowing moves: with unsigned saturation, with signed, and plain.
	{ops: []Op{0x210, 0x220, 0x230}, schemes: evex, prefixes: pF3, size: halfVector, element: 1},
	{ops: []Op{0x211, 0x221, 0x231}, schemes: evex, prefixes: pF3, size: quarterVector, element: 1},
	{ops: []Op{0x212, 0x222, 0x232}, schemes: evex, prefixes: pF3, size: eighthVector, element: 1},
	{ops: []Op{0x213, 0x223, 0x233}, schemes: evex, prefixes: pF3, size: halfVector, element: 2},
	{ops: []Op{0x214, 0x224, 0x234}, schemes: evex, prefixes: pF3, size: quarterVector, element: 2},
	{ops: []Op{0x215, 0x225, 0x235}, schemes: evex, prefixes: pF3, size: halfVector, element: 4},
}

// ruleIndex has the rules of each opcode.
type ruleIndex [0x700][]*storeRule

var storeRulesByOp = indexRules(storeRules)

func indexRules(rules []storeRule) (t ruleIndex) {
	for i := range rules {
		for _, op := range rules[i].ops {
			t[op] = append(t[op], &rules[i])
		}
	}
	return t
}
