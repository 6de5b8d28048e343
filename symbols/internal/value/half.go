package value

import (
	"math"
	"strconv"
	"strings"

	"github.com/ttd/ttd/symbols/internal/types"
)

// half is a 16-bit float format, given by how many bits its fraction has.
type half int

const ieeeHalf, brainFloat half = 10, 7

func halfOf(t *types.Type) half {
	if name := t.Underlying().Name; strings.Contains(name, "bf16") || strings.Contains(name, "bfloat") {
		return brainFloat
	}
	return ieeeHalf
}

// special is the exponent of infinities and NaNs.
func (h half) special() int { return 1<<(15-h) - 1 }

func (h half) decode(bits uint16) float64 {
	exponent, fraction := int(bits&0x7fff>>h), int(bits)&(1<<h-1)
	sign := 1 - 2*float64(bits>>15)
	switch {
	case exponent == h.special() && fraction != 0:
		return math.NaN()
	case exponent == h.special():
		return math.Inf(int(sign))
	case exponent != 0:
		fraction |= 1 << h
	}
	return sign * math.Ldexp(float64(fraction), max(exponent, 1)-h.special()/2-int(h))
}

// encode rounds to the nearest, and between two to the even one.
func (h half) encode(x float64) uint16 {
	sign, infinity := uint16(math.Float64bits(x)>>63)<<15, h.special()<<h
	switch {
	case math.IsNaN(x):
		return uint16(infinity | 1<<(h-1))
	case math.IsInf(x, 0):
		return sign | uint16(infinity)
	case x == 0:
		return sign
	}
	exponent := max(math.Ilogb(x)+h.special()/2, 1)
	significand := int(math.RoundToEven(math.Ldexp(math.Abs(x), int(h)+h.special()/2-exponent)))
	// The significand's leading bit, and a carry out of it, count towards the exponent.
	return sign | uint16(min((exponent-1)<<h+significand, infinity))
}

// shortest returns the number with the fewest digits that rounds to x. A whole number keeps its digits.
func (h half) shortest(x float64) float64 {
	for digits := 1; digits <= 5 && (x != math.Trunc(x) || math.Abs(x) > math.MaxUint16); digits++ {
		if short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64); h.encode(short) == h.encode(x) {
			return short
		}
	}
	return x
}
