package timeline

import "time"

const (
	// spacing is the replay time between checkpoints where memory allows, and so about the most that a seek costs.
	spacing = 12 * time.Millisecond
	// faultCost is what a copy-on-write fault takes. A checkpoint makes every page that is written next fault again.
	faultCost = 2 * time.Microsecond
)

// pacer decides when a running machine takes a checkpoint. It reads no clock: it is told the replay time that passes.
type pacer struct {
	clock    time.Duration // replay time since the image's start, as far as it is known
	since    time.Duration // replay time since the last checkpoint
	retryAt  time.Duration // the value of since at which to consider a postponed checkpoint again
	faults   uint64        // the machine's page faults at the last checkpoint
	forkCost time.Duration // what the last fork took
}

func (p *pacer) elapse(d time.Duration) { p.clock, p.since = p.clock+d, p.since+d }

// due reports whether it is time to consider a checkpoint.
func (p *pacer) due() bool { return p.since >= max(p.retryAt, spacing) }

// affordable reports whether a checkpoint now keeps forks, and the page faults after them, to a third of the time.
func (p *pacer) affordable(faults uint64) bool {
	return p.since >= 2*(p.forkCost+time.Duration(faults-p.faults)*faultCost)
}

// postpone waits longer the longer it has been, because each look at the faults costs a read of /proc.
func (p *pacer) postpone() { p.retryAt = p.since + max(spacing/4, p.since/16) }

// restart begins the wait for the next checkpoint.
func (p *pacer) restart(faults uint64) { p.since, p.retryAt, p.faults = 0, 0, faults }
