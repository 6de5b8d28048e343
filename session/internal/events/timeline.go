package events

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ttd/ttd/engine"
)

// Timeline lays one process along an axis from 0 to 1 that blends ticks with the count of events.
// It never changes, and is safe for concurrent use.
type Timeline struct {
	Process Process
	Ticks   uint64 // in all its images
	Events  uint64

	recording *Recording
	blocks    []block
	began     time.Duration // when the process did
	waits     []wait        // the longest first
	// A moment is at perTick times the ticks before it, plus perEvent times the events before it.
	perTick, perEvent float64
}

// block sums up a run of events. Their length doubles whenever there are too many.
type block struct {
	first, last   engine.Position
	before, count uint64 // events before it, and in it
	// When the first and the last event came, and when the last was over. No call counts as begun before the event
	// ahead of it was over, so that time never runs backwards along the axis.
	firstAt, lastAt, overAt time.Duration
	signal, output          bool
	threads                 []engine.TID
}

const maxBlocks = 1 << 14

// Timelines keeps the timelines of a few processes.
type Timelines struct {
	recording *Recording
	lock      *semaphore.Weighted
	recent    []*Timeline
}

// NewTimelines returns an empty cache.
func NewTimelines(r *Recording) *Timelines {
	return &Timelines{recording: r, lock: semaphore.NewWeighted(1)}
}

const recentTimelines = 8

// Of returns the timeline of the process that an image belongs to. The first call reads all its events.
func (cache *Timelines) Of(ctx context.Context, image engine.ImageID) (*Timeline, error) {
	return WhileOpen(ctx, cache.recording, func(ctx context.Context) (*Timeline, error) {
		if err := cache.lock.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer cache.lock.Release(1)
		for _, t := range cache.recent {
			if t.Process.IndexOf(image) >= 0 {
				return t, nil
			}
		}
		t := &Timeline{Process: cache.recording.ProcessOf(image), recording: cache.recording}
		if len(t.Process.Images) == 0 {
			return nil, fmt.Errorf("the recording has no image %d", image)
		}
		if err := t.read(ctx); err != nil {
			return nil, err
		}
		cache.recent = append(cache.recent[max(len(cache.recent)+1-recentTimelines, 0):], t)
		return t, nil
	})
}

// eventsFrom yields the process's events from a number on, but for those that open an image.
func (t *Timeline) eventsFrom(ctx context.Context, from engine.EventNumber) iter.Seq2[engine.Event, error] {
	return func(yield func(engine.Event, error) bool) {
		for _, image := range t.Process.Images {
			if image.End.Event < from {
				continue
			}
			for event, err := range t.recording.Events(ctx, engine.EventRange{Image: image.ID, From: max(from, image.Start.Event)}) {
				if !yield(event, err) || err != nil {
					return
				}
			}
		}
	}
}

func (t *Timeline) read(ctx context.Context) error {
	began, _, err := t.recording.File.Lifetime(t.Process.First().ID)
	if err != nil {
		return err
	}
	t.began = began
	length, now, waits := uint64(1), began, waitFinder{left: map[engine.TID]departure{}}
	for event, err := range t.eventsFrom(ctx, 0) {
		if err != nil {
			return err
		}
		at := max(event.Time(), now)
		now = max(event.Time()+event.Duration(), now)
		waits.add(event)
		if t.Events%length == 0 {
			if len(t.blocks) == maxBlocks {
				t.halve()
				length *= 2
			}
			t.blocks = append(t.blocks, block{first: event.Position, before: t.Events, firstAt: at})
		}
		b := &t.blocks[len(t.blocks)-1]
		b.add(event)
		b.lastAt, b.overAt = at, now
		t.Events++
	}
	t.waits = waits.longest()
	end := t.Process.Last().End
	t.Ticks = t.ticksBefore(end)
	t.setWeights(float64(t.Ticks), t.eventsBefore(end.Event))
	return nil
}

func (b *block) add(event engine.Event) {
	stream, _ := event.Output()
	b.last, b.count = event.Position, b.count+1
	b.signal, b.output = b.signal || event.Kind == engine.SignalEvent, b.output || stream != 0
	b.addThread(event.TID)
}

func (b *block) addThread(tid engine.TID) {
	if n, found := slices.BinarySearch(b.threads, tid); !found {
		b.threads = slices.Insert(b.threads, n, tid)
	}
}

func (t *Timeline) halve() {
	for n := range len(t.blocks) / 2 {
		a, b := t.blocks[2*n], t.blocks[2*n+1]
		a.last, a.count, a.signal, a.output = b.last, a.count+b.count, a.signal || b.signal, a.output || b.output
		a.lastAt, a.overAt = b.lastAt, b.overAt
		for _, tid := range b.threads {
			a.addThread(tid)
		}
		t.blocks[n] = a
	}
	t.blocks = t.blocks[:len(t.blocks)/2]
}

// setWeights shares the axis between ticks and events roughly as they share the run's time, but starves neither.
func (t *Timeline) setWeights(ticks, events float64) {
	const ticksPerEvent, leastShare, mostShare = 1000, 0.1, 0.5
	switch {
	case ticks == 0:
		t.perEvent = 1 / max(events, 1)
	case events == 0:
		t.perTick = 1 / ticks
	default:
		share := min(max(events*ticksPerEvent/(events*ticksPerEvent+ticks), leastShare), mostShare)
		t.perTick, t.perEvent = (1-share)/ticks, share/events
	}
}

func (t *Timeline) ticksBefore(p engine.Position) (ticks uint64) {
	for _, image := range t.Process.Images {
		if image.ID == p.Image {
			return ticks + uint64(p.Tick-image.Start.Tick)
		}
		ticks += uint64(image.End.Tick - image.Start.Tick)
	}
	return ticks
}

// blockOf returns the number of the first block that does not end before an event.
func (t *Timeline) blockOf(n engine.EventNumber) int {
	return sort.Search(len(t.blocks), func(i int) bool { return t.blocks[i].last.Event >= n })
}

// eventsBefore counts the process's events before a number; within a block, by interpolation.
func (t *Timeline) eventsBefore(n engine.EventNumber) float64 {
	i := t.blockOf(n)
	if i == len(t.blocks) {
		return float64(t.Events)
	}
	b := &t.blocks[i]
	if n <= b.first.Event {
		return float64(b.before)
	}
	return float64(b.before) + float64(b.count-1)*float64(n-b.first.Event)/float64(b.last.Event-b.first.Event)
}

// Fraction places a position on the axis, at once. One in another process is placed by its event number.
func (t *Timeline) Fraction(p engine.Position) float64 {
	if t.Process.IndexOf(p.Image) < 0 {
		i := t.blockOf(p.Event)
		switch {
		case p.Event <= t.Process.First().Start.Event:
			return 0
		case i == len(t.blocks):
			return 1
		}
		p = t.blocks[i].last
	}
	return min(t.perTick*float64(t.ticksBefore(p))+t.perEvent*t.eventsBefore(p.Event), 1)
}

// blockAt returns the number of the first block that does not end before a point on the axis.
func (t *Timeline) blockAt(x float64) int {
	return sort.Search(len(t.blocks), func(i int) bool { return t.Fraction(t.blocks[i].last) >= x })
}

// around returns the events, or ends of the process, on either side of a point on the axis.
func (t *Timeline) around(ctx context.Context, x float64) (earlier, later engine.Position, err error) {
	earlier = t.Process.First().Start
	if i := t.blockAt(x); i > 0 {
		earlier = t.blocks[i-1].last
	}
	for event, err := range t.eventsFrom(ctx, earlier.Event) {
		if err != nil || t.Fraction(event.Position) >= x {
			return earlier, event.Position, err
		}
		earlier = event.Position
	}
	return earlier, t.Process.Last().End, nil
}

// Locate returns the moment at a point strictly inside the axis. If byTick is set, only its image and tick are known.
func (t *Timeline) Locate(ctx context.Context, x float64) (at engine.Position, byTick bool, err error) {
	earlier, later, err := t.around(ctx, x)
	if err != nil {
		return at, false, err
	}
	if earlier.Image != later.Image {
		earlier = t.recording.Image(later.Image).Start
	}
	// Between two events lies the gap that stands for the first of them, and then the ticks that lead to the second.
	short := (t.Fraction(later) - x) / t.perTick
	switch {
	case t.perTick == 0 || short < 0.5 || later.Tick == earlier.Tick && x-t.Fraction(earlier) > t.Fraction(later)-x:
		return later, false, nil
	case math.Round(short) < float64(later.Tick-earlier.Tick):
		return engine.Position{Image: later.Image, Tick: later.Tick - engine.Tick(math.Round(short))}, true, nil
	case later.Tick > earlier.Tick && x-t.Fraction(earlier) > t.perEvent/2:
		return engine.Position{Image: later.Image, Tick: earlier.Tick + 1}, true, nil
	}
	return earlier, false, nil
}
