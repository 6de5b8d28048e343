package events

import (
	"math"
	"sort"
	"time"

	"github.com/ttd/ttd/engine"
)

// Point is about what lies at a point of the axis.
type Point struct {
	Image engine.ImageID
	Event engine.EventNumber // the next
	Tick  engine.Tick
	Time  time.Duration // from the start of the recording
}

// Estimate says at once what lies at a point of the axis. Ticks are taken to pass evenly between two events, and so
// are the events of a block.
func (t *Timeline) Estimate(x float64) Point {
	if len(t.blocks) == 0 {
		return t.point(0, t.Process.First().Start.Event, t.began)
	}
	i := min(t.blockAt(x), len(t.blocks)-1)
	b := &t.blocks[i]
	first, last := t.Fraction(b.first), t.Fraction(b.last)
	firstTicks, lastTicks := t.ticksBefore(b.first), t.ticksBefore(b.last)
	switch {
	case x > last:
		return t.point(t.Ticks, t.Process.Last().End.Event, b.overAt)
	case x > first:
		part := (x - first) / (last - first)
		return t.point(between(firstTicks, lastTicks, part), between(b.first.Event, b.last.Event, part), between(b.firstAt, b.lastAt, part))
	}
	ticks, at := uint64(0), t.began
	if i > 0 {
		ticks, at = t.ticksBefore(t.blocks[i-1].last), t.blocks[i-1].overAt
	}
	part := 1.0
	if firstTicks > ticks {
		part = max(1-(first-x)/t.perTick/float64(firstTicks-ticks), 0)
	}
	return t.point(between(ticks, firstTicks, part), b.first.Event, between(at, b.firstAt, part))
}

func between[T ~uint64 | ~int64](from, to T, part float64) T {
	return from + T(math.Round(float64(to-from)*part))
}

// point finds the image in which the process has made so many ticks.
func (t *Timeline) point(ticks uint64, event engine.EventNumber, at time.Duration) Point {
	var image engine.Image
	for _, image = range t.Process.Images {
		length := uint64(image.End.Tick - image.Start.Tick)
		if ticks < length || ticks == length && event <= image.End.Event {
			break
		}
		ticks -= length
	}
	return Point{Image: image.ID, Event: event, Tick: min(image.Start.Tick+engine.Tick(ticks), image.End.Tick), Time: at}
}

// FractionOfTick places the first moment with a count on the axis, to within a block's events.
func (t *Timeline) FractionOfTick(image engine.ImageID, tick engine.Tick) float64 {
	at := engine.Position{Image: image, Tick: tick}
	ticks := t.ticksBefore(at)
	if i := sort.Search(len(t.blocks), func(i int) bool { return t.ticksBefore(t.blocks[i].last) >= ticks }); i < len(t.blocks) {
		at.Event = t.blocks[i].first.Event
		return t.Fraction(at)
	}
	return 1
}

// Around returns the ticks of a moment's image that lie within a distance on the axis of a point.
func (t *Timeline) Around(image engine.ImageID, x, distance float64) (first, last engine.Tick) {
	whole := t.recording.Image(image)
	first, last = whole.Start.Tick, whole.End.Tick
	if p := t.Estimate(x - distance); p.Image == image {
		first = p.Tick
	}
	if p := t.Estimate(x + distance); p.Image == image {
		last = p.Tick
	}
	return first, last
}
