package dataflow

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/ttd/ttd/engine/internal/x86"
)

// To flip the bits of an operand that are not used must leave the wanted bits of the result alone.
func TestBitsThatLogicDoesNotUseDoNotMatter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for code, compute := range map[string]func(a, b uint32) uint32{
		"\x21\xd0":     func(a, b uint32) uint32 { return a & b },
		"\x09\xd0":     func(a, b uint32) uint32 { return a | b },
		"\x31\xd0":     func(a, b uint32) uint32 { return a ^ b },
		"\x83\xe0\x87": func(a, _ uint32) uint32 { return a & 0xffffff87 },
		"\x83\xc8\x05": func(a, _ uint32) uint32 { return a | 5 },
		"\xc1\xe0\x03": func(a, _ uint32) uint32 { return a << 3 },
		"\xd1\xe8":     func(a, _ uint32) uint32 { return a >> 1 },
		"\xc1\xf8\x1c": func(a, _ uint32) uint32 { return uint32(int32(a) >> 28) },
	} {
		var in x86.Inst
		if err := x86.Decode([]byte(code), &in); err != nil {
			t.Fatal(err)
		}
		for range 1000 {
			a, b, wanted := random.Uint32(), random.Uint32(), uint32(15)<<random.IntN(29)
			used, ok := LogicOf(&in).Used(uint64(wanted), uint64(a), uint64(b), 4)
			if changed := compute(a, b) ^ compute(a^^uint32(used), b); !ok || changed&wanted != 0 || bits.OnesCount64(used) > 5 {
				t.Fatalf("% x of %#x and %#x: bits %#x are said to use %#x", code, a, b, wanted, used)
			}
		}
	}
}
