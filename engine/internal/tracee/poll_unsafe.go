package tracee

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Poller waits for tracees. Most stops come within microseconds, and waking a sleeping processor takes longer than
// that, so it polls first. It polls less and less while that fails, as it does when the tracee needs this processor.
type Poller struct{ pause, skip int }

// Poll looks for a status for a short while. id and flags are as for wait4.
func Poll(id, flags int) (int, unix.WaitStatus, bool) {
	const patience = 60 * time.Microsecond
	for start := time.Now(); time.Since(start) < patience; {
		var status unix.WaitStatus
		got, _, errno := unix.RawSyscall6(unix.SYS_WAIT4, uintptr(id), uintptr(unsafe.Pointer(&status)), uintptr(flags|unix.WALL|unix.WNOHANG), 0, 0, 0)
		if errno != 0 {
			break
		} else if got != 0 {
			return int(got), status, true
		}
	}
	return 0, 0, false
}

// Wait is WaitFor. It fails with EINTR on WakeSignal.
func (p *Poller) Wait(id, flags int) (int, unix.WaitStatus, error) {
	const longestPause = 128
	if p.skip > 0 {
		p.skip--
	} else if got, status, ok := Poll(id, flags); ok {
		p.pause /= 4
		return got, status, nil
	} else {
		p.skip, p.pause = p.pause/2, min(2*p.pause+1, longestPause)
	}
	return WaitFor(id, flags)
}

// AnyStatus reports whether a wait for this thread's tracees would return at once.
func AnyStatus() bool {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT|unix.WALL|unix.WNOTHREAD, nil)
	return err != nil || info.Signo != 0
}
