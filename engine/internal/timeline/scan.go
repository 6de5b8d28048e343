package timeline

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
)

// Scan counts the hits in the cursor's image, and visits the limit that are nearest the cursor.
func (tl *Timeline) Scan(ctx context.Context, probes probe.Set, limit uint64, visit func(probe.View, probe.Hit)) (count uint64, err error) {
	if err := tl.Index(ctx); err != nil { // the checkpoints are what lets the work be shared
		return 0, err
	}
	var mu sync.Mutex
	if accept := probes.Accept; accept != nil {
		probes.Accept = func(view probe.View, hit probe.Hit) bool {
			mu.Lock()
			defer mu.Unlock()
			return accept(view, hit)
		}
	}
	err = tl.do(true, func() {
		set, here, t := serialised(probes), tl.cursor.Position(), tl.cursor.track
		all := tl.stretches(t, t.image.End, replay.Goal{Position: here})
		all[len(all)-1].closed = true
		tl.count(ctx, set, all)
		split := len(all)
		if here != t.image.End {
			split = slices.IndexFunc(all, func(s *stretch) bool { return s.from.Position == here })
		}
		past, future := slices.Clone(all[:split]), all[split:]
		slices.Reverse(past)
		before, after := total(past), total(future)
		if count = before + after; count > limit {
			before, after = tl.nearest(ctx, set, here, past, future, limit)
		}
		tl.visitAll(ctx, set, interleave(pick(past, before, true), pick(future, after, false)), func(w *walker, hit *probe.Hit) {
			mu.Lock()
			defer mu.Unlock()
			visit(w.Machine, *hit)
		})
	})
	return count, err
}

func (tl *Timeline) count(ctx context.Context, set *probe.Set, all []*stretch) {
	batches := slices.Collect(slices.Chunk(all, min(max(len(all)/16, 1), 8)))
	tl.inParallel(ctx, 0, len(batches), func(ctx context.Context, i int) bool {
		w := tl.scanner(ctx, batches[i][0].from, set)
		defer w.close()
		for _, s := range batches[i] {
			s.hits = w.sweep(ctx, s, 0, 0, true, nil)
		}
		return false
	})
}

func total(stretches []*stretch) (hits uint64) {
	for _, s := range stretches {
		hits += s.hits
	}
	return hits
}

// share is some consecutive hits of a stretch.
type share struct {
	*stretch
	skip, take uint64
}

// pick returns the first n hits of stretches that lead away from the cursor.
func pick(stretches []*stretch, n uint64, backwards bool) (shares []share) {
	for _, s := range stretches {
		if take := min(n, s.hits); take > 0 && backwards {
			shares, n = append(shares, share{s, s.hits - take, take}), n-take
		} else if take > 0 {
			shares, n = append(shares, share{s, 0, take}), n-take
		}
	}
	return shares
}

func interleave(a, b []share) (both []share) {
	for i := range max(len(a), len(b)) {
		both = slices.Concat(both, a[min(i, len(a)):min(i+1, len(a))], b[min(i, len(b)):min(i+1, len(b))])
	}
	return both
}

func (tl *Timeline) visitAll(ctx context.Context, set *probe.Set, shares []share, visit func(*walker, *probe.Hit)) {
	tl.inParallel(ctx, 0, len(shares), func(ctx context.Context, i int) bool {
		s := shares[i]
		w := tl.scanner(ctx, s.from, set)
		defer w.close()
		w.sweep(ctx, s.stretch, s.skip, s.take, false, func(hit *probe.Hit) { visit(w, hit) })
		return false
	})
}

// nearest returns how many of the limit hits nearest the cursor, by ticks, lie before it and after it.
func (tl *Timeline) nearest(ctx context.Context, set *probe.Set, here base.Position, past, future []*stretch, limit uint64) (before, after uint64) {
	if total(past) == 0 {
		return 0, limit
	} else if total(future) == 0 {
		return limit, 0
	}
	var mu sync.Mutex
	var found []base.Position
	tl.visitAll(ctx, set, interleave(pick(past, limit, true), pick(future, limit, false)), func(_ *walker, hit *probe.Hit) {
		mu.Lock()
		defer mu.Unlock()
		found = append(found, hit.At)
	})
	distance := func(p base.Position) int64 { return int64(max(p.Tick, here.Tick) - min(p.Tick, here.Tick)) }
	slices.SortFunc(found, func(a, b base.Position) int { return cmp.Or(cmp.Compare(distance(a), distance(b)), a.Compare(b)) })
	for _, p := range found[:min(limit, uint64(len(found)))] {
		if p.Compare(here) < 0 {
			before++
		}
	}
	return before, limit - before
}
