package value

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/types"
)

// Dynamic returns the whole object, if the value is a C++ base that was reached through a pointer or reference.
func (v Value) Dynamic() Value {
	class, ok := v.derivedClass()
	v.indirect = false
	if !ok {
		return v
	}
	t := class.find()
	if t == nil && cppReader(class.name) != nil {
		return v.Process.At(types.Opaque(class.name, debuginfo.CPlusPlus, 0), class.object)
	} else if t == nil {
		return v
	}
	whole := v.Process.At(t, class.object)
	_, derives := whole.Base(v.Type)
	_, mayDerive := whole.search(isUnknownBase, isBase)
	// In a base's constructor or destructor the object is, for now, less than the pointer's type says.
	_, less := v.Base(t)
	if derives || mayDerive && !less {
		return whole
	}
	return v
}

func isBase(f types.Field) bool        { return f.Base }
func isUnknownBase(f types.Field) bool { return f.Base && f.Type.Incomplete() }

// derivedClass returns the class that the value's vtable belongs to, if that is not the value's own.
func (v Value) derivedClass() (class, bool) {
	t := v.Type.Underlying()
	if !v.indirect || v.Err != nil || t.Kind != types.Struct || t.Language == debuginfo.Rust || t.Language == debuginfo.Go {
		return class{}, false
	}
	mayHaveVtable := func(f types.Field) bool { return f.IsVptr() || isUnknownBase(f) }
	if _, ok := v.search(mayHaveVtable, isBase); !ok && !t.Incomplete() {
		return class{}, false
	}
	c, ok := v.Process.classAt(v.Address)
	return c, ok && names.Canonical(c.name) != names.Canonical(t.Name)
}

// class is what a vtable pointer says about its object.
type class struct {
	name   string
	object uint64 // where the whole object starts

	process    *Process
	module     *space.Module
	start, end uint64 // of the vtable
}

// classAt reads the vtable pointer at an address.
func (p *Process) classAt(address uint64) (class, bool) {
	const offsetToTop = 16 // how far before the functions the ABI keeps it
	vptr, err := machine.Word(p.Memory, address)
	if err != nil {
		return class{}, false
	}
	symbol, start, ok := p.Space.SymbolAt(vptr - offsetToTop)
	if !ok || !strings.HasPrefix(symbol.Raw, "_ZTV") {
		return class{}, false
	}
	offset, err := machine.Word(p.Memory, vptr-offsetToTop)
	return class{
		name: strings.TrimPrefix(symbol.Name(), "vtable for "), object: address + offset,
		process: p, module: p.Space.At(start), start: start, end: start + symbol.Size,
	}, err == nil && int64(offset) <= 0
}

// find returns the class's type, or nil. One of its own virtual functions leads there even if the class is local,
// or DWARF spells its template arguments otherwise than the symbol does.
func (c class) find() *types.Type {
	const maxSlots = 1024
	for slot := c.start; slot < min(c.end, c.start+maxSlots*8); slot += 8 {
		code, _ := machine.Word(c.process.Memory, slot)
		symbol, _, _ := c.process.Space.SymbolAt(code)
		if method, own := strings.CutPrefix(symbol.Name(), c.name+"::"); own && !strings.Contains(method, "::") {
			if t := c.process.classOfMethod(code); t != nil && !t.Incomplete() && names.Base(t.Name) == names.Base(c.name) {
				return t
			}
		}
	}
	for _, m := range slices.Compact([]*space.Module{c.module, c.process.Space.Modules()[0]}) {
		for _, e := range m.Info().Lookup(debuginfo.Types, names.Base(c.name)) {
			if e.Tag() != dwarf.TagTypedef && names.Canonical(debuginfo.QualifiedName(e)) == names.Canonical(c.name) {
				return m.Types().Read(e)
			}
		}
	}
	return nil
}

// classOfMethod returns the class that declares the function at an address, or nil.
func (p *Process) classOfMethod(code uint64) *types.Type {
	if m := p.Space.At(code); m != nil {
		if f := m.Info().FunctionAt(code - m.Bias); f != nil {
			if t := m.Types().Read(f.DIE.Declaration().Parent()); t.Is(types.Struct) {
				return t.Underlying()
			}
		}
	}
	return nil
}
