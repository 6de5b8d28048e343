// Package wire reads the little-endian and LEB128 numbers of ELF and DWARF from bytes that may be damaged.
package wire

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
)

// Cursor is a position in a section. A read past the end returns zeros and sets Bad, so callers check once.
type Cursor struct {
	Data []byte
	Pos  int
	Bad  bool
}

// At returns a cursor at an offset, which need not be valid.
func At(data []byte, offset uint64) Cursor {
	if offset > uint64(len(data)) {
		return Cursor{Data: data, Pos: len(data), Bad: true}
	}
	return Cursor{Data: data, Pos: int(offset)}
}

// More reports whether there is anything left to read.
func (c *Cursor) More() bool { return !c.Bad && c.Pos < len(c.Data) }

// Bytes returns the next n bytes without copying them.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > uint64(len(c.Data)-c.Pos) {
		c.Pos, c.Bad = len(c.Data), true
		return nil
	}
	c.Pos += int(n)
	return c.Data[c.Pos-int(n) : c.Pos : c.Pos]
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if c.Pos >= len(c.Data) {
		c.Bad = true
		return 0
	}
	c.Pos++
	return c.Data[c.Pos-1]
}

// Uint reads an unsigned number of size bytes.
func (c *Cursor) Uint(size int) uint64 { return Uint(c.Bytes(uint64(size))) }

// Int reads a signed number of up to 8 bytes.
func (c *Cursor) Int(size int) int64 { return SignExtend(c.Uint(size), size*8) }

// ULEB reads an unsigned LEB128 number.
func (c *Cursor) ULEB() uint64 {
	n, _ := c.leb()
	return n
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 { return SignExtend(c.leb()) }

func (c *Cursor) leb() (n uint64, bits int) {
	for {
		b := c.Byte()
		n |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			return n, bits
		}
	}
}

// CString reads up to and past a zero byte, and returns what came before it.
func (c *Cursor) CString() []byte {
	text := c.Bytes(uint64(bytes.IndexByte(c.Data[c.Pos:], 0)))
	c.Byte()
	return text
}

// Record reads a DWARF length and skips the record that it measures. It returns a cursor that is
// confined to the record but keeps the section's offsets, and the size of offsets within the record.
func (c *Cursor) Record() (body Cursor, offsetSize int) {
	length, offsetSize := c.Uint(4), 4
	if length == 0xffffffff {
		length, offsetSize = c.Uint(8), 8
	}
	start := c.Pos
	c.Bytes(length)
	return Cursor{Data: c.Data[:c.Pos], Pos: start, Bad: c.Bad}, offsetSize
}

// String returns the zero-terminated text at an offset of a string table.
func String(table []byte, offset uint64) string {
	c := At(table, offset)
	return string(c.CString())
}

// Uint decodes the first 8 bytes of data, or all of it if it is shorter.
func Uint(data []byte) uint64 {
	var word [8]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

// Big decodes a number of any size.
func Big(data []byte, signed bool) *big.Int {
	data = slices.Clone(data)
	slices.Reverse(data)
	n := new(big.Int).SetBytes(data)
	if signed && len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(len(data))*8))
	}
	return n
}

// Word encodes a number as 8 bytes.
func Word(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }

// SignExtend treats the low bits of n as a signed number.
func SignExtend(n uint64, bits int) int64 {
	shift := max(64-bits, 0)
	return int64(n<<shift) >> shift
}
