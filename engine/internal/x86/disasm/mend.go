package disasm

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/ttd/ttd/engine/internal/x86"
)

func set(words string) map[string]bool {
	s := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		s[w] = true
	}
	return s
}

var renamed = map[string]string{
	"movsd_xmm": "movsd", "cmpsd_xmm": "cmpsd", "icebp": "int1", "pushfq": "pushf", "popfq": "popf",
	"pushf": "pushfw", "popf": "popfw", "vpextrw_c5": "vpextrw",
	"vpcmpestrm64": "vpcmpestrmq", "vpcmpestri64": "vpcmpestriq", "vpcmpistri64": "vpcmpistri",
}

// memorySizes corrects the size of a memory operand.
var memorySizes = map[string]int{
	"fxsave": 0, "fxsave64": 0, "fxrstor": 0, "fxrstor64": 0, "fbld": 10, "fbstp": 10,
	"prefetcht0": 1, "prefetcht1": 1, "prefetcht2": 1, "prefetchnta": 1, "prefetchw": 1, "clflush": 1, "invlpg": 1,
	"sgdt": 0, "sidt": 0, "lgdt": 0, "lidt": 0,
}

// Under an operand-size prefix these are other instructions, which compilers never emit.
var changedBy66 = set("enter leave fldenv fnstenv frstor fnsave")

// mend corrects what x86asm has read, and reports whether the result is right.
func (in *instruction) mend(lib x86asm.Inst) bool {
	if name, ok := renamed[in.name]; ok {
		in.name = name
	}
	if m := in.memoryOperand(); m != nil {
		if size, ok := memorySizes[in.name]; ok {
			m.size = size
		}
	}
	if in.Scheme != legacy {
		return in.mendVector(lib)
	}
	switch op := in.Op; {
	case in.Flow == x86.Unsupported && op != 0xcd && op != 0x134, in.IsIret(), in.name == "rdrand", changedBy66[in.name] && in.Has66:
		return false
	case (in.name == "push" || in.name == "pop") && in.StackSize() == 2 && in.operands[0].size == 0:
		in.name += "w"
	case (op == 0x360 || op == 0x361) && in.W:
		in.name += "q"
	case (op == 0x150 || op == 0x1d7) && in.W:
		in.operands[0] = generalRegister(in.RegField, 8)
	case in.isString() || op == 0xd7:
		in.operands = nil
	case op == 0xcc:
		in.name, in.operands = "int3", nil
	case op&^3 == 0xa0:
		in.name = "movabs"
		in.memoryOperand().size = 0
	case in.ImmLen == 8:
		in.name = "movabs"
	case op == 0xdb && in.HasMem && in.Digit() >= 5:
		in.memoryOperand().size = 10
	case op == 0x1c2:
		in.namePredicate(floatPredicates[:8])
	}
	return true
}

func (in *instruction) isString() bool {
	return in.Op&^3 == 0x6c || in.Op&^3 == 0xa4 || in.Op >= 0xaa && in.Op <= 0xaf
}

var (
	floatPredicates = strings.Fields("eq lt le unord neq nlt nle ord eq_uq nge ngt false neq_oq ge gt true " +
		"eq_os lt_oq le_oq unord_s neq_us nlt_uq nle_uq ord_s eq_us nge_uq ngt_uq false_os neq_os ge_oq gt_oq true_us")
	integerPredicates = []string{"eq", "lt", "le", "", "neq", "nlt", "nle"}
)

// namePredicate moves a comparison's immediate into its name.
func (in *instruction) namePredicate(names []string) {
	last := len(in.operands) - 1
	if n := int(in.operands[last].value); n < len(names) && names[n] != "" {
		in.name, in.operands = strings.Replace(in.name, "cmp", "cmp"+names[n], 1), in.operands[:last]
	}
}

// rounds matches the instructions in which EVEX.b with a register selects a rounding mode.
var rounds = regexp.MustCompile(`^v(add|sub|mul|div|sqrt|scalef|fn?m(add|sub)|cvt([^t].*2(ps|ss|u?dq|u?qq|u?si)|u?qq2pd|u?si2sd))`)

func (in *instruction) mendVector(lib x86asm.Inst) bool {
	switch in.Op {
	case 0x1c2:
		in.namePredicate(floatPredicates)
	case 0x31e, 0x31f, 0x33e, 0x33f:
		in.namePredicate(integerPredicates)
	}
	if len(in.operands) < 2 && in.Mask != 0 && !in.VSIB || in.Op == 0x342 && in.Prefix != p66 {
		return false
	}
	if widens[in.name] {
		in.halve(&in.operands[1])
	} else if narrows[in.name] {
		in.halve(&in.operands[0])
	}
	m := in.memoryOperand()
	switch {
	case in.VSIB:
		m.size = 4
		if in.W {
			m.size = 8
		}
	case in.Broadcast && m != nil:
		if !lib.Broadcast {
			return false
		}
		m.count = in.VectorSize() / m.size
		if widens[in.name] {
			m.count /= 2
		}
	case in.Broadcast && rounds.MatchString(in.name) && in.name != "vcvtph2ps":
		in.rounding = "{r" + "nduz"[in.VectorLog:][:1] + "-sae}"
	case in.Broadcast:
		in.rounding = "{sae}"
	}
	return in.HasMem == slices.ContainsFunc(in.operands, func(o operand) bool { return o.kind == memory })
}

// The conversions whose source, or whose destination, is half a vector. x86asm often gives it the wrong length.
var (
	widens  = set("vcvtps2pd vcvtdq2pd vcvtudq2pd vcvtps2qq vcvtps2uqq vcvttps2qq vcvttps2uqq vcvtph2ps")
	narrows = set("vcvtpd2ps vcvtpd2dq vcvttpd2dq vcvtpd2udq vcvttpd2udq vcvtqq2ps vcvtuqq2ps vcvtneps2bf16 vcvtps2ph")
)

func (in *instruction) halve(o *operand) {
	if o.kind == special {
		o.name = vectorSuffixes[max(in.VectorSize()/2, 16)] + o.name[1:]
	}
}
