package record

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	// firstSnapshot is how long an image runs before it gets one without failing. Making room and writing take
	// up to a quarter of a shorter run from another core, to save little replay.
	firstSnapshot = 5 * time.Second
	// snapshotGap is how long it runs before a failure gets one, and at least from one to the next.
	snapshotGap = 2 * time.Second
	// timeoutGap is how long it runs before it gets one for a time limit that is about to end, at least timeoutMargin before.
	timeoutGap    = 600 * time.Millisecond
	timeoutMargin = 100 * time.Millisecond
	// snapshotShare is the most of the recording's time that the program waits for snapshots before a failure.
	snapshotShare = 0.03
	// snapshotsOnDisk is their room, as a multiple of the program's memory.
	snapshotsOnDisk = 4
)

// imageSnapshots is where one image stands.
type imageSnapshots struct {
	wanted bool
	taken  bool
	stops  int
	ranAt  time.Duration // the process's CPU time at the last, or at the image's start
	size   uint64        // of the last
}

func (s *imageSnapshots) due(ran time.Duration) bool {
	return ran >= firstSnapshot || s.taken && ran >= snapshotGap
}

// worthAtFailure reports whether a snapshot saves several times its cost. Most runs do not fail, so it has no other limit.
func (s *imageSnapshots) worthAtFailure(ran time.Duration, cost func() time.Duration) bool {
	return (s.taken || ran >= snapshotGap) && (ran >= 4*cost() || s.taken && ran >= cost())
}

// keptSnapshot is one that is on disk.
type keptSnapshot struct {
	at      base.Position
	ran     time.Duration // the process's CPU time
	taken   time.Duration // since the recording began
	failure bool
}

// snapshotPlan decides how many snapshots a recording can afford, and which to keep.
type snapshotPlan struct {
	spent          time.Duration
	direct, staged rate

	background background     // it owns the rest
	peak       uint64         // the most memory that the snapshots of live images have had
	kept       []keptSnapshot // oldest first
}

func newSnapshotPlan() snapshotPlan { return snapshotPlan{direct: 0.7, staged: 0.15} }

// rate is the nanoseconds for which a byte stops the program, as last measured.
type rate float64

func (r rate) cost(bytes uint64) time.Duration {
	const fixed = 2 * time.Millisecond
	return fixed + time.Duration(float64(r)*float64(bytes))
}

func (r *rate) measure(took time.Duration, bytes uint64) {
	const enough = 16 << 20
	if bytes >= enough {
		*r = rate(took) / rate(bytes)
	}
}

func (p *snapshotPlan) affords(cost, elapsed time.Duration) bool {
	return float64(p.spent+cost) <= snapshotShare*float64(elapsed)
}

// background does one job at a time beside the recording.
type background struct {
	done     sync.WaitGroup
	busy     atomic.Bool
	restEnds time.Time
}

func (b *background) wait() { b.done.Wait() }

// start begins a job once the last is done. With rest, it is followed by twice as long without work.
func (b *background) start(rest bool, job func()) {
	b.wait()
	b.busy.Store(true)
	b.done.Go(func() {
		defer b.busy.Store(false)
		began := time.Now()
		job()
		if rest {
			b.restEnds = time.Now().Add(2 * time.Since(began))
		}
	})
}

func (b *background) rested() bool { return !b.busy.Load() && time.Now().After(b.restEnds) }

func (p *snapshotPlan) overBudget(size uint64) bool {
	const leastRoom, most = 8 << 20, 256
	return size > max(snapshotsOnDisk*p.peak+p.peak/8, leastRoom) || len(p.kept) > most
}

// dropOne forgets the snapshot that saves the least replay for its age, and returns it. The newest stays.
func (p *snapshotPlan) dropOne() base.Position {
	now, victim, least := p.kept[len(p.kept)-1].taken, 0, 0.0
	previous := map[base.ImageID]time.Duration{}
	for i, s := range p.kept[:len(p.kept)-1] {
		// Without it, a replay to the next one starts from the one before.
		end := s.ran
		later := slices.IndexFunc(p.kept[i+1:], func(other keptSnapshot) bool { return other.at.Image == s.at.Image })
		if later >= 0 {
			end = p.kept[i+1+later].ran
		}
		worth := float64(end-previous[s.at.Image]) / float64(now-s.taken+snapshotGap)
		// Questions are asked at a failure, or at the end so far, and just before it.
		if s.failure || later >= 0 && (p.kept[i+1+later].failure || i+2+later == len(p.kept)) {
			worth += 1000
		}
		previous[s.at.Image] = s.ran
		if i == 0 || worth < least {
			victim, least = i, worth
		}
	}
	at := p.kept[victim].at
	p.kept = slices.Delete(p.kept, victim, victim+1)
	return at
}
