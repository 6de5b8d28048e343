package dataflow

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

type example struct{ source, want string }

// each assembles the examples and compares what describe says of them.
func each(t *testing.T, examples []example, describe func(*x86.Inst, State) string) {
	t.Helper()
	source := ".intel_syntax noprefix\n"
	for _, e := range examples {
		source += e.source + "\n"
	}
	regs := x86.Regs{Rbx: 0x1000, Rcx: 10, Rsi: 0x2000, Rdi: 0x2004, Rsp: 0x8000, Rbp: 0x8100}
	for i, l := range objdump.File(t, objdump.Assemble(t, source), objdump.Intel) {
		var in x86.Inst
		if err := x86.Decode(l.Code, &in); err != nil {
			t.Fatal(err)
		}
		if got := describe(&in, State{Regs: &regs, Vectors: x86.InitialXState}); got != examples[i].want {
			t.Errorf("%s:\n got %s\nwant %s", examples[i].source, got, examples[i].want)
		}
	}
}

func text(writes []Write) string {
	var parts []string
	for _, w := range writes {
		if w.How == Copied {
			parts = append(parts, fmt.Sprintf("%v < %v", w.To, w.From))
		} else {
			parts = append(parts, fmt.Sprintf("%v %v", w.To, w.How))
		}
	}
	return strings.Join(parts, ", ")
}

func TestAnalyze(t *testing.T) {
	each(t, []example{
		{"mov eax, [rbx]", "eax < 0x1000:4, rax[4:8] extended"},
		{"mov bh, cl", "rbx[1:2] < cl"},
		{"mov r9b, sil", "r9b < sil"},
		{"movsx rax, word ptr [rbx]", "ax < 0x1000:2, rax[2:8] extended"},
		{"mov eax, 1", "rax constant"},
		{"xor r8d, r8d", "r8 constant"},
		{"add ax, [rbx]", "ax computed"},
		{"lea rax, [rip+8]", "rax constant"},
		{"lea rax, [rbx+8]", "rax computed"},
		{"cmp rax, rbx", ""},
		{"cmove rax, rbx", ""},
		{"cmovne rax, rbx", "rax < rbx"},
		{"xchg [rbx], r10", "0x1000:8 < r10, r10 < 0x1000:8"},
		{"lock cmpxchg [rbx], rcx", "0x1000:8 not modelled, rax not modelled"},
		{"push qword ptr [rsp]", "0x7ff8:8 < 0x8000:8, rsp computed"},
		{"pop rsp", "rsp < 0x8000:8"},
		{"call rax", "0x7ff8:8 constant, rsp computed"},
		{"leave", "rbp < 0x8100:8, rsp computed"},
		{"syscall", "rax outside, rcx computed, r11 computed"},
		{"rdtsc", "rax outside, rdx outside"},
		{"fstp qword ptr [rbx]", "0x1000:8 not modelled"},
		{"movq rax, mm0", "rax not modelled"},
		{"pxor xmm9, xmm9", "xmm9[0:16] constant"},
		{"addsd xmm0, xmm1", "xmm0[0:8] computed"},
		{"vaddss xmm0, xmm1, xmm2", "xmm0[0:4] computed, xmm0[4:16] < xmm1[4:16], zmm0[16:64] extended"},
		{"movhps xmm1, [rbx]", "xmm1[8:16] < 0x1000:8"},
		{"punpcklqdq xmm1, xmm12", "xmm1[8:16] < xmm12[0:8]"},
		{"vpermd ymm0, ymm1, ymm2", "ymm0[0:32] not modelled, zmm0[32:64] extended"},
		{"vmovdqu64 zmm17, [rsi+128]", "zmm17[0:64] < 0x2080:64"},
		{"vmovdqu8 ymm17{k1}, [rsi]", "zmm17[32:64] extended"},
		{"vmovdqu8 zmm17{k1}{z}, [rsi]", "zmm17[0:64] constant"},
		{"vmovdqu8 [rdi]{k1}, zmm17", ""},
		{"vmovntdq [rdi+64], zmm31", "0x2044:64 < zmm31[0:64]"},
		{"vmovq rax, xmm20", "rax < xmm20[0:8]"},
		{"vpbroadcastq xmm16, rsi", "xmm16[0:8] < rsi, xmm16[8:16] < rsi, zmm16[16:64] extended"},
		{"vextracti64x4 ymm1, zmm30, 1", "ymm1[0:32] < zmm30[32:64], zmm1[32:64] extended"},
		{"vinserti32x4 zmm1, zmm2, [rbx+16], 3", "zmm1[0:48] < zmm2[0:48], zmm1[48:64] < 0x1010:16"},
		{"vpcmpeqb k1, zmm2, zmm3", ""},
		{"kmovd eax, k1", "rax not modelled"},
	}, func(in *x86.Inst, s State) string { return text(Analyze(in, s)) })
}

func TestSourcesOfRepetition(t *testing.T) {
	each(t, []example{
		{"rep stosd", "0x2006:2 < rax[2:4], 0x2008:6 < eax"},
		{"rep movsb", "0x2006:2 < 0x2002:2, 0x2008:6 < 0x2000:4"},
		{"rep movsq", "0x2006:8 not modelled"},
		{"mov [rdi], rax", "0x2006:6 < rax[2:8]"},
		{"mov [rbx], rax", ""},
	}, func(in *x86.Inst, s State) string { return text(Analyze(in, s).Sources(Place{Memory, 0, 0x2006, 8})) })
}

func TestAccesses(t *testing.T) {
	each(t, []example{
		{"mov rax, [rbx+rcx*8+1]", "0x1051 rbx rcx"},
		{"lea rax, [rbx]", ""},
		{"nop dword ptr [rbx]", ""},
		{"movsb", "0x2000 rsi 0x2004 rdi"},
		{"stosb", "0x2004 rdi"},
		{"leave", "0x8100 rbp"},
		{"vmovups [rbx+64], zmm0", "0x1040 rbx"},
		{"vaddps zmm0, zmm0, [rbx+64]", "0x1000 rbx partial"},
		{"call [rbx+8]", "0x1008 rbx 0x7ff8 rsp to 0x1008:8"},
		{"jmp r9", "to r9"},
		{"ret", "0x8000 rsp to 0x8000:8"},
	}, func(in *x86.Inst, s State) string {
		var words []string
		for _, a := range Accesses(in, s) {
			words = append(words, fmt.Sprintf("%#x", a.Addr))
			for _, r := range slices.DeleteFunc([]x86.Reg{a.Base, a.Index}, func(r x86.Reg) bool { return r == x86.NoReg }) {
				words = append(words, r.Name(8))
			}
			if a.Partial {
				words = append(words, "partial")
			}
		}
		if p, ok := Target(in, s); ok {
			words = append(words, "to "+p.String())
		}
		return strings.Join(words, " ")
	})
}

func TestFillUnderMask(t *testing.T) {
	for zeroing, want := range map[bool]string{
		false: "xmm0[0:8] < 0x1000:8, xmm0[12:16] < 0x100c:4, zmm0[16:64] extended",
		true:  "xmm0[0:8] < 0x1000:8, xmm0[8:12] constant, xmm0[12:16] < 0x100c:4, zmm0[16:64] extended",
	} {
		s := &step{Inst: new(x86.Inst)}
		s.Scheme, s.Zeroing = x86.EVEX, zeroing
		s.fillUnder(0b1011, InVector(0, 16), 4, copyOf(Place{Memory, 0, 0x1000, 16}))
		if text(s.effect) != want {
			t.Errorf("%s, want %s", text(s.effect), want)
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	f.Add([]byte("\x62\xe1\x7f\xc9\x6f\x46\x01"))
	f.Add([]byte("\x67\xf3\x48\xa5"))
	f.Fuzz(func(t *testing.T, code []byte) {
		var in x86.Inst
		if x86.Decode(code, &in) == nil {
			checkShape(t, &in)
		}
	})
}

// TestSweep covers the opcodes that this machine cannot run, too.
func TestSweep(t *testing.T) {
	for _, l := range objdump.Sweep(t, objdump.Intel) {
		var in x86.Inst
		if x86.Decode(l.Code, &in) != nil || !in.HasModRM() || in.Mask != 0 {
			continue
		}
		// If objdump's first operand is a vector register, that is written, unless it is only compared or kept.
		mnemonic, operands := objdump.Split(l.Text)
		var length rune
		var n uint8
		effect := checkShape(t, &in)
		if _, err := fmt.Sscanf(operands, "%cmm%d", &length, &n); err == nil && in.Scheme != x86.Legacy &&
			!onlyReads.MatchString(mnemonic) && len(effect.Sources(InVector(n, 64))) == 0 && in.VField != n {
			t.Errorf("%x (%s): %s", l.Code, l.Text, text(effect))
		}
	}
}

var onlyReads = regexp.MustCompile(`comis|^vp?test|pcmp.str|maskmovdqu`)

func checkShape(t *testing.T, in *x86.Inst) Effect {
	state := State{Regs: &x86.Regs{Rax: 7, Rbx: 0x1000, Rcx: 3, Rdi: 0x2000, Rsp: 0x8000}, Vectors: x86.InitialXState}
	effect := Analyze(in, state)
	Accesses(in, state)
	for _, w := range effect {
		for _, p := range []Place{w.To, w.From} {
			if p.Space == General && (p.Reg > 15 || p.At+p.Len > 8) || p.Space == Vector && (p.Reg > 31 || p.At+p.Len > 64) {
				t.Errorf("%x: %+v is outside the registers", in.Bytes[:in.Len], p)
			}
		}
		if w.To.Len == 0 || w.From.Len > w.To.Len || (w.How == Copied) != (w.From.Len > 0) {
			t.Errorf("%x: %+v", in.Bytes[:in.Len], w)
		}
	}
	return effect
}
