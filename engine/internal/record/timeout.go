package record

import (
	"context"
	"errors"
)

// StatusTimedOut is the status of a program that outlasted Options.Timeout, as timeout(1) gives it.
const StatusTimedOut = 124

var errOverdue = errors.New("the time limit ran out before the program had started")

// timeLimit is what has come of Options.Timeout.
type timeLimit struct {
	overdue  bool // it is why the processes are being killed
	timedOut bool // one of them had not ended by itself
}

// limitTime returns a context that ends when the program's time is up.
func (r *recorder) limitTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Timeout <= 0 || r.attached() {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, r.Timeout, errOverdue)
}

func (r *recorder) noteOverdue(ctx context.Context) {
	if !r.killing {
		r.overdue = context.Cause(ctx) == errOverdue
	}
}
