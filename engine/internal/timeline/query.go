package timeline

import (
	"context"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
)

// Query is what an analysis in another package may ask of a timeline. It never moves the cursor.
type Query struct {
	Trace  *trace.Reader
	Cursor *replay.Machine // to look at, not to run

	ctx context.Context
	tl  *Timeline
}

// Query runs an analysis on the cursor's thread. The Query is valid until that returns, and ctx cancels its searches.
func (tl *Timeline) Query(ctx context.Context, analyse func(Query) error) error {
	return tl.do(true, func() error { return analyse(Query{tl.env.Trace, tl.cursor.Machine, ctx, tl}) })
}

// MachineAt returns a new machine at a goal. The caller closes it.
func (q Query) MachineAt(goal replay.Goal) (*replay.Machine, error) {
	m, err := q.tl.machineAt(q.ctx, nil, goal, forCursor)
	if err != nil {
		return nil, err
	}
	m.disown() // it makes a few steps at most
	return m.Machine, nil
}

// LastHit returns the last hit in an image before end, or nil.
func (q Query) LastHit(set *probe.Set, end base.Position) (*probe.Hit, error) {
	return q.tl.lastHit(q.ctx, set, 0, end)
}

// LastHitSince is LastHit from a tick on. It replays all of that on one core, so it suits a short interval.
func (q Query) LastHitSince(set *probe.Set, since base.Tick, end base.Position) (*probe.Hit, error) {
	return q.tl.lastHitIn(q.ctx, set, []*interval{{from: replay.AtTick(end.Image, since), to: replay.Goal{Position: end}}})
}

// LastEvent returns the last event before end that matches, or nil.
func (q Query) LastEvent(end base.Position, match func(trace.Record) bool) (trace.Record, error) {
	return q.tl.findEvent(q.ctx, end, true, match)
}

// StepsBefore returns the positions of a thread's steps in about its last ticks before end.
func (q Query) StepsBefore(tid base.TID, end base.Position, ticks base.Tick) ([]base.Position, error) {
	return q.tl.stepsBefore(q.ctx, tid, end, ticks)
}

// Report sets the progress of the running call.
func (q Query) Report(done, of float64) { q.tl.report(done, of) }
