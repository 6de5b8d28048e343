package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/abi"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// pass converts an argument to its parameter's type.
func (s *Scope) pass(v value.Value, t *types.Type) (value.Value, error) {
	switch {
	case v.Err != nil:
		return v, v.Err
	case t.Is(types.Reference):
		return s.passReference(v, t)
	case t.Is(types.Pointer):
		return s.passPointer(v, t)
	case t.Is(types.Struct):
		return s.passObject(v, t)
	case sameType(v.Type, t):
		return v, nil
	case t.Is(types.Float) && t.Size() > 8:
		x, err := Decay(v).Float()
		return s.Of(t, widenFloat(x, strings.Contains(t.Underlying().Name, "128"))), err
	}
	v, err := s.convert(Decay(v), t)
	v.Type = t
	return v, err
}

// widenFloat encodes a double as the x87's long double, or as a float of 128 bits.
func widenFloat(x float64, quad bool) []byte {
	const bias, special, leadingOne = 16382, 0x7fff, 1 << 63
	var mantissa, top uint64
	switch fraction, exponent := math.Frexp(math.Abs(x)); {
	case math.IsNaN(x):
		mantissa, top = leadingOne|leadingOne>>1, special
	case math.IsInf(x, 0):
		mantissa, top = leadingOne, special
	case x != 0:
		mantissa, top = uint64(math.Ldexp(fraction, 53))<<11, uint64(exponent+bias)
	}
	if math.Signbit(x) {
		top |= 1 << 15
	}
	if quad { // its leading one is implied
		return slices.Concat(wire.Word(mantissa<<49), wire.Word(top<<48|mantissa<<1>>16))
	}
	return slices.Concat(wire.Word(mantissa), wire.Word(top))
}

func (s *Scope) passReference(v value.Value, t *types.Type) (_ value.Value, err error) {
	elem := t.Underlying().Elem
	if base, ok := v.Base(elem); ok {
		v = base
	} else if !sameType(v.Type, elem) {
		v, err = s.pass(v, elem)
	}
	if err == nil {
		v, err = s.addressable(v)
	}
	return s.Word(t, v.Address), err
}

func (s *Scope) passPointer(v value.Value, t *types.Type) (_ value.Value, err error) {
	if takesAddress(v, t) || v.Type.Is(types.Array) {
		if v, err = s.addressable(v); err != nil {
			return v, err
		}
		v = s.Word(types.PointerTo(v.Type), v.Address)
	}
	v = Decay(v)
	address, err := v.Uint()
	if v.Type.Is(types.Pointer) && address != 0 && t.Underlying().Elem.Is(types.Struct) {
		if base, ok := v.Target().Base(t.Underlying().Elem); ok {
			address, err = base.Address, base.Err
		}
	}
	return s.Word(t, address), err
}

func (s *Scope) passObject(v value.Value, t *types.Type) (value.Value, error) {
	if base, ok := v.Base(t); ok {
		v = base
	}
	switch name := template(t); {
	case name == "std::basic_string" && (isText(v) || s.hasByteCharacters(v)):
		return s.newString(v, t)
	case sameType(v.Type, t) && abi.HasIdentity(t):
		return s.copyObject(v)
	case sameType(v.Type, t):
		return v, nil
	case name == "std::basic_string_view":
		start, length, err := s.extent(v)
		return s.build(t, map[string]uint64{"_M_str": start, "_M_len": length}, err)
	case isSlice(t):
		start, length, err := s.extent(v)
		return s.build(t, map[string]uint64{"data_ptr": start, "length": length}, err)
	}
	return v, fmt.Errorf("cannot convert %s to %s", v.Type, t)
}

func (s *Scope) hasByteCharacters(v value.Value) bool {
	first, _, ok := elements(v)
	return ok && first.Size() == 1
}

// extent returns where the elements of a string, array or vector are, and how many. A C string's zero is left out.
func (s *Scope) extent(v value.Value) (start, length uint64, err error) {
	if first, count, ok := elements(v); ok && !isText(v) {
		return first.Address, count, first.Err
	}
	pointer, err := s.passPointer(v, types.PointerTo(types.Char))
	if err != nil {
		return 0, 0, err
	}
	start, _ = pointer.Uint()
	if v.Type.Is(types.Array) && !v.InMemory {
		return start, v.Size() - 1, nil
	}
	text, cut, err := pointer.String(value.MaxBytes)
	if cut {
		err = errTooLong
	}
	return start, uint64(len(text)), err
}

var errTooLong = errors.New("the string is too long to pass")

// build makes a struct of words, unless there has been an error.
func (s *Scope) build(t *types.Type, words map[string]uint64, err error) (value.Value, error) {
	v := s.Of(t, make([]byte, t.Size()))
	for name, word := range words {
		member, ok := s.At(t, 0).Member(name)
		if !ok || member.Address+8 > t.Size() {
			return v, fmt.Errorf("the layout of %s is not known", t)
		}
		copy(v.Data[member.Address:], wire.Word(word))
	}
	return v, err
}

// newString makes libstdc++'s string. Its text is from malloc, as the callee may free it.
func (s *Scope) newString(v value.Value, t *types.Type) (value.Value, error) {
	const size, leastCapacity = 32, 16
	start, length, err := s.extent(v)
	if err != nil {
		return v, err
	} else if t.Size() != size {
		return v, fmt.Errorf("the layout of %s is not known", t)
	}
	text, err := s.At(types.ArrayOf(types.Char, int64(length)), start).Bytes()
	if err != nil {
		return v, err
	}
	capacity := max(length, leastCapacity)
	address, err := s.malloc(capacity + 1)
	if err == nil {
		err = s.Caller.WriteMemory(address, append(text, 0))
	}
	if err != nil {
		return v, err
	}
	return s.store(s.Of(t, slices.Concat(wire.Word(address), wire.Word(length), wire.Word(capacity), wire.Word(0))))
}

func (s *Scope) malloc(size uint64) (uint64, error) {
	for _, name := range []string{"_Znwm", "malloc"} { // operator new, which the program may have replaced
		for _, m := range s.Space.Modules() {
			if found := m.Lookup(name); len(found) > 0 {
				allocate := callee{entry: found[0].Address + m.Bias, result: types.Size, parameters: []*types.Type{types.Size}}
				block, err := s.run(allocate, []value.Value{s.Word(types.Size, size)})
				if err != nil {
					return 0, err
				}
				return block.Uint()
			}
		}
	}
	return 0, errors.New("the program has no malloc to make a string with")
}

// copyObject copies an object as C++ would for a parameter.
func (s *Scope) copyObject(v value.Value) (value.Value, error) {
	if s.isTemporary(v) {
		return v, nil
	}
	address, err := s.Caller.Allocate(v.Size())
	if err != nil {
		return v, err
	}
	fresh := s.At(v.Type, address)
	if constructor, ok := s.copyConstructor(fresh); ok && constructor.entry != 0 {
		_, err := s.run(constructor, []value.Value{v})
		return fresh, err
	} else if !s.copiesBytes(v, 0) {
		return v, fmt.Errorf("the copy constructor of %s has no code of its own", v.Type)
	}
	return s.store(v)
}

func (s *Scope) isTemporary(v value.Value) bool {
	for _, result := range s.called {
		if v.InMemory && result.InMemory && result.Address == v.Address && sameType(result.Type, v.Type) {
			return true
		}
	}
	return false
}

func (s *Scope) copyConstructor(object value.Value) (callee, bool) {
	for _, c := range s.ownMethods(object, names.Plain(object.Type.Underlying().Entry.Name())) {
		if p := c.written(); len(p) == 1 && p[0].Is(types.Reference) && isConst(p[0].Underlying().Elem) && sameType(p[0].Underlying().Elem, object.Type) {
			return c, true
		}
	}
	return callee{}, false
}

// copiesBytes reports whether no part of an object has a copy constructor to run.
func (s *Scope) copiesBytes(v value.Value, depth int) bool {
	const maxDepth = 24
	if v.Type.Is(types.Array) {
		return s.copiesBytes(v.Element(0), depth+1)
	} else if !abi.HasIdentity(v.Type) {
		return true
	}
	_, hasConstructor := s.copyConstructor(v)
	return !hasConstructor && depth < maxDepth &&
		!slices.ContainsFunc(v.Type.Layout().Fields, func(f types.Field) bool { return !s.copiesBytes(v.Field(f), depth+1) })
}
