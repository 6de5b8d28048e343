package uring

import (
	"sync/atomic"
	"unsafe"
)

// word returns a field of the rings that the kernel may use at the same time.
func (k *kernelRings) word(offset uint32) *atomic.Uint32 {
	return (*atomic.Uint32)(unsafe.Pointer(&k.rings[offset]))
}
