package timeline

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// Run moves the cursor forwards to the next hit, or the image's end.
func (tl *Timeline) Run(ctx context.Context, set probe.Set, afterWrite, skipWrite bool) (found probe.Hit, err error) {
	err = tl.do(true, func() {
		w := tl.cursor
		origin, end := w.Position(), replay.Goal{Position: w.Image().End}
		if set.Breakpoints == nil && len(set.Watches) == 0 { // only the log can stop it
			found = tl.nextSignal(ctx, set.Signals)
			tl.seek(ctx, replay.Goal{Position: found.At})
			return
		}
		found = probe.Hit{Cause: probe.AtEnd, At: end.Position}
		w.Arm(&set)
		w.MarkExamined()
		w.runTo(ctx, end, func(hit *probe.Hit) bool {
			if skipWrite && hit.At == origin {
				return true
			}
			found = *hit
			return false
		})
		if found.Cause == probe.AtEnd {
			if hit := w.Examine(); hit != nil {
				found = *hit
			}
		}
		if found.Cause == probe.AtWrite && !afterWrite {
			tl.seek(ctx, replay.Goal{Position: found.At})
		}
	})
	return found, err
}

func (tl *Timeline) nextSignal(ctx context.Context, wanted bool) probe.Hit {
	here := tl.cursor.Position()
	if wanted {
		if r := tl.findEvent(ctx, here, false, func(r trace.Record) bool {
			return r.Kind() == trace.Signal && r.Has(trace.Fault|trace.Fatal) && r.Position(here.Image) != here
		}); r != nil {
			return probe.Hit{Cause: probe.AtSignal, At: r.Position(here.Image), TID: r.TID()}
		}
	}
	return probe.Hit{Cause: probe.AtEnd, At: tl.cursor.Image().End}
}

// RunBack moves the cursor backwards to the last hit before it, or the image's start.
func (tl *Timeline) RunBack(ctx context.Context, set probe.Set) (found probe.Hit, err error) {
	err = tl.do(true, func() {
		found = probe.Hit{Cause: probe.AtStart, At: tl.cursor.Image().Start}
		if hit := tl.lastHit(ctx, serialised(set, new(sync.Mutex)), tl.cursor.track, tl.cursor.Position()); hit != nil {
			found = *hit
		}
		tl.seek(ctx, replay.Goal{Position: found.At})
	})
	return found, err
}

// serialised returns a set whose functions take turns, by holding mu.
func serialised(set probe.Set, mu *sync.Mutex) *probe.Set {
	if resolve := set.Breakpoints; resolve != nil {
		set.Breakpoints = func(mappings []probe.Mapping) []probe.Breakpoint {
			mu.Lock()
			defer mu.Unlock()
			return resolve(mappings)
		}
	}
	if accept := set.Accept; accept != nil {
		set.Accept = func(view probe.View, hit probe.Hit) bool {
			mu.Lock()
			defer mu.Unlock()
			return accept(view, hit)
		}
	}
	return &set
}

// stretch is the part of an image from one goal up to another.
type stretch struct {
	from, to replay.Goal
	closed   bool // to itself belongs to it
	hits     uint64
}

// stretches cuts an image, from its start up to end, at its checkpoints and at the given goals.
func (tl *Timeline) stretches(t *track, end base.Position, cuts ...replay.Goal) (all []*stretch) {
	for _, p := range tl.store.positions(t) {
		cuts = append(cuts, replay.Goal{Position: p})
	}
	cuts = slices.DeleteFunc(cuts, func(g replay.Goal) bool { return g.ReachedBy(t.image.Start) || !g.ReachedBy(end) || g.Position == end })
	slices.SortFunc(cuts, func(a, b replay.Goal) int {
		if a.ByTick() || b.ByTick() { // the first moment of a tick comes before its others
			return cmp.Or(cmp.Compare(a.Tick, b.Tick), cmp.Compare(b.Event, a.Event))
		}
		return a.Compare(b.Position)
	})
	from := replay.Goal{Position: t.image.Start}
	for _, to := range append(slices.Compact(cuts), replay.Goal{Position: end}) {
		all, from = append(all, &stretch{from: from, to: to}), to
	}
	return all
}

// scanner returns an armed walker at a goal.
func (tl *Timeline) scanner(ctx context.Context, at replay.Goal, set *probe.Set) *walker {
	w, done := tl.reach(ctx, nil, at, forScan), false
	defer w.guard(&done)
	w.Arm(set)
	done = true
	return w
}

// sweep runs through a stretch. It passes over skip hits, gives up to take to visit, and returns how many there are.
// Unless it has to count them all it stops after those.
func (w *walker) sweep(ctx context.Context, s *stretch, skip, take uint64, count bool, visit func(*probe.Hit)) uint64 {
	const all = math.MaxUint64
	taken, counting := uint64(0), take == 0
	if w.Skip(skip); counting {
		w.Skip(all)
	}
	each := func(hit *probe.Hit) bool {
		visit(hit)
		if taken++; taken == take {
			w.Skip(all)
			counting = true
		}
		return count || !counting
	}
	if w.runTo(ctx, s.to, each); s.closed && w.AtEnd() {
		if hit := w.Examine(); hit != nil {
			each(hit)
		}
	}
	if counting {
		return skip + taken + (all - w.Unskipped())
	}
	return skip - w.Unskipped() + taken
}

// lastHit finds the last hit before end. It never visits every hit: it counts them, and then skips to the last.
func (tl *Timeline) lastHit(ctx context.Context, set *probe.Set, t *track, end base.Position) *probe.Hit {
	// The nearest stretches are short, so that a hit close by is found soon, however many come before it.
	var cuts []replay.Goal
	for _, ticks := range []base.Tick{4 << 10, 128 << 10} {
		cuts = append(cuts, replay.AtTick(end.Image, end.Tick-min(end.Tick, ticks)))
	}
	all := tl.stretches(t, end, cuts...)
	// Farther ones go in growing batches, which saves restoring each.
	var batches [][]*stretch
	for len(all) > 0 {
		size := min(len(all), max(1, min(len(batches)/2-1, 8)))
		batches, all = append(batches, all[len(all)-size:]), all[:len(all)-size]
	}
	hits := make([]*probe.Hit, len(batches))
	search := func(ctx context.Context, i int) bool {
		hits[i] = tl.lastIn(ctx, set, batches[i])
		return hits[i] != nil
	}
	const alone = 2
	for i := range min(alone, len(batches)) {
		if search(ctx, i) {
			return hits[i]
		}
	}
	tl.inParallel(ctx, alone, len(batches), search)
	if i := slices.IndexFunc(hits, func(hit *probe.Hit) bool { return hit != nil }); i >= 0 {
		return hits[i]
	}
	return nil
}

func (tl *Timeline) lastIn(ctx context.Context, set *probe.Set, batch []*stretch) (last *probe.Hit) {
	keep := func(hit *probe.Hit) { last = hit }
	var unseen *stretch
	w := tl.scanner(ctx, batch[0].from, set)
	defer w.close()
	few := uint64(8)
	if !w.Counts() {
		few = math.MaxUint64 // every hit is a stop anyway
	}
	for _, s := range batch {
		if s.hits = w.sweep(ctx, s, 0, few, true, keep); s.hits > few {
			unseen = s
		} else if s.hits > 0 {
			unseen = nil
		}
	}
	if unseen != nil {
		again := tl.scanner(ctx, unseen.from, set)
		defer again.close()
		again.sweep(ctx, unseen, unseen.hits-1, 1, false, keep)
	}
	return last
}

// inParallel does tasks first to end on all cores, in order. One that returns true makes all later ones needless.
func (tl *Timeline) inParallel(ctx context.Context, first, end int, task func(ctx context.Context, i int) bool) {
	if first >= end {
		return
	}
	var mu sync.Mutex
	var workers sync.WaitGroup
	var finished atomic.Int64
	var failure error
	next, needed, cancels := first, end, map[int]context.CancelFunc{}
	take := func() (context.Context, int, bool) {
		mu.Lock()
		defer mu.Unlock()
		if next >= needed {
			return nil, 0, false
		}
		own, cancel := context.WithCancel(ctx)
		cancels[next] = cancel
		next++
		return own, next - 1, true
	}
	settle := func(i int, enough bool, err error) {
		mu.Lock()
		defer mu.Unlock()
		if i < needed && (enough || err != nil) {
			needed, failure = i, err
		}
		for other, cancel := range cancels {
			if other == i || other > needed {
				cancel()
				delete(cancels, other)
			}
		}
	}
	for range min(runtime.GOMAXPROCS(0), end-first) {
		workers.Add(1)
		tracee.Go(func() {
			defer workers.Done()
			for own, i, ok := take(); ok; own, i, ok = take() {
				enough := false
				err := tracee.Catch(func() { enough = task(own, i) })
				settle(i, enough, err)
				tl.report(float64(finished.Add(1)), float64(end-first))
			}
		})
	}
	workers.Wait()
	tracee.Check(failure)
}
