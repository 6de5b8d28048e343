package x86

import (
	"encoding/binary"
	"strconv"
)

// Vector is a floating-point, vector or mask register, with its bytes in memory order.
type Vector struct {
	Name  string
	Bytes []byte
}

// Registers lists the registers in the state, as far as this machine has them.
func (x XState) Registers() []Vector {
	var list []Vector
	series := func(name string, count uint8, read func(n uint8) []byte) {
		for n := range count {
			list = append(list, Vector{name + strconv.Itoa(int(n)), read(n)})
		}
	}
	le := binary.LittleEndian
	mxcsr := le.AppendUint32(nil, initialMXCSR)
	if x.inUse()&avxStates != 0 {
		copy(mxcsr, x[mxcsrAt:])
	}
	series("st", 8, x.st)
	list = append(list,
		Vector{"fctrl", le.AppendUint16(nil, x.x87Word(0, initialControl))},
		Vector{"fstat", le.AppendUint16(nil, x.x87Word(statusAt, 0))},
		Vector{"ftag", le.AppendUint16(nil, x.tagWord())},
		Vector{"mxcsr", mxcsr})
	enabled, count := hostLayout().enabled, uint8(16)
	if enabled&avx512States == avx512States {
		count = 32
	}
	series("xmm", count, func(n uint8) []byte { return x.ZMM(n)[:16] })
	if enabled&avxStates == avxStates {
		series("ymm", count, func(n uint8) []byte { return x.ZMM(n)[:32] })
	}
	if count == 32 {
		series("zmm", count, x.ZMM)
		series("k", 8, func(n uint8) []byte { return le.AppendUint64(nil, x.Mask(n)) })
	}
	return list
}

// tagWord rebuilds the two-bit x87 tags from the one bit a register that xsave keeps.
func (x XState) tagWord() (word uint16) {
	const valid, zero, special, empty = 0, 1, 2, 3
	for n := range uint8(8) {
		r := x.physical(n)
		fraction, exponent := binary.LittleEndian.Uint64(r), binary.LittleEndian.Uint16(r[8:])&0x7fff
		tag := uint16(valid)
		switch {
		case x.x87Word(tagsAt, 0)>>n&1 == 0:
			tag = empty
		case exponent == 0 && fraction == 0:
			tag = zero
		case exponent == 0 || exponent == 0x7fff || fraction>>63 == 0:
			tag = special
		}
		word |= tag << (2 * n)
	}
	return word
}
