package x86

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func answer(t *testing.T, code string, regs Regs, cpu CPU) Regs {
	t.Helper()
	in := decodeHex(t, code)
	if in.Flow != Query || !in.CanAnswer(&regs) {
		t.Skipf("this processor has no %s", in.Query)
	}
	in.Answer(&regs, nil, cpu)
	return regs
}

func TestHiddenFeatures(t *testing.T) {
	for name, limit := range cpuNames {
		cpu, err := ParseCPU(name)
		if err != nil {
			if limit <= v2 || !strings.Contains(err.Error(), "lacks") {
				t.Errorf("ParseCPU(%q): %v", name, err)
			}
			continue
		}
		for _, w := range featureWords {
			r := answer(t, "0fa2", Regs{Rax: uint64(w.leaf), Rcx: uint64(w.subleaf)}, cpu)
			word := [...]uint64{r.Rax, r.Rbx, r.Rcx, r.Rdx}[w.register]
			for _, f := range w.features {
				want := hostHas(f.name) && f.level != never && (limit == 0 || f.level <= limit)
				if got := word>>f.bit&1 != 0; got != want && hostHasLeaf(w.leaf) {
					t.Errorf("%q shows %s: %v", name, f.name, got)
				}
			}
		}
		if lacks := Missing(cpu.Features()); len(lacks) > 0 || !slices.Contains(cpu.Features(), "sse2") {
			t.Errorf("%q has features %v, and lacks %v", name, cpu.Features(), lacks)
		}
	}
	if _, err := ParseCPU("z80"); err == nil {
		t.Error("z80 was accepted")
	}
	if got := Missing([]string{"sse2", "warp"}); !slices.Equal(got, []string{"warp"}) {
		t.Errorf("missing: %v", got)
	}
}

func TestLeafOneIgnoresECX(t *testing.T) {
	if r := answer(t, "0fa2", Regs{Rax: 1, Rcx: 0x1234}, CPU{v2}); r.Rcx>>28&1 != 0 {
		t.Error("x86-64-v2 shows AVX")
	}
}

func TestModelIsTheKernels(t *testing.T) {
	info, err := os.ReadFile("/proc/cpuinfo")
	if err != nil {
		t.Fatal(err)
	}
	if Model() == "" || !strings.Contains(string(info), Model()) {
		t.Errorf("model %q is not in /proc/cpuinfo", Model())
	}
}

func TestAnswers(t *testing.T) {
	const ones = ^uint64(0)
	full := Regs{Rax: ones, Rbx: ones, Rdx: ones, R9: ones, Eflags: statusFlags}
	cases := map[string]struct {
		code  string
		right func(r Regs) bool
	}{
		"rdtsc":      {"0f31", func(r Regs) bool { return (r.Rax|r.Rdx)>>32 == 0 && r.Rdx<<32|r.Rax != 0 }},
		"xgetbv":     {"0f01d0", func(r Regs) bool { return r.Rax == sseStates && r.Rdx == 0 }},
		"rdrand bx":  {"660fc7f3", func(r Regs) bool { return r.Rbx>>16 == ones>>16 && r.Eflags&^flagCarry == 0 }},
		"rdseed r9d": {"410fc7f9", func(r Regs) bool { return r.R9>>32 == 0 && r.Eflags&^flagCarry == 0 }},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if r := answer(t, c.code, full, CPU{v2}); !c.right(r) {
				t.Errorf("%+x", r)
			}
		})
	}
	if decodeHex(t, "0f01d0").CanAnswer(&Regs{Rcx: 1}) || decodeHex(t, "0f01fd").CanAnswer(&Regs{}) {
		t.Error("a hidden instruction can be answered")
	}
}
