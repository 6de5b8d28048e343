package types

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
)

var builtins = map[string]*Type{}

func builtin(name string, kind Kind, size uint64, signed bool) *Type {
	builtins[name] = &Type{Kind: kind, Name: name, size: size, Signed: signed}
	return builtins[name]
}

// The types that literals and operators give.
var (
	VoidType   = builtin("void", Void, 0, false)
	BoolType   = builtin("bool", Bool, 1, false)
	Char       = builtin("char", Character, 1, true)
	Int        = builtin("int", Integer, 4, true)
	Long       = builtin("long", Integer, 8, true)
	Unsigned   = builtin("unsigned int", Integer, 4, false)
	Size       = builtin("unsigned long", Integer, 8, false)
	Int128     = builtin("__int128", Integer, 16, true)
	Uint128    = builtin("unsigned __int128", Integer, 16, false)
	Float32    = builtin("float", Float, 4, true)
	Double     = builtin("double", Float, 8, true)
	LongDouble = builtin("long double", Float, 16, true)
	// Untyped and UntypedFloat are for Rust's literals, which take the type of what they are used with.
	Untyped      = &Type{Kind: Integer, Name: "long", size: 8, Signed: true}
	UntypedFloat = &Type{Kind: Float, Name: "double", size: 8, Signed: true}
	// Code is the type of a function that has no debug information.
	Code = &Type{Kind: Function, Elem: VoidType}
)

func init() {
	for name, size := range map[string]uint64{"signed char": 1, "short": 2, "long long": 8, "ssize_t": 8, "intptr_t": 8, "ptrdiff_t": 8} {
		builtin(name, Integer, size, true)
	}
	for name, size := range map[string]uint64{"unsigned char": 1, "unsigned short": 2, "unsigned long long": 8, "size_t": 8, "uintptr_t": 8} {
		builtin(name, Integer, size, false)
	}
	rust := []*Type{builtin("isize", Integer, 8, true), builtin("usize", Integer, 8, false), builtin("f32", Float, 4, true), builtin("f64", Float, 8, true)}
	for size := uint64(1); size <= 16; size *= 2 {
		builtin(fmt.Sprintf("int%d_t", size*8), Integer, size, true)
		builtin(fmt.Sprintf("uint%d_t", size*8), Integer, size, false)
		rust = append(rust, builtin(fmt.Sprint("i", size*8), Integer, size, true), builtin(fmt.Sprint("u", size*8), Integer, size, false))
	}
	for _, t := range rust {
		t.Language = debuginfo.Rust
	}
	for name, size := range map[string]uint64{"_Float16": 2, "__bf16": 2, "_Float128": 16, "__float128": 16} {
		builtin(name, Float, size, true)
	}
	builtins["_Bool"] = BoolType
}

// Builtin returns a type that needs no debug information, or nil. C's words may come in any order.
func Builtin(name string) *Type {
	if t := builtins[name]; t != nil {
		return t
	}
	words := strings.Fields(name)
	unsigned, signed := slices.Contains(words, "unsigned"), slices.Contains(words, "signed")
	words = slices.DeleteFunc(words, func(w string) bool { return w == "unsigned" || w == "signed" || w == "int" })
	switch name = strings.Join(words, " "); {
	case name == "":
		name = "int"
	case name == "char" && signed:
		name = "signed char"
	}
	if unsigned {
		name = "unsigned " + name
	}
	return builtins[name]
}

// Raw returns the type of some bytes about which nothing is known: an unsigned integer if one has their size.
func Raw(size uint64) *Type {
	if size == 1 || size == 2 || size == 4 || size == 8 {
		return builtins[fmt.Sprintf("uint%d_t", size*8)]
	}
	return &Type{Kind: Bytes, Name: fmt.Sprintf("uint8_t [%d]", size), size: size}
}

// Opaque returns a struct that has no definition.
func Opaque(name string, language debuginfo.Language, size uint64) *Type {
	t := &Type{Kind: Struct, Name: cmp.Or(name, "?"), Language: language, size: size}
	t.complete = func() *Type { return t }
	return t
}
