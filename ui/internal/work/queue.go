package work

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Kind says how a job stands to the jobs around it.
type Kind int

const (
	// Seek goes to a moment whatever the cursor was, so it makes the Seeks and Slow jobs just before it pointless.
	Seek Kind = iota
	// Slow is a move from the cursor or a scan of the run.
	Slow
	// Kept is never dropped for a Seek, nor are the moves that it counts on.
	Kept
	// Spare only adds to what is shown, and gives way at once to any other job, or a refresh.
	Spare
)

// Job is work that needs the replay.
type Job struct {
	Kind  Kind
	Label string // what to tell the user if it takes a while
	// Run is called exactly once, or for a Spare job at most once. If the job was dropped, ctx has already ended.
	Run func(ctx context.Context)

	dropped bool
}

const (
	// A seek gets this long before a newer one cancels it, so that the panes follow while a key is held.
	grace = 150 * time.Millisecond
	// While jobs wait, the panes are brought up to date no more often than this.
	refreshInterval = 80 * time.Millisecond
	// A held key must not pile up steps that go on long after it is let go.
	maxWaiting = 64
)

// Queue runs jobs in order on one goroutine.
type Queue struct {
	wake chan struct{}

	mu      sync.Mutex
	waiting []Job
	stale   bool // refresh is due
	current *run
}

// run is a job, or the refreshing after it, in progress.
type run struct {
	job        Job
	refreshing bool
	started    time.Time
	cancel     context.CancelFunc
}

// NewQueue starts a queue. It calls refresh, on its own goroutine, after a run of jobs and after Refresh.
func NewQueue(g *Group, refresh func(ctx context.Context)) *Queue {
	q := &Queue{wake: make(chan struct{}, 1)}
	g.start(func() {
		var refreshed time.Time
		for g.ctx.Err() == nil {
			ctx, cancel := context.WithCancel(g.ctx)
			switch t := q.next(cancel, time.Since(refreshed) > refreshInterval); {
			case t == nil:
				select {
				case <-q.wake:
				case <-ctx.Done():
				}
			case t.refreshing:
				refresh(ctx)
				refreshed = time.Now()
			default:
				t.job.Run(ctx)
			}
			cancel()
		}
	})
	return q
}

func (q *Queue) next(cancel context.CancelFunc, overdue bool) *run {
	q.mu.Lock()
	defer q.mu.Unlock()
	last, t := q.current, &run{started: time.Now(), cancel: cancel}
	// Refreshing after a cancelled job would first have to bring the replay back.
	overdue = overdue && last != nil && !last.refreshing && !last.job.dropped
	switch {
	case q.stale && (len(q.waiting) == 0 || overdue):
		q.stale, t.refreshing = false, true
	case len(q.waiting) > 0:
		t.job, q.waiting = q.waiting[0], q.waiting[1:]
		q.stale = q.stale || t.job.Kind != Spare
		if t.job.dropped {
			cancel()
		}
	default:
		t = nil
	}
	q.current = t
	return t
}

// Submit adds a job. It returns false if too many are waiting already.
func (q *Queue) Submit(job Job) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if job.Kind == Spare && len(q.waiting) > 0 {
		return false
	}
	q.dropSpare()
	if job.Kind == Seek {
		q.supersede()
	} else if len(q.waiting) >= maxWaiting {
		return false
	}
	q.waiting = append(q.waiting, job)
	q.signal()
	return true
}

func (q *Queue) dropSpare() {
	q.waiting = slices.DeleteFunc(q.waiting, func(job Job) bool { return job.Kind == Spare })
	if t := q.current; t != nil && t.job.Kind == Spare {
		t.drop()
	}
}

func (q *Queue) supersede() {
	for i := len(q.waiting) - 1; i >= 0; i-- {
		if q.waiting[i].Kind == Kept && !q.waiting[i].dropped {
			return
		}
		q.waiting[i].dropped = true
	}
	if t := q.current; t != nil && t.job.Kind != Kept {
		time.AfterFunc(grace-time.Since(t.started), func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			t.drop()
		})
	}
}

func (t *run) drop() {
	t.job.dropped = true
	t.cancel()
}

// Refresh asks for refresh to be called again.
func (q *Queue) Refresh() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropSpare()
	q.stale = true
	q.signal()
}

func (q *Queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Cancel ends the running job and drops the waiting ones. It reports whether there were any.
// Refreshing goes on, or the panes would be left showing another moment than the cursor's.
func (q *Queue) Cancel() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropSpare()
	found := len(q.waiting) > 0
	for i := range q.waiting {
		q.waiting[i].dropped = true
	}
	if t := q.current; t != nil && !t.refreshing && !t.job.dropped {
		t.drop()
		found = true
	}
	return found
}

// Label returns the running job's label, or nothing.
func (q *Queue) Label() string {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.current == nil {
		return ""
	}
	return q.current.job.Label
}
