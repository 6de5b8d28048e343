package syscalls

import (
	"math"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

// Timeout is a relative time limit that would start afresh if its call were made again.
type Timeout struct {
	Arg    int
	Length time.Duration
	unit   time.Duration // milliseconds are passed by value, and finer units in a timeval or timespec
}

// limiting marks an argument as a relative timeout.
func (a arg) limiting(unit time.Duration) arg { a.timeUnit = unit; return a }

// Timeout returns the limit of a call that has one.
func (r *Row) Timeout(c Call, mem base.Memory) (Timeout, bool) {
	for at := range r.args {
		switch unit := r.args[at].timeUnit; unit {
		case 0:
		case time.Millisecond:
			return Timeout{at, time.Duration(int32(c.Args[at])) * unit, unit}, int32(c.Args[at]) > 0
		default:
			const endless = math.MaxInt64 / uint64(time.Second) / 2
			b := reader{mem}.bytes(c.Args[at], timespec.size)
			if b == nil || le.Uint64(b) > endless {
				return Timeout{}, false
			}
			return Timeout{at, time.Duration(le.Uint64(b))*time.Second + time.Duration(le.Uint64(b[8:]))*unit, unit}, true
		}
	}
	return Timeout{}, false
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
