package record

import (
	"time"

	"github.com/ttd/ttd/engine/internal/fastpath"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
)

const (
	timeGrain = 100 * time.Microsecond // what times are rounded down to
	// burst is how long fast calls share one time. The records of a tight loop then repeat, and compress away.
	burst = 5 * timeGrain
)

// reading is the clock and the time-stamp counter at one moment. The fast path can read only the counter.
type reading struct {
	time  time.Time
	stamp uint64
}

var firstReading = readClock()

func readClock() (r reading) {
	const tries, uninterrupted = 4, 100_000 // cycles
	for range tries {
		before := x86.Timestamp()
		r = reading{time.Now(), x86.Timestamp()}
		if r.stamp-before < uninterrupted {
			break
		}
	}
	return r
}

// period returns the nanoseconds in one count, on average since ttd began.
func (r reading) period() float64 {
	return float64(r.time.Sub(firstReading.time)) / float64(r.stamp-firstReading.stamp)
}

func between(from, to uint64, period float64) time.Duration {
	return time.Duration(float64(max(int64(to-from), 0)) * period)
}

// fastCallBegan returns when the fast path made its last call.
func (img *image) fastCallBegan() time.Time {
	began, _ := img.Mem.Word(layout.CallBegan)
	now := readClock()
	return now.time.Add(-between(began, now.stamp, now.period()))
}

// timeFastCalls turns the stamps in the fast path's records into timings.
func (img *image) timeFastCalls(records []byte) {
	now := readClock()
	elapsed, period := now.time.Sub(img.rec.started), now.period()
	for r := range trace.Records(records) {
		if !r.Timed() {
			continue
		}
		began, ended := fastpath.Stamps(r)
		if end := elapsed - between(ended, now.stamp, period); end >= img.loggedAt+burst {
			img.setTiming(r, end, between(began, ended, period))
		} else {
			r.SetTiming(trace.Timing{End: img.loggedAt})
		}
	}
}

// timeNow gives an event the present time.
func (e *event) timeNow() {
	now := time.Now()
	var wait time.Duration
	if t := e.waiter(); t != nil && !t.callBegan.IsZero() {
		wait = now.Sub(t.callBegan)
	}
	e.t.image.setTiming(e.Record, now.Sub(e.t.rec.started), wait)
}

// waiter returns the thread that has stood in a call at the event's position, if any.
func (e *event) waiter() *thread {
	switch current := e.t.image.current; {
	case e.Kind() == trace.Syscall || e.Kind() == trace.Exec || e.Has(trace.Blocked):
		return e.t
	case e.unfinished > 0 && current.unlogged != nil:
		return current
	}
	return nil
}

// setTiming keeps an image's times from falling, as they might where processors' counters differ.
func (img *image) setTiming(r trace.Record, end, wait time.Duration) {
	img.loggedAt = max(img.loggedAt, end/timeGrain*timeGrain)
	r.SetTiming(trace.Timing{End: img.loggedAt, Wait: min(wait/timeGrain*timeGrain, img.loggedAt)})
}
