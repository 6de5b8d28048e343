package x86

import "encoding/binary"

// The marks that the kernel puts at frameAt and after the end of a signal frame's xsave area.
const (
	frameMagic    = 0x46505853
	frameEndMagic = 0x46505845
	maxFrameArea  = 1 << 16
)

// Intel leaves room for MPX before the AVX-512 components and AMD does not.
// So an area with anything after AVX is at least intelAreaSize long only on Intel.
const intelAreaSize = 2688

var frameComponents = []struct{ state, size, intelAt, amdAt int }{
	{stateAVX, 256, 576, 576},
	{stateMasks, 64, 1088, 832},
	{stateZMMHigh, 512, 1152, 896},
	{stateZMMMore, 1024, 1664, 1408},
	{statePKRU, 8, 2688, 2432},
}

// describeFrame returns the size and components of a frame's xsave area, if it claims to have one.
func describeFrame(area []byte) (size int, states uint64, ok bool) {
	if len(area) < legacySize {
		return 0, 0, false
	}
	le, d := binary.LittleEndian, area[frameAt:]
	magic, total, size := le.Uint32(d), int(le.Uint32(d[4:])), int(le.Uint32(d[16:]))
	return size, le.Uint64(d[8:]), magic == frameMagic && size >= headerEnd && size <= min(total, maxFrameArea)
}

// FrameAreaSize returns the size of a signal frame's floating-point area, given its first 512 bytes.
func FrameAreaSize(first512 []byte) int {
	if size, _, ok := describeFrame(first512); ok {
		return size + 4
	}
	return legacySize
}

// FromSignalFrame returns the state that rt_sigreturn loads from a frame's floating-point area,
// which another machine may have written. Without an area that is the initial state.
func FromSignalFrame(area []byte) XState {
	x, le := InitialXState(), binary.LittleEndian
	if len(area) < legacySize {
		return x
	}
	size, states, ok := describeFrame(area)
	inUse := states & XState(area).inUse()
	if !ok || len(area) < size+4 || le.Uint32(area[size:]) != frameEndMagic {
		states, inUse = sseStates, sseStates
	}
	if inUse&(1<<stateX87) != 0 {
		copy(x[:mxcsrAt], area)
		copy(x[stackAt:xmmAt], area[stackAt:])
	}
	if inUse&(1<<stateSSE) != 0 {
		copy(x[xmmAt:xmmEnd], area[xmmAt:])
	}
	if states&(1<<stateSSE|1<<stateAVX) != 0 {
		le.PutUint32(x[mxcsrAt:], le.Uint32(area[mxcsrAt:])&mxcsrMask())
	}
	if states&^inUse&(1<<statePKRU) != 0 { // the processor's initial value, unlike Linux's, is zero
		x.setComponent(statePKRU, make([]byte, 4))
	}
	for _, c := range frameComponents {
		at := c.amdAt
		if size >= intelAreaSize {
			at = c.intelAt
		}
		if inUse>>c.state&1 != 0 && at+c.size <= size {
			x.setComponent(c.state, area[at:at+c.size])
		}
	}
	return x
}

// mxcsrMask returns the bits that may be set in MXCSR.
func mxcsrMask() uint32 {
	if hostHas("misalignsse") {
		return baseMXCSRMask | 1<<17
	}
	return baseMXCSRMask
}

const baseMXCSRMask = 0xffff
