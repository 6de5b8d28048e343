package timeline

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
)

const (
	// tickTime is a guess at the replay time of a tick, for moments that no machine has run to.
	tickTime = 2 * time.Nanosecond
	// resumeCost is about what it takes to start from a snapshot instead of a checkpoint.
	resumeCost = 200 * time.Millisecond
)

// snapshot is a saved state on disk: the recording's own, or one in the cache.
type snapshot struct {
	base.Position
	store *trace.SnapshotStore
	clock time.Duration
}

// segment is the part of an image from its start or a snapshot up to the next. Each can be indexed by itself.
type segment struct {
	from, to base.Position
	clock    time.Duration // at from
	covered  base.Position // how far checkpoints have been taken
	taken    bool          // the indexer is at it
	err      error         // what stopped the indexer
}

func (s *segment) done() bool { return s.covered == s.to }

// imageIndex has the saved states of one image, and says how far they reach. All lists are in order.
type imageIndex struct {
	image       trace.Image
	checkpoints []*checkpoint
	snapshots   []snapshot
	segments    []*segment
	habit       habit // as the last machine to take a checkpoint had it
}

func newImageIndex(image trace.Image, snapshots []snapshot) *imageIndex {
	slices.SortStableFunc(snapshots, func(a, b snapshot) int { return a.Compare(b.Position) })
	index := &imageIndex{image: image, snapshots: snapshots}
	last := &segment{from: image.Start, to: image.End, covered: image.Start}
	index.segments = []*segment{last}
	for _, saved := range snapshots {
		if saved.Position != last.from && saved.Position != image.End {
			last.to = saved.Position
			last = &segment{from: saved.Position, to: image.End, covered: saved.Position, clock: saved.clock}
			index.segments = append(index.segments, last)
		}
	}
	return index
}

// indexOf returns an image's index, which it makes the first time.
func (tl *Timeline) indexOf(id base.ImageID) (*imageIndex, error) {
	s, reader := &tl.store, tl.env.Trace
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.images[id] != nil {
		return s.images[id], nil
	}
	image, ok := reader.Image(id)
	if !ok {
		return nil, fmt.Errorf("the recording has no image %d", id)
	}
	var snapshots []snapshot
	list := func(store *trace.SnapshotStore, positions []base.Position) {
		for _, at := range positions {
			snapshots = append(snapshots, snapshot{at, store, time.Duration(at.Tick-image.Start.Tick) * tickTime})
		}
	}
	list(reader.Snapshots(), reader.SnapshotsOf(id))
	if tl.cache != nil {
		list(tl.cache.store, tl.cache.snapshotsOf(image))
	}
	s.images[id] = newImageIndex(image, snapshots)
	return s.images[id], nil
}

func (index *imageIndex) segmentAt(p base.Position) *segment {
	after := sort.Search(len(index.segments), func(i int) bool { return index.segments[i].from.Compare(p) > 0 })
	return index.segments[max(after-1, 0)]
}

// snapshotsBefore returns how many snapshots a goal follows.
func (index *imageIndex) snapshotsBefore(goal replay.Goal) int {
	return sort.Search(len(index.snapshots), func(i int) bool { return !goal.Follows(index.snapshots[i].Position) })
}

// lastSnapshot returns the last snapshot from which a goal can be reached.
func (s *store) lastSnapshot(index *imageIndex, goal replay.Goal) (saved snapshot, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := index.snapshotsBefore(goal); n > 0 {
		return index.snapshots[n-1], true
	}
	return saved, false
}

// cover notes that a machine which began in a segment has taken checkpoints up to a position, and returns the segment
// that it is in now.
func (s *store) cover(index *imageIndex, began *segment, to base.Position) (now *segment) {
	s.update(func() {
		now = index.segmentAt(to)
		for passed := began; passed.from.Compare(now.from) < 0; passed = index.segmentAt(passed.to) {
			passed.covered = passed.to
		}
		if to.Compare(now.covered) > 0 {
			now.covered = to
		}
	})
	return now
}

// covers reports whether checkpoints have been taken on the way to a tick's first moment.
func (s *store) covers(index *imageIndex, tick base.Tick) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := sort.Search(len(index.segments), func(i int) bool { return index.segments[i].to.Tick >= tick })
	return i == len(index.segments) || index.segments[i].covered.Tick >= tick
}

// progress returns the share of the image that is covered, which is 1 only when all is, or why no more can be.
func (index *imageIndex) progress() (covered float64, err error) {
	var ticks base.Tick
	done := true
	for _, s := range index.segments {
		ticks, done = ticks+s.covered.Tick-s.from.Tick, done && s.done()
		if err == nil && !s.done() {
			err = s.err
		}
	}
	if done {
		return 1, nil
	}
	return min(float64(ticks)/float64(max(index.image.End.Tick-index.image.Start.Tick, 1)), 0.99), err
}

func (s *store) indexed() (covered float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if index := s.images[s.cursor.Image]; index != nil {
		covered, _ = index.progress()
	}
	return covered
}

// nextSegment returns the free segment with work left that is nearest a tick, or nil. Of two that meet there it is the
// earlier, since most questions are about the past.
func (index *imageIndex) nextSegment(tick base.Tick) (nearest *segment) {
	var least base.Tick
	for _, s := range index.segments {
		far := distance(tick, min(max(tick, s.from.Tick), s.to.Tick))
		if !s.taken && !s.done() && s.err == nil && (nearest == nil || far < least) {
			nearest, least = s, far
		}
	}
	return nearest
}
