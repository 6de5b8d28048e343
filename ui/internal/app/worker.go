package app

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/snapshot"
	"github.com/ttd/ttd/ui/internal/work"
)

// worker runs tasks on the replay, one at a time, and takes a snapshot for the panes after them.
type worker struct {
	session *session.Session
	screen  *screen
	group   *work.Group
	show    func(*snapshot.Snapshot)
	idle    func() // called when the panes have caught up
	queue   *work.Queue
	unasked work.Slot // uses the replay while nothing else wants it
	wants   atomic.Pointer[snapshot.Wants]
	waiting int  // tasks that have not reported back
	behind  bool // the panes have yet to catch up

	// These belong to the queue's goroutine.
	reader    *snapshot.Reader
	stale     bool // the panes do not show the session's state
	taken     *snapshot.Wants
	lacksLast *snapshot.Snapshot // the latest, until its last values have been found
}

// task is work on the replay. The function that it returns, if any, runs on the loop unless there is an error.
type task func(ctx context.Context) (then func(), err error)

// submit queues a task. Its error goes to the user, unless the user cancelled it. failed may be nil.
func (w *worker) submit(kind work.Kind, label string, run task, failed func()) {
	w.publishWants()
	accepted := w.queue.Submit(work.Job{Kind: kind, Label: label, Run: func(ctx context.Context) {
		then, err := func() {}, ctx.Err()
		if err == nil {
			before := w.session.State()
			then, err = run(ctx)
			w.stale = w.stale || !sameState(before, w.session.State())
		}
		cancelled := ctx.Err() != nil
		w.group.Post(func() {
			w.waiting--
			w.finish(then, err, cancelled, failed)
		})
	}})
	if !accepted {
		w.finish(nil, context.Canceled, true, failed)
		return
	}
	w.waiting++
	w.behind = true
}

func sameState(a, b session.State) bool {
	return a.At == b.At && a.Frame == b.Frame && a.Goroutine == b.Goroutine && a.Stop == b.Stop && a.Reason() == b.Reason()
}

func (w *worker) finish(then func(), err error, cancelled bool, failed func()) {
	switch {
	case err == nil && then != nil:
		then()
	case err != nil && failed != nil:
		failed()
	}
	if !cancelled {
		w.screen.report(err)
	}
}

// refresh asks for a snapshot with what the panes want now.
func (w *worker) refresh() {
	w.publishWants()
	w.behind = true
	w.queue.Refresh()
}

func (w *worker) publishWants() {
	w.unasked.Stop()
	w.wants.Store(&snapshot.Wants{
		Variables: w.screen.panes.variables.Wants(),
		Memory:    w.screen.panes.memory.Wants(),
		Code:      w.screen.panes.disassembly.Wants(),
		Heap:      w.screen.heapVersion,
		Threads:   w.screen.visible(layout.Threads),
	})
}

// takeSnapshot brings the panes up to date. It runs on the queue's goroutine.
func (w *worker) takeSnapshot(ctx context.Context) {
	wants := w.wants.Load()
	var taken *snapshot.Snapshot
	if w.stale || !wants.Equal(w.taken) {
		taken = w.reader.Take(ctx, *wants)
		if ctx.Err() != nil {
			return
		}
		w.stale, w.taken, w.lacksLast = false, wants, nil
		if taken.HasAbsent() {
			w.lacksLast = taken
		}
	}
	w.group.Post(func() {
		if taken != nil {
			w.show(taken)
		}
		if wants == w.wants.Load() && w.waiting == 0 { // no later snapshot has been asked for
			w.behind = false
			w.idle()
		}
	})
	if w.lacksLast != nil {
		w.queue.Submit(work.Job{Kind: work.Spare, Run: w.findLastValues})
	}
}

// restBeforeLast is how long the cursor stands before last values are sought, so that a run of steps pays nothing.
const restBeforeLast = 150 * time.Millisecond

// findLastValues adds them to the latest snapshot. It runs on the queue's goroutine.
func (w *worker) findLastValues(ctx context.Context) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(restBeforeLast):
	}
	of := w.lacksLast
	if last, err := w.reader.LastValues(ctx, of); err == nil { // else the pane merely says less
		w.lacksLast = nil
		w.group.Post(func() { w.screen.panes.variables.ShowLast(of, last) })
	}
}
