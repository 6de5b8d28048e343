package x86

import (
	"iter"
	"strings"
)

// SaveArea is what the bytes that xsave stores depend on, besides the program's state.
// The zero value stands for a recording that leaves them to the processor.
type SaveArea struct {
	MXCSRMask uint32
	Offsets   [stateZMMMore + 1]uint32 // by component; zero for those in the legacy region, or not shown
}

// The components in the legacy region, as bits of XCR0, and the places in an area that the translator has to fill.
const (
	X87State, SSEState, AVXState = 1 << stateX87, 1 << stateSSE, 1 << stateAVX

	X87ReservedAt  = tagsAt + 1
	MXCSRAt        = mxcsrAt
	MXCSRMaskAt    = mxcsrAt + 4
	X87StackAt     = stackAt
	XMMAt, XMMEnd  = xmmAt, xmmEnd
	InUseAt        = legacySize // XSTATE_BV
	ExtendedAt     = headerEnd
	InitialControl = initialControl
)

// SaveArea returns the form in which the program is to save its state. The offsets are this machine's, because the
// kernel's signal frames have those, and a program finds its way round both by cpuid.
func (c CPU) SaveArea() SaveArea {
	area := HostSaveArea(c.XCR0())
	if c.limit != 0 {
		area.MXCSRMask = baseMXCSRMask
	}
	return area
}

// HostSaveArea returns the form that this machine gives to a set of components.
func HostSaveArea(xcr0 uint64) SaveArea {
	area := SaveArea{MXCSRMask: mxcsrMask()}
	for state := range area.Offsets {
		if xcr0>>state&1 != 0 {
			area.Offsets[state] = uint32(hostLayout().components[state].offset)
		}
	}
	return area
}

// OutgrowsAreaOf reports whether this machine's xsave stores a set of components beyond where the named model does.
func OutgrowsAreaOf(model string, xcr0 uint64) bool {
	here := HostSaveArea(xcr0)
	for _, c := range frameComponents {
		if c.state < len(here.Offsets) && int(here.Offsets[c.state]) > c.amdAt {
			return strings.Contains(model, "AMD")
		}
	}
	return false
}

// Extended is a component that follows the header. Its initial state is all zeros, and its size a multiple of 64.
type Extended struct {
	Bit          uint32 // in XCR0
	Offset, Size int32
}

// Extended yields the area's components that follow the header, in order.
func (a SaveArea) Extended() iter.Seq[Extended] {
	return func(yield func(Extended) bool) {
		for _, c := range frameComponents {
			if c.state >= len(a.Offsets) || a.Offsets[c.state] == 0 {
				continue
			}
			if !yield(Extended{1 << c.state, int32(a.Offsets[c.state]), int32(c.size)}) {
				return
			}
		}
	}
}
