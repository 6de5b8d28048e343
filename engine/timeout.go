package engine

import (
	"time"

	"github.com/ttd/ttd/engine/internal/record"
	"github.com/ttd/ttd/engine/internal/trace"
)

// StatusTimedOut is the status of a program that RecordOptions.Timeout has ended.
const StatusTimedOut = record.StatusTimedOut

// Timeout returns the RecordOptions.Timeout for which the event ended its process, or zero.
func (e Event) Timeout() time.Duration {
	if !e.is(trace.Exit) || !e.record.Has(trace.Killed) {
		return 0
	}
	return time.Duration(e.record.Arg(1))
}
