package timeline

import (
	"context"
	"runtime"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
)

// indexer is the state of the background pass, which has a worker for each core.
type indexer struct {
	busy    bool // the user's moves come first
	awaited bool // the user waits for it, so one worker runs even if memory is short
	workers int  // that have a segment
}

// assignment is what a worker does next. With no segment it lets go of its machine.
type assignment struct {
	index   *imageIndex
	segment *segment
	from    base.Position
}

// indexSegments is a worker. It takes checkpoints through whichever image the cursor is in.
func (tl *Timeline) indexSegments() {
	var m *machine
	for work := tl.awaitWork(assignment{}); tl.alive.Err() == nil; work = tl.awaitWork(work) {
		var err error
		if work.segment != nil {
			m, err = tl.indexFurther(m, work)
		}
		if err != nil {
			tl.store.update(func() { work.segment.err = err })
		}
		if err != nil || work.segment == nil {
			m.close()
			m = nil
		}
	}
	m.close()
}

// indexFurther does a bounded piece of work, with m if that is at the segment's frontier.
func (tl *Timeline) indexFurther(m *machine, work assignment) (*machine, error) {
	if m == nil || m.index != work.index || m.index.segmentAt(m.Position()) != work.segment || m.Position().Compare(work.from) < 0 {
		// The cursor may have taken checkpoints beyond the worker, or gone elsewhere.
		next, err := tl.machineBefore(tl.alive, m, work.index, replay.Goal{Position: work.from}, forIndex)
		if next != m {
			m.close()
		}
		if err != nil {
			return nil, err
		}
		m = next
	}
	end := replay.Goal{Position: work.segment.to}
	if !m.Reached(end) {
		if _, err := m.advance(end); err != nil {
			return m, err
		}
	}
	if m.Reached(end) {
		m.cover()
	}
	return m, nil
}

// awaitWork returns when a worker can go on, has to let go of its machine, or the timeline closes.
func (tl *Timeline) awaitWork(last assignment) assignment {
	s := &tl.store
	s.mu.Lock()
	defer s.mu.Unlock()
	holds := last.segment != nil
	for ; tl.alive.Err() == nil; s.changed.Wait() {
		if last.segment != nil {
			last.segment.taken = false
			tl.workers--
		}
		last = tl.assign(holds)
		if last.segment == nil && holds {
			s.changed.Broadcast()
			return last
		} else if last.segment == nil {
			continue
		}
		last.segment.taken = true
		tl.workers++
		// A checkpoint that is being saved cannot be dropped, so more would not fit.
		if !tl.busy && !(tl.cache.isSaving() && s.fullness() > 1) {
			return last
		}
	}
	return assignment{}
}

// assign chooses a segment for a worker, if there is memory for its machine.
func (tl *Timeline) assign(hasMachine bool) assignment {
	s := &tl.store
	need := s.ledger.running
	if !hasMachine {
		need += s.ledger.largest
	}
	index := s.images[s.cursor.Image]
	if index == nil || need > s.budget && (!tl.awaited || tl.workers > 0) {
		return assignment{}
	}
	if next := index.nextSegment(s.cursor.Tick); next != nil {
		return assignment{index, next, next.covered}
	}
	return assignment{}
}

// parallelism returns how many machines a search can run at once, beside the cursor's.
func (s *store) parallelism() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return min(max(int(s.budget/max(s.ledger.largest, 1))-1, 1), runtime.GOMAXPROCS(0))
}

// indexTo takes checkpoints on the way to a tick that the background pass has yet to reach.
func (tl *Timeline) indexTo(ctx context.Context, index *imageIndex, tick base.Tick) error {
	if tl.store.covers(index, tick) {
		return nil
	}
	m, err := tl.machineAt(ctx, nil, replay.AtTick(index.image.ID, tick), forIndex)
	if err == nil {
		m.cover()
		m.close()
	}
	return err
}

// Index returns when the background pass has covered the cursor's image, and has saved what it keeps.
func (tl *Timeline) Index(ctx context.Context) error {
	if tl.cursor == nil {
		return errNowhere
	}
	s, index := &tl.store, tl.cursor.index
	tl.phase = phase{0, 1}
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	s.update(func() { tl.awaited = true })
	defer s.update(func() { tl.awaited = false })
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; ctx.Err() == nil; s.changed.Wait() {
		covered, err := index.progress()
		if err != nil || covered == 1 && !tl.cache.isSaving() {
			return err
		}
		tl.report(covered, 1)
	}
	return ctx.Err()
}
