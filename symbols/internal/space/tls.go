package space

import (
	"debug/elf"
	"errors"

	"github.com/ttd/ttd/symbols/internal/goruntime"
	"github.com/ttd/ttd/symbols/internal/machine"
)

var errNoStorage = errors.New("this thread has no thread-local storage for it yet")

// ThreadLocal returns the address of a thread's copy of what is at an offset in the module's TLS block.
//
// The program's block lies just below the thread pointer. A library's is wherever the loader put it,
// which the library's own code learns from words that the loader fills; so does this.
func (m *Module) ThreadLocal(t *machine.Thread, offset uint64) (uint64, error) {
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
	return 0, errors.New("unsupported kind of thread-local storage")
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
	slot, err := m.ThreadLocal(t, slot)
	if err != nil {
		return nil
	}
	return m.Runtime().Current(t, slot)
}
