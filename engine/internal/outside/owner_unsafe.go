package outside

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// setOwner sends a descriptor's signal to one thread. It fails only for a thread that is dead.
func setOwner(fd, thread int) {
	const oneThread = 0 // F_OWNER_TID
	owner := [2]int32{oneThread, int32(thread)}
	_, _, _ = unix.RawSyscall(unix.SYS_FCNTL, uintptr(fd), unix.F_SETOWN_EX, uintptr(unsafe.Pointer(&owner)))
}
