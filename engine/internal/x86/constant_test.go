package x86

import (
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

func TestConstant(t *testing.T) {
	sources := []string{"mov r9, 0x123456789a", "mov edx, -1", "mov dx, 1", "mov dl, 1", "add rdx, 1"}
	values := []uint64{0x123456789a, 0xffffffff, 0, 0, 0}
	for i, in := range assemble(t, sources) {
		reg, value, ok := in.Constant()
		if value != values[i] || ok != (value != 0) || ok && reg != [...]Reg{R9, RDX}[i] {
			t.Errorf("%s: %v, %#x, %t", sources[i], reg, value, ok)
		}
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
