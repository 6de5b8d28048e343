package x86

import "testing"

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
