package x86

import (
	"regexp"
	"testing"

	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

func TestMayLowerStack(t *testing.T) {
	for want, sources := range map[bool][]string{
		true: {"sub rsp, 8", "add rsp, -128", "add esp, 8", "sub rsp, rax", "and rsp, -16", "mov rsp, rbp", "mov rsp, [rax]", "mov sp, 1",
			"mov spl, al", "mov spl, 1", "lea rsp, [rbp-8]", "leave", "enter 8, 0", "pop rsp", "xchg rsp, rax", "xchg [rax], rsp", "bswap rsp",
			"cmove rsp, rax", "xadd [rax], rsp", "movq rsp, xmm0", "pextrq rsp, xmm0, 0", "pmovmskb esp, xmm0", "blsr rsp, rax", "mulx rax, rsp, rbx"},
		false: {"add rsp, 8", "push rax", "pop rbp", "mov rbp, rsp", "lea rax, [rsp+8]", "mov [rsp], rax", "and eax, 1", "shl rax, 1",
			"mov r12, rax", "cmp rsp, rax", "addsd xmm4, xmm4", "vpxor ymm4, ymm4, ymm4", "ret"},
	} {
		for i, in := range assemble(t, sources) {
			if in.MayLowerStack() != want {
				t.Errorf("%s: %t", sources[i], !want)
			}
		}
	}
}

// Every opcode is tried with rsp in each field. Those that objdump shows with it as their destination must be caught.
func TestMayLowerStackAgainstObjdump(t *testing.T) {
	const noMemory, rsp = 0xc0, byte(RSP)
	var pieces [][]byte
	for _, l := range objdump.Sweep(t, objdump.Intel) {
		var in Inst
		if Decode(l.Code, &in) != nil || in.HasMem {
			continue
		}
		if !in.HasModRM() {
			pieces = append(pieces, l.Code)
			continue
		}
		for _, modRM := range []byte{in.ModRM&^7 | rsp, noMemory | rsp<<3 | 1} {
			in.Bytes[in.modRMAt] = modRM
			pieces = append(pieces, append([]byte(nil), in.Bytes[:in.Len]...))
		}
	}
	destination, harmless := regexp.MustCompile(`^([re]?sp|spl)(,|$)`), regexp.MustCompile(`^(push|call|jmp|cmp|test|add)w?$`)
	found := 0
	for _, l := range objdump.Each(t, pieces, objdump.Intel) {
		var in Inst
		mnemonic, operands := objdump.Split(l.Text)
		if !l.Valid() || !destination.MatchString(operands) || harmless.MatchString(mnemonic) || unusable.MatchString(mnemonic) || Decode(l.Code, &in) != nil {
			continue
		}
		found++
		if in.Flow == Plain && !in.MayLowerStack() {
			t.Errorf("% x (%s) is taken to leave rsp alone", l.Code, l.Text)
		}
	}
	if found < 500 {
		t.Errorf("only %d instructions write rsp", found)
	}
}
