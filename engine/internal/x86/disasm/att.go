package disasm

import (
	"fmt"
	"slices"
	"strings"
)

func (in *instruction) att() string {
	var texts []string
	for _, o := range in.operands {
		switch o.kind {
		case general, special:
			texts = append(texts, "%"+o.name)
		case memory:
			texts = append(texts, in.attMemory(o))
		case immediate:
			texts = append(texts, fmt.Sprintf("$%#x", o.value))
		case address:
			texts = append(texts, fmt.Sprintf("%#x", o.value))
		}
	}
	texts = in.decorated(texts, "%")
	if in.isIndirect() {
		texts[0] = "*" + texts[0]
	}
	if in.name != "enter" {
		slices.Reverse(texts)
	}
	return in.line(in.attName(), strings.Join(texts, ","))
}

func (in *instruction) attMemory(o operand) string {
	from, index := in.addressRegisters(o)
	text := in.segment("%")
	if from == "" && index == "" {
		return text + fmt.Sprintf("%#x", in.absolute(o)) + broadcast(o)
	}
	if o.value != 0 {
		text += fmt.Sprintf("%#x", int64(o.value))
	}
	text += "("
	if from != "" {
		text += "%" + from
	}
	if index != "" {
		text += fmt.Sprintf(",%%%s,%d", index, 1<<in.Mem.Shift)
	}
	return text + ")" + broadcast(o)
}

var (
	attNames = map[string]string{
		"cbw": "cbtw", "cwde": "cwtl", "cdqe": "cltq", "cwd": "cwtd", "cdq": "cltd", "cqo": "cqto",
	}
	integerSuffixes    = map[int]string{1: "b", 2: "w", 4: "l", 8: "q"}
	floatSuffixes      = map[int]string{4: "s", 8: "l", 10: "t"}
	x87IntegerSuffixes = map[int]string{2: "s", 4: "l", 8: "ll"}
	vectorSuffixes     = map[int]string{16: "x", 32: "y", 64: "z"}

	// These need a suffix for the size of a memory operand: unless a register shows it, or always.
	sizedByRegister = set("add or adc sbb and sub xor cmp test mov inc dec not neg mul imul div idiv bt bts btr btc nop")
	sizedBySuffix   = set("rol ror rcl rcr shl shr sar crc32 cvtsi2ss cvtsi2sd vcvtsi2ss vcvtsi2sd vcvtusi2ss vcvtusi2sd")
	sizedAsFloat    = set("fld fst fstp fadd fmul fcom fcomp fsub fsubr fdiv fdivr")

	// AT&T syntax swaps these names when the destination is not the top of the x87 stack.
	reversed = map[string]string{"fsub": "fsubr", "fsubr": "fsub", "fdiv": "fdivr", "fdivr": "fdiv",
		"fsubp": "fsubrp", "fsubrp": "fsubp", "fdivp": "fdivrp", "fdivrp": "fdivp"}
)

func (in *instruction) attName() string {
	name, m := in.name, in.memoryOperand()
	switch {
	case attNames[name] != "":
		return attNames[name]
	case name == "movzx" || name == "movsx" || name == "movsxd" && in.W:
		return name[:4] + integerSuffixes[in.operands[1].size] + integerSuffixes[in.operands[0].size]
	case in.isString() && strings.HasSuffix(name, "d"):
		return name[:len(name)-1] + "l"
	case m == nil && reversed[name] != "" && in.Op != 0xd8:
		return reversed[name]
	case m == nil:
		return name
	}
	return name + in.memorySuffix(m)
}

func (in *instruction) memorySuffix(m *operand) string {
	hasRegister := slices.ContainsFunc(in.operands, func(o operand) bool { return o.kind == general || o.kind == special })
	switch name := in.name; {
	case sizedBySuffix[name], sizedByRegister[name] && !hasRegister, (name == "push" || name == "pop") && m.size == 2:
		return integerSuffixes[m.size]
	case sizedAsFloat[name]:
		return floatSuffixes[m.size]
	case strings.HasPrefix(name, "fi"):
		return x87IntegerSuffixes[m.size]
	case m.count == 0 && (strings.HasPrefix(name, "vfpclassp") || narrows[name] && strings.HasPrefix(in.operands[0].name, "xmm")):
		return vectorSuffixes[m.size]
	}
	return ""
}
