package timeline

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
)

// machineBefore returns the machine from which a goal is nearest: from, or a new one.
// If memory is short, it closes from before it makes another.
func (tl *Timeline) machineBefore(ctx context.Context, from *machine, index *imageIndex, goal replay.Goal, why purpose) (*machine, error) {
	c := tl.store.pinBefore(index, goal)
	if c != nil {
		defer tl.store.unpin(c)
	}
	nearest := index.image.Start
	if c != nil {
		nearest = c.Position
	}
	runsOn := !from.closed() && from.index == index && goal.Follows(from.Position()) && nearest.Compare(from.Position()) <= 0
	if runsOn {
		nearest = from.Position()
	}
	saved, resumes := tl.store.lastSnapshot(index, goal)
	resumes = resumes && saved.Compare(nearest) > 0
	if runsOn && !resumes {
		return from, nil
	}
	if tl.store.crowded() {
		from.close()
	}

	m := &machine{tl: tl, index: index, purpose: why}
	m.pacer.parallel = len(index.segments) > 1 && tl.store.parallelism() > 1
	var err error
	switch {
	case resumes:
		m.pacer.clock = saved.clock
		m.Machine, err = tl.env.Resume(saved.store, saved.Position)
		if err != nil {
			tl.doWithout(index, saved, err)
			return tl.machineBefore(ctx, from, index, goal, why)
		}
		err = m.begin()
	case c != nil:
		err = m.restore(c)
	default:
		err = m.start(ctx)
	}
	if err != nil {
		m.close()
		return nil, err
	}
	m.segment = index.segmentAt(m.Position())
	return m, nil
}

// crowded reports whether one more machine would push out a large part of the checkpoints.
func (s *store) crowded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ledger.largest > s.budget/4 && s.ledger.total+s.ledger.largest > s.budget
}

// doWithout forgets a snapshot that cannot be used.
func (tl *Timeline) doWithout(index *imageIndex, saved snapshot, cause error) {
	tl.store.update(func() {
		index.snapshots = slices.DeleteFunc(index.snapshots, func(other snapshot) bool { return other == saved })
	})
	if saved.store == tl.env.Trace.Snapshots() {
		tl.env.ReportSnapshot(saved.Position, cause)
	} else {
		saved.store.Remove(saved.Position)
	}
}

func (m *machine) restore(c *checkpoint) (err error) {
	m.Machine, err = c.Restore()
	if err != nil {
		return err
	}
	m.tl.store.update(func() { m.share, m.pacer.habit = m.tl.store.ledger.fork(c.share), m.index.habit })
	m.last, m.pacer.clock, m.pacer.forkCost = c, c.clock, c.forkCost
	m.forked()
	return nil
}

// begin enters a machine that comes from no checkpoint in the ledger, and takes its first.
func (m *machine) begin() error {
	if m.share == nil {
		m.tl.store.update(func() { m.share, m.pacer.habit = m.tl.store.ledger.fork(nil), m.index.habit })
	}
	return m.takeCheckpoint(lasting)
}

// start puts a new machine at the start of its image. For a forked one that means replaying its parent.
func (m *machine) start(ctx context.Context) (err error) {
	image := &m.index.image
	if image.Forked {
		err = m.fork(ctx, image.Parent, image.ParentEvent)
	} else {
		m.Machine, err = m.tl.env.Start(image.ID)
	}
	if err != nil {
		return err
	}
	return m.begin()
}

func (m *machine) fork(ctx context.Context, image base.ImageID, event base.EventNumber) error {
	call, err := m.tl.env.Trace.Cursor(image, event).Peek()
	if err != nil {
		return err
	}
	parent, err := m.tl.machineAt(ctx, nil, replay.Goal{Position: call.Position(image)}, max(m.purpose, forIndex))
	if err != nil {
		return err
	}
	m.Machine, m.share, m.pacer = parent.Machine, parent.share, parent.pacer
	m.pacer.clock = 0
	return m.BecomeChild(m.index.image.ID)
}
