package symbols

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/symbols/internal/object"
)

// Module is an ELF file as loaded. Two are equal if they are the same content at the same addresses.
type Module struct {
	Range
	Path string // as recorded

	cache *Cache
	file  *object.File
	bias  uint64
}

// Modules lists the loaded files, the main program first.
func (p *Program) Modules() (modules []Module) {
	defer p.cache.guard(nil)
	for _, m := range p.space.Modules() {
		modules = append(modules, Module{Range{m.Start, m.End}, p.pathAt(m.Start), p.cache, m.File.File, m.Bias})
	}
	return modules
}

// Definition is an ELF symbol that names a function.
type Definition struct {
	Range
	Mangled  string // with no version
	Global   bool
	Indirect bool // the code chooses an implementation
}

// Definitions returns the functions whose mangled names are wanted, by address, and some of them twice. It reads no DWARF,
// and a separate debug file only for a module that has no symbols at all. wanted must not keep the name.
func (m Module) Definitions(wanted func(name []byte) bool) (found []Definition) {
	defer m.cache.guard(nil)
	m.file.EachFunction(func(name []byte, s object.Symbol) {
		if start := s.Address + m.bias; wanted(name) {
			found = append(found, Definition{Range{start, start + s.Size}, string(name), s.Global, s.Kind == object.Indirect})
		}
	})
	slices.SortStableFunc(found, func(a, b Definition) int { return cmp.Compare(a.Start, b.Start) })
	return found
}
