package record

import (
	"slices"
	"sync"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	// shortRun is how long an image must have run to get a snapshot, and snapshotGap how long from one to the next.
	shortRun    = 2 * time.Second
	snapshotGap = time.Second
	// snapshotShare is the most of the recording's time that snapshots take, with room left for one at a failure.
	snapshotShare = 0.045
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

// overdue reports whether so much running since the last snapshot calls for another.
func (s *imageSnapshots) overdue(ran time.Duration) bool {
	return ran >= shortRun || s.taken && ran >= snapshotGap
}

// worthAtFailure reports whether a snapshot saves several times its cost. Most runs do not fail, so it has no other limit.
func (s *imageSnapshots) worthAtFailure(ran time.Duration, cost func() time.Duration) bool {
	return (s.taken || ran >= shortRun) && (ran >= 4*cost() || s.taken && ran >= cost())
}

// keptSnapshot is one that is on disk.
type keptSnapshot struct {
	at      base.Position
	ran     time.Duration // the process's CPU time
	taken   time.Duration // since the recording began
	failure bool
}

// snapshotPlan decides how many snapshots a recording can afford, and which to keep. It reads no clock.
type snapshotPlan struct {
	spent   time.Duration
	perByte float64 // nanoseconds, as last measured
	peak    uint64  // the most memory that the snapshots of live images have had

	thinning sync.WaitGroup // it owns kept while it runs
	kept     []keptSnapshot // oldest first
}

// cost predicts how long a snapshot of so much memory takes.
func (p *snapshotPlan) cost(bytes uint64) time.Duration {
	const fixed, usual = 2 * time.Millisecond, 0.5
	if p.perByte == 0 {
		return fixed + time.Duration(usual*float64(bytes))
	}
	return fixed + time.Duration(p.perByte*float64(bytes))
}

func (p *snapshotPlan) affords(cost, elapsed time.Duration) bool {
	return float64(p.spent+2*cost) <= snapshotShare*float64(elapsed)
}

func (p *snapshotPlan) charge(took time.Duration, bytes uint64, saved bool) {
	const enough = 16 << 20 // to measure a rate by
	p.spent += took
	if saved && bytes >= enough {
		p.perByte = float64(took) / float64(bytes)
	}
}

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
