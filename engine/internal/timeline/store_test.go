package timeline

import (
	"slices"
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
)

// closes counts how often the store has closed a checkpoint.
type closes int

func (c *closes) Restore() (*replay.Machine, error) { return nil, nil }
func (c *closes) Close()                            { *c++ }

func closed(c *checkpoint) int { return int(*c.savedState.(*closes)) }

func at(image base.ImageID, tick int) base.Position {
	return base.Position{Image: image, Event: 1, Tick: base.Tick(tick)}
}

// newStore has two images, and its cursor at a tick of the first.
func newStore(maxCount, cursor int) *store {
	images := map[base.ImageID]*imageIndex{}
	for id := base.ImageID(1); id <= 2; id++ {
		images[id] = newImageIndex(trace.Image{ImageInfo: trace.ImageInfo{ID: id}, Start: at(id, 0), End: at(id, 1<<30)}, nil)
	}
	return &store{budget: 1 << 40, maxCount: maxCount, cursor: at(1, cursor), images: images}
}

// put adds a checkpoint to a replay in which each tick takes one spacing.
func put(s *store, p base.Position, c checkpoint) *checkpoint {
	c.savedState, c.Position, c.clock = new(closes), p, time.Duration(p.Tick)*spacing
	if c.share == nil {
		c.share = s.ledger.fork(nil)
	}
	s.add(s.images[p.Image], &c)
	return &c
}

func ticks(s *store, image base.ImageID) (all []int) {
	for _, p := range s.positions(s.images[image]) {
		all = append(all, int(p.Tick))
	}
	return all
}

func wantTicks(t *testing.T, s *store, image base.ImageID, want ...int) {
	t.Helper()
	if got := ticks(s, image); !slices.Equal(got, want) {
		t.Errorf("image %d has checkpoints at %v, not %v", image, got, want)
	}
}

func TestCheckpointsThinOutWithDistanceFromTheCursor(t *testing.T) {
	const count, length = 60, 2000
	s := newStore(count, 0)
	var all []*checkpoint
	for tick := range length {
		all = append(all, put(s, at(1, tick), checkpoint{}))
	}
	kept := ticks(s, 1)
	if len(kept) != count || kept[0] != 0 || kept[count-1] != length-1 {
		t.Fatalf("kept %v, not %d from the first to the newest", kept, count)
	}
	if near, far := kept[10]-kept[0], kept[count-2]-kept[count-12]; 2*near > far || far > length/2 {
		t.Errorf("ten gaps span %d ticks near the cursor and %d far from it: %v", near, far, kept)
	}
	for tick, c := range all {
		if stays := slices.Contains(kept, tick); stays && closed(c) != 0 || !stays && closed(c) != 1 {
			t.Errorf("the checkpoint at %d (kept: %v) was closed %d times", tick, stays, closed(c))
		}
	}
	index, clock := s.images[1], length*spacing
	if s.wouldKeep(index, clock, spacing) || !s.wouldKeep(index, clock, 200*spacing) {
		t.Error("a full store should want a distant checkpoint only after a long gap")
	}
}

func TestTheCheckpointThatClosesTheSmallestGapGoes(t *testing.T) {
	s := newStore(5, 0)
	for _, tick := range []int{0, 100, 101, 102, 200, 300} {
		put(s, at(1, tick), checkpoint{})
	}
	wantTicks(t, s, 1, 0, 100, 102, 200, 300)
}

func TestOtherImagesGiveWayFirst(t *testing.T) {
	s := newStore(3, 0)
	for _, p := range []base.Position{at(2, 0), at(2, 10), at(1, 0), at(1, 1), at(1, 2)} {
		put(s, p, checkpoint{})
	}
	wantTicks(t, s, 1, 0, 1, 2)
	wantTicks(t, s, 2)
}

func TestADroppedCheckpointsPagesCountForTheNext(t *testing.T) {
	const mb = 1 << 20
	s := newStore(100, 0)
	s.budget = 10 * mb
	machine := s.ledger.fork(nil)
	var last *checkpoint
	for tick, written := range []uint64{4 * mb, 3 * mb, 3 * mb} {
		s.ledger.measure(machine, written, 4*mb)
		parked := machine
		machine = s.ledger.park(machine)
		last = put(s, at(1, tick), checkpoint{share: parked})
	}
	wantTicks(t, s, 1, 0, 2)
	if last.share.pages() != 4*mb {
		t.Errorf("the last checkpoint counts for %d bytes, not all that is resident", last.share.pages())
	}
	s.ledger.measure(machine, 3*mb, 4*mb)
	s.thin(nil)
	wantTicks(t, s, 1, 0)
}

func TestTemporaryCheckpointsGoOldestFirstAndOutliveAPin(t *testing.T) {
	s := newStore(100, 0)
	oldest := put(s, at(1, 50), checkpoint{temporary: true})
	if s.pinBefore(s.images[1], replay.AtTick(1, 50)) != nil || s.pinBefore(s.images[1], replay.AtTick(1, 51)) != oldest {
		t.Fatal("a tick's first moment is reached only from an earlier tick")
	}
	for tick := range maxTemporary {
		put(s, at(1, tick), checkpoint{temporary: true})
	}
	wantTicks(t, s, 1, 0, 1, 2, 3, 4, 5)
	whilePinned := closed(oldest)
	s.unpin(oldest)
	if whilePinned != 0 || closed(oldest) != 1 {
		t.Errorf("closed %d times while pinned, and %d times in all", whilePinned, closed(oldest))
	}
	if again := put(s, at(1, 3), checkpoint{}); closed(again) != 1 {
		t.Error("a second checkpoint at one position was kept")
	}
}
