package syscalls

import (
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// Sleep is how long a call waits at most.
type Sleep struct {
	Length time.Duration
	Plain  bool // it waits for nothing but the time
}

// The futex operations that a scheduler has to tell apart.
const (
	futexWait, futexWake             = 0, 1
	futexWaitBitset, futexWakeBitset = 9, 10
)

func (c Call) futexOp() uint32 { return uint32(c.Args[1]) &^ (futexPrivate | futexRealtime) }

// Sleep returns the limit of a call that is about to be made, if it has one.
func (r *Row) Sleep(c Call, mem base.Memory) (Sleep, bool) {
	var length time.Duration
	var limited bool
	switch op := c.futexOp(); {
	case c.Number == unix.SYS_NANOSLEEP:
		length, limited = duration(mem, c.Args[0])
	case c.Number == unix.SYS_CLOCK_NANOSLEEP && c.Args[1]&unix.TIMER_ABSTIME == 0:
		length, limited = duration(mem, c.Args[2])
	case c.Number == unix.SYS_CLOCK_NANOSLEEP:
		length, limited = timeUntil(mem, c.Args[2], int32(c.Args[0]))
	case c.Number == unix.SYS_FUTEX && op == futexWait:
		length, limited = duration(mem, c.Args[3])
	case c.Number == unix.SYS_FUTEX && op == futexWaitBitset && c.Args[1]&futexRealtime != 0:
		length, limited = timeUntil(mem, c.Args[3], unix.CLOCK_REALTIME)
	case c.Number == unix.SYS_FUTEX && op == futexWaitBitset:
		length, limited = timeUntil(mem, c.Args[3], unix.CLOCK_MONOTONIC)
	default:
		var timeout Timeout
		timeout, limited = r.Timeout(c, mem)
		length = timeout.Length
	}
	return Sleep{length, c.onlySleeps()}, limited
}

func (c Call) onlySleeps() bool {
	return c.Number == unix.SYS_NANOSLEEP || c.Number == unix.SYS_CLOCK_NANOSLEEP
}

func duration(mem base.Memory, addr uint64) (time.Duration, bool) {
	const endless = math.MaxInt64 / uint64(time.Second) / 2
	if addr == 0 {
		return 0, false
	}
	b := reader{mem}.bytes(addr, timespec.size)
	if b == nil || le.Uint64(b) > endless || le.Uint64(b[8:]) >= uint64(time.Second) {
		return 0, false
	}
	return time.Duration(le.Uint64(b))*time.Second + time.Duration(le.Uint64(b[8:])), true
}

// timeUntil rounds up to a millisecond, which as a rule gives back the length that the program had in mind.
func timeUntil(mem base.Memory, addr uint64, clock int32) (time.Duration, bool) {
	var now unix.Timespec
	end, ok := duration(mem, addr)
	if !ok || clock < 0 || clock == unix.CLOCK_PROCESS_CPUTIME_ID || unix.ClockGettime(clock, &now) != nil {
		return 0, false
	}
	return max(end-time.Duration(now.Nano())+time.Millisecond-1, 0).Truncate(time.Millisecond), true
}

// TimedOut reports whether a call that has a limit has returned because of it.
func (c Call) TimedOut(result int64) bool {
	switch c.Number {
	case unix.SYS_FUTEX:
		return result == -int64(unix.ETIMEDOUT)
	case unix.SYS_SEMTIMEDOP, unix.SYS_RT_SIGTIMEDWAIT:
		return result == -int64(unix.EAGAIN)
	}
	return result == 0
}

// Reach says whose waits a call can end.
type Reach uint8

// The reaches.
const (
	Nobody    Reach = iota
	SameFutex       // those who wait on the private futex that is its first argument
	Outsiders       // all but those who wait privately
	Anybody
)

// Reach returns whom a call may have woken, whatever its result.
func (c Call) Reach() Reach {
	switch c.Number {
	case unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_SCHED_YIELD,
		unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_RT_SIGACTION, unix.SYS_SIGALTSTACK, unix.SYS_MMAP, unix.SYS_MPROTECT:
		return Nobody
	case unix.SYS_FUTEX:
		switch op := c.futexOp(); {
		case op == futexWait || op == futexWaitBitset:
			return Nobody
		case (op == futexWake || op == futexWakeBitset) && c.Args[1]&futexPrivate != 0:
			return SameFutex
		}
		return Anybody
	case unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PIDFD_SEND_SIGNAL,
		unix.SYS_FUTEX_WAKE, unix.SYS_FUTEX_REQUEUE:
		return Anybody
	}
	return Outsiders
}

// WaitsPrivately reports whether only a signal, the time or a private futex's wake can end a call.
func (c Call) WaitsPrivately() bool {
	return c.onlySleeps() || c.Number == unix.SYS_FUTEX && c.Args[1]&futexPrivate != 0
}

// Requeues reports whether a call may move waiters to another futex than the one that they named.
func (c Call) Requeues() bool {
	const requeue, compareRequeue = 3, 4
	return c.Number == unix.SYS_FUTEX_REQUEUE || c.Number == unix.SYS_FUTEX && (c.futexOp() == requeue || c.futexOp() == compareRequeue)
}
