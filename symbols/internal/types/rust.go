package types

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Uninhabited reports whether no value of a Rust type can exist, as for an enum with no variants.
func (t *Type) Uninhabited() bool { return uninhabited(t, map[*Type]bool{}) }

func uninhabited(t *Type, known map[*Type]bool) bool {
	t = t.Underlying()
	if answer, ok := known[t]; ok {
		return answer
	}
	known[t] = false // damage can make a type hold itself
	l := t.Layout()
	switch {
	case t.Kind == Array:
		known[t] = t.Count > 0 && uninhabited(t.Elem, known)
	case l.Tagged:
		known[t] = !slices.ContainsFunc(l.Variants, func(v Variant) bool { return !uninhabited(v.Type, known) })
	case t.Kind == Struct && !t.IsUnion():
		known[t] = slices.ContainsFunc(l.Fields, func(f Field) bool { return uninhabited(f.Type, known) })
	default:
		known[t] = t.Name == "!"
	}
	return known[t]
}

// IsDyn reports whether the type is a Rust trait object.
func (t *Type) IsDyn() bool {
	return strings.HasPrefix(strings.TrimPrefix(t.Underlying().Name, "("), "dyn ")
}

// WithTail returns an unsized Rust struct with its last field given a type of some alignment.
func (t *Type) WithTail(tail *Type, align uint64) *Type {
	sized, layout := *t.Underlying(), *t.Layout()
	layout.Fields = slices.Clone(layout.Fields)
	last := &layout.Fields[len(layout.Fields)-1]
	last.Type, last.Offset = tail, AlignUp(last.Offset, align)
	sized.align = max(sized.align, align)
	sized.size = AlignUp(last.Offset+tail.Size(), sized.align)
	sized.layout = func() *Layout { return &layout }
	return &sized
}

// AlignUp rounds an offset up to a multiple of align.
func AlignUp(offset, align uint64) uint64 {
	align = max(align, 1)
	return (offset + align - 1) / align * align
}

// Implementer returns the type whose Rust vtable is at an address of the file, or nil.
func (r *Reader) Implementer(vtable uint64) *Type {
	if e := r.vtables()[vtable]; e.Valid() {
		return r.Read(e)
	}
	return nil
}

func (r *Reader) findVtables() map[uint64]die.Entry {
	const opAddr, opAddrx = 0x03, 0xa1
	all := map[uint64]die.Entry{}
	for _, e := range r.info.Lookup(debuginfo.Variables, "{vtable}") {
		var address uint64
		switch c := wire.At(e.Attr(dwarf.AttrLocation).Bytes, 0); c.Byte() {
		case opAddr:
			address = c.Uint(8)
		case opAddrx:
			address = e.Unit.IndexedAddress(c.ULEB())
		default:
			continue
		}
		self := e.Type().Attr(dwarf.AttrContainingType).Entry()
		if other, shared := all[address]; shared && debuginfo.QualifiedName(other) != debuginfo.QualifiedName(self) {
			self = die.Entry{} // the optimiser merged the vtables of two types, so it could be either
		}
		all[address] = self
	}
	return all
}
