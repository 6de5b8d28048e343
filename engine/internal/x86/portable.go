package x86

import (
	"encoding/binary"
	"slices"
)

// PortableState is the floating-point and vector state in a layout that depends on no processor: the first 160 bytes
// of an fxsave area with only the control, status and tag words, MXCSR and the x87 stack; 32 vectors of 64 bytes;
// and 8 masks. What a machine lacks is zero. In place of the x87 instruction's address are the bits in which PKRU differs
// from what Linux starts a program with.
type PortableState [portableMasksAt + 8*8]byte

const (
	portableKeysAt  = 8
	portableMasksAt = xmmAt + 32*64
)

func (p *PortableState) vector(n int) []byte { return p[xmmAt+64*n:][:64] }

// Portable returns the same bytes for the same registers, whichever components the processor counts as in use.
func (x XState) Portable() (p PortableState) {
	le := binary.LittleEndian
	le.PutUint16(p[:], initialControl)
	x.read(p[:tagsAt+1], stateX87, 0)
	if hostLayout().components[statePKRU].size != 0 {
		var keys [4]byte
		x.read(keys[:], statePKRU, 0)
		le.PutUint32(p[portableKeysAt:], le.Uint32(keys[:])^initialPKRU)
	}
	le.PutUint32(p[mxcsrAt:], initialMXCSR)
	if x.inUse()&avxStates != 0 {
		copy(p[mxcsrAt:][:4], x[mxcsrAt:])
	}
	for n := range uint8(8) {
		copy(p[stackAt+16*int(n):], x.st(n))
		le.PutUint64(p[portableMasksAt+8*int(n):], x.Mask(n))
	}
	for n := range 32 {
		copy(p.vector(n), x.ZMM(uint8(n)))
	}
	return p
}

// XState returns the state in this machine's layout.
func (p *PortableState) XState() XState {
	x, le := InitialXState(), binary.LittleEndian
	copy(x[:tagsAt+1], p[:])
	le.PutUint32(x[mxcsrAt:], le.Uint32(p[mxcsrAt:])&mxcsrMask())
	copy(x[stackAt:xmmAt], p[stackAt:])
	x.setComponent(statePKRU, le.AppendUint32(nil, le.Uint32(p[portableKeysAt:])^initialPKRU))
	var middle, high []byte
	for n := range 16 {
		v := p.vector(n)
		copy(x[xmmAt+16*n:], v[:16])
		middle, high = append(middle, v[16:32]...), append(high, v[32:]...)
	}
	for state, data := range map[int][]byte{
		stateAVX: middle, stateZMMHigh: high, stateZMMMore: p[xmmAt+16*64 : portableMasksAt], stateMasks: p[portableMasksAt:],
	} {
		if slices.Max(data) != 0 { // one that is in use slows older code down
			x.setComponent(state, data)
		}
	}
	return x
}
