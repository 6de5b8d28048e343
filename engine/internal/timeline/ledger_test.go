package timeline

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// The model gives each process a version of each page. The memory in use is the number of distinct versions.
func TestTheLedgerNeverCountsTooLittleAndEndsAtZero(t *testing.T) {
	const pages, pageSize = 16, 1 << 20
	type process struct {
		share    *share
		versions [pages]int
		written  map[int]bool // nil for a checkpoint
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var l ledger
		first := &process{share: l.fork(nil), written: map[int]bool{}}
		for page := range pages {
			first.versions[page], first.written[page] = page, true
		}
		l.measure(first.share, pages*pageSize, pages*pageSize)
		all := []*process{first}
		for version := pages; len(all) > 0; version++ {
			i := random.IntN(len(all))
			switch p, choice := all[i], random.IntN(6); {
			case choice == 0 || version > 200:
				l.release(p.share)
				all = slices.Delete(all, i, i+1)
			case p.written == nil:
				all = append(all, &process{l.fork(p.share), p.versions, map[int]bool{}})
			case choice == 1:
				all = append(all, &process{p.share, p.versions, nil})
				p.share, p.written = l.park(p.share), map[int]bool{}
			default:
				page := random.IntN(pages)
				p.versions[page], p.written[page] = version, true
				l.measure(p.share, uint64(len(p.written))*pageSize, pages*pageSize)
			}
			distinct := map[int]bool{}
			for _, p := range all {
				for _, v := range p.versions {
					distinct[v] = true
				}
			}
			if l.total < uint64(len(distinct))*pageSize {
				t.Fatalf("seed %d: %d bytes are counted for the pages %v", seed, l.total, slices.Sorted(maps.Keys(distinct)))
			}
		}
		if l.total != 0 || l.running != 0 {
			t.Fatalf("seed %d: %d bytes are left, %d of them running", seed, l.total, l.running)
		}
	}
}
