package timeline

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
)

const (
	maxTemporary = 6
	// processCost is the kernel's memory for a process, its page tables aside.
	processCost = 128 << 10
)

// savedState is what the store needs of a replay.Checkpoint.
type savedState interface {
	Restore() (*replay.Machine, error)
	Close()
}

// checkpoint is a saved state, and what decides whether it is kept.
type checkpoint struct {
	savedState
	Position  base.Position
	clock     time.Duration // replay time from the image's start
	temporary bool          // it serves only the next few moves
	resident  uint64
	changed   uint64 // bytes that it does not share with the one before
	pins      int
	dropped   bool
}

func (c *checkpoint) size() uint64 { return c.changed + c.resident/512 + processCost }

// imageIndex has the checkpoints of one image, and says how far they reach.
type imageIndex struct {
	image       trace.Image
	checkpoints []*checkpoint // in order
	covered     base.Position
	done        bool
	err         error // what stopped the background pass
}

// store has all checkpoints, and keeps them within the budget by thinning them with distance from the cursor.
type store struct {
	mu        sync.Mutex
	changed   sync.Cond
	images    map[base.ImageID]*imageIndex
	cursor    base.Position
	budget    uint64 // of memory
	maxCount  int
	temporary []*checkpoint // oldest first
	// threshold is the value of the last checkpoint that had to go. One that would have less is not taken.
	threshold float64
}

func (s *store) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *store) index(reader *trace.Reader, id base.ImageID) (*imageIndex, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.images[id] == nil {
		image, ok := reader.Image(id)
		if !ok {
			return nil, fmt.Errorf("the recording has no image %d", id)
		}
		s.images[id] = &imageIndex{image: image, covered: image.Start}
	}
	return s.images[id], nil
}

// count returns how many checkpoints a goal follows.
func (index *imageIndex) count(goal replay.Goal) int {
	return sort.Search(len(index.checkpoints), func(i int) bool { return !goal.Follows(index.checkpoints[i].Position) })
}

func (index *imageIndex) before(goal replay.Goal) *checkpoint {
	if n := index.count(goal); n > 0 {
		return index.checkpoints[n-1]
	}
	return nil
}

func (s *store) before(index *imageIndex, goal replay.Goal) *checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return index.before(goal)
}

// pinBefore returns the last checkpoint from which a goal can be reached. It stays usable until unpin.
func (s *store) pinBefore(index *imageIndex, goal replay.Goal) *checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := index.before(goal)
	if c != nil {
		c.pins++
	}
	return c
}

func (s *store) unpin(c *checkpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.pins--
	if c.pins == 0 && c.dropped {
		c.Close()
	}
}

// positions returns where an image's checkpoints are.
func (s *store) positions(index *imageIndex) (all []base.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range index.checkpoints {
		all = append(all, c.Position)
	}
	return all
}

// cover notes that checkpoints have been taken up to a position.
func (s *store) cover(index *imageIndex, to base.Position, end bool) {
	s.update(func() {
		index.done = index.done || end
		if to.Compare(index.covered) > 0 {
			index.covered = to
		}
	})
}

func (s *store) covers(index *imageIndex, tick base.Tick) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return index.done || index.covered.Tick >= tick
}

func (s *store) indexed() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch index := s.images[s.cursor.Image]; {
	case index == nil:
		return 0
	case index.done:
		return 1
	default:
		return min(float64(index.covered.Tick)/float64(max(index.image.End.Tick, 1)), 0.99)
	}
}

func (s *store) add(index *imageIndex, c *checkpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := index.count(replay.Goal{Position: c.Position})
	if i > 0 && index.checkpoints[i-1].Position == c.Position {
		c.Close()
		return
	}
	index.checkpoints = slices.Insert(index.checkpoints, i, c)
	if c.temporary {
		s.temporary = append(s.temporary, c)
		if len(s.temporary) > maxTemporary {
			s.drop(s.temporary[0])
		}
	}
	for s.overBudget() {
		victim, value := s.leastValuable(c)
		if victim == nil {
			return
		}
		s.threshold = value
		s.drop(victim)
	}
}

func (s *store) overBudget() bool {
	var size uint64
	count := 0
	for _, index := range s.images {
		for _, c := range index.checkpoints {
			size += c.size()
		}
		count += len(index.checkpoints)
	}
	return size > s.budget || count > s.maxCount
}

func (s *store) drop(c *checkpoint) {
	index := s.images[c.Position.Image]
	i := slices.Index(index.checkpoints, c)
	index.checkpoints = slices.Delete(index.checkpoints, i, i+1)
	if i < len(index.checkpoints) && !c.temporary {
		next := index.checkpoints[i]
		next.changed = min(next.changed+c.changed, next.resident)
	}
	s.temporary = slices.DeleteFunc(s.temporary, func(other *checkpoint) bool { return other == c })
	c.dropped = true
	if c.pins == 0 {
		c.Close()
	}
}

// value weighs the gap that a checkpoint closes against its distance from the cursor.
// Far from it gaps may be wider, but only so far that a jump there stays bearable.
func (s *store) value(index *imageIndex, clock, gap time.Duration) float64 {
	const horizon = 20 * spacing
	distance := time.Hour
	if index.image.ID == s.cursor.Image {
		distance = 0
		if c := index.before(replay.Goal{Position: s.cursor}); c != nil {
			distance = (clock - c.clock).Abs()
		}
	}
	return float64(gap) / math.Sqrt(float64(distance+horizon))
}

// wouldKeep reports whether a checkpoint so long after the last would stay.
func (s *store) wouldKeep(index *imageIndex, clock, since time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.value(index, clock, 2*since) >= s.threshold
}

// leastValuable picks the checkpoint to drop. The first of the cursor's image always stays.
func (s *store) leastValuable(spared *checkpoint) (victim *checkpoint, least float64) {
	for _, index := range s.images {
		for i, c := range index.checkpoints {
			if c == spared || i == 0 && index.image.ID == s.cursor.Image {
				continue
			}
			gap := c.clock - index.checkpoints[max(i-1, 0)].clock
			if i+1 < len(index.checkpoints) {
				gap += index.checkpoints[i+1].clock - c.clock
			} else {
				gap *= 2
			}
			if value := s.value(index, c.clock, max(gap, spacing)); victim == nil || value < least {
				victim, least = c, value
			}
		}
	}
	return victim, least
}

func (s *store) close() {
	for _, index := range s.images {
		for _, c := range index.checkpoints {
			c.Close()
		}
	}
}
