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
// It works outwards in rings, so that the nearest hits come long before the count is known.
func (tl *Timeline) Scan(ctx context.Context, probes probe.Set, limit uint64, visit func(probe.View, probe.Hit)) (count uint64, err error) {
	const firstRadius, growth = 64 << 10, 8
	var mu sync.Mutex
	err = tl.do(true, func() {
		set, here, t := serialised(probes, &mu), tl.cursor.Position(), tl.cursor.track
		back, ahead := here.Tick-t.image.Start.Tick, t.image.End.Tick-here.Tick
		within := func(radius base.Tick) float64 {
			return float64(min(radius, back)+min(radius, ahead)) / float64(max(back+ahead, 1))
		}
		for inner, outer := base.Tick(0), base.Tick(firstRadius); inner <= max(back, ahead); inner, outer = outer, growth*outer {
			if count >= limit {
				outer = max(back, ahead) + 1
			}
			tl.phase = phase{within(inner), within(outer)}
			past, future := tl.ring(ctx, t, here, inner, outer)
			tl.count(ctx, set, past, future)
			tl.phase.from = tl.phase.to

			room, before, after := limit-min(count, limit), total(past), total(future)
			slices.Reverse(past)
			if count += before + after; before+after > room {
				before, after = tl.nearest(ctx, set, here, past, future, room)
			}
			tl.visitAll(ctx, set, interleave(pick(past, before, true), pick(future, after, false)), func(w *walker, hit *probe.Hit) {
				mu.Lock()
				defer mu.Unlock()
				visit(w.Machine, *hit)
			})
		}
	})
	return count, err
}

func distance(a, b base.Tick) base.Tick { return max(a, b) - min(a, b) }

// ring returns, in order, the stretches that are at least inner and less than outer ticks from here.
func (tl *Timeline) ring(ctx context.Context, t *track, here base.Position, inner, outer base.Tick) (past, future []*stretch) {
	if edge := min(here.Tick+outer, t.image.End.Tick); !tl.store.covers(t, edge) {
		// The background pass has not got there, and its checkpoints are what lets the work be shared.
		tl.reach(ctx, nil, replay.AtTick(here.Image, edge), forIndex).close()
	}
	cuts := []replay.Goal{{Position: here}}
	for _, radius := range []base.Tick{inner, outer} {
		if radius > 0 {
			cuts = append(cuts, replay.AtTick(here.Image, here.Tick-min(radius-1, here.Tick)), replay.AtTick(here.Image, here.Tick+radius))
		}
	}
	all := tl.stretches(t, t.image.End, cuts...)
	all[len(all)-1].closed = true
	side := &past
	for _, s := range all {
		if s.from.Position == here && here != t.image.End {
			side = &future
		}
		if d := distance(s.from.Tick, here.Tick); inner <= d && d < outer {
			*side = append(*side, s)
		}
	}
	return past, future
}

func (tl *Timeline) count(ctx context.Context, set *probe.Set, runs ...[]*stretch) {
	var batches [][]*stretch
	for _, run := range runs {
		batches = slices.AppendSeq(batches, slices.Chunk(run, min(max(len(run)/16, 1), 8)))
	}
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
	slices.SortFunc(found, func(a, b base.Position) int {
		return cmp.Or(cmp.Compare(distance(a.Tick, here.Tick), distance(b.Tick, here.Tick)), a.Compare(b))
	})
	for _, p := range found[:min(limit, uint64(len(found)))] {
		if p.Compare(here) < 0 {
			before++
		}
	}
	return before, limit - before
}
