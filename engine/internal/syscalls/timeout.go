package syscalls

import (
	"math"
	"slices"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

// Timeout is a relative time limit that would start afresh if its call were made again.
type Timeout struct {
	Arg    int
	Length time.Duration
	unit   time.Duration // milliseconds are passed by value, and finer units in a timeval or timespec
	holder []byte        // the structure that points to it, if the argument does not
}

// The layout of struct io_uring_getevents_arg.
const timeoutHolderSize, heldTimeoutAt = 24, 16

// limiting marks an argument as a relative timeout.
func (a arg) limiting(unit time.Duration) arg { a.timeUnit = unit; return a }

// Timeout returns the limit of a call that has one.
func (r *Row) Timeout(c Call, mem base.Memory) (Timeout, bool) {
	for at := range r.args {
		switch unit := r.args[at].timeUnit; {
		case r.args[at].role&holdsTimeout != 0:
			holder := reader{mem}.bytes(c.Args[at], timeoutHolderSize)
			length, ok := reader{mem}.duration(reader{mem}.word(c.Args[at]+heldTimeoutAt, 8), time.Nanosecond)
			return Timeout{at, length, time.Nanosecond, holder}, ok && holder != nil
		case unit == time.Millisecond:
			return Timeout{Arg: at, Length: time.Duration(int32(c.Args[at])) * unit, unit: unit}, int32(c.Args[at]) > 0
		case unit != 0:
			length, ok := reader{mem}.duration(c.Args[at], unit)
			return Timeout{Arg: at, Length: length, unit: unit}, ok
		}
	}
	return Timeout{}, false
}

// duration reads a timeval or timespec, unless it is as good as endless.
func (r reader) duration(addr uint64, unit time.Duration) (time.Duration, bool) {
	const endless = math.MaxInt64 / uint64(time.Second) / 2
	b := r.bytes(addr, timespec.size)
	if b == nil || le.Uint64(b) > endless {
		return 0, false
	}
	return time.Duration(le.Uint64(b))*time.Second + time.Duration(le.Uint64(b[8:]))*unit, true
}

// Pass returns the argument that gives a call a structure from Left.
func (t Timeout) Pass(w Workspace, structure []byte) uint64 {
	at := uint64(w.Put(structure))
	if t.holder == nil {
		return at
	}
	return uint64(w.Put(slices.Concat(t.holder[:heldTimeoutAt], words(at))))
}

// Left returns what remains after a while, rounded up: as the argument's value, or else as a structure for it to point to.
func (t Timeout) Left(elapsed time.Duration) (value uint64, structure []byte) {
	units, perSecond := uint64((max(t.Length-elapsed, 0)+t.unit-1)/t.unit), uint64(time.Second/t.unit)
	if t.unit == time.Millisecond {
		return units, nil
	}
	return 0, words(units/perSecond, units%perSecond)
}

func words(values ...uint64) (b []byte) {
	for _, v := range values {
		b = le.AppendUint64(b, v)
	}
	return b
}
