package x86

import (
	"slices"
	"testing"
)

func TestSaveAreaWithAVX512(t *testing.T) {
	withAVX512(t) // as Intel lays it out
	want := []Extended{{0x04, 576, 256}, {0x20, 1088, 64}, {0x40, 1152, 512}, {0x80, 1664, 1024}}
	if got := slices.Collect(HostSaveArea(avx512States).Extended()); !slices.Equal(got, want) {
		t.Errorf("the components are %v", got)
	}
	if got := slices.Collect(HostSaveArea(avxStates).Extended()); !slices.Equal(got, want[:1]) {
		t.Errorf("up to AVX, the components are %v", got)
	}
	const amd, intel = "AMD EPYC 9R14", "Intel(R) Xeon(R) Platinum 8488C"
	if !OutgrowsAreaOf(amd, avx512States) || OutgrowsAreaOf(amd, avxStates) || OutgrowsAreaOf(intel, avx512States) {
		t.Error("only AMD's area with AVX-512 is too small")
	}
}
