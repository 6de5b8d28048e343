package dapserver

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-dap"
)

const (
	maxQueued        = 1024
	progressInterval = 400 * time.Millisecond
)

// errPaused is the cause of a job's end when the user wants to see what there is so far.
var errPaused = errors.New("paused")

// A job is a request that waits or runs.
type job struct {
	*request
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (j *job) progressID() string { return strconv.Itoa(j.Seq) }

// pausable holds the requests that pause ends. The debug console's commands come as evaluate.
var pausable = map[string]bool{
	"launch": true, "continue": true, "reverseContinue": true, "next": true, "stepBack": true, "stepIn": true, "stepOut": true,
	"goto": true, "evaluate": true,
}

// jobs is all that the reader and the worker share.
type jobs struct {
	ctx               context.Context
	queue             chan *job
	threadsDuringMove atomic.Pointer[dap.ThreadsResponseBody]

	mu         sync.Mutex
	unfinished map[*job]bool
}

func newJobs(ctx context.Context) *jobs {
	return &jobs{ctx: ctx, queue: make(chan *job, maxQueued), unfinished: map[*job]bool{}}
}

func (q *jobs) add(r *request) error {
	if len(q.queue) == maxQueued {
		return errors.New("too many requests are waiting")
	}
	j := &job{request: r}
	j.ctx, j.cancel = context.WithCancelCause(q.ctx)
	q.mu.Lock()
	q.unfinished[j] = true
	q.mu.Unlock()
	q.queue <- j
	return nil
}

func (q *jobs) finish(j *job) {
	j.cancel(nil)
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.unfinished, j)
}

func (q *jobs) end(cause error, chosen func(*job) bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for j := range q.unfinished {
		if chosen(j) {
			j.cancel(cause)
		}
	}
}

func (q *jobs) cancel(args dap.CancelArguments) {
	q.end(nil, func(j *job) bool { return j.Seq == args.RequestId })
	q.end(errPaused, func(j *job) bool { return j.progressID() == args.ProgressId })
}

func (q *jobs) pause()     { q.end(errPaused, func(j *job) bool { return pausable[j.Command] }) }
func (q *jobs) cancelAll() { q.end(nil, func(*job) bool { return true }) }

// showProgress reports on a job if it turns out to be slow, until the function that it returns is called.
func (d *server) showProgress(j *job) (end func()) {
	if !d.client.SupportsProgressReporting {
		return func() {}
	}
	title, percentage := "Starting", func() int { return 0 }
	if d.target != nil {
		s := d.session
		title, percentage = "Replaying", func() int { return int(100 * s.Progress().Move) }
	}
	done := make(chan struct{})
	wait := func() bool {
		select {
		case <-done:
			return false
		case <-time.After(progressInterval):
			return true
		}
	}
	var reporter sync.WaitGroup
	reporter.Go(func() {
		if !wait() {
			return
		}
		id := j.progressID()
		d.link.event("progressStart", dap.ProgressStartEventBody{ProgressId: id, Title: title, RequestId: j.Seq, Cancellable: true, Percentage: percentage()})
		for wait() {
			d.link.event("progressUpdate", dap.ProgressUpdateEventBody{ProgressId: id, Percentage: percentage()})
		}
		d.link.event("progressEnd", dap.ProgressEndEventBody{ProgressId: id})
	})
	return func() {
		close(done)
		reporter.Wait()
	}
}
