package object

import (
	"bytes"
	"debug/elf"
	"slices"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// Relocation is a word that the dynamic loader fills.
type Relocation struct {
	Slot   uint64
	Type   elf.R_X86_64
	Name   string
	Target uint64 // the symbol's value plus the addend
	Own    bool   // the target is defined in this file
}

// Relocations returns the dynamic relocations, apart from the plain relative ones.
func (f *File) Relocations() []Relocation { return f.relocations() }

func (f *File) readRelocations() []Relocation {
	symbols, _ := f.elf.DynamicSymbols() // readSymbols reports the damage
	var out []Relocation
	for _, section := range []string{".rela.dyn", ".rela.plt"} {
		for c := wire.At(f.Section(section), 0); c.More(); {
			slot, info, addend := c.Uint(8), c.Uint(8), c.Uint(8)
			r := Relocation{Slot: slot, Type: elf.R_X86_64(elf.R_TYPE64(info)), Target: addend, Own: true}
			if n := int(elf.R_SYM64(info)); n > 0 && n <= len(symbols) {
				s := symbols[n-1]
				r.Name, r.Target, r.Own = s.Name, s.Value+addend, s.Section != elf.SHN_UNDEF
			}
			if r.Type != elf.R_X86_64_RELATIVE && !c.Bad {
				out = append(out, r)
			}
		}
	}
	return out
}

var stubSections = []string{".plt", ".plt.sec", ".plt.got", ".iplt"}

// StubSection returns the bounds of the PLT section that holds an address.
func (f *File) StubSection(address uint64) (start, end uint64, ok bool) {
	for _, name := range stubSections {
		if s := f.header(name); s != nil && address-s.Addr < s.Size {
			return s.Addr, s.Addr + s.Size, true
		}
	}
	return 0, 0, false
}

// stubs names each PLT entry after the relocation of the slot that it jumps through.
func (f *File) stubs(known []Symbol) []Symbol {
	targets := f.slotNames(known)
	jumpThroughSlot := []byte{0xff, 0x25}
	var out []Symbol
	for _, name := range stubSections {
		section, code := f.header(name), f.Section(name)
		size := 16
		if len(code) > 8 && bytes.HasPrefix(code, jumpThroughSlot) && bytes.HasPrefix(code[6:], []byte{0x66, 0x90}) {
			size = 8 // a jump and a two-byte nop
		}
		for at := 0; at+size <= len(code); at += size {
			jump := bytes.Index(code[at:at+size], jumpThroughSlot)
			if jump < 0 {
				continue
			}
			c := wire.At(code, uint64(at+jump+2))
			distance := c.Int(4)
			if target := targets[section.Addr+uint64(c.Pos)+uint64(distance)]; target != "" {
				start := section.Addr + uint64(at)
				out = append(out, Symbol{Raw: target + "@plt", Address: start, Size: uint64(size), end: start + uint64(size), Kind: Stub})
			}
		}
	}
	return out
}

func (f *File) slotNames(known []Symbol) map[uint64]string {
	choosers := map[uint64]Symbol{}
	for _, s := range known {
		if other, seen := choosers[s.Address]; s.Kind == Indirect && (!seen || aliasRank(s) < aliasRank(other)) {
			choosers[s.Address] = s
		}
	}
	slots := map[uint64]string{}
	for _, r := range f.Relocations() {
		slots[r.Slot] = r.Name
		if r.Type == elf.R_X86_64_IRELATIVE {
			slots[r.Slot] = choosers[r.Target].Raw
		}
	}
	return slots
}

// Implementations returns the functions that an Indirect symbol chooses among: the code whose address it takes.
func (f *File) Implementations(chooser Symbol) []uint64 {
	const rexW, lea, ripRelative, length = 0x48, 0x8d, 0x05, 7
	code := f.Read(chooser.Address, chooser.Size)
	var found []uint64
	for at := 0; at+length <= len(code); at++ {
		if code[at]&^4 == rexW && code[at+1] == lea && code[at+2]&0xc7 == ripRelative {
			c := wire.At(code, uint64(at+3))
			target := chooser.Address + uint64(at+length) + uint64(c.Int(4))
			if f.IsCode(target) && !slices.Contains(found, target) {
				found = append(found, target)
			}
		}
	}
	return found
}
