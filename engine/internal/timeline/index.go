package timeline

import (
	"context"

	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// indexer is the state of the background pass. The store's lock guards it.
type indexer struct {
	busy    bool // the user's moves come first
	closing bool
}

// indexAll lays checkpoints through whichever image the cursor is in.
func (tl *Timeline) indexAll() {
	var w *walker
	for t := tl.awaitWork(); t != nil; t = tl.awaitWork() {
		end := replay.Goal{Position: t.image.End}
		err := tracee.Catch(func() {
			// The cursor may have laid checkpoints beyond the pass, or gone to another image.
			if next := tl.depart(context.Background(), w, t, end, forIndex); next != w {
				w.close()
				w = next
			}
			if w.AtEnd() {
				tl.store.cover(t, w.Position(), true)
			} else {
				w.advance(end)
			}
		})
		if err != nil || w.AtEnd() {
			tl.store.update(func() { t.err = err })
			w.close()
			w = nil
		}
	}
	w.close()
}

// awaitWork returns the track to go on with, or nil when the timeline closes.
func (tl *Timeline) awaitWork() *track {
	s := &tl.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for !tl.closing {
		if t := s.tracks[s.focus.Image]; t != nil && !t.done && t.err == nil && !tl.busy {
			return t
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
	s, t := &tl.store, tl.cursor.track
	tl.phase = phase{0, 1}
	defer context.AfterFunc(ctx, func() { s.update(func() {}) })()
	s.mu.Lock()
	defer s.mu.Unlock()
	for !t.done && t.err == nil && ctx.Err() == nil {
		tl.report(float64(t.covered.Tick), float64(t.image.End.Tick))
		s.changed.Wait()
	}
	if t.done || t.err != nil {
		return t.err
	}
	return ctx.Err()
}
