package x86

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

func TestAgainstObjdump(t *testing.T) {
	for name, read := range map[string]func(testing.TB, objdump.Syntax) []objdump.Line{"real": objdump.Real, "sweep": objdump.Sweep} {
		t.Run(name, func(t *testing.T) {
			reported := map[string]bool{}
			for _, l := range read(t, objdump.Intel) {
				mnemonic, _ := objdump.Split(l.Text)
				if problem := disagreement(l); problem != "" && !reported[problem+mnemonic] {
					reported[problem+mnemonic] = true
					t.Errorf("% x (%s): wrong %s", l.Code, l.Text, problem)
				}
			}
		})
	}
}

// unusable matches what a program cannot run, or is never shown.
var unusable = regexp.MustCompile(`^(vm(read|write|ptr|clear|xon)|xsaves|xrstors|wru?ss|rstorssp|clrssbsy|bnd|(ld|st)?tile|ins$|` +
	`aes.*kl|xstore|xcrypt|xsha|montmul|inv(ept|vpid|pcid)|v4f|l[sfg]s$|pf)`)

func disagreement(l objdump.Line) string {
	var in Inst
	mnemonic, operands := objdump.Split(l.Text)
	if l.Code[0] == 0x9b { // objdump joins fwait to the next instruction
		l.Code = l.Code[1:]
		if len(l.Code) == 0 {
			return ""
		}
	}
	switch err := Decode(l.Code, &in); {
	case unusable.MatchString(mnemonic):
	case in.Op == 0x12b && in.Broadcast, strings.HasPrefix(mnemonic, "xsavec") && in.Prefix != NoPrefix: // these fault
	case err != nil || int(in.Len) != len(l.Code):
		return "length"
	case in.Flow == Unsupported:
		if !in.Has66 && !strings.Contains(operands, "FWORD") && !unsupported.MatchString(mnemonic) {
			return "flow"
		}
	case in.Flow != flowOf(mnemonic, operands) || in.Flow == Query && in.Query.String() != mnemonic:
		return "flow"
	case in.Flow >= Jump && in.Flow <= Call && in.Target(base.Addr(l.PC)) != base.Addr(number(operands)):
		return "target"
	case in.Mem.RIP != strings.Contains(operands, "ip+"):
		return "RIP operand"
	default:
		return cmp.Or(storeDisagreement(&in, mnemonic, operands), loadDisagreement(&in, mnemonic, operands))
	}
	return ""
}

var unsupported = regexp.MustCompile(`^(retf|iret[^q]|iret$|sysenter|xbegin|int$)`)

func number(text string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	return n
}

func flowOf(mnemonic, operands string) Flow {
	direct := number(operands) != 0 || operands == "0"
	switch {
	case mnemonic == "jmp" && direct:
		return Jump
	case mnemonic == "jmp":
		return IndirectJump
	case mnemonic == "call" && direct:
		return Call
	case mnemonic == "call":
		return IndirectCall
	case strings.HasPrefix(mnemonic, "loop") || strings.HasSuffix(mnemonic, "cxz"):
		return CountBranch
	case mnemonic[0] == 'j':
		return Branch
	case slices.Contains(queryNames[:], mnemonic):
		return Query
	case mnemonic == "int" && operands == "0x3":
		return Trap
	}
	return map[string]Flow{"ret": Return, "iretq": Return, "syscall": Syscall, "int3": Trap, "int1": Trap}[mnemonic]
}

var (
	// onlyReads matches the instructions whose first operand is not a destination.
	onlyReads = regexp.MustCompile(`^(cmp|cmps|test|bt|nop|jmp|i?mul|i?div|prefetch.*|clflush.*|clwb|cldemote|v?ldmxcsr|f?xrstor.*|` +
		`frstor.?|fld.*|fi?(add|sub|mul|div|com).*|fild|fbld|l[gil]dt|ltr|lmsw|ver[rw]|invlpg|ptwrite|xlat|v(gather|scatter)pf.*)$`)
	// writesUnnamed matches the instructions that write memory other than their first operand.
	writesUnnamed = regexp.MustCompile(`^(push.*|call|enter.?|v?maskmov(q|dqu)|movdir64b|enqcmds?|clzero)$`)
	memoryFirst   = regexp.MustCompile(`^(?:(\w+) PTR )?(?:\w\w:)?(?:\[[^\]]*?([-+]0x\w+)?\]|0x\w+)(?:,|\{|$)`)
	sizes         = map[string]uint32{"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16,
		"XMMWORD": 16, "YMMWORD": 32, "ZMMWORD": 64}
)

func storeDisagreement(in *Inst, mnemonic, operands string) string {
	s, first := in.Store(), memoryFirst.FindStringSubmatch(operands)
	named := first != nil && strings.ContainsAny(first[0], "[:") && !onlyReads.MatchString(mnemonic)
	if unnamed := writesUnnamed.MatchString(mnemonic); (named || unnamed) != (s.Kind != NoStore) {
		return "store kind"
	} else if unnamed || !named {
		return ""
	}
	if first[1] != "" && sizes[first[1]] != s.Size {
		return "store size"
	}
	if first[2] != "" && mnemonic != "pop" {
		disp := int32(number(first[2][1:]))
		if first[2][0] == '-' {
			disp = -disp
		}
		if disp != s.Mem.Disp {
			return "store displacement"
		}
	}
	return ""
}

var (
	// noAccess matches the instructions that name memory and leave it alone, and those that only the kernel can run.
	noAccess = regexp.MustCompile(`^(lea|nop|prefetch.*|clflush.*|clwb|cldemote|v(gather|scatter)pf.*|ud[01]|l[gi]dt|lmsw|inv.*|outs)$`)
	// updates matches the instructions that read the operand that they write.
	updates = regexp.MustCompile(`^(a?(add|and|or|xor)|adc|sub|sbb|inc|dec|neg|not|r[oc][lr]|s[ah][lr]d?|bt[crs]|xchg|xadd|cmpxchg.*|cmp.*xadd)$`)
	// readsUnnamed matches the instructions that read memory other than a named operand.
	readsUnnamed = regexp.MustCompile(`^(pop[fw]*|retw?|iretq|leavew?)$`)
	memoryAny    = regexp.MustCompile(`(?:(\w+) (?:PTR|BCST) )?(?:(?:\w\w:)?\[[^\]]*?([-+]0x\w+)?\]|\w\w:0x\w+)`)
)

func loadDisagreement(in *Inst, mnemonic, operands string) string {
	l, all := in.Loads(), memoryAny.FindAllStringSubmatch(operands, -1)
	if in.Store().Kind != NoStore && !writesUnnamed.MatchString(mnemonic) && !updates.MatchString(mnemonic) {
		all = all[1:]
	}
	named := len(all) > 0 && !noAccess.MatchString(mnemonic)
	if unnamed := readsUnnamed.MatchString(mnemonic); (named || unnamed) != (l.Kind != NoLoad) {
		return "load kind"
	} else if !named || in.Broadcast && (!strings.Contains(operands, "BCST") || l.Size < 4 && in.Op.Map() < 5) { // those fault
		return ""
	}
	if size := sizes[all[0][1]]; size != 0 && size != l.Size {
		return "load size"
	}
	if disp, _ := strconv.ParseInt(all[0][2], 0, 64); disp != 0 && int32(disp) != l.Mem.Disp {
		return "load displacement"
	}
	return ""
}

func BenchmarkDecode(b *testing.B) {
	var code []byte
	for _, l := range objdump.File(b, "/bin/sh", objdump.Intel) {
		code = append(code, l.Code...)
	}
	var in Inst
	b.ReportAllocs()
	for at := 0; b.Loop(); at += int(in.Len) {
		if at == len(code) {
			at = 0
		}
		if err := Decode(code[at:], &in); err != nil {
			b.Fatal(err)
		}
	}
}
