package trace

import (
	"math"
	"sort"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

// Timing says when an event happened.
type Timing struct {
	End  time.Duration // when it was logged, from Header.Started
	Wait time.Duration // how long its thread had been in a call by then
}

// The layout of a record whose first chunk is a Time.
const (
	EndAt         = HeadSize + ChunkAddrAt   // u64: microseconds
	WaitAt        = HeadSize + ChunkHeadSize // u64: microseconds
	WaitSize      = 8
	TimedHeadSize = WaitAt + WaitSize
)

// AddTime gives a record that has no chunks yet the room for SetTiming.
func (r Record) AddTime() Record { return r.Add(Time, 0, make([]byte, WaitSize)) }

// Timed reports whether the record holds its timing. It is safe on one whose chunks have not been checked.
func (r Record) Timed() bool {
	return len(r) >= TimedHeadSize && Role(le.Uint32(r[HeadSize+ChunkRoleAt:])) == Time
}

// SetTiming is for a record that is Timed.
func (r Record) SetTiming(t Timing) {
	le.PutUint64(r[EndAt:], uint64(t.End.Microseconds()))
	le.PutUint64(r[WaitAt:], uint64(t.Wait.Microseconds()))
}

func (r Record) microseconds(at int) time.Duration {
	return time.Duration(min(le.Uint64(r[at:]), math.MaxInt64/1000)) * time.Microsecond
}

// Timing returns the timing of one of an image's records. If the record holds none, it is estimated from the marks.
func (r *Reader) Timing(image *Image, record Record) Timing {
	if record.Timed() {
		end := record.microseconds(EndAt)
		return Timing{end, min(record.microseconds(WaitAt), end)}
	}
	// A flush ends the frame. So a wait shows as a frame that begins late, with next to nothing run since the one before.
	const fewTicks = 1 << 20
	t := Timing{End: r.estimate(record.Event())}
	if i := image.search(record.Event()); i > 0 && i < len(image.frames) && image.frames[i].first == record.Event() {
		if before := image.frames[i-1]; record.Tick()-before.lastTick < fewTicks {
			t.Wait = max(t.End-r.estimate(before.last), 0)
		}
	}
	return t
}

// plateau is a run of marks that all found the same event to be the newest.
type plateau struct {
	event    base.EventNumber
	from, to time.Duration
}

func (c *catalog) addMark(elapsed time.Duration) {
	if n := len(c.plateaus); n > 0 && c.plateaus[n-1].event == c.newest {
		c.plateaus[n-1].to = elapsed
	} else {
		c.plateaus = append(c.plateaus, plateau{c.newest, elapsed, elapsed})
	}
}

// estimate spreads the events between two marks evenly over the time between them.
func (r *Reader) estimate(n base.EventNumber) time.Duration {
	all := r.catalog.plateaus
	i := sort.Search(len(all), func(i int) bool { return all[i].event >= n })
	if i == len(all) {
		return r.Duration().Truncate(time.Microsecond)
	}
	var before plateau
	if i > 0 {
		before = all[i-1]
	}
	share := float64(n-before.event) / float64(all[i].event-before.event)
	return (before.to + time.Duration(share*float64(all[i].from-before.to))).Truncate(time.Microsecond)
}

// Around returns an image's first record that ends at a time or later, and the one before it. Either is nil if there is none.
func (r *Reader) Around(image *Image, at time.Duration) (before, after Record, err error) {
	for low, high := image.frames[0].first-1, image.End.Event; low < high; { // what is left lies above low, up to high
		middle := low + (high-low)/2
		record, err := r.Cursor(image.ID, middle+1).Peek()
		if err != nil {
			return nil, nil, err
		}
		if r.Timing(image, record).End >= at {
			after, high = record, middle
		} else {
			before, low = record, record.Event()
		}
	}
	return before, after, nil
}
