package events

import (
	"syscall"
	"time"
)

// Timeout returns the time limit for which the recorder ended a process, or zero.
func (r *Recording) Timeout(p Process) time.Duration {
	if !p.Ended || p.Status.Signal() != syscall.SIGKILL {
		return 0
	}
	last, _ := r.File.Event(p.Last().End.Event) // whatever replays that far reports the damage
	return last.Timeout()
}
