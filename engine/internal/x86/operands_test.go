package x86

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

// withR11 returns copies of an instruction that have register 11 in one of the fields, or in two.
func withR11(in *Inst) (all [][]byte) {
	const low = 3
	for _, fields := range []struct{ reg, rm, v bool }{{reg: true}, {rm: true}, {v: true}, {reg: true, rm: true}} {
		code, modRM := bytes.Clone(in.Bytes[:in.Len]), int(in.modRMAt)
		var rex byte
		if fields.reg && in.HasModRM() {
			code[modRM], rex = code[modRM]&^(7<<3)|low<<3, rexR
		}
		if fields.rm {
			rex |= rexB // the sweep's base is rbx
			if in.HasModRM() && !in.HasMem {
				code[modRM] = code[modRM]&^7 | low
			}
		}
		switch {
		case in.Scheme != Legacy && fields.v:
			code[2] = code[2]&^(15<<3) | (15-11)<<3
		case in.Scheme != Legacy:
			code[1] &^= rex << 5
		case in.HasREX:
			code[in.extendAt] |= rex
		case in.Prefix != NoPrefix:
			code = slices.Insert(code, 1, 0x40|rex)
		default:
			code = slices.Insert(code, 0, 0x40|rex)
		}
		all = append(all, code)
	}
	return all
}

func TestUsesOfAHighRegisterAgainstObjdump(t *testing.T) {
	var pieces [][]byte
	for _, l := range objdump.Sweep(t, objdump.Intel) {
		var in Inst
		if Decode(l.Code, &in) == nil {
			pieces = append(pieces, withR11(&in)...)
		}
	}
	asOperand, replacers := regexp.MustCompile(`(^|,)r11`), strings.Fields("mov movabs movzx movsx movsxd lea pop")
	var named, replaced, vectors, mistaken int
	for _, l := range objdump.Each(t, pieces, objdump.Intel) {
		var in Inst
		if !l.Valid() || Decode(l.Code, &in) != nil {
			continue
		}
		mnemonic, operands := objdump.Split(l.Text)
		first, rest, _ := strings.Cut(operands, ",")
		names := strings.Contains(operands, "r11")
		switch {
		case names && !in.MayName(R11):
			t.Errorf("% x (%s) is taken not to name r11", l.Code, l.Text)
		case asOperand.MatchString(operands) && !in.MayChange(R11) && !in.Keeps(R11):
			t.Errorf("% x (%s) is taken not to change r11", l.Code, l.Text)
		case in.Keeps(R11) && strings.HasPrefix(first, "r11") && mnemonic != "cmp" && mnemonic != "test" && !in.IsNop():
			t.Errorf("% x (%s) is taken to keep r11", l.Code, l.Text)
		case in.Replaces(R11):
			replaced++
			moves := slices.Contains(replacers, mnemonic) && !strings.Contains(rest, "r11")
			if first != "r11" && first != "r11d" || !moves && (mnemonic != "xor" || rest != first) {
				t.Errorf("% x (%s) is taken to replace r11", l.Code, l.Text)
			}
		case names:
			named++
		case strings.Contains(operands, "mm11"):
			vectors++
			if in.MayName(R11) {
				mistaken++
			}
		}
	}
	if named < 5000 || replaced < 20 || mistaken > vectors/4 {
		t.Errorf("%d instructions name r11, and %d replace it; of %d with a vector register 11, %d are taken to", named, replaced, vectors, mistaken)
	}
}

// What is said to keep a register must be an instruction that writes only its first operand, and that another.
func TestKeepsAgainstObjdump(t *testing.T) {
	writers := " add or adc sbb and sub xor mov movabs lea movzx movsx movsxd imul cmov rol ror rcl rcr shl shr sar "
	kept := 0
	for _, l := range objdump.Sweep(t, objdump.Intel) {
		var in Inst
		mnemonic, operands := objdump.Split(l.Text)
		if !l.Valid() || Decode(l.Code, &in) != nil || in.Flow != Plain || in.IsNop() || mnemonic == "cmp" || mnemonic == "test" {
			continue
		}
		if strings.HasPrefix(mnemonic, "cmov") {
			mnemonic = "cmov"
		}
		destination, _, _ := strings.Cut(operands, ",")
		for r := range Reg(16) {
			if !in.Keeps(r) {
				continue
			}
			kept++
			if !strings.Contains(writers, " "+mnemonic+" ") || destination == r.Name(8) || destination == r.Name(4) || destination == r.Name(2) {
				t.Errorf("% x (%s) is taken to keep %s", l.Code, l.Text, r.Name(8))
			}
		}
	}
	if kept < 1000 {
		t.Errorf("only %d cases keep a register", kept)
	}
}
