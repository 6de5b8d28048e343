package record

import (
	"context"
	"errors"
	"time"
)

// StatusTimedOut is the status of a program that outlasted Options.Timeout, as timeout(1) gives it.
const StatusTimedOut = 124

var errOverdue = errors.New("the time limit ran out before the program had started")

// timeLimit is what has come of Options.Timeout.
type timeLimit struct {
	ends     time.Time // or zero
	overdue  bool      // it is why the processes are being killed
	timedOut bool      // one of them had not ended by itself
}

// limitTime returns a context that ends when the program's time is up.
func (r *recorder) limitTime(ctx context.Context) (context.Context, context.CancelFunc) {
	if r.Timeout <= 0 || r.attached() {
		return ctx, func() {}
	}
	r.ends = time.Now().Add(r.Timeout)
	return context.WithDeadlineCause(ctx, r.ends, errOverdue)
}

// endsWithin reports whether there is a limit, and less than so much is left of it.
func (l *timeLimit) endsWithin(while time.Duration) bool {
	return !l.ends.IsZero() && time.Until(l.ends) < while
}

func (r *recorder) noteOverdue(ctx context.Context) {
	if !r.killing {
		r.overdue = context.Cause(ctx) == errOverdue
	}
}
