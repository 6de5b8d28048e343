package events

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/ttd/ttd/engine"
)

// dataSearch settles the events that a query cannot judge by the log, in one pass of a replay of its own. The pass
// starts when a scan first asks, runs only while some scan uses the search, and keeps one bit for each event.
type dataSearch struct {
	query *Query

	mu       sync.Mutex
	changed  sync.Cond
	users    int
	cancel   context.CancelFunc // nil until the pass starts
	progress float64
	through  map[engine.ImageID]engine.EventNumber // the last event that is settled
	matches  map[engine.EventNumber]uint64         // 64 events to a word
	ended    bool
	err      error              // why the pass failed
	inKernel engine.EventNumber // the first event that was found to have data which the recording lacks
}

// dataSearches keeps the searches that are in use, and the latest, which the next page or match is likely to need.
type dataSearches struct {
	mu      sync.Mutex
	all     []*dataSearch
	running sync.WaitGroup
}

func (d *dataSearches) index(q *Query) int {
	return slices.IndexFunc(d.all, func(s *dataSearch) bool { return s.query.text == q.text })
}

// find returns nil if the query has none.
func (d *dataSearches) find(q *Query) *dataSearch {
	if q == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.index(q); n >= 0 {
		return d.all[n]
	}
	return nil
}

// use returns a query's search, until release.
func (d *dataSearches) use(q *Query) *dataSearch {
	d.mu.Lock()
	defer d.mu.Unlock()
	var s *dataSearch
	if n := d.index(q); n >= 0 {
		s = d.all[n]
		d.all = slices.Delete(d.all, n, n+1)
	} else {
		s = &dataSearch{query: q, through: map[engine.ImageID]engine.EventNumber{}, matches: map[engine.EventNumber]uint64{}}
		s.changed.L = &s.mu
	}
	d.all = append(slices.DeleteFunc(d.all, (*dataSearch).stopIfUnused), s)
	s.update(func() { s.users++ })
	return s
}

func (s *dataSearch) release() { s.update(func() { s.users-- }) }

func (s *dataSearch) stopIfUnused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.users == 0 && s.cancel != nil {
		s.cancel()
	}
	return s.users == 0
}

func (s *dataSearch) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.changed.Broadcast()
}

// await waits, with the lock held, until a condition holds or ctx ends.
func (s *dataSearch) await(ctx context.Context, condition func() bool) {
	if condition() {
		return
	}
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	for !condition() && ctx.Err() == nil {
		s.changed.Wait()
	}
}

// verdict waits until the pass has settled an event. If the pass fails first, the verdict stays undecided.
func (s *dataSearch) verdict(ctx context.Context, r *Recording, at engine.Position) (verdict, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel == nil {
		var passCtx context.Context
		passCtx, s.cancel = context.WithCancel(r.closed)
		r.searches.running.Go(func() { s.run(passCtx, r) })
	}
	settled := func() bool { return s.through[at.Image] >= at.Event }
	s.await(ctx, func() bool { return s.ended || settled() })
	switch {
	case !settled():
		return undecided, ctx.Err()
	case s.matches[at.Event/64]>>(at.Event%64)&1 != 0:
		return match, nil
	}
	return mismatch, nil
}

func (s *dataSearch) run(ctx context.Context, r *Recording) {
	c := r.newCandidate(ctx)
	err := r.File.ScanData(ctx, r.ReplayOptions, engine.DataScan{
		Visit: func(e engine.Event, read func() (*io.SectionReader, error)) error {
			c.moveTo(e)
			return s.visit(c, read)
		},
		Pace: func(done float64) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.progress = done
			s.await(ctx, func() bool { return s.users > 0 })
		},
	})
	s.update(func() { s.ended, s.err = true, err })
}

func (s *dataSearch) visit(c *candidate, read func() (*io.SectionReader, error)) error {
	if s.query.judge(c) != undecided || c.err != nil {
		return c.err
	}
	data, err := read()
	if err != nil {
		return err
	}
	c.settle(data)
	v, at := s.query.judge(c), c.Position
	if err := cmp.Or(c.err, c.ctx.Err()); err != nil {
		return err
	}
	s.update(func() {
		s.through[at.Image] = at.Event
		if v == match {
			s.matches[at.Event/64] |= 1 << (at.Event % 64)
		}
	})
	return nil
}

// decide settles an event that the log leaves undecided, if need be by the part of its data that is there.
func (s *dataSearch) decide(c *candidate) verdict {
	if c.source == engine.InKernel {
		s.update(func() { s.inKernel = min(cmp.Or(s.inKernel, c.Position.Event), c.Position.Event) })
	} else if v, err := s.verdict(c.ctx, c.recording, c.Position); v != undecided || err != nil {
		c.err = cmp.Or(c.err, err)
		return v
	}
	c.settle(c.data)
	return s.query.judge(c)
}

// ReplayProgress reports whether a replay is under way for a query, and what share of it is done.
func (r *Recording) ReplayProgress(q *Query) (done float64, replaying bool) {
	s := r.searches.find(q)
	if s == nil {
		return 0, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.progress, s.cancel != nil && !s.ended && s.users > 0
}
