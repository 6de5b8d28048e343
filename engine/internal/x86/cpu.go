package x86

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// CPU is the processor that a recorded program is shown. The zero value is this machine's, less what cannot be replayed.
type CPU struct{ limit level }

var cpuNames = map[string]level{"": 0, "native": 0, "x86-64-v2": v2, "x86-64-v3": v3, "x86-64-v4": v4}

// ParseCPU returns the processor with the given name. This machine must have all of its features.
func ParseCPU(name string) (CPU, error) {
	limit, ok := cpuNames[name]
	if !ok {
		return CPU{}, fmt.Errorf("unknown CPU %q: choose native, x86-64-v2, x86-64-v3 or x86-64-v4", name)
	}
	if lacks := Missing(featureNames(limit)); len(lacks) > 0 {
		return CPU{}, fmt.Errorf("this machine cannot run %s code: it lacks %s", name, strings.Join(lacks, ", "))
	}
	return CPU{limit}, nil
}

// featureNames lists the instruction sets up to a level.
func featureNames(limit level) (names []string) {
	for _, w := range featureWords {
		for _, f := range w.features {
			if f.level != always && f.level <= limit {
				names = append(names, f.name)
			}
		}
	}
	return names
}

func (c CPU) top() level {
	if c.limit == 0 {
		return recorded
	}
	return c.limit
}

// Features lists the instruction sets that the program is shown and that replay therefore needs.
func (c CPU) Features() []string {
	return slices.DeleteFunc(featureNames(min(c.top(), native)), func(name string) bool {
		return !hostHas(name) || name == "misalignsse" // a mode that AMD always offers and programs never ask for
	})
}

// Missing returns those of the features that this machine lacks.
func Missing(features []string) []string { return slices.DeleteFunc(slices.Clone(features), hostHas) }

func hostHas(name string) bool { return hostFeatures()[name] }

var hostFeatures = sync.OnceValue(func() map[string]bool {
	has := map[string]bool{}
	for _, w := range featureWords {
		if !hostHasLeaf(w.leaf) {
			continue
		}
		word := hostCPUID(w.leaf, w.subleaf)[w.register]
		for _, f := range w.features {
			has[f.name] = word>>f.bit&1 != 0
		}
	}
	// Vector instructions also need the kernel to have enabled their registers.
	var enabled uint64
	if has["osxsave"] {
		enabled = xgetbv()
	}
	for name := range has {
		if strings.HasPrefix(name, "avx") && enabled&avxStates != avxStates ||
			strings.HasPrefix(name, "avx512") && enabled&avx512States != avx512States {
			has[name] = false
		}
	}
	return has
})

// XCR0 returns the xsave components that the program is shown.
func (c CPU) XCR0() uint64 { return XCR0Of(c.Features()) }

// XCR0Of returns what XCR0 was for the processor that had the given Features.
func XCR0Of(features []string) uint64 {
	switch {
	case slices.Contains(features, "avx512f"):
		return avx512States
	case slices.Contains(features, "avx"):
		return avxStates
	}
	return sseStates
}

// Mask has the bits that the program is shown of one register of cpuid's answer.
type Mask struct {
	Leaf, Subleaf uint32
	Reg           Reg
	Shown         uint32
}

// HasSubleaves reports whether the answer to the mask's leaf depends on ecx.
func (m Mask) HasSubleaves() bool { return usedSubleaf(m.Leaf, 1) != 0 }

// Masks lists all that is hidden of cpuid's answers.
func (c CPU) Masks() []Mask {
	// The save area's size and offsets stay the machine's, as the kernel's signal frames have them.
	masks := []Mask{{leafXSave, 0, RAX, uint32(c.XCR0())}, {leafXSave, 0, RDX, 0}}
	for _, w := range featureWords {
		masks = append(masks, Mask{w.leaf, w.subleaf, AnswerRegs[w.register], c.shownBits(w)})
	}
	return masks
}

// shown takes out of the machine's answer to cpuid what the program is not to see.
func (c CPU) shown(leaf, subleaf uint32, r cpuidResult) cpuidResult {
	for _, m := range c.Masks() {
		if m.Leaf == leaf && m.Subleaf == usedSubleaf(leaf, subleaf) {
			r[slices.Index(AnswerRegs[:], m.Reg)] &= m.Shown
		}
	}
	return r
}

func (c CPU) shownBits(w featureWord) (shown uint32) {
	if w.open || c.limit == 0 {
		shown = ^shown
	}
	for _, f := range w.features {
		shown &^= 1 << f.bit
		if f.level <= c.top() {
			shown |= 1 << f.bit
		}
	}
	return shown
}
