package symbols

import (
	"github.com/ttd/ttd/symbols/internal/own"
)

// IsOwn reports whether a location is in the program's own code: not in a language's library or runtime, inlined or
// not, nor in the loader, a sanitizer or one of the system's shared libraries. Options.Own adjusts that.
func (p *Program) IsOwn(l Location) bool {
	defer p.cache.guard(nil)
	code := own.Code{Function: l.Function, File: l.File, Module: l.Module}
	if m := p.space.At(l.PC); m != nil && !own.IsSystemModule(l.Module) {
		code.GoRoot, code.Mixed, code.Rust = m.GoRoot(), m.Mixed(), m.Rust()
	}
	return p.cache.own.Owns(code)
}

// IsOwn reports whether the frame is in the program's own code.
func (f *Frame) IsOwn() bool {
	inFile := f.Module != "" // else it is generated code, or where unwinding has gone astray
	return inFile && !f.Signal && f.stack.program.IsOwn(f.Location)
}
