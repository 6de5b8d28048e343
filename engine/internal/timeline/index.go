package timeline

import (
	"context"

	"github.com/ttd/ttd/engine/internal/replay"
)

// indexer is the state of the background pass. The store's lock guards it.
type indexer struct {
	busy    bool // the user's moves come first
	closing bool
}

// indexAll takes checkpoints through whichever image the cursor is in.
func (tl *Timeline) indexAll() {
	var m *machine
	for index := tl.awaitWork(); index != nil; index = tl.awaitWork() {
		end := replay.Goal{Position: index.image.End}
		// The cursor may have taken checkpoints beyond the pass, or gone to another image.
		next, err := tl.machineBefore(context.Background(), m, index, end, forIndex)
		if next != m {
			m.close()
			m = next
		}
		if err == nil && m.AtEnd() {
			tl.store.cover(index, m.Position(), true)
		} else if err == nil {
			_, err = m.advance(end)
		}
		if err != nil || m.AtEnd() {
			tl.store.update(func() { index.err = err })
			m.close()
			m = nil
		}
	}
	m.close()
}

// awaitWork returns the image to go on with, or nil when the timeline closes.
func (tl *Timeline) awaitWork() *imageIndex {
	s := &tl.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for !tl.closing {
		if index := s.images[s.cursor.Image]; index != nil && !index.done && index.err == nil && !tl.busy {
			return index
		}
		s.changed.Wait()
	}
	return nil
}

// Index returns when the background pass has covered the cursor's image.
func (tl *Timeline) Index(ctx context.Context) error {
	if tl.cursor == nil {
		return errNowhere
	}
	s, index := &tl.store, tl.cursor.index
	tl.phase = phase{0, 1}
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	s.mu.Lock()
	defer s.mu.Unlock()
	for !index.done && index.err == nil && ctx.Err() == nil {
		tl.report(float64(index.covered.Tick), float64(index.image.End.Tick))
		s.changed.Wait()
	}
	if index.done || index.err != nil {
		return index.err
	}
	return ctx.Err()
}
