package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
)

// EachFunction shows the functions of the file's own symbol tables, in no order, and perhaps twice. The name is good
// only during the call. It builds no table, which for a compiler's libraries would take a second.
func (f *File) EachFunction(visit func(name []byte, s Symbol)) {
	if !f.Has(".symtab") && !f.Has(".dynsym") && f.Debug() != nil {
		f = f.Debug()
	}
	for _, sections := range [][2]string{{".dynsym", ".dynstr"}, {".symtab", ".strtab"}} {
		names, le := f.readSection(sections[1]), binary.LittleEndian
		for table := f.readSection(sections[0]); len(table) >= elf.Sym64Size; table = table[elf.Sym64Size:] {
			at, info, section := le.Uint32(table), table[4], elf.SectionIndex(le.Uint16(table[6:]))
			s := Symbol{Address: le.Uint64(table[8:]), Size: le.Uint64(table[16:]), Kind: Function, Global: elf.ST_BIND(info) != elf.STB_LOCAL}
			if elf.ST_TYPE(info) == elf.STT_GNU_IFUNC {
				s.Kind = Indirect
			} else if elf.ST_TYPE(info) != elf.STT_FUNC {
				continue
			}
			if section != elf.SHN_UNDEF && int(at) < len(names) {
				name, _, _ := bytes.Cut(names[at:], []byte{0})
				name, _, _ = bytes.Cut(name, []byte("@"))
				visit(name, s)
			}
		}
	}
}
