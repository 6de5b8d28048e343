package timeline

import (
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
)

const maxTemporary = 6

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
	forkCost  time.Duration
	share     *share
	pins      int
	dropped   bool
}

// store has all checkpoints, and keeps them within the budget by thinning them with distance from the cursor.
type store struct {
	mu        sync.Mutex
	changed   sync.Cond
	images    map[base.ImageID]*imageIndex
	cursor    base.Position
	budget    uint64 // of memory
	ledger    ledger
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
		s.free(c)
	}
}

func (s *store) free(c *checkpoint) {
	c.Close()
	s.ledger.release(c.share)
}

// positions returns where an image's checkpoints and snapshots are.
func (s *store) positions(index *imageIndex) (all []base.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range index.checkpoints {
		all = append(all, c.Position)
	}
	for _, saved := range index.snapshots {
		all = append(all, saved.Position)
	}
	return all
}

func (s *store) add(index *imageIndex, c *checkpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := index.count(replay.Goal{Position: c.Position})
	if i > 0 && index.checkpoints[i-1].Position == c.Position {
		s.discard(c)
		return
	}
	index.checkpoints = slices.Insert(index.checkpoints, i, c)
	if c.temporary {
		s.temporary = append(s.temporary, c)
		if len(s.temporary) > maxTemporary {
			s.drop(s.temporary[0])
		}
	}
	s.thin(c)
}

// thin drops checkpoints, but not spared, until the rest fit.
func (s *store) thin(spared *checkpoint) {
	for s.fullness() > 1 {
		victim, value := s.leastValuable(spared)
		if victim == nil {
			s.changed.Broadcast() // the indexer has to give way
			return
		}
		s.threshold = value
		s.drop(victim)
	}
}

// fullness is how much is used of the memory or of the number of checkpoints, whichever is more.
func (s *store) fullness() float64 {
	count := 0
	for _, index := range s.images {
		count += len(index.checkpoints)
	}
	return max(float64(s.ledger.total)/float64(s.budget), float64(count)/float64(s.maxCount))
}

func (s *store) drop(c *checkpoint) {
	index := s.images[c.Position.Image]
	isIt := func(other *checkpoint) bool { return other == c }
	index.checkpoints, s.temporary = slices.DeleteFunc(index.checkpoints, isIt), slices.DeleteFunc(s.temporary, isIt)
	s.discard(c)
}

func (s *store) discard(c *checkpoint) {
	c.dropped = true
	if c.pins == 0 {
		s.free(c)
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
	return s.fullness() < 0.75 || s.value(index, clock, 2*since) >= s.threshold
}

// leastValuable picks the checkpoint to drop. The first of the cursor's image always stays.
func (s *store) leastValuable(spared *checkpoint) (victim *checkpoint, least float64) {
	for _, index := range s.images {
		for i, c := range index.checkpoints {
			if c == spared || i == 0 && index.image.ID == s.cursor.Image {
				continue
			}
			gap := index.gapWithout(i)
			if value := s.value(index, c.clock, max(gap, spacing)); victim == nil || value < least {
				victim, least = c, value
			}
		}
	}
	return victim, least
}

// gapWithout returns the replay time between a checkpoint's neighbours. Clocks compare only within a segment.
func (index *imageIndex) gapWithout(i int) time.Duration {
	all := index.checkpoints
	c, own := all[i], index.segmentAt(all[i].Position)
	from := own.clock
	if i > 0 && all[i-1].Position.Compare(own.from) >= 0 {
		from = all[i-1].clock
	} else if c.Position == own.from {
		from -= resumeCost
	}
	if i+1 < len(all) && all[i+1].Position.Compare(own.to) < 0 {
		return all[i+1].clock - from
	}
	return 2 * (c.clock - from)
}

func (s *store) close() {
	for _, index := range s.images {
		for _, c := range index.checkpoints {
			c.Close()
		}
	}
}
