package value

import (
	"fmt"
	"math/big"
	"strconv"
	"unicode/utf8"

	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Format is one of gdb's letters for how to show numbers. Zero leaves that to their types.
type Format byte

// The formats that are not a base.
const (
	Natural   Format = 0
	asAddress Format = 'a'
	asLetter  Format = 'c'
	asString  Format = 's'
)

var bases = map[Format]struct {
	verb   string
	signed bool
}{'x': {"%#x", false}, 'o': {"%#o", false}, 't': {"%b", false}, 'd': {"%d", true}, 'u': {"%d", false}}

// ParseFormat reads what follows the slash in "print/x".
func ParseFormat(text string) (Format, error) {
	if len(text) == 1 {
		f := Format(text[0])
		if _, ok := bases[f]; ok || f == asAddress || f == asLetter || f == asString {
			return f, nil
		}
	}
	return Natural, fmt.Errorf("there is no format /%s; the formats are x, o, t, d, u, c, a and s", text)
}

// Numeric reports whether the format changes how a number is shown.
func (f Format) Numeric() bool { return f != Natural && f != asString }

// Number shows an integer of some bits in a Numeric format.
func (p *Process) Number(n *big.Int, bits uint64, signed bool, f Format) string {
	switch f {
	case asAddress:
		return p.Pointer(Low(Wrap(n, bits, false)))
	case asLetter:
		code, quoted := Wrap(n, 8, signed), fmt.Sprintf(`'\x%02x'`, byte(Low(n)))
		if letter := byte(Low(n)); letter < utf8.RuneSelf {
			quoted = strconv.QuoteRune(rune(letter))
		}
		return code.String() + " " + quoted
	}
	return fmt.Sprintf(bases[f].verb, Wrap(n, bits, bases[f].signed))
}

func isScalar(t *types.Type) bool {
	return t.IsInteger() || t.Is(types.Pointer) || t.Is(types.Float) || t.Is(types.Bytes) && t.Size() <= 16
}

// formatted shows a scalar in a Numeric format. As in gdb, a float gives its bits, except as a letter.
func (v Value) formatted(f Format) (string, error) {
	t := v.Type.Underlying()
	if t.Kind != types.Float && t.Kind != types.Bytes {
		n, err := v.Int()
		if err != nil {
			return "", err
		}
		return v.Process.Number(n, t.Size()*8, t.Signed, f), nil
	}
	data, err := v.Bytes()
	if err != nil {
		return "", err
	}
	if isExtended(t) {
		data = data[:10] // the rest is padding
	}
	n := wire.Big(data, false)
	if x, err := v.Float(); f == asLetter && err == nil {
		n = big.NewInt(int64(x))
	}
	return v.Process.Number(n, uint64(len(data))*8, t.Signed, f), nil
}
