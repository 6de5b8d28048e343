package record

import (
	"slices"
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

// thinned returns the seconds at which snapshots are left, if one is taken each second and so many are kept.
func thinned(seconds, room, failsAt int) (left []int) {
	var p snapshotPlan
	for second := 1; second <= seconds; second++ {
		now := time.Duration(second) * time.Second
		p.kept = append(p.kept, keptSnapshot{at: base.Position{Image: 1, Tick: base.Tick(second)}, ran: now, taken: now, failure: second == failsAt})
		if len(p.kept) > room {
			p.dropOne()
		}
	}
	for _, s := range p.kept {
		left = append(left, int(s.at.Tick))
	}
	return left
}

func TestSnapshotsThinOutWithAge(t *testing.T) {
	left := thinned(600, 8, 0)
	if !slices.Equal(left[6:], []int{599, 600}) || left[0] > 450 || left[1]-left[0] <= left[6]-left[5] {
		t.Errorf("snapshots are left at %v", left)
	}
	if left := thinned(600, 5, 100); !slices.Equal(left[:2], []int{99, 100}) {
		t.Errorf("with a failure at 100, snapshots are left at %v", left)
	}
}

func TestSnapshotsStayWithinTheirShareOfTheTime(t *testing.T) {
	p, taken := newSnapshotPlan(), 0
	const size, cost, length = 1 << 30, 200 * time.Millisecond, 10 * time.Minute
	for elapsed := time.Second; elapsed <= length; elapsed += time.Second {
		if p.affords(p.staged.cost(size), elapsed) {
			p.spent, taken = p.spent+cost, taken+1
			p.staged.measure(cost, size)
		}
	}
	if p.spent > length*3/100 || taken < 85 {
		t.Errorf("%d snapshots took %v", taken, p.spent)
	}
}
