package value

import (
	"debug/dwarf"
	"regexp"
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
	if t := class.find(); t != nil {
		whole := v.Process.At(t, class.object)
		// In a base's constructor or destructor the object is, for now, less than the pointer's type says.
		if _, derives := whole.Base(v.Type); derives {
			return whole
		}
	}
	return v
}

// derivedClass returns the class that the value's vtable belongs to, if that is not the value's own.
func (v Value) derivedClass() (class, bool) {
	t := v.Type.Underlying()
	if !v.indirect || v.Err != nil || t.Kind != types.Struct || t.Language == debuginfo.Rust || t.Language == debuginfo.Go {
		return class{}, false
	}
	mayHaveVtable := func(f types.Field) bool { return f.IsVptr() || f.Base && f.Type.Incomplete() }
	if _, ok := v.search(mayHaveVtable, func(f types.Field) bool { return f.Base }); !ok && !t.Incomplete() {
		return class{}, false
	}
	c, ok := v.Process.classAt(v.Address)
	return c, ok && canonical(c.name) != canonical(t.Name)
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
			if e.Tag() != dwarf.TagTypedef && canonical(debuginfo.QualifiedName(e)) == canonical(c.name) {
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

var (
	numberSuffix = regexp.MustCompile(`\b(\d+)[uUlL]+\b`)
	integerWords = strings.NewReplacer("(anonymous namespace)::", "", "long long unsigned int", "unsigned long long",
		"long unsigned int", "unsigned long", "short unsigned int", "unsigned short", "long int", "long", "short int", "short")
)

// canonical removes the ways in which compilers and the demangler spell one class differently.
func canonical(name string) string {
	return names.Compact(numberSuffix.ReplaceAllString(integerWords.Replace(name), "$1"))
}
