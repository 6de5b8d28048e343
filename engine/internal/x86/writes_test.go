package x86

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86/objdump"
)

// withAVX512 gives the state a layout that has every component, whatever this machine has.
func withAVX512(t *testing.T) {
	host := hostLayout
	l := &layout{enabled: avx512States | 1<<statePKRU, size: intelAreaSize + 8}
	for _, c := range frameComponents {
		l.components[c.state] = component{offset: c.intelAt, size: c.size}
	}
	hostLayout = func() *layout { return l }
	t.Cleanup(func() { hostLayout = host })
}

// The dataflow package checks Writes on the processor. These are the cases that a machine may lack or a sweep misses.
func TestWrites(t *testing.T) {
	withAVX512(t)
	le, state := binary.LittleEndian, InitialXState()
	state.setComponent(stateMasks, le.AppendUint64(make([]byte, 8), 1<<63|0b1011))
	state.setComponent(stateZMMMore, le.AppendUint32(le.AppendUint64(le.AppendUint32(nil, 8), 0xffffffff), 9))
	regs := Regs{Rax: 0x22, Rbx: 0x1000, Rcx: 3, Rsi: ^uint64(64), Rdi: 0x1_0000_2000, Rsp: 0x8000, FSBase: 0x70000, Eflags: flagDirection}
	cases := []struct {
		source string
		kind   StoreKind
		spans  string
	}{
		{"mov [rip+16], eax", ExactStore, "116+4"},
		{"mov fs:[rbx-8], ah", ExactStore, "70ff8+1"},
		{"mov [edi], ax", ExactStore, "2000+2"},
		{"movabs [0x12345678], al", ExactStore, "12345678+1"},
		{"movabs [0x80000000], rax", WildStore, "80000000+8"},
		{"call [rbx]", ExactStore, "7ff8+8"},
		{"pop [rsp+8]", ExactStore, "8010+8"},
		{"enter 32, 2", ExactStore, "7fe8+24"},
		{"rep stosd", StringStore, "100001ff8+12"},
		{"bts [rbx], esi", WildStore, "ff4+4"},
		{"clzero", WildStore, "0+64"},
		{"movdir64b rdi, [rbx]", ExactStore, "100002000+64"},
		{"xsave [rbx]", BoundedStore, "1018+8 10a0+256 1200+8 1440+64"},
		{"xsavec [rbx]", BoundedStore, "1018+8 10a0+256 1200+16 1240+64"},
		{"vmovdqu64 [rbx+64], zmm0", ExactStore, "1040+64"},
		{"vmovdqu8 [rbx+64]{k1}, zmm0", BoundedStore, "1040+2 1043+1 107f+1"},
		{"vmovdqu16 [rbx]{k1}, ymm0", BoundedStore, "1000+4 1006+2"},
		{"vmovupd [rbx]{k1}, xmm0", BoundedStore, "1000+16"},
		{"vmovss [rbx]{k1}, xmm0", BoundedStore, "1000+4"},
		{"vmovsd [rbx]{k2}, xmm0", BoundedStore, ""},
		{"vpmovqw [rbx+16]{k1}, zmm0", BoundedStore, "1010+4 1016+2"},
		{"vextracti32x8 [rbx+32]{k1}, zmm0, 1", BoundedStore, "1020+8 102c+4"},
		{"vpcompressd [rbx+4]{k1}, zmm0", BoundedStore, "1004+12"},
		{"vpcompressb [rbx+1]{k1}, zmm0", BoundedStore, "1001+4"},
		{"vpscatterdd [rbx+zmm16*4+4]{k1}, zmm0", WildStore, "1000+4 1024+8"},
		{"vpscatterqd [rbx+xmm16]{k1}, xmm0", WildStore, "900001000+4 ffffffff00001008+4"},
		{"kmovd [rbx], k1", ExactStore, "1000+4"},
		{"cmp [rbx], eax", NoStore, ""},
	}
	var sources []string
	for _, c := range cases {
		sources = append(sources, c.source)
	}
	for i, in := range assemble(t, sources) {
		if got, c := spansText(in.Writes(0x100, &regs, func() XState { return state })), cases[i]; got != c.spans || in.Store().Kind != c.kind {
			t.Errorf("%s: kind %d, writes %s; want %s", c.source, in.Store().Kind, got, c.spans)
		}
	}
}

func assemble(t *testing.T, sources []string) (insts []*Inst) {
	object := objdump.Assemble(t, ".intel_syntax noprefix\n"+strings.Join(sources, "\n")+"\n")
	for _, l := range objdump.File(t, object, objdump.Intel) {
		insts = append(insts, decodeHex(t, fmt.Sprintf("%x", l.Code)))
	}
	return insts
}

func spansText(spans []base.Span) string {
	var parts []string
	for _, s := range spans {
		parts = append(parts, fmt.Sprintf("%x+%d", s.Addr, s.Len))
	}
	return strings.Join(parts, " ")
}

func TestMayHaveWritten(t *testing.T) {
	withAVX512(t)
	le, state := binary.LittleEndian, InitialXState()
	var indexes []byte
	for i := range 8 {
		indexes = le.AppendUint64(indexes, uint64(2*(i-4)))
	}
	state.setComponent(stateMasks, le.AppendUint64(make([]byte, 3*8), 0xf0)) // a scatter has done four lanes
	state.setComponent(stateZMMMore, append(make([]byte, 13*64), indexes...))
	regs := Regs{Rbx: 0x2000, Rcx: 1 << 20, Rdi: 0x5000, Rsp: 0x8100}
	cases := map[string]string{
		"vpscatterqq [rbx+zmm29*8]{k3}, zmm17": "1fc0+8 1fd0+8 1fe0+8 1ff0+8 2000+8 2010+8 2020+8 2030+8",
		"vscatterqps [rbx+ymm29*2]{k3}, xmm0":  "1ff0+16",
		"vpgatherqq zmm17{k3}, [rbx+zmm29*8]":  "",
		"vmovdqu64 [rbx-48]{k3}, zmm0":         "1ff0+32",
		"movups [rbx-8], xmm0":                 "1ff8+16",
		"movups [rbx-16], xmm0":                "",
		"call [rbx]":                           "",
		"enter 32, 2":                          "80e8+24",
		"rep stosq":                            "5000+4096",
	}
	sources := slices.Sorted(maps.Keys(cases))
	for i, in := range assemble(t, sources) {
		if got := spansText(in.MayHaveWritten(0x100, &regs, func() XState { return state })); got != cases[sources[i]] {
			t.Errorf("%s may have written %s, not %s", sources[i], got, cases[sources[i]])
		}
	}
}
