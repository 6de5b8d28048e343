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
	slice   base.Tick
	share   *share
	segment *segment    // the one that it was last seen in
	last    *checkpoint // the last that it has passed
}

func (m *machine) closed() bool { return m == nil || m.share == nil }

func (m *machine) close() {
	if m != nil {
		m.Close()
		m.disown()
	}
}

// disown takes the machine out of the ledger.
func (m *machine) disown() {
	if !m.closed() {
		m.tl.store.update(func() { m.tl.store.ledger.release(m.share) })
		m.share = nil
	}
}

// machineAt returns a machine at the goal: from if that is the quickest way there, else a new one.
func (tl *Timeline) machineAt(ctx context.Context, from *machine, goal replay.Goal, why purpose) (*machine, error) {
	index, err := tl.indexOf(goal.Image)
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

// seek runs to a goal with no probes.
func (m *machine) seek(ctx context.Context, goal replay.Goal, why purpose) error {
	m.Disarm()
	if near := goal.Tick - min(goal.Tick, nearTicks); why <= forCursor && m.Position().Tick < near {
		err := m.runTo(ctx, replay.AtTick(goal.Image, near), nil)
		if err == nil && m.pacer.since > nearSaving {
			err = m.takeCheckpoint(temporary)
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

// advance does one bounded piece of work, and then whatever its pacer finds due.
func (m *machine) advance(goal replay.Goal) (*probe.Hit, error) {
	m.slice = min(2*m.slice, replay.ShortSlice)
	m.SetSlice(m.slice)
	start := time.Now()
	hit, err := m.Advance(goal)
	m.pacer.elapse(time.Since(start))
	if err == nil && (m.pacer.looks() || m.AtEnd()) {
		err = m.review()
	}
	return hit, err
}
