package timeline

import (
	"context"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/tracee"
)

const (
	// spacing is the replay time between checkpoints where memory allows, and so about the most that a seek costs.
	spacing = 12 * time.Millisecond
	// faultCost is what a copy-on-write fault takes. A checkpoint makes every page that is written next fault again.
	faultCost = 2 * time.Microsecond
	// nearTicks is how far before its goal a seek leaves a checkpoint, which makes the steps back from there cheap.
	nearTicks base.Tick = 200
	nearWorth           = time.Millisecond
)

// purpose says what a walker may do besides getting there.
type purpose uint8

const (
	forSeek   purpose = iota // as forCursor, and make the last steps so that they can be taken back
	forCursor                // lay checkpoints, and one near the goal; report progress
	forIndex                 // lay checkpoints
	forScan                  // nothing: instrumented code is slower, and would lay them too close
)

// walker is a machine that keeps track of how far it is from a checkpoint.
type walker struct {
	*replay.Machine
	tl      *Timeline
	track   *track
	purpose purpose

	clock    time.Duration // replay time since the image's start, as far as it is known
	behind   *point        // the last checkpoint that it has passed
	since    time.Duration // replay time since then
	lookAt   time.Duration // when to think about the next
	faults   uint64        // at that checkpoint
	forkCost time.Duration
}

func (w *walker) close() {
	if w != nil {
		w.Close()
	}
}

// guard closes the walker if the function that deferred it is unwinding.
func (w *walker) guard(done *bool) {
	if !*done {
		w.close()
	}
}

// reach returns a walker at the goal: from if that is the quickest way there, else a new one.
func (tl *Timeline) reach(ctx context.Context, from *walker, goal replay.Goal, why purpose) *walker {
	t := tl.store.track(tl.env, goal.Image)
	if goal.ByTick() && goal.Tick <= t.image.Start.Tick {
		goal.Position = t.image.Start
	}
	w, done := tl.depart(ctx, from, t, goal, why), false
	if w != from {
		defer w.guard(&done)
	}
	if w.Position() != goal.Position {
		w.Arm(nil)
		if near := goal.Tick - min(goal.Tick, nearTicks); why <= forCursor && w.Position().Tick < near {
			if w.runTo(ctx, replay.AtTick(goal.Image, near), nil); w.since > nearWorth {
				w.lay(true)
			}
		}
		if why == forSeek {
			w.approach(ctx, goal)
		}
		w.runTo(ctx, goal, nil)
	}
	if !goal.ByTick() && w.Position() != goal.Position {
		tracee.Fail("%v is not a moment of this recording", goal.Position)
	}
	done = true
	return w
}

// approach makes the last few steps to a goal one at a time, unless they turn out to be many.
func (w *walker) approach(ctx context.Context, goal replay.Goal) {
	const ticks, mostSteps = 3, 100
	if from := goal.Tick - min(goal.Tick, ticks); w.Position().Tick < from {
		w.runTo(ctx, replay.AtTick(goal.Image, from), nil)
	}
	for i := 0; i < mostSteps && !w.Reached(goal); i++ {
		if w.Between() {
			w.advance(goal)
		} else {
			w.Tread(goal)
		}
	}
}

// depart returns the walker from which a goal is nearest.
func (tl *Timeline) depart(ctx context.Context, from *walker, t *track, goal replay.Goal, why purpose) *walker {
	p := tl.store.pinBefore(t, goal)
	if p != nil {
		defer tl.store.unpin(p)
	}
	if from != nil && from.track == t && goal.Follows(from.Position()) && (p == nil || p.Position.Compare(from.Position()) <= 0) {
		return from
	}
	if p != nil {
		return &walker{Machine: p.Restore(), tl: tl, track: t, purpose: why, clock: p.clock, behind: p}
	}
	w, done := &walker{tl: tl, track: t, purpose: why}, false
	defer w.guard(&done)
	if t.image.Forked {
		fork, err := tl.env.Trace.Cursor(t.image.Parent, t.image.ParentEvent).Peek()
		tracee.Check(err)
		w.Machine = tl.reach(ctx, nil, replay.Goal{Position: fork.Position(t.image.Parent)}, max(why, forIndex)).Machine
		w.BecomeChild(t.image.ID)
	} else {
		w.Machine = tl.env.Start(t.image.ID)
	}
	w.lay(false)
	done = true
	return w
}

// runTo runs to a goal. visit gets the hits on the way, and ends the run by returning false.
func (w *walker) runTo(ctx context.Context, goal replay.Goal, visit func(*probe.Hit) bool) {
	from := w.Position().Tick
	for !w.Reached(goal) {
		tracee.Check(ctx.Err())
		if hit := w.advance(goal); hit != nil && !visit(hit) {
			return
		}
		if w.purpose <= forCursor {
			w.tl.report(float64(w.Position().Tick-from), float64(goal.Tick-from))
		}
	}
}

// advance does one bounded piece of work, and lays a checkpoint after it if one is due.
func (w *walker) advance(goal replay.Goal) *probe.Hit {
	start := time.Now()
	hit := w.Advance(goal)
	took := time.Since(start)
	w.clock, w.since = w.clock+took, w.since+took
	if w.purpose == forScan {
		return hit
	}
	if w.AtEnd() {
		w.tl.store.cover(w.track, w.Position(), true)
	} else if w.since >= max(w.lookAt, spacing) {
		w.consider()
	}
	return hit
}

// consider lays a checkpoint, unless that would cost too large a share of the time, or more memory than it is worth.
func (w *walker) consider() {
	s := &w.tl.store
	s.cover(w.track, w.Position(), false)
	usage := w.Usage()
	if p := s.before(w.track, replay.Goal{Position: w.Position()}); p != w.behind && p != nil && w.behind != nil &&
		p.Position.Compare(w.behind.Position) > 0 {
		w.clock = max(p.clock, w.clock-w.since/2)
		w.pass(p, usage)
		return
	}
	overhead := w.forkCost + time.Duration(usage.Faults-w.faults)*faultCost
	if w.since < 2*overhead || !s.wants(w.track, w.clock, w.since) {
		w.lookAt = w.since + max(spacing/4, w.since/16)
		return
	}
	w.lay(false)
}

func (w *walker) pass(p *point, usage replay.Usage) {
	w.behind, w.since, w.lookAt, w.faults = p, 0, 0, usage.Faults
}

// lay leaves a checkpoint here. A near one serves only the moves that come next.
func (w *walker) lay(near bool) {
	usage, start := w.Usage(), time.Now()
	p := &point{Checkpoint: w.Checkpoint(), clock: w.clock, near: near, resident: usage.Resident}
	w.forkCost = time.Since(start)
	p.changed = min((usage.Faults-w.faults)*base.PageSize, usage.Resident)
	w.tl.store.add(w.track, p)
	w.pass(p, usage)
}
