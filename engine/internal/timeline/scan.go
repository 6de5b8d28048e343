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
// It works outwards by ever larger distances, so that the nearest hits come long before the count is known.
// If there are edges, it goes no further than their nearest hit on each side.
func (tl *Timeline) Scan(ctx context.Context, probes probe.Set, edges *probe.Set, limit uint64, visit func(probe.View, probe.Hit)) (count uint64, err error) {
	const firstRadius, growth = 64 << 10, 8
	var mu sync.Mutex
	err = tl.do(true, func() error {
		set, here, index := serialised(probes, &mu), tl.cursor.Position(), tl.cursor.index
		back, ahead := here.Tick-index.image.Start.Tick, index.image.End.Tick-here.Tick
		var fence fence
		if edges != nil {
			fence.edges = serialised(*edges, &mu)
		}
		within := func(radius base.Tick) float64 {
			return float64(min(radius, back)+min(radius, ahead)) / float64(max(back+ahead, 1))
		}
		for inner, outer := base.Tick(0), base.Tick(firstRadius); inner <= max(back, ahead); inner, outer = outer, growth*outer {
			if count >= limit {
				outer = max(back, ahead) + 1
			}
			tl.phase = phase{within(inner), within(outer)}
			// Checkpoints let the work be shared.
			for _, tick := range []base.Tick{here.Tick - min(here.Tick, 1), min(here.Tick+outer, index.image.End.Tick)} {
				if err := tl.indexTo(ctx, index, tick); err != nil {
					return err
				}
			}
			past, future := tl.atDistance(index, here, inner, outer)
			past, future, err := fence.cut(ctx, tl, past, future)
			if err == nil {
				err = tl.count(ctx, set, past, future)
			}
			if err != nil {
				return err
			}
			if fence.first != nil {
				back = here.Tick - fence.first.Tick
			}
			if fence.last != nil {
				ahead = fence.last.Tick - here.Tick
			}
			tl.phase.from = tl.phase.to

			wanted, before, after := limit-min(count, limit), total(past), total(future)
			slices.Reverse(past)
			count += before + after
			if before+after > wanted {
				if before, after, err = tl.nearest(ctx, set, here, past, future, wanted); err != nil {
					return err
				}
			}
			err = tl.visitAll(ctx, set, interleave(pick(past, before, true), pick(future, after, false)), func(m *machine, hit *probe.Hit) {
				mu.Lock()
				defer mu.Unlock()
				visit(m.Machine, *hit)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return count, err
}

func distance(a, b base.Tick) base.Tick { return max(a, b) - min(a, b) }

// atDistance returns, in order, the intervals that are at least inner and less than outer ticks from here.
func (tl *Timeline) atDistance(index *imageIndex, here base.Position, inner, outer base.Tick) (past, future []*interval) {
	cuts := []replay.Goal{{Position: here}}
	for _, radius := range []base.Tick{inner, outer} {
		if radius > 0 {
			cuts = append(cuts, replay.AtTick(here.Image, here.Tick-min(radius-1, here.Tick)), replay.AtTick(here.Image, here.Tick+radius))
		}
	}
	all := tl.intervals(index, index.image.End, cuts...)
	all[len(all)-1].closed = true
	side := &past
	for _, s := range all {
		if s.from.Position == here && here != index.image.End {
			side = &future
		}
		if d := distance(s.from.Tick, here.Tick); inner <= d && d < outer {
			*side = append(*side, s)
		}
	}
	return past, future
}

func (tl *Timeline) count(ctx context.Context, set *probe.Set, runs ...[]*interval) error {
	var batches [][]*interval
	for _, run := range runs {
		batches = slices.AppendSeq(batches, slices.Chunk(run, min(max(len(run)/16, 1), 8)))
	}
	return tl.inParallel(ctx, 0, len(batches), func(ctx context.Context, i int) (bool, error) {
		m, err := tl.armedAt(ctx, batches[i][0].from, set)
		defer m.close()
		for _, s := range batches[i] {
			if err == nil {
				s.hits, err = m.scan(ctx, s, 0, 0, true, nil)
			}
		}
		return false, err
	})
}

func total(intervals []*interval) (hits uint64) {
	for _, s := range intervals {
		hits += s.hits
	}
	return hits
}

// hitRange is some consecutive hits of an interval.
type hitRange struct {
	*interval
	skip, take uint64
}

// pick returns the first n hits of intervals that lead away from the cursor.
func pick(intervals []*interval, n uint64, backwards bool) (ranges []hitRange) {
	for _, s := range intervals {
		if take := min(n, s.hits); take > 0 && backwards {
			ranges, n = append(ranges, hitRange{s, s.hits - take, take}), n-take
		} else if take > 0 {
			ranges, n = append(ranges, hitRange{s, 0, take}), n-take
		}
	}
	return ranges
}

func interleave(a, b []hitRange) (both []hitRange) {
	for i := range max(len(a), len(b)) {
		both = slices.Concat(both, a[min(i, len(a)):min(i+1, len(a))], b[min(i, len(b)):min(i+1, len(b))])
	}
	return both
}

func (tl *Timeline) visitAll(ctx context.Context, set *probe.Set, ranges []hitRange, visit func(*machine, *probe.Hit)) error {
	return tl.inParallel(ctx, 0, len(ranges), func(ctx context.Context, i int) (bool, error) {
		return false, tl.visitRange(ctx, set, ranges[i], visit)
	})
}

func (tl *Timeline) visitRange(ctx context.Context, set *probe.Set, r hitRange, visit func(*machine, *probe.Hit)) error {
	m, err := tl.armedAt(ctx, r.from, set)
	if err != nil {
		return err
	}
	defer m.close()
	_, err = m.scan(ctx, r.interval, r.skip, r.take, false, func(hit *probe.Hit) { visit(m, hit) })
	return err
}

// nearest returns how many of the limit hits nearest the cursor, by ticks, lie before it and after it.
func (tl *Timeline) nearest(ctx context.Context, set *probe.Set, here base.Position, past, future []*interval, limit uint64) (before, after uint64, err error) {
	if total(past) == 0 {
		return 0, limit, nil
	} else if total(future) == 0 {
		return limit, 0, nil
	}
	var mu sync.Mutex
	var found []base.Position
	err = tl.visitAll(ctx, set, interleave(pick(past, limit, true), pick(future, limit, false)), func(_ *machine, hit *probe.Hit) {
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
	return before, limit - before, err
}
