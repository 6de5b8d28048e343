package timeline

import (
	"cmp"
	"context"
	"math"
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
	err = tl.do(true, func() (err error) {
		arrived := false
		if set.Breakpoints == nil && len(set.Watches) == 0 { // only the log can stop it
			found, err = tl.nextSignal(ctx, set.Signals)
		} else {
			found, err = tl.cursor.runToHit(ctx, &set, skipWrite)
			arrived = !found.Cause.IsAccess() || afterWrite
		}
		if err != nil || arrived {
			return err
		}
		return tl.seek(ctx, replay.Goal{Position: found.At})
	})
	return found, err
}

// runToHit runs to the next breakpoint or signal, to just after the next watched write, or to the image's end.
func (m *machine) runToHit(ctx context.Context, set *probe.Set, skipWrite bool) (probe.Hit, error) {
	start, found := m.Position(), probe.Hit{Cause: probe.AtEnd, At: m.Image().End}
	if err := m.Arm(set); err != nil {
		return found, err
	}
	m.MarkExamined()
	err := m.runTo(ctx, replay.Goal{Position: found.At}, func(hit *probe.Hit) bool {
		if skipWrite && hit.At == start {
			return true
		}
		found = *hit
		return false
	})
	if err != nil || found.Cause != probe.AtEnd {
		return found, err
	}
	hit, err := m.Examine()
	return *cmp.Or(hit, &found), err
}

func (tl *Timeline) nextSignal(ctx context.Context, wanted bool) (probe.Hit, error) {
	here, end := tl.cursor.Position(), probe.Hit{Cause: probe.AtEnd, At: tl.cursor.Image().End}
	if !wanted {
		return end, nil
	}
	r, err := tl.findEvent(ctx, here, false, func(r trace.Record) bool {
		return r.Kind() == trace.Signal && r.Has(trace.Fault|trace.Fatal) && r.Position(here.Image) != here
	})
	if r == nil {
		return end, err
	}
	return probe.Hit{Cause: probe.AtSignal, At: r.Position(here.Image), TID: r.TID()}, nil
}

// RunBack moves the cursor backwards to the last hit before it and from a tick on, or else to the image's start.
func (tl *Timeline) RunBack(ctx context.Context, set probe.Set, since base.Tick) (found probe.Hit, err error) {
	err = tl.do(true, func() error {
		hit, err := tl.lastHit(ctx, serialised(set, new(sync.Mutex)), since, tl.cursor.Position())
		found = *cmp.Or(hit, &probe.Hit{Cause: probe.AtStart, At: tl.cursor.Image().Start})
		if err != nil {
			return err
		}
		return tl.seek(ctx, replay.Goal{Position: found.At})
	})
	return found, err
}

// serialised returns a set whose functions never run at once, because they hold mu.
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

// interval is the part of an image from one goal up to another.
type interval struct {
	from, to replay.Goal
	closed   bool // to itself belongs to it
	hits     uint64
}

// intervals cuts an image, from its start up to end, at its checkpoints and at the given goals.
func (tl *Timeline) intervals(index *imageIndex, end base.Position, cuts ...replay.Goal) (all []*interval) {
	for _, p := range tl.store.positions(index) {
		cuts = append(cuts, replay.Goal{Position: p})
	}
	cuts = slices.DeleteFunc(cuts, func(g replay.Goal) bool {
		return g.ReachedBy(index.image.Start) || !g.ReachedBy(end) || g.Position == end
	})
	slices.SortFunc(cuts, func(a, b replay.Goal) int {
		if a.ByTick() || b.ByTick() { // the first moment of a tick comes before its others
			return cmp.Or(cmp.Compare(a.Tick, b.Tick), cmp.Compare(b.Event, a.Event))
		}
		return a.Compare(b.Position)
	})
	from := replay.Goal{Position: index.image.Start}
	for _, to := range append(slices.Compact(cuts), replay.Goal{Position: end}) {
		all, from = append(all, &interval{from: from, to: to}), to
	}
	return all
}

// armedAt returns a new, armed machine at a goal.
func (tl *Timeline) armedAt(ctx context.Context, at replay.Goal, set *probe.Set) (*machine, error) {
	m, err := tl.machineAt(ctx, nil, at, forIndex)
	if err != nil {
		return nil, err
	}
	m.purpose = forScan
	if err := m.Arm(set); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// scan runs through an interval. It passes over skip hits, gives up to take to visit, and returns how many there are.
// Unless it has to count them all it stops after those.
func (m *machine) scan(ctx context.Context, s *interval, skip, take uint64, count bool, visit func(*probe.Hit)) (uint64, error) {
	const all = math.MaxUint64
	taken, counting := uint64(0), take == 0
	m.Skip(skip)
	if counting {
		m.Skip(all)
	}
	each := func(hit *probe.Hit) bool {
		visit(hit)
		taken++
		if taken == take {
			m.Skip(all)
			counting = true
		}
		return count || !counting
	}
	err := m.runTo(ctx, s.to, each)
	if err == nil && s.closed && m.AtEnd() {
		var hit *probe.Hit
		if hit, err = m.Examine(); hit != nil {
			each(hit)
		}
	}
	if counting {
		return skip + taken + (all - m.Unskipped()), err
	}
	return skip - m.Unskipped() + taken, err
}

// lastHit finds the last hit between a tick and end. It never visits every hit: it counts them, and then skips to the last.
func (tl *Timeline) lastHit(ctx context.Context, set *probe.Set, since base.Tick, end base.Position) (*probe.Hit, error) {
	index, err := tl.indexOf(end.Image)
	if err == nil {
		err = tl.indexTo(ctx, index, end.Tick-min(end.Tick, 1)) // the search may begin at a snapshot, far from the one before
	}
	if err != nil {
		return nil, err
	}
	// The nearest intervals are short, so that a hit close by is found soon, however many come before it.
	cuts := []replay.Goal{replay.AtTick(end.Image, since)}
	for _, ticks := range []base.Tick{4 << 10, 128 << 10} {
		cuts = append(cuts, replay.AtTick(end.Image, end.Tick-min(end.Tick, ticks)))
	}
	all := slices.DeleteFunc(tl.intervals(index, end, cuts...), func(s *interval) bool { return s.from.Tick < since })
	// Farther ones go in growing batches, which saves restoring each.
	var batches [][]*interval
	for len(all) > 0 {
		size := min(len(all), max(1, min(len(batches)/2-1, 8)))
		batches, all = append(batches, all[len(all)-size:]), all[:len(all)-size]
	}
	hits := make([]*probe.Hit, len(batches))
	search := func(ctx context.Context, i int) (found bool, err error) {
		hits[i], err = tl.lastHitIn(ctx, set, batches[i])
		return hits[i] != nil, err
	}
	const alone = 2
	for i := range min(alone, len(batches)) {
		if found, err := search(ctx, i); found || err != nil {
			return hits[i], err
		}
	}
	if err := tl.inParallel(ctx, alone, len(batches), search); err != nil {
		return nil, err
	}
	return cmp.Or(hits...), nil
}

// lastHitIn finds the last hit in consecutive intervals.
func (tl *Timeline) lastHitIn(ctx context.Context, set *probe.Set, batch []*interval) (last *probe.Hit, err error) {
	keep := func(hit *probe.Hit) { last = hit }
	var unseen *interval
	m, err := tl.armedAt(ctx, batch[0].from, set)
	if err != nil {
		return nil, err
	}
	defer m.close()
	few := uint64(8)
	if !m.Counts() {
		few = math.MaxUint64 // every hit is a stop anyway
	}
	for _, s := range batch {
		if s.hits, err = m.scan(ctx, s, 0, few, true, keep); err != nil {
			return nil, err
		}
		if s.hits > few {
			unseen = s
		} else if s.hits > 0 {
			unseen = nil
		}
	}
	if unseen != nil {
		err = tl.visitRange(ctx, set, hitRange{unseen, unseen.hits - 1, 1}, func(_ *machine, hit *probe.Hit) { keep(hit) })
	}
	return last, err
}

// inParallel does tasks first to end on all cores, in order. One that returns true makes all later ones needless.
func (tl *Timeline) inParallel(ctx context.Context, first, end int, task func(ctx context.Context, i int) (bool, error)) error {
	if first >= end {
		return nil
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
	for range min(tl.store.parallelism(), end-first) {
		workers.Add(1)
		tracee.Go(func() {
			defer workers.Done()
			for own, i, ok := take(); ok; own, i, ok = take() {
				enough, err := task(own, i)
				settle(i, enough, err)
				tl.report(float64(finished.Add(1)), float64(end-first))
			}
		})
	}
	workers.Wait()
	return failure
}
