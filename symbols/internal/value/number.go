package value

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Wrap reduces a number to what an integer of some bits would hold.
func Wrap(n *big.Int, bits uint64, signed bool) *big.Int {
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	n = new(big.Int).Mod(n, modulus)
	if signed && bits > 0 && n.Bit(int(bits)-1) == 1 {
		n.Sub(n, modulus)
	}
	return n
}

// Low returns the low 64 bits of a number in two's complement.
func Low(n *big.Int) uint64 {
	if n.IsInt64() {
		return uint64(n.Int64())
	}
	return Wrap(n, 64, false).Uint64()
}

// Integer returns a number as a value of an integer or pointer type, wrapped if need be.
func (p *Process) Integer(t *types.Type, n *big.Int) Value {
	data := Wrap(n, t.Size()*8, false).FillBytes(make([]byte, t.Size()))
	slices.Reverse(data)
	return p.Of(t, data)
}

// Float returns a number as a float of some type, or as a double if that type is wider.
func (p *Process) Float(t *types.Type, x float64) Value {
	switch t.Size() {
	case 2:
		return p.Word(t, uint64(halfOf(t).encode(x)))
	case 4:
		return p.Word(t, uint64(math.Float32bits(float32(x))))
	case 8:
		return p.Word(t, math.Float64bits(x))
	}
	return p.Word(types.Double, math.Float64bits(x))
}

// Bool returns a truth value.
func (p *Process) Bool(b bool) Value {
	if b {
		return p.Word(types.BoolType, 1)
	}
	return p.Word(types.BoolType, 0)
}

// Int reads an integer, enum, boolean or pointer.
func (v Value) Int() (*big.Int, error) {
	if v.Err == nil && !v.Type.IsInteger() && !v.Type.Is(types.Pointer) && !v.Type.Is(types.Reference) {
		return nil, fmt.Errorf("a value of type %s is not an integer", v.Type)
	}
	data, err := v.Bytes()
	if err != nil {
		return nil, err
	}
	n, bits := wire.Big(data, false), uint64(len(data))*8
	if v.bits != 0 {
		n, bits = n.Rsh(n, uint(v.bitOffset)), v.bits
	}
	return Wrap(n, bits, v.Type.Underlying().Signed), nil
}

// Uint is Int cut to 64 bits.
func (v Value) Uint() (uint64, error) {
	n, err := v.Int()
	if err != nil {
		return 0, err
	}
	return Low(n), nil
}

// Float reads any number as a double.
func (v Value) Float() (float64, error) {
	if !v.Type.Is(types.Float) {
		n, err := v.Int()
		if err != nil {
			return 0, err
		}
		x, _ := n.Float64()
		return x, nil
	}
	data, err := v.Bytes()
	if err != nil {
		return 0, err
	}
	x, _, err := decodeFloat(v.Type, data)
	return x, err
}

// decodeFloat returns a float's value, and its exact value too if that is finite and wider than a double.
func decodeFloat(t *types.Type, data []byte) (float64, *big.Float, error) {
	switch len(data) {
	case 2:
		return halfOf(t).decode(uint16(wire.Uint(data))), nil, nil
	case 4:
		return float64(math.Float32frombits(uint32(wire.Uint(data)))), nil, nil
	case 8:
		return math.Float64frombits(wire.Uint(data)), nil, nil
	case 16:
		x, exact := decodeWide(data, isQuad(t))
		return x, exact, nil
	}
	return 0, nil, fmt.Errorf("unsupported type %s", t)
}

func isQuad(t *types.Type) bool { return strings.Contains(t.Underlying().Name, "128") }

// isExtended reports whether a type is x87's.
func isExtended(t *types.Type) bool { return t.Is(types.Float) && t.Size() == 16 && !isQuad(t) }

// decodeWide decodes x87's 80-bit format or IEEE's 128-bit one. They differ only in the significand.
func decodeWide(data []byte, quad bool) (float64, *big.Float) {
	const bias, special = 16383, 0x7fff
	length, fractionBits := 8, 63
	if quad {
		length, fractionBits = 14, 112
	}
	significand, top := wire.Big(data[:length], false), int(wire.Uint(data[length:length+2]))
	exponent, sign := top&special, 1-2*(top>>15)
	switch {
	case exponent == special && significand.SetBit(significand, fractionBits, 0).Sign() == 0:
		return math.Inf(sign), nil
	case exponent == special:
		return math.NaN(), nil
	case quad && exponent != 0:
		significand.SetBit(significand, fractionBits, 1)
	}
	exact := new(big.Float).SetPrec(uint(fractionBits + 1)).SetInt(significand)
	exact.SetMantExp(exact, max(exponent, 1)-bias-fractionBits)
	if sign < 0 {
		exact.Neg(exact)
	}
	x, _ := exact.Float64()
	return x, exact
}

// FormatFloat gives the shortest text that reads back as the same float of that many bytes.
func FormatFloat(x float64, size int) string {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return strings.TrimPrefix(strings.ToLower(fmt.Sprint(x)), "+")
	}
	return strconv.FormatFloat(x, floatStyle(x), -1, size*8)
}

func floatStyle(x float64) byte {
	if size := math.Abs(x); size >= 1e-4 && size < 1e17 {
		return 'f'
	}
	return 'g'
}

func floatText(t *types.Type, data []byte) (string, error) {
	x, exact, err := decodeFloat(t, data)
	if exact != nil {
		return exact.Text(floatStyle(x), -1), nil
	} else if err != nil {
		return "", err
	}
	if len(data) == 2 {
		return FormatFloat(halfOf(t).shortest(x), 8), nil
	}
	return FormatFloat(x, min(len(data), 8)), nil
}

// enumText names an enum's value, as a set of flags if need be.
func enumText(t *types.Type, n *big.Int) string {
	size := t.Size()
	rest, allFlags := Low(Wrap(n, size*8, false)), size <= 8
	var set []string
	for _, e := range t.Enumerators {
		if wire.Big(e.Value[:size], t.Signed).Cmp(n) == 0 {
			return e.Name
		}
		bits := wire.Uint(e.Value[:size])
		allFlags = allFlags && bits&(bits-1) == 0
		if rest&bits != 0 {
			set, rest = append(set, e.Name), rest&^bits
		}
	}
	// Three plain enumerators are 0, 1 and 2, which only look like flags.
	if allFlags && rest == 0 && len(set) > 1 && slices.ContainsFunc(t.Enumerators, func(e types.Enumerator) bool { return wire.Uint(e.Value[:]) > 2 }) {
		return strings.Join(set, " | ")
	}
	return n.String()
}
