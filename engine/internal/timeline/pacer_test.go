package timeline

import (
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
)

const (
	ms        = time.Millisecond
	heap      = 1 << 30
	heapPages = heap / base.PageSize
)

// until runs a pacer, with so many faults and ticks each millisecond, faults up to a total, until it decides something.
func until(p *pacer, rate, most uint64, ticks base.Tick, decides func() bool) (looks int) {
	usage := p.atFork
	for ; p.since < time.Minute; p.elapse(ms) {
		usage.Faults = p.atFork.Faults + min(uint64(p.since/ms)*rate, most)
		usage.Tick += ticks
		if p.looks() {
			looks++
			p.observe(usage)
			if decides() {
				break
			}
		}
	}
	return looks
}

func TestPacing(t *testing.T) {
	for _, test := range []struct {
		name        string
		fork        time.Duration
		faults      uint64 // after each checkpoint
		least, most time.Duration
		mostLooks   int
	}{
		{"cheap", ms, 100, 12 * ms, 12 * ms, 1},
		{"slow fork", 20 * ms, 0, 100 * ms, 107 * ms, 26},
		{"many faults", 0, 50_000, 300 * ms, 320 * ms, 45},
		{"both", 100 * ms, 100_000, 800 * ms, 825 * ms, 70},
	} {
		p := pacer{forkCost: test.fork}
		for round := range 3 {
			p.forked(p.now)
			if looks := until(&p, test.faults, test.faults, 500_000, p.affordable); p.since < test.least || p.since > test.most || looks > test.mostLooks {
				t.Errorf("%s: checkpoint %d came after %v and %d looks", test.name, round, p.since, looks)
			}
		}
	}
}

func TestAHeapIsCopiedWholeOnlyIfItIsRewrittenQuickly(t *testing.T) {
	const rate, quickly, slowly = 100, 6400, 500_000
	for _, test := range []struct {
		name  string
		habit habit
		ticks base.Tick
		pages uint64
		after uint64 // about so many faults, or zero for never
	}{
		{"rewritten", 0, quickly, heapPages, heapPages / 5},
		{"rewritten again", 1, quickly, heapPages, heapPages / 50},
		{"a hot tenth", 0, quickly, heapPages / 10, 0},
		{"a slow sweep", 1, slowly, heapPages, 0},
	} {
		p := pacer{habit: test.habit}
		p.forked(replay.Usage{Private: heap, Filled: heap})
		until(&p, rate, test.pages, test.ticks, p.wantsUnshare)
		if p.wantsUnshare() != (test.after != 0) || test.after != 0 && (p.faults() < test.after || p.faults() > test.after*5/4) {
			t.Errorf("%s: copied: %v, after %d faults", test.name, p.wantsUnshare(), p.faults())
		}
	}
	var growing pacer
	growing.observe(replay.Usage{Faults: heapPages, Private: heap, Filled: heap})
	if growing.wantsUnshare() || growing.own() != heap {
		t.Errorf("a heap that has only grown is copied, or counts for %d bytes", growing.own())
	}
}
