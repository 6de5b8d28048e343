package dwarfexpr

import (
	"math"
	"math/big"
)

// floatFormat is the layout of a binary floating-point number.
type floatFormat struct {
	exponent, fraction uint // widths in bits
	explicit           bool // the leading 1 is stored, as x87 does
}

var (
	half     = floatFormat{5, 10, false}
	brain    = floatFormat{8, 7, false}
	single   = floatFormat{8, 23, false}
	double   = floatFormat{11, 52, false}
	extended = floatFormat{15, 63, true}
	quad     = floatFormat{15, 112, false}
)

// working is a precision at which rounding a result again, to any format, is as good as rounding it once.
const working = 256

func (f floatFormat) stored() uint {
	if f.explicit {
		return f.fraction + 1
	}
	return f.fraction
}

func (f floatFormat) signBit() int { return int(f.stored() + f.exponent) }
func (f floatFormat) bias() int    { return 1<<(f.exponent-1) - 1 }
func (f floatFormat) special() int { return 1<<f.exponent - 1 }

// decode returns nil for a NaN.
func (f floatFormat) decode(bits *big.Int) *big.Float {
	negative := bits.Bit(f.signBit()) == 1
	exponent := int(lowBits(new(big.Int).Rsh(bits, f.stored()), f.exponent).Int64())
	significand := lowBits(bits, f.fraction)
	x := new(big.Float).SetPrec(working)
	switch {
	case exponent == f.special() && significand.Sign() != 0:
		return nil
	case exponent == f.special():
		return x.SetInf(negative)
	case exponent != 0:
		significand.SetBit(significand, int(f.fraction), 1)
	}
	x.SetMantExp(x.SetInt(significand), max(exponent, 1)-f.bias()-int(f.fraction))
	if negative {
		x.Neg(x)
	}
	return x
}

// encode rounds to the nearest number of the format, and takes nil for a NaN.
func (f floatFormat) encode(x *big.Float) *big.Int {
	leading := new(big.Int).Lsh(big.NewInt(1), f.fraction)
	exponent, significand := f.special(), new(big.Int).Set(leading)
	switch {
	case x == nil:
		significand.SetBit(significand, int(f.fraction)-1, 1)
	case x.Sign() == 0:
		exponent, significand = 0, new(big.Int)
	case !x.IsInf():
		exponent, significand = f.round(new(big.Float).Abs(x))
	}
	if exponent >= f.special() && x != nil {
		exponent, significand = f.special(), leading
	}
	bits := new(big.Int).Lsh(big.NewInt(int64(exponent)), f.stored())
	bits.Or(bits, lowBits(significand, f.stored()))
	return bits.SetBit(bits, f.signBit(), uint(truth(x != nil && x.Signbit())))
}

func (f floatFormat) round(x *big.Float) (exponent int, significand *big.Int) {
	exponent = max(x.MantExp(nil)-1+f.bias(), 1)
	scaled := new(big.Float).SetMantExp(x, f.bias()+int(f.fraction)-exponent)
	significand, _ = scaled.Int(nil)
	rest := scaled.Sub(scaled, new(big.Float).SetInt(significand)).Cmp(big.NewFloat(0.5))
	if rest > 0 || rest == 0 && significand.Bit(0) == 1 {
		significand.Add(significand, big.NewInt(1))
	}
	switch width := uint(significand.BitLen()); {
	case width <= f.fraction:
		return 0, significand
	case width > f.fraction+1:
		return exponent + 1, significand.Rsh(significand, 1)
	}
	return exponent, significand
}

var floatOperations = map[byte]struct {
	exact func(z, a, b *big.Float) *big.Float
	rough func(a, b float64) float64
}{
	opPlus:  {(*big.Float).Add, func(a, b float64) float64 { return a + b }},
	opMinus: {(*big.Float).Sub, func(a, b float64) float64 { return a - b }},
	opMul:   {(*big.Float).Mul, func(a, b float64) float64 { return a * b }},
	opDiv:   {(*big.Float).Quo, func(a, b float64) float64 { return a / b }},
}

// calculate does one of floatOperations. Package big panics where IEEE gives a NaN, so that is found out first.
func calculate(op byte, a, b *big.Float) *big.Float {
	if a == nil || b == nil || math.IsNaN(floatOperations[op].rough(likeness(a), likeness(b))) {
		return nil
	}
	return floatOperations[op].exact(new(big.Float).SetPrec(working), a, b)
}

// likeness returns a double that is zero, infinite or negative when x is.
func likeness(x *big.Float) float64 {
	if x.IsInf() {
		return math.Inf(x.Sign())
	}
	return float64(x.Sign())
}
