package space

import (
	"debug/elf"
	"errors"

	"github.com/ttd/ttd/symbols/internal/goruntime"
	"github.com/ttd/ttd/symbols/internal/machine"
)

var errNoStorage = errors.New("this thread has no thread-local storage for it yet")

// ThreadLocal returns the address of a thread's copy of what is at an offset in a module's TLS block.
//
// The program's block lies just below the thread pointer. A library's is wherever the loader put it,
// which the library's own code learns from words that the loader fills; so does this.
func (s *Space) ThreadLocal(m *Module, t *machine.Thread, offset uint64) (uint64, error) {
	if m.TLS == nil || t.FSBase == 0 {
		return 0, errNoStorage
	}
	if m.Main() {
		padding := -(m.TLS.Vaddr + m.TLS.Memsz) & (max(m.TLS.Align, 1) - 1)
		return t.FSBase - m.TLS.Memsz - padding + offset, nil
	}
	for _, r := range m.Relocations() {
		if !r.Own || r.Type != elf.R_X86_64_TPOFF64 && r.Type != elf.R_X86_64_DTPMOD64 {
			continue
		}
		word, err := machine.Word(t, r.Slot+m.Bias)
		if err != nil || word == 0 {
			return 0, errNoStorage
		}
		if r.Type == elf.R_X86_64_TPOFF64 {
			return t.FSBase + word - r.Target + offset, nil
		}
		block, err := dynamicBlock(t, word)
		return block + offset, err
	}
	module := s.moduleID(m, t)
	if module == 0 {
		return 0, errors.New("unsupported kind of thread-local storage")
	}
	block, err := dynamicBlock(t, module)
	return block + offset, err
}

// moduleID asks the loader's list for the slot of a module whose code does not tell, or returns 0.
// glibc exports, for debuggers, where in its struct link_map the number is. No other C library does.
func (s *Space) moduleID(m *Module, t *machine.Thread) uint64 {
	const mapInDebug, offsetInField, dynamicInMap, nextInMap, maxLibraries = 8, 8, 16, 24, 10000
	word := func(address uint64) uint64 {
		value, _ := machine.Word(t, address)
		return value
	}
	offset, err := machine.Uint(t, s.addressOf("_thread_db_link_map_l_tls_modid")+offsetInField, 4)
	entry := word(s.addressOf("_r_debug") + mapInDebug)
	for n := 0; err == nil && entry != 0 && n < maxLibraries; n++ {
		if s.At(word(entry+dynamicInMap)) == m {
			return word(entry + offset)
		}
		entry = word(entry + nextInMap)
	}
	return 0
}

func (s *Space) addressOf(symbol string) uint64 {
	for _, m := range s.Modules() {
		if found := m.Lookup(symbol); len(found) > 0 {
			return found[0].Address + m.Bias
		}
	}
	return 0
}

// dynamicBlock looks a module up in glibc's per-thread vector, whose length is in the slot before the first.
func dynamicBlock(t *machine.Thread, module uint64) (uint64, error) {
	const slotSize, unallocated = 16, ^uint64(0)
	vector, _ := machine.Word(t, t.FSBase+8)
	length, _ := machine.Word(t, vector-slotSize)
	block, _ := machine.Word(t, vector+module*slotSize)
	if module > length || block == 0 || block == unallocated {
		return 0, errNoStorage
	}
	return block, nil
}

// Goroutine returns the goroutine that a thread runs or serves, or nil.
func (s *Space) Goroutine(t *machine.Thread) *goruntime.G {
	m := s.Go()
	if m == nil || m.Runtime() == nil || t.FSBase == 0 {
		return nil
	}
	slot, inBlock := m.Runtime().SlotOffset()
	if !inBlock {
		return m.Runtime().Current(t, t.FSBase+slot)
	}
	slot, err := s.ThreadLocal(m, t, slot)
	if err != nil {
		return nil
	}
	return m.Runtime().Current(t, slot)
}
