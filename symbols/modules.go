package symbols

import (
	"iter"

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

// Definitions yields the module's functions by address, under each of their names. It reads no DWARF.
func (m Module) Definitions() iter.Seq[Definition] {
	symbols := func() []object.Symbol {
		defer m.cache.guard(nil)
		return m.file.Symbols()
	}()
	return func(yield func(Definition) bool) {
		for _, s := range symbols {
			code := Range{s.Address + m.bias, s.End() + m.bias}
			if s.IsCode() && s.Kind != object.Stub && !yield(Definition{code, s.Raw, s.Global, s.Kind == object.Indirect}) {
				return
			}
		}
	}
}
