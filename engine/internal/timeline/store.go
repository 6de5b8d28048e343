package timeline

import (
	"math"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

const (
	maxNear = 6
	// processCost is the kernel's memory for a process, its page tables aside.
	processCost = 128 << 10
)

// point is a checkpoint in the store.
type point struct {
	*replay.Checkpoint
	clock    time.Duration // replay time from the image's start
	near     bool
	resident uint64
	changed  uint64 // bytes that it does not share with the one before
	pins     int
	dropped  bool
}

func (p *point) size() uint64 { return p.changed + p.resident/512 + processCost }

// track has the checkpoints of one image.
type track struct {
	image   trace.Image
	points  []*point // in order
	covered base.Position
	done    bool
	err     error // what stopped the background pass
}

// store has all checkpoints, and keeps them within the budget by thinning them with distance from the focus.
type store struct {
	mu      sync.Mutex
	changed sync.Cond
	tracks  map[base.ImageID]*track
	focus   base.Position
	budget  uint64   // of memory
	most    int      // checkpoints
	near    []*point // oldest first
	// bar is the worth of the last checkpoint that had to go. One that would be worth less is not laid.
	bar float64
}

func (s *store) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

func (s *store) track(env *replay.Env, id base.ImageID) *track {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracks[id] == nil {
		image, ok := env.Trace.Image(id)
		if !ok {
			tracee.Fail("the recording has no image %d", id)
		}
		s.tracks[id] = &track{image: image, covered: image.Start}
	}
	return s.tracks[id]
}

// count returns how many checkpoints a goal follows.
func (t *track) count(goal replay.Goal) int {
	return sort.Search(len(t.points), func(i int) bool { return !goal.Follows(t.points[i].Position) })
}

func (t *track) before(goal replay.Goal) *point {
	if n := t.count(goal); n > 0 {
		return t.points[n-1]
	}
	return nil
}

func (s *store) before(t *track, goal replay.Goal) *point {
	s.mu.Lock()
	defer s.mu.Unlock()
	return t.before(goal)
}

// pinBefore returns the last checkpoint from which a goal can be reached. It stays usable until unpin.
func (s *store) pinBefore(t *track, goal replay.Goal) *point {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := t.before(goal)
	if p != nil {
		p.pins++
	}
	return p
}

func (s *store) unpin(p *point) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.pins--; p.pins == 0 && p.dropped {
		p.Close()
	}
}

// positions returns where an image's checkpoints are.
func (s *store) positions(t *track) (all []base.Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range t.points {
		all = append(all, p.Position)
	}
	return all
}

// cover notes that checkpoints have been laid up to a position.
func (s *store) cover(t *track, to base.Position, end bool) {
	s.update(func() {
		if t.done = t.done || end; to.Compare(t.covered) > 0 {
			t.covered = to
		}
	})
}

func (s *store) covers(t *track, tick base.Tick) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return t.done || t.covered.Tick >= tick
}

func (s *store) indexed() float64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch t := s.tracks[s.focus.Image]; {
	case t == nil:
		return 0
	case t.done:
		return 1
	default:
		return min(float64(t.covered.Tick)/float64(max(t.image.End.Tick, 1)), 0.99)
	}
}

func (s *store) add(t *track, p *point) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := t.count(replay.Goal{Position: p.Position})
	if i > 0 && t.points[i-1].Position == p.Position {
		p.Close()
		return
	}
	t.points = slices.Insert(t.points, i, p)
	if p.near {
		if s.near = append(s.near, p); len(s.near) > maxNear {
			s.drop(s.near[0])
		}
	}
	for s.overBudget() {
		victim, worth := s.leastWorth(p)
		if victim == nil {
			return
		}
		s.bar = worth
		s.drop(victim)
	}
}

func (s *store) overBudget() bool {
	var size uint64
	count := 0
	for _, t := range s.tracks {
		for _, p := range t.points {
			size += p.size()
		}
		count += len(t.points)
	}
	return size > s.budget || count > s.most
}

func (s *store) drop(p *point) {
	t := s.tracks[p.Position.Image]
	i := slices.Index(t.points, p)
	if t.points = slices.Delete(t.points, i, i+1); i < len(t.points) && !p.near {
		next := t.points[i]
		next.changed = min(next.changed+p.changed, next.resident)
	}
	s.near = slices.DeleteFunc(s.near, func(other *point) bool { return other == p })
	if p.dropped = true; p.pins == 0 {
		p.Close()
	}
}

// worth weighs the gap that a checkpoint closes against its distance from the focus.
// Far from it gaps may be wider, but only so far that a jump there stays bearable.
func (s *store) worth(t *track, clock, gap time.Duration) float64 {
	const horizon = 20 * spacing
	distance := time.Hour
	if t.image.ID == s.focus.Image {
		distance = 0
		if p := t.before(replay.Goal{Position: s.focus}); p != nil {
			distance = (clock - p.clock).Abs()
		}
	}
	return float64(gap) / math.Sqrt(float64(distance+horizon))
}

// wants reports whether a checkpoint so long after the last would stay.
func (s *store) wants(t *track, clock, since time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.worth(t, clock, 2*since) >= s.bar
}

func (s *store) leastWorth(spared *point) (victim *point, least float64) {
	for _, t := range s.tracks {
		for i, p := range t.points {
			if p == spared || i == 0 && t.image.ID == s.focus.Image {
				continue
			}
			gap := p.clock - t.points[max(i-1, 0)].clock
			if i+1 < len(t.points) {
				gap += t.points[i+1].clock - p.clock
			} else {
				gap *= 2
			}
			if worth := s.worth(t, p.clock, max(gap, spacing)); victim == nil || worth < least {
				victim, least = p, worth
			}
		}
	}
	return victim, least
}

func (s *store) close() {
	for _, t := range s.tracks {
		for _, p := range t.points {
			p.Close()
		}
	}
}
