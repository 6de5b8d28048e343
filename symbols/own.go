package symbols

import (
	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/internal/space"
)

// IsOwn reports whether a location is in the program's own code: not in a language's library or runtime, inlined or
// not, nor in the loader, a sanitizer or one of the system's shared libraries. Options.Own adjusts that.
func (p *Program) IsOwn(l Location) bool {
	defer p.cache.guard(nil)
	return p.cache.isOwn(p.space.At(l.PC), l)
}

func (c *Cache) isOwn(m *space.Module, l Location) bool {
	code := own.Code{Function: l.Function, File: l.File, Module: l.Module}
	if m != nil && !own.IsSystemModule(l.Module) {
		code.GoRoot, code.Mixed, code.Rust = m.GoRoot(), m.Mixed(), m.Rust()
	}
	return c.own.Owns(code)
}

// IsOwn reports whether the frame is in the program's own code.
func (f *Frame) IsOwn() bool {
	inFile := f.Module != "" // else it is generated code, or where unwinding has gone astray
	return inFile && !f.Signal && f.stack.program.IsOwn(f.Location)
}

// IsVeiled reports whether code at pc that comes from a file is a library's with no source at hand, in a module that
// may have own code as well.
func (p *Program) IsVeiled(pc uint64, file string) bool {
	defer p.cache.guard(nil)
	m := p.space.At(pc)
	if m == nil || file == "" || own.IsSystemModule(m.Path) {
		return false
	}
	return !p.HasSource(file) && !p.IsOwn(Location{PC: pc, File: file, Module: m.Path})
}

// OwnStatements returns up to limit addresses of statements from own files in the module that holds pc, those that
// were linked nearest first.
func (p *Program) OwnStatements(pc uint64, limit int) []uint64 {
	defer p.cache.guard(nil)
	m := p.space.At(pc)
	if m == nil {
		return nil
	}
	owned := map[string]bool{}
	found := m.Info().StatementsNear(pc-m.Bias, limit, func(file string) bool {
		if _, known := owned[file]; !known {
			owned[file] = p.IsOwn(Location{PC: pc, File: file, Module: m.Path})
		}
		return owned[file]
	})
	for i := range found {
		found[i] += m.Bias
	}
	return found
}
