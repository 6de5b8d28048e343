package engine

import (
	"context"

	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/timeline"
)

// Sample is a moment to look at. Any other that is fewer than Slack ticks away will do instead.
type Sample struct {
	At     Position
	ByTick bool // only the image and the tick are given
	Slack  Tick
	Needed bool // it is never left out
}

// Sample calls visit with the number of each sample and a view of its moment, one at a time. It may be called alongside
// other calls, stands still while they run, and does not move the cursor. Those in order of time cost least.
//
// It waits for the background pass and for room in the memory budget. Where the slack is about a million ticks or
// more it leaves out samples that are far from all checkpoints, so that a long run is not replayed twice.
func (p *Replayer) Sample(ctx context.Context, samples []Sample, visit func(n int, view View)) error {
	if p.timeline == nil {
		return p.err
	}
	all := make([]timeline.Sample, len(samples))
	for n, s := range samples {
		all[n] = timeline.Sample{Goal: replay.Goal{Position: s.At}, Slack: s.Slack, Needed: s.Needed}
		if s.ByTick {
			all[n].Goal = replay.AtTick(s.At.Image, s.At.Tick)
		}
	}
	return p.timeline.Sample(ctx, all, visit)
}
