package dwarfexpr

import (
	"debug/dwarf"
	"encoding/binary"
	"testing"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/machine"
)

type sections map[string][]byte

func (s sections) Section(name string) []byte { return s[name] }
func (sections) Warn(string, ...any)          {}

// The offsets of the types in unitOfTypes.
const int8Type, uint32Type, int128Type, halfType, doubleType, extendedType = 12, 15, 18, 21, 24, 27

func unitOfTypes() *die.Unit {
	const data1, float, signed, unsigned = 0x0b, 4, 5, 7
	body := []byte{4, 0, 0, 0, 0, 0, 8, 1, 2, 1, signed, 2, 4, unsigned, 2, 16, signed, 2, 2, float, 2, 8, float, 2, 16, float, 0}
	return die.Open(sections{
		".debug_abbrev": {1, byte(dwarf.TagCompileUnit), 1, 0, 0,
			2, byte(dwarf.TagBaseType), 0, byte(dwarf.AttrByteSize), data1, byte(dwarf.AttrEncoding), data1, 0, 0, 0},
		".debug_info": append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...),
	}, nil).Units[0]
}

const convert, reinterpret, consts, neg, less = 0xa8, 0xa9, 0x11, 0x1f, 0x2d

var typedCases = []struct {
	what string
	code []byte
	want int64
}{
	{"a narrow sum wraps", []byte{consts, 0x3f, convert, int8Type, opLit0 + 3, opMul, convert, 0}, -67},
	{"unsigned division", []byte{consts, 0x7f, convert, uint32Type, opLit0 + 2, convert, uint32Type, opDiv, convert, 0}, 1<<31 - 1},
	{"unsigned comparison", []byte{opLit0, convert, uint32Type, consts, 0x7f, convert, uint32Type, less}, 1},
	{"a logical shift of a signed type", []byte{consts, 0x7f, convert, int8Type, opLit0 + 4, opShr, convert, 0}, 15},
	{"an arithmetic shift of an unsigned type", []byte{consts, 0x70, convert, uint32Type, opLit0 + 4, opShra, convert, 0}, 1<<32 - 1},
	{"the high half", []byte{consts, 0x7b, convert, int128Type, opConst1u, 70, opShl, opConst1u, 68, opShra, convert, 0}, -20},
	{"the bits of a half", []byte{opLit0 + 3, convert, halfType, neg, reinterpret, uint32Type, convert, 0}, 0xc200},
	{"truncation", []byte{consts, 0x79, convert, extendedType, opLit0 + 2, convert, extendedType, opDiv, convert, doubleType, convert, 0}, -3},
}

func TestTypedOperations(t *testing.T) {
	for _, c := range typedCases {
		if got, err := (&Context{Unit: unitOfTypes()}).Number(c.code); int64(got) != c.want || err != nil {
			t.Errorf("%s: %d (%v), want %d", c.what, int64(got), err, c.want)
		}
	}
}

// FuzzLocate fails on a panic or a hang.
func FuzzLocate(f *testing.F) {
	for _, c := range typedCases {
		f.Add(c.code)
	}
	f.Add([]byte{0xa3, 3, opRegvalType, 17, doubleType, 0xa4, doubleType, 1, 0, opDiv, 0xa0, 12, 0, 0, 0, 0, 0x93, 8})
	unit := unitOfTypes()
	f.Fuzz(func(t *testing.T, code []byte) {
		Survey(code, 0, unit)
		if len((&Context{Memory: machine.Nowhere{}, Unit: unit}).Locate(code)) == 0 {
			t.Error("no pieces")
		}
	})
}
