package x86

import (
	"encoding/binary"
	"sync"
)

// The components of the xsave state, by their bit in XCR0.
const (
	stateX87     = 0
	stateSSE     = 1
	stateAVX     = 2 // bytes 16 to 31 of the first sixteen vectors
	stateMasks   = 5
	stateZMMHigh = 6 // bytes 32 to 63 of the first sixteen vectors
	stateZMMMore = 7 // the other sixteen vectors
	statePKRU    = 9

	sseStates    = 1<<stateX87 | 1<<stateSSE
	avxStates    = sseStates | 1<<stateAVX
	avx512States = avxStates | 1<<stateMasks | 1<<stateZMMHigh | 1<<stateZMMMore
)

// Offsets that are the same on every machine.
const (
	statusAt   = 2
	tagsAt     = 4
	mxcsrAt    = 24
	stackAt    = 32
	xmmAt      = 160
	xmmEnd     = 416
	frameAt    = 464 // the kernel describes a signal frame's area here
	legacySize = 512 // the header follows, and starts with the set of components that are not in their initial state
	headerEnd  = 576
)

const (
	initialControl = 0x37f
	initialMXCSR   = 0x1f80
	initialPKRU    = 0x55555554 // Linux denies access under every key but 0
)

type component struct {
	offset, size int
	aligned      bool // to 64 bytes, in the compact form
}

// A layout places the components that follow the header.
type layout struct {
	enabled    uint64
	size       int
	components [32]component
}

var hostLayout = sync.OnceValue(func() *layout {
	l := &layout{enabled: sseStates, size: headerEnd}
	if !hostHas("osxsave") {
		return l
	}
	l.enabled, l.size = xgetbv(), int(hostCPUID(leafXSave, 0)[ebx])
	for i := stateAVX; i < len(l.components); i++ {
		if l.enabled>>i&1 != 0 {
			r := hostCPUID(leafXSave, uint32(i))
			l.components[i] = component{int(r[ebx]), int(r[eax]), r[ecx]&2 != 0}
		}
	}
	return l
})

// XStateSize returns the size of an XState.
func XStateSize() int { return hostLayout().size }

// InitialXState returns the state that a new program or a signal handler starts with.
func InitialXState() XState {
	x := make(XState, XStateSize())
	binary.LittleEndian.PutUint16(x, initialControl)
	binary.LittleEndian.PutUint32(x[mxcsrAt:], initialMXCSR)
	x[legacySize] = sseStates
	x.setComponent(statePKRU, binary.LittleEndian.AppendUint32(nil, initialPKRU))
	return x
}

// setComponent fills a component that follows the header, if this machine has it.
func (x XState) setComponent(state int, data []byte) {
	if c := hostLayout().components[state]; c.size != 0 {
		copy(x[c.offset:c.offset+c.size], data)
		binary.LittleEndian.PutUint64(x[legacySize:], x.inUse()|1<<state)
	}
}

func (x XState) inUse() uint64 {
	switch {
	case len(x) >= headerEnd:
		return binary.LittleEndian.Uint64(x[legacySize:])
	case len(x) >= legacySize:
		return sseStates
	}
	return 0
}

// read fills p from an offset within a component. It leaves p alone if the component is in its initial state.
func (x XState) read(p []byte, state, offset int) {
	offset += hostLayout().components[state].offset
	if x.inUse()>>state&1 != 0 && offset+len(p) <= len(x) {
		copy(p, x[offset:])
	}
}

// ZMM returns the 64 bytes of vector register n. Bytes that this machine lacks are zero.
func (x XState) ZMM(n uint8) []byte {
	v, i := make([]byte, 64), int(n)
	if i >= 16 {
		x.read(v, stateZMMMore, 64*(i-16))
		return v
	}
	x.read(v[:16], stateSSE, xmmAt+16*i)
	x.read(v[16:32], stateAVX, 16*i)
	x.read(v[32:], stateZMMHigh, 32*i)
	return v
}

// Mask returns mask register n.
func (x XState) Mask(n uint8) uint64 {
	var k [8]byte
	x.read(k[:], stateMasks, 8*int(n))
	return binary.LittleEndian.Uint64(k[:])
}

// x87Word returns one of the x87 unit's 16-bit registers.
func (x XState) x87Word(offset int, initial uint16) uint16 {
	b := binary.LittleEndian.AppendUint16(nil, initial)
	x.read(b, stateX87, offset)
	return binary.LittleEndian.Uint16(b)
}

// st returns x87 register n, counted from the top of the stack.
func (x XState) st(n uint8) []byte {
	v := make([]byte, 10)
	x.read(v, stateX87, stackAt+16*int(n))
	return v
}

// physical returns x87 register n as the tags and MMX number them.
func (x XState) physical(n uint8) []byte {
	return x.st((n - uint8(x.x87Word(statusAt, 0)>>11)) & 7)
}

func (x XState) mmx(n uint8) []byte { return x.physical(n)[:8] }
