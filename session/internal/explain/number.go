package explain

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// word returns an input as an unsigned number.
func word(input engine.Input) uint64 {
	var bytes [8]byte
	copy(bytes[:], input.Value)
	return binary.LittleEndian.Uint64(bytes[:])
}

// notation is what some bits stand for. An instruction does not say, so it comes from the type of a variable that has them.
type notation int

const (
	untyped notation = iota
	signed
	unsigned
	floating
	address // one that is spoilt often holds a small number, which is written as that
)

func notationOf(v *symbols.Value) notation {
	switch isSigned, isInteger := v.Integer(); {
	case v.IsPointer():
		return address
	case isInteger && isSigned:
		return signed
	case isInteger:
		return unsigned
	case isFloat(v):
		return floating
	}
	return untyped
}

func isFloat(v *symbols.Value) bool {
	return v.Type == "double" || v.Type == "f32" || v.Type == "f64" || strings.HasPrefix(v.Type, "float") && !v.IsPointer() && !isArray(v)
}

// of writes an input. Without a type, a number that would read differently with a sign is in hexadecimal, unless it is just below zero.
func (n notation) of(input engine.Input) string {
	const page, smallestAddress, justBelowZero = 4096, 1 << 32, -1 << 24
	bits, size := word(input), len(input.Value)
	if size == 0 || size > 8 {
		return "the value"
	}
	extended := int64(bits) << (64 - 8*size) >> (64 - 8*size)
	switch isFloat := n == floating || n == untyped && input.Float; {
	case isFloat && size == 8:
		return strconv.FormatFloat(math.Float64frombits(bits), 'g', -1, 64)
	case isFloat && size == 4:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(bits))), 'g', -1, 32)
	case n == signed && extended < smallestAddress, n == untyped && size >= 4 && extended < 0 && extended > justBelowZero:
		return strconv.FormatInt(extended, 10)
	case bits >= smallestAddress || n == address && bits >= page || n == untyped && size >= 4 && extended < 0:
		return fmt.Sprintf("%#x", bits)
	}
	return strconv.FormatUint(bits, 10)
}

// notationAt returns that of the variable or member which is just some bytes.
func (s *scene) notationAt(span engine.Span) notation {
	if _, v := s.placeAt(span); v != nil && spanOf(v) == span {
		return notationOf(v)
	}
	return untyped
}

// notationFor returns that of the place where an input lies, or else of what the line names that has the same bits.
func (s *scene) notationFor(input engine.Input) notation {
	if input.Register == "" {
		return s.notationAt(input.Memory)
	}
	for _, m := range s.line().mentions() {
		if bits, err := m.value.Uint(); err == nil && m.whole && !input.Float && isIn(input, bits) && (m.span.Len == 0 || m.span.Len == input.Size) {
			return notationOf(m.value)
		}
	}
	if !input.Float && s.isMapped(engine.Addr(word(input))) {
		return address
	}
	return untyped
}

// shown writes an input of the scene's instruction.
func (s *scene) shown(input engine.Input) string { return s.notationFor(input).of(input) }

// shown writes the lead's value as the latest variable that it was followed to has it.
func (l *lead) shown() string { return l.notation.of(l.Input) }

// isIn reports whether a register's contents are an input's value.
func isIn(input engine.Input, register uint64) bool {
	size := len(input.Value)
	return size > 0 && size <= 8 && (register^word(input))<<(64-8*size) == 0
}
