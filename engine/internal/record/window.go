package record

import (
	"errors"
	"slices"
	"time"

	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// cutShare is the most of the recording's time that cuts take.
const cutShare = 0.05

// cut is a trace.Cut and when it was finished, counted from the recording's start.
type cut struct {
	*trace.Cut
	at time.Duration
}

// window is the state of a recording that keeps only its end.
type window struct {
	open  *trace.Cut // some images have yet to be added to it
	began time.Duration
	cost  time.Duration // of the latest
	cuts  []cut         // finished, and newer than the recording's start
}

// due reports whether to begin a cut. They come twice in the time that is kept, unless they would take too much of it.
func (w *window) due(now, keep time.Duration) bool {
	return w.open == nil && now-w.began >= max(keep/2, time.Duration(float64(w.cost)/cutShare))
}

// slideWindow is called from the loop, before each flush.
func (r *recorder) slideWindow() {
	w, now := &r.window, time.Since(r.started)
	if r.Last == 0 || !r.anyImageLives() || r.killing || r.leaving {
		return
	}
	old := 0
	for old < len(w.cuts) && now-w.cuts[old].at >= r.Last {
		old++
	}
	if old > 0 {
		r.writer.DropBefore(w.cuts[old-1].Cut)
		w.cuts = slices.Delete(w.cuts, 0, old)
	}
	if r.SnapshotEvery != 0 {
		w.cost = 0
	}
	if w.due(now, r.Last) {
		w.open, w.began, w.cost = r.writer.BeginCut(), now, 0
		for img := range r.images {
			img.uncut = true
		}
	}
	for img := range r.images {
		if g := img.group; img.uncut && len(g.holders) == 0 {
			r.cutGroup(g, nil)
		}
	}
	r.finishCut()
}

// anyImageLives is false while the last process dumps core, which may take longer than the time that is kept.
func (r *recorder) anyImageLives() bool {
	for img := range r.images {
		if !img.ended {
			return true
		}
	}
	return false
}

// cutGroup adds a group's images to the open cut. No thread may have the turn but stopped, which can be nil.
func (r *recorder) cutGroup(g *group, stopped *thread) {
	if len(g.dying) > 0 || slices.ContainsFunc(g.images, func(img *image) bool { return img.running != nil }) {
		return
	}
	for _, img := range g.images {
		img.publish()
	}
	began := time.Now()
	for _, img := range g.images {
		var member *thread
		if stopped != nil && stopped.image == img {
			member = stopped
		}
		if img.awaitsCut() {
			r.cutImage(img, member)
		}
	}
	r.window.cost += time.Since(began)
	r.finishCut()
}

// awaitsCut reports whether the image can be added now: it has begun in the log, and no death or exec is under way.
func (img *image) awaitsCut() bool {
	return img.uncut && !img.ended && img.known.pc != 0 &&
		!slices.ContainsFunc(img.threads, func(t *thread) bool { return !t.mayRunAgain() || t.hasStatus && dying(t.nextStatus) })
}

func (r *recorder) cutImage(img *image, stopped *thread) {
	var snapshot *trace.Snapshot
	var saveErr error
	err := tracee.Catch(func() {
		img.current.logPending()
		img.stream.EndFrame()
		snapshot, saveErr = img.save(img.current.logSurroundings(), img.threads, img.current, stopped)
	})
	switch err = errors.Join(err, saveErr); {
	case err == nil:
		r.writer.AddToCut(r.window.open, snapshot)
		img.uncut = false
	case errors.Is(err, errWrittenInPlace): // it is tried again once that call is logged
	case !errors.Is(err, tracee.ErrGone) && !errors.Is(err, trace.ErrMemoryGone): // a death is about to be logged
		r.warn("the start of the run cannot be dropped for now: %v", err)
		r.writer.Abandon(r.window.open)
		r.window.open = nil
		for other := range r.images {
			other.uncut = false
		}
	}
}

func (r *recorder) finishCut() {
	w := &r.window
	for img := range r.images {
		if img.uncut && !img.ended {
			return
		}
	}
	if w.open != nil {
		w.cuts, w.open = append(w.cuts, cut{w.open, time.Since(r.started)}), nil
	}
}
