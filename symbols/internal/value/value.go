// Package value reads and shows the values of C, C++ and Rust programs.
//
// A Value is a type and a place; nothing is read until it is needed. A step that fails gives a Value that
// carries the error, so steps can be chained and one bad member does not hide the others.
package value

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Process is where values live.
type Process struct {
	Memory machine.Memory
	Space  *space.Space

	present *Process // set if Memory is that of a kept value
}

// Value is an object of the program, or the result of a computation.
type Value struct {
	Type    *types.Type
	Process *Process
	Err     error // why the whole value is unavailable

	InMemory bool
	Address  uint64
	Data     []byte  // if it is not in memory
	Lost     []error // for each byte of Data, why it is unavailable; may be nil

	bitOffset, bits uint64 // of a bitfield
	indirect        bool   // it is the target of a pointer or reference, so it may be part of a derived object
}

// MaxBytes is the most that is read or assembled at once.
const MaxBytes = 1 << 20

// At returns the object at an address.
func (p *Process) At(t *types.Type, address uint64) Value {
	return Value{Type: t, Process: p, InMemory: true, Address: address}
}

// Of returns a value that has no address.
func (p *Process) Of(t *types.Type, data []byte) Value { return Value{Type: t, Process: p, Data: data} }

// Word returns an integer or pointer of up to 8 bytes.
func (p *Process) Word(t *types.Type, n uint64) Value { return p.Of(t, wire.Word(n)) }

// Failed returns a value that is unavailable.
func (p *Process) Failed(t *types.Type, why error) Value { return Value{Type: t, Process: p, Err: why} }

// Size returns how many bytes the value touches.
func (v Value) Size() uint64 {
	if v.bits != 0 {
		return (v.bitOffset + v.bits + 7) / 8
	}
	return v.Type.Size()
}

// Bits returns the width of a bitfield, and 0 for any other value.
func (v Value) Bits() uint64 { return v.bits }

// BitOffset returns how far into its first byte a bitfield begins.
func (v Value) BitOffset() uint64 { return v.bitOffset }

// Bytes reads the bytes that the value touches.
func (v Value) Bytes() ([]byte, error) { return v.read(v.Size()) }

func (v Value) read(size uint64) ([]byte, error) {
	switch {
	case v.Err != nil:
		return nil, v.Err
	case size > MaxBytes:
		return nil, fmt.Errorf("%d bytes are too many to read at once", size)
	case v.InMemory:
		data := make([]byte, size)
		return data, machine.Read(v.Process.Memory, v.Address, data)
	case size > uint64(len(v.Data)):
		return nil, dwarfexpr.ErrOptimisedOut
	}
	return v.Data[:size], cmp.Or(v.Lost[:min(size, uint64(len(v.Lost)))]...)
}

// Part returns what lies at an offset in the value, as some type.
func (v Value) Part(t *types.Type, offset uint64) Value {
	v.Type, v.bitOffset, v.bits, v.indirect = t, 0, 0, false
	v.Address += offset
	v.Data = v.Data[min(offset, uint64(len(v.Data))):]
	v.Lost = v.Lost[min(offset, uint64(len(v.Lost))):]
	return v
}

// Field returns a member or base of a struct.
func (v Value) Field(f types.Field) Value {
	if f.Locator != nil && v.Err == nil {
		if !v.InMemory {
			return v.Process.Failed(f.Type, dwarfexpr.ErrOptimisedOut)
		}
		address, err := (&dwarfexpr.Context{Memory: v.Process.Memory}).Number(f.Locator, v.Address)
		v = v.Process.At(f.Type, address)
		v.Err = err
		return v
	}
	v = v.Part(f.Type, f.Offset)
	v.bitOffset, v.bits = f.BitOffset, f.Bits
	return v
}

// maxNesting bounds walks through members and bases, which only damage makes deeper.
const maxNesting = 24

// maxSearched bounds how many members one walk looks at.
const maxSearched = 10_000

// Member finds a member by name, in anonymous members and bases too. In a Rust enum it looks in the current variant.
func (v Value) Member(name string) (Value, bool) {
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		name = "__" + name
	}
	if len(v.Type.Layout().Variants) > 0 {
		if v = v.Variant(); v.Err != nil {
			return v, true
		}
	}
	return v.search(func(f types.Field) bool { return f.Name == name }, isBase)
}

// Base finds the part of an object that is of a base class.
func (v Value) Base(class *types.Type) (Value, bool) {
	name := class.Underlying().Name
	return v.search(func(f types.Field) bool { return f.Base && f.Type.Underlying().Name == name }, isBase)
}

// search returns the first wanted field: its own, which those of an anonymous member are too, before any inside
// those that may be entered.
func (v Value) search(wanted, enter func(types.Field) bool) (Value, bool) {
	budget := maxSearched
	var in func(Value, int) (Value, bool)
	in = func(v Value, depth int) (Value, bool) {
		owners := v.withAnonymous(depth, &budget)
		for _, owner := range owners {
			if i := slices.IndexFunc(owner.Type.Layout().Fields, wanted); i >= 0 {
				return owner.Field(owner.Type.Layout().Fields[i]), true
			}
		}
		for _, owner := range owners {
			for _, f := range owner.Type.Layout().Fields {
				budget--
				if budget > 0 && depth < maxNesting && !isAnonymous(f) && enter(f) {
					if found, ok := in(owner.Field(f), depth+1); ok {
						return found, true
					}
				}
			}
		}
		return Value{}, false
	}
	return in(v, 0)
}

func isAnonymous(f types.Field) bool { return f.Name == "" && !f.Base }

// withAnonymous returns a value and its anonymous members, at any depth.
func (v Value) withAnonymous(depth int, budget *int) []Value {
	all := []Value{v}
	for _, f := range v.Type.Layout().Fields {
		if isAnonymous(f) && depth < maxNesting && *budget > 0 {
			*budget--
			all = append(all, v.Field(f).withAnonymous(depth+1, budget)...)
		}
	}
	return all
}

// Static returns the declaration of a static member of the value's class or of a base.
func (v Value) Static(name string) (found die.Entry) {
	declares := func(t *types.Type) bool {
		for _, e := range t.Layout().Statics {
			if e.Name() == name {
				found = e
			}
		}
		return found.Valid()
	}
	if !declares(v.Type) {
		v.search(func(f types.Field) bool { return f.Base && declares(f.Type) }, isBase)
	}
	return found
}

// MemberNames lists what Member would find.
func (v Value) MemberNames() (names []string) {
	v.search(func(f types.Field) bool { names = append(names, f.Name); return false }, isBase)
	return names
}

// Variant returns the current variant of a Rust enum.
func (v Value) Variant() Value {
	layout := v.Type.Layout()
	var tag []byte
	if layout.Discriminant != nil {
		var err error
		if tag, err = v.Field(*layout.Discriminant).Bytes(); err != nil {
			return v.Process.Failed(v.Type, err)
		}
	}
	chosen := v.Process.Failed(v.Type, errors.New("not a valid variant"))
	for _, variant := range layout.Variants {
		n := min(len(tag), len(variant.Tag))
		// A variant that cannot exist is listed all the same, with no tag or with one that another variant uses.
		if !slices.Equal(tag[:n], variant.Tag[:n]) || variant.Type.Uninhabited() {
			continue
		}
		if chosen = v.Field(variant.Field); variant.Tag != nil {
			break
		}
	}
	return chosen
}

// Target returns what a pointer or reference refers to.
func (v Value) Target() Value {
	address, err := v.Uint()
	if pointee, ok := err.(*Pointee); ok {
		return pointee.as(cmp.Or(v.Type.Underlying().Elem, types.VoidType))
	}
	target := v.Process.At(cmp.Or(v.Type.Underlying().Elem, types.VoidType), address)
	target.Err, target.indirect = err, true
	return target
}

// Referent returns what a C++ reference refers to, and any other value itself.
func (v Value) Referent() Value {
	if v.Type.Is(types.Reference) {
		return v.Target()
	}
	return v
}

// Element returns an element of an array.
func (v Value) Element(i uint64) Value {
	elem := v.Type.Underlying().Elem
	return v.Part(elem, i*elem.Size())
}

// Check returns an error if the value is in memory that cannot be read.
func (v Value) Check() error {
	_, err := v.read(min(v.Size(), 1))
	if _, unreadable := errors.AsType[machine.Unreadable](err); unreadable {
		return err
	}
	return nil
}
