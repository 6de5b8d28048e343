package timeline

import (
	"slices"
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// withSnapshots returns an image of 1000 ticks, each of which takes a millisecond.
func withSnapshots(ticks ...int) *imageIndex {
	var snapshots []snapshot
	for _, tick := range ticks {
		snapshots = append(snapshots, snapshot{Position: at(1, tick), clock: time.Duration(tick) * ms})
	}
	return newImageIndex(trace.Image{Start: at(1, 0), End: at(1, 1000)}, snapshots)
}

func TestSegmentsAreIndexedNearestTheCursorFirst(t *testing.T) {
	for cursor, want := range map[base.Tick][]base.Tick{0: {0, 200, 500, 900}, 500: {200, 500, 0, 900}, 1000: {900, 500, 200, 0}} {
		index := withSnapshots(900, 200, 500, 1000)
		var order []base.Tick
		for s := index.nextSegment(cursor); s != nil; s = index.nextSegment(cursor) {
			order, s.taken = append(order, s.from.Tick), true
		}
		if !slices.Equal(order, want) {
			t.Errorf("from %d the order is %v, not %v", cursor, order, want)
		}
	}
}

func TestCoverageAddsUpOverSegments(t *testing.T) {
	s, index := newStore(1, 0), withSnapshots(200, 500, 900)
	for _, step := range []struct {
		from, to int
		want     float64
	}{{500, 600, 0.1}, {0, 300, 0.4}, {600, 1000, 0.8}, {600, 100, 0.8}, {300, 500, 1}} {
		s.cover(index, index.segmentAt(at(1, step.from)), at(1, step.to))
		if got, _ := index.progress(); got != step.want || s.covers(index, 400) != (got == 1) {
			t.Errorf("after %d to %d, %v is covered, not %v; tick 400: %v", step.from, step.to, got, step.want, s.covers(index, 400))
		}
	}
}

func TestTheCacheSpreadsSnapshotsOverTheRun(t *testing.T) {
	for limit, want := range map[uint64][]int{100: {100, 200, 300, 400, 600, 700, 800, 900, 1000}, 4: {250, 750, 1000}, 0: nil} {
		cache, index := &diskCache{gap: 100 * ms, limit: limit}, withSnapshots(500)
		var saved []int
		for tick := 1; tick <= 1000; tick++ {
			if cache.wants(index, snapshot{Position: at(1, tick), clock: time.Duration(tick) * ms}, 1) {
				saved = append(saved, tick)
				index = withSnapshots(append([]int{500}, saved...)...)
			}
		}
		if !slices.Equal(saved, want) {
			t.Errorf("with room for %d, the snapshots are at %v, not %v", limit, saved, want)
		}
	}
}
