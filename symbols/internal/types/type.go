// Package types models the types of C, C++ and Rust, and reads them from DWARF.
package types

import (
	"fmt"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
)

// Kind is the shape of a type.
type Kind uint8

// The kinds.
const (
	Unsupported Kind = iota
	Void
	Bool
	Integer
	Character // an integer that is shown with its letter
	Float
	Complex
	Enum
	Pointer
	Reference
	Array
	Struct // or class, union, tuple or Rust enum
	Function
	Bytes     // memory with no type, shown in hex
	Typedef   // another name for Elem
	Qualified // Elem with the qualifier Name
)

// Type is immutable, and safe for concurrent use.
type Type struct {
	Kind     Kind
	Name     string // qualified, with no "struct" before it
	Language debuginfo.Language
	Signed   bool
	Lone     bool  // a pointer that stands for an iterator whose neighbours lie elsewhere
	Elem     *Type // what is pointed to, repeated, renamed or returned
	// Count is an array's length, or -1 if that is unknown or is given by Bound.
	Count       int64
	Bound       Bound
	Enumerators []Enumerator
	Parameters  []*Type
	Entry       die.Entry // what it was read from, if anything

	size     uint64
	align    uint64 // only if the source asked for one
	keyword  string
	layout   func() *Layout
	complete func() *Type // finds the definition of a type that is only declared
}

// Bound is the length of a variable-length array, less Extra.
type Bound struct {
	die.Value
	Extra int64
}

// Enumerator is a named value of an enum.
type Enumerator struct {
	Name  string
	Value [16]byte
}

// Layout is the inside of a Struct.
type Layout struct {
	Fields    []Field
	Statics   []die.Entry
	Arguments []*Type  // of its template
	Numbers   []uint64 // the arguments that are no types
	// A Rust enum is whichever of the Variants the Discriminant selects.
	Tagged       bool
	Variants     []Variant
	Discriminant *Field
	Dereferenced *Type // what its operator* returns, or nil
}

// Field is a data member or a base class.
type Field struct {
	Name       string // empty for an anonymous member
	Type       *Type
	Offset     uint64
	Locator    []byte // computes a virtual base's address from the object's
	BitOffset  uint64 // below 8
	Bits       uint64 // 0 unless it is a bitfield
	Base       bool
	Artificial bool
}

// Vptr is the name given to a C++ object's pointer to its vtable, for which each compiler has another.
const Vptr = "_vptr"

// IsVptr reports whether the field points to a vtable.
func (f Field) IsVptr() bool { return f.Artificial && f.Name == Vptr }

// Label returns the field's name as it is shown: a base's in angle brackets, and a Rust tuple's as its number.
func (f Field) Label() string {
	if f.Base {
		return "<" + f.Type.String() + ">"
	}
	if number, ok := strings.CutPrefix(f.Name, "__"); ok && strings.Trim(number, "0123456789") == "" {
		return number
	}
	return f.Name
}

// Variant is one form of a Rust enum.
type Variant struct {
	Field
	Tag []byte // nil for the variant that takes every other value
}

// Underlying returns the type without typedefs and qualifiers, and defined if it can be.
func (t *Type) Underlying() *Type {
	for t.Kind == Typedef || t.Kind == Qualified {
		t = t.Elem
	}
	if t.complete != nil {
		return t.complete()
	}
	return t
}

// Size returns the size in bytes, which is 0 if it is unknown.
func (t *Type) Size() uint64 {
	if t = t.Underlying(); t.Kind == Array {
		return uint64(max(t.Count, 0)) * t.Elem.Size()
	}
	return t.size
}

// Align returns the alignment that the type has as a member.
func (t *Type) Align() uint64 { return t.alignment(8) }

func (t *Type) alignment(depth int) uint64 {
	switch t = t.Underlying(); {
	case t.align != 0:
		return t.align
	case t.Kind == Array:
		return t.Elem.alignment(depth)
	case t.Kind == Complex:
		return max(t.size/2, 1)
	case t.Kind != Struct || depth == 0:
		return min(max(t.size&-t.size, 1), 16)
	}
	align := uint64(1)
	for _, f := range t.Layout().Fields {
		align = max(align, f.Type.alignment(depth-1))
	}
	return min(align, max(t.size&-t.size, 1))
}

// Incomplete reports whether a struct or enum has no definition.
func (t *Type) Incomplete() bool { return t.Underlying().complete != nil }

// Layout returns a struct's members. Other types have none.
func (t *Type) Layout() *Layout {
	if t = t.Underlying(); t.layout == nil {
		return &Layout{}
	}
	return t.layout()
}

// IsUnion reports whether the members share their bytes.
func (t *Type) IsUnion() bool { return t.Underlying().keyword == "union" }

// IsInteger reports whether values of the type are whole numbers, pointers apart.
func (t *Type) IsInteger() bool {
	kind := t.Underlying().Kind
	return kind == Integer || kind == Character || kind == Bool || kind == Enum
}

// Is reports whether the underlying type is of a kind.
func (t *Type) Is(kind Kind) bool { return t.Underlying().Kind == kind }

// PointerTo returns the type of a pointer to t.
func PointerTo(t *Type) *Type { return &Type{Kind: Pointer, Elem: t, size: 8, Language: t.Language} }

// ReferenceTo returns the type of a C++ reference to t.
func ReferenceTo(t *Type) *Type { return &Type{Kind: Reference, Elem: t, size: 8, keyword: "&"} }

// ArrayOf returns the type of an array of t.
func ArrayOf(t *Type, count int64) *Type {
	return &Type{Kind: Array, Elem: t, Count: count, Language: t.Language}
}

// String spells the type as its language does.
func (t *Type) String() string {
	if t.Language != debuginfo.Rust {
		return t.declare("")
	}
	switch {
	case t.Name != "":
		return t.Name
	case t.Kind == Array:
		return fmt.Sprintf("[%s; %d]", t.Elem, t.Count)
	case t.Kind == Pointer:
		return "*const " + t.Elem.String()
	}
	return t.declare("")
}

// declare wraps a C declarator in the type.
func (t *Type) declare(inner string) string {
	if (t.Kind == Array || t.Kind == Function) && strings.IndexAny(inner, "*&") == 0 {
		inner = "(" + inner + ")"
	}
	switch {
	case t.Kind == Pointer && t.Name == "":
		return t.Elem.declare("*" + inner)
	case t.Kind == Reference:
		return t.Elem.declare(t.keyword + inner)
	case t.Kind == Array && t.Count < 0:
		return t.Elem.declare(inner + "[]")
	case t.Kind == Array:
		return t.Elem.declare(fmt.Sprintf("%s[%d]", inner, t.Count))
	case t.Kind == Function:
		parameters := make([]string, len(t.Parameters))
		for i, p := range t.Parameters {
			parameters[i] = p.String()
		}
		return t.Elem.declare(inner + "(" + strings.Join(parameters, ", ") + ")")
	case t.Kind == Qualified && t.Elem.Kind == Pointer:
		return t.Elem.declare(strings.TrimRight(" "+t.Name+" "+inner, " "))
	case t.Kind == Qualified:
		return t.Name + " " + strings.TrimPrefix(t.Elem.declare(inner), t.Name+" ")
	}
	name := t.Name
	if name == "" {
		name = t.keyword + " {...}"
	} else if t.Language == debuginfo.C {
		name = t.keyword + " " + name
	}
	return strings.TrimSpace(name + " " + inner)
}
