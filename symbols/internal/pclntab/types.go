package pclntab

import (
	"bytes"
	"encoding/binary"
	"reflect"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// Offsets in the descriptor of a struct type, and the size of that of a field.
const (
	typeKind   = 23
	typeName   = 40
	typeFields = 56
	typeSize   = 80
	fieldSize  = 24
)

// Struct is the descriptor of a struct type, as package reflect would read it.
type Struct struct {
	file File
	data []byte
}

// Struct finds a named struct type, such as "runtime.g". A program has those that it allocates.
func (t *Table) Struct(name string) (Struct, bool) {
	const kindMask = 0x1f
	types := t.file.Read(t.TypesStart, t.TypesEnd-t.TypesStart)
	// A name is a byte of flags, a length and the text, which the type shares with the pointer to it.
	text := bytes.Index(types, append([]byte{byte(len(name) + 1), '*'}, name...))
	for at := 0; text > 0 && at+typeSize <= len(types); at += 8 {
		if int(binary.LittleEndian.Uint32(types[at+typeName:])) == text-1 && reflect.Kind(types[at+typeKind]&kindMask) == reflect.Struct {
			return Struct{t.file, bytes.Clone(types[at : at+typeSize])}, true
		}
	}
	return Struct{}, false
}

// Size returns the size of a value.
func (s Struct) Size() uint64 { return number(s.data, 0, 8) }

// Offset returns where a field is. Each step but the last names a struct within the one before.
func (s Struct) Offset(steps []string) (uint64, bool) {
	const maxFields = 1 << 10
	if len(steps) == 0 {
		return 0, true
	}
	wanted := append([]byte{byte(len(steps[0]))}, steps[0]...)
	fields := s.file.Read(number(s.data, typeFields, 8), min(number(s.data, typeFields+8, 8), maxFields)*fieldSize)
	for c := wire.At(fields, 0); c.More(); {
		name, descriptor, offset := c.Uint(8), c.Uint(8), c.Uint(8)
		if bytes.Equal(s.file.Read(name+1, uint64(len(wanted))), wanted) {
			inner, ok := Struct{s.file, s.file.Read(descriptor, typeSize)}.Offset(steps[1:])
			return offset + inner, ok
		}
	}
	return 0, false
}
