package timeline

import (
	"context"
	"fmt"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
)

const (
	// nearTicks is how far before its goal a seek takes a temporary checkpoint, which makes the steps back cheap.
	nearTicks base.Tick = 200
	// nearSaving is the least replay time that such a checkpoint must save.
	nearSaving = time.Millisecond
)

// purpose says what a machine may do besides getting there.
type purpose uint8

const (
	forSeek   purpose = iota // as forCursor, and make the last steps so that they can be undone
	forCursor                // take checkpoints, and one near the goal; report progress
	forIndex                 // take checkpoints
	forScan                  // nothing: instrumented code is slower, and would take them too close together
)

// machine is a replay.Machine that takes checkpoints as it runs.
type machine struct {
	*replay.Machine
	tl      *Timeline
	index   *imageIndex
	purpose purpose
	pacer   pacer
	last    *checkpoint // the last that it has passed
}

func (m *machine) close() {
	if m != nil {
		m.Close()
	}
}

// machineAt returns a machine at the goal: from if that is the quickest way there, else a new one.
func (tl *Timeline) machineAt(ctx context.Context, from *machine, goal replay.Goal, why purpose) (*machine, error) {
	index, err := tl.store.index(tl.env.Trace, goal.Image)
	if err != nil {
		return nil, err
	}
	if goal.ByTick() && goal.Tick <= index.image.Start.Tick {
		goal.Position = index.image.Start
	}
	m, err := tl.machineBefore(ctx, from, index, goal, why)
	if err != nil || m.Position() == goal.Position {
		return m, err
	}
	if err := m.seek(ctx, goal, why); err != nil {
		if m != from {
			m.close()
		}
		return nil, err
	}
	return m, nil
}

// machineBefore returns the machine from which a goal is nearest: from, or a new one.
func (tl *Timeline) machineBefore(ctx context.Context, from *machine, index *imageIndex, goal replay.Goal, why purpose) (_ *machine, err error) {
	c := tl.store.pinBefore(index, goal)
	if c != nil {
		defer tl.store.unpin(c)
	}
	if from != nil && from.index == index && goal.Follows(from.Position()) && (c == nil || c.Position.Compare(from.Position()) <= 0) {
		return from, nil
	}
	m := &machine{tl: tl, index: index, purpose: why, last: c}
	if c != nil {
		m.pacer.clock = c.clock
		m.Machine, err = c.Restore()
	} else if err = m.start(ctx); err == nil {
		err = m.takeCheckpoint(false)
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// start puts a new machine at the start of its image. For a forked one that means replaying its parent.
func (m *machine) start(ctx context.Context) (err error) {
	image := &m.index.image
	if !image.Forked {
		m.Machine, err = m.tl.env.Start(image.ID)
		return err
	}
	fork, err := m.tl.env.Trace.Cursor(image.Parent, image.ParentEvent).Peek()
	if err != nil {
		return err
	}
	parent, err := m.tl.machineAt(ctx, nil, replay.Goal{Position: fork.Position(image.Parent)}, max(m.purpose, forIndex))
	if err != nil {
		return err
	}
	m.Machine = parent.Machine
	return m.BecomeChild(image.ID)
}

// seek runs to a goal with no probes.
func (m *machine) seek(ctx context.Context, goal replay.Goal, why purpose) error {
	m.Disarm()
	if near := goal.Tick - min(goal.Tick, nearTicks); why <= forCursor && m.Position().Tick < near {
		err := m.runTo(ctx, replay.AtTick(goal.Image, near), nil)
		if err == nil && m.pacer.since > nearSaving {
			err = m.takeCheckpoint(true)
		}
		if err != nil {
			return err
		}
	}
	if why == forSeek {
		if err := m.stepTo(ctx, goal); err != nil {
			return err
		}
	}
	err := m.runTo(ctx, goal, nil)
	if err == nil && !goal.ByTick() && m.Position() != goal.Position {
		return fmt.Errorf("%v is not a moment of this recording", goal.Position)
	}
	return err
}

// stepTo makes the last few steps to a goal one at a time, unless they turn out to be many.
func (m *machine) stepTo(ctx context.Context, goal replay.Goal) (err error) {
	const ticks, mostSteps = 3, 100
	if from := goal.Tick - min(goal.Tick, ticks); m.Position().Tick < from {
		err = m.runTo(ctx, replay.AtTick(goal.Image, from), nil)
	}
	for i := 0; err == nil && i < mostSteps && !m.Reached(goal); i++ {
		if m.Between() {
			_, err = m.advance(goal)
		} else {
			err = m.StepUndoably(goal)
		}
	}
	return err
}

// runTo runs to a goal. visit gets the hits on the way, and ends the run by returning false.
func (m *machine) runTo(ctx context.Context, goal replay.Goal, visit func(*probe.Hit) bool) error {
	from := m.Position().Tick
	for !m.Reached(goal) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if hit, err := m.advance(goal); err != nil || hit != nil && !visit(hit) {
			return err
		}
		if m.purpose <= forCursor {
			m.tl.report(float64(m.Position().Tick-from), float64(goal.Tick-from))
		}
	}
	return nil
}

// advance does one bounded piece of work, and takes a checkpoint after it if one is due.
func (m *machine) advance(goal replay.Goal) (*probe.Hit, error) {
	start := time.Now()
	hit, err := m.Advance(goal)
	m.pacer.elapse(time.Since(start))
	switch {
	case err != nil || m.purpose == forScan:
	case m.AtEnd():
		m.tl.store.cover(m.index, m.Position(), true)
	case m.pacer.due():
		err = m.considerCheckpoint()
	}
	return hit, err
}

// considerCheckpoint takes one, unless that would cost too large a share of the time, or more memory than it is worth.
func (m *machine) considerCheckpoint() error {
	s, p := &m.tl.store, &m.pacer
	s.cover(m.index, m.Position(), false)
	faults := m.Usage().Faults
	switch c := s.before(m.index, replay.Goal{Position: m.Position()}); {
	case c != nil && m.last != nil && c.Position.Compare(m.last.Position) > 0: // another machine has taken one meanwhile
		m.last, p.clock = c, max(c.clock, p.clock-p.since/2)
		p.restart(faults)
	case p.affordable(faults) && s.wouldKeep(m.index, p.clock, p.since):
		return m.takeCheckpoint(false)
	default:
		p.postpone()
	}
	return nil
}

func (m *machine) takeCheckpoint(temporary bool) error {
	usage, start := m.Usage(), time.Now()
	saved, err := m.Checkpoint()
	if err != nil {
		return err
	}
	m.pacer.forkCost = time.Since(start)
	m.last = &checkpoint{
		savedState: saved, Position: saved.Position, clock: m.pacer.clock, temporary: temporary,
		resident: usage.Resident, changed: min((usage.Faults-m.pacer.faults)*base.PageSize, usage.Resident),
	}
	m.tl.store.add(m.index, m.last)
	m.pacer.restart(usage.Faults)
	return nil
}
