package timeline

import (
	"testing"
	"time"
)

func TestPacing(t *testing.T) {
	const ms = time.Millisecond
	for _, test := range []struct {
		name        string
		fork        time.Duration
		faults      uint64 // after each checkpoint
		least, most time.Duration
		mostLooks   int
	}{
		{"cheap", ms, 100, 12 * ms, 12 * ms, 1},
		{"slow fork", 20 * ms, 0, 40 * ms, 43 * ms, 11},
		{"many faults", 0, 50_000, 200 * ms, 213 * ms, 40},
		{"both", 400 * ms, 50_000, 1000 * ms, 1063 * ms, 70},
	} {
		p, total := pacer{forkCost: test.fork}, time.Duration(0)
		for round := range uint64(3) {
			faults, looks := (round+1)*test.faults, 0
			for taken := false; !taken; total += ms {
				p.elapse(ms)
				if p.due() {
					looks++
					taken = p.affordable(faults)
					p.postpone()
				}
			}
			if p.since < test.least || p.since > test.most || looks > test.mostLooks || p.clock != total {
				t.Errorf("%s: checkpoint %d came after %v and %d looks, at %v of %v", test.name, round, p.since, looks, p.clock, total)
			}
			p.restart(faults)
		}
	}
}
