package objdump

import (
	"slices"
	"testing"
)

// Sweep returns every opcode that objdump knows, under each scheme, selecting prefix, operand size and vector length,
// with a register operand and with a memory operand. Immediates are made of 0x90 bytes.
func Sweep(t testing.TB, syntax Syntax) []Line {
	t.Helper()
	var pieces [][]byte
	for _, h := range heads() {
		for op := range 256 {
			if h.opMap == 0 && introducesMore(byte(op)) || h.opMap == 1 && (op == 0x38 || op == 0x3a) {
				continue
			}
			for _, operand := range operands(h, op) {
				padding := slices.Repeat([]byte{0x90}, h.padding)
				pieces = append(pieces, slices.Concat(h.bytes, []byte{byte(op)}, operand, padding))
			}
		}
	}
	return slices.DeleteFunc(Each(t, pieces, syntax), func(l Line) bool { return !l.Valid() })
}

// A head is what comes before an opcode.
type head struct {
	bytes   []byte
	opMap   int
	padding int
}

func heads() (all []head) {
	for pp, prefix := range [][]byte{nil, {0x66}, {0xf3}, {0xf2}} {
		for w, rex := range [][]byte{nil, {0x48}} {
			for opMap, escape := range [][]byte{nil, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}} {
				all = append(all, head{slices.Concat(prefix, rex, escape), opMap, []int{7, 3, 1, 1}[opMap]})
			}
			for _, vvvv := range []int{0, 3} {
				all = append(all, vectorHeads(byte(w<<7|(15-vvvv)<<3|pp))...)
			}
		}
	}
	return all
}

func vectorHeads(second byte) (all []head) {
	for _, m := range []byte{1, 2, 3} {
		all = append(all, head{[]byte{0xc4, 0xe0 | m, second}, int(m), 1}, head{[]byte{0xc4, 0xe0 | m, second | 4}, int(m), 1})
	}
	for _, m := range []byte{1, 2, 3, 5} {
		for _, third := range []byte{0x08, 0x29, 0x4a, 0x58} { // 128 bits; 256 and 512 with masks; broadcast or rounding
			all = append(all, head{[]byte{0x62, 0xf0 | m, second | 4, third}, int(m), 1})
		}
	}
	return all
}

func introducesMore(op byte) bool {
	return op&0xf0 == 0x40 || slices.Contains([]byte("\x0f\x26\x2e\x36\x3e\x62\x64\x65\x66\x67\x9b\xc4\xc5\xf0\xf2\xf3"), op)
}

// groups are the opcodes, by map, that ModRM.reg extends.
var groups = map[int]string{
	0: "\x80\x81\x83\x8c\x8e\xc0\xc1\xc6\xc7\xd0\xd1\xd2\xd3\xd8\xd9\xda\xdb\xdc\xdd\xde\xdf\xf6\xf7\xfe\xff",
	1: "\x00\x01\x0d\x18\x1e\x71\x72\x73\xae\xba\xc7",
	2: "\xf3",
}

func operands(h head, op int) (all [][]byte) {
	digits := []byte{0}
	if slices.Contains([]byte(groups[h.opMap]), byte(op)) {
		digits = []byte{0, 1, 2, 3, 4, 5, 6, 7}
	}
	for _, d := range digits {
		all = append(all, []byte{0xc2 | d<<3}, []byte{0x44 | d<<3, 0x73, 0xfe}) // the third register, and [rbx+rsi*2-2]
	}
	return all
}
