package x86

import (
	"encoding/binary"
	"strings"
	"sync"
)

func cpuid(leaf, subleaf uint32) (a, b, c, d uint32)
func xgetbv() uint64
func rdtsc() uint64
func rdrand() (value uint64, ok bool)
func rdseed() (value uint64, ok bool)

// A cpuidResult is indexed by eax, ebx, ecx and edx.
type cpuidResult [4]uint32

const (
	eax = iota
	ebx
	ecx
	edx
)

const (
	leafXSave    = 0xd
	leafExtended = 0x80000000
	leafBrand    = 0x80000002
)

// cpuidCache saves the exit to the hypervisor that each cpuid costs in a virtual machine.
var cpuidCache = struct {
	sync.Mutex
	results map[[2]uint32]cpuidResult
}{results: map[[2]uint32]cpuidResult{}}

const cpuidCacheLimit = 4096

// usedSubleaf returns 0 for the common leaves that ignore ecx, where programs leave anything in it.
func usedSubleaf(leaf, subleaf uint32) uint32 {
	if leaf < 7 && leaf != 4 || leaf >= leafExtended && leaf <= leafExtended+8 {
		return 0
	}
	return subleaf
}

func hostCPUID(leaf, subleaf uint32) cpuidResult {
	key := [2]uint32{leaf, usedSubleaf(leaf, subleaf)}
	cpuidCache.Lock()
	defer cpuidCache.Unlock()
	r, ok := cpuidCache.results[key]
	if !ok {
		r[eax], r[ebx], r[ecx], r[edx] = cpuid(key[0], key[1])
		if len(cpuidCache.results) < cpuidCacheLimit {
			cpuidCache.results[key] = r
		}
	}
	return r
}

// hostHasLeaf matters because Intel answers a leaf that it lacks with another leaf's data.
func hostHasLeaf(leaf uint32) bool { return leaf <= hostCPUID(leaf&leafExtended, 0)[eax] }

func text(words ...uint32) string {
	var b []byte
	for _, w := range words {
		b = binary.LittleEndian.AppendUint32(b, w)
	}
	return strings.Trim(string(b), " \x00")
}

func vendor() string {
	r := hostCPUID(0, 0)
	return text(r[ebx], r[edx], r[ecx])
}

// FastLoop reports whether the loop instruction is as fast here as any other branch.
var FastLoop = sync.OnceValue(func() bool { return vendor() == "AuthenticAMD" || vendor() == "HygonGenuine" })

// Model returns the name of this machine's processor.
func Model() string {
	if !hostHasLeaf(leafBrand + 2) {
		return vendor()
	}
	var words []uint32
	for i := range uint32(3) {
		r := hostCPUID(leafBrand+i, 0)
		words = append(words, r[:]...)
	}
	return text(words...)
}
