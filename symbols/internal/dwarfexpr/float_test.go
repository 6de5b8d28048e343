package dwarfexpr

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// The processor is the oracle for the two formats that Go has, and the others share their code.
func TestFloatsAgreeWithTheProcessor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	edges := []float64{0, math.Copysign(0, -1), 1, -3, math.Inf(1), math.Inf(-1), math.NaN(), math.MaxFloat64,
		math.SmallestNonzeroFloat64, math.MaxFloat32, 0x1p-1022, 0x1p-149, 0x1.8p-149, 0x1p-150, 0x1.ffffffp0}
	pick := func() float64 {
		return []float64{edges[random.IntN(len(edges))], random.NormFloat64(), math.Float64frombits(random.Uint64())}[random.IntN(3)]
	}
	read := func(x float64) *big.Float { return double.decode(new(big.Int).SetUint64(math.Float64bits(x))) }
	expect := func(what string, a, b, got, want float64) {
		if math.Float64bits(got) != math.Float64bits(want) && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Fatalf("%s of %x and %x is %x, want %x", what, a, b, got, want)
		}
	}
	for range 3000 {
		a, b := pick(), pick()
		for op, operation := range floatOperations {
			expect("arithmetic", a, b, math.Float64frombits(double.encode(calculate(op, read(a), read(b))).Uint64()), operation.rough(a, b))
		}
		expect("narrowing", a, 0, float64(math.Float32frombits(uint32(single.encode(read(a)).Uint64()))), float64(float32(a)))
		for _, wide := range []floatFormat{extended, quad} {
			expect("a round trip", a, 0, math.Float64frombits(double.encode(wide.decode(wide.encode(read(a)))).Uint64()), a)
		}
	}
}
