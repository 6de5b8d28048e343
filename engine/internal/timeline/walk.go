package timeline

import (
	"context"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
)

// Walk replays a stretch on a machine of its own, and returns where that began and ended. The cursor stays.
func (tl *Timeline) Walk(ctx context.Context, walk probe.Walk) (first, last base.Position, err error) {
	err = tl.do(true, func() error {
		m, err := tl.machineAt(ctx, nil, replay.Goal{Position: walk.From}, forIndex)
		if err != nil {
			return err
		}
		defer m.close()
		m.purpose, first = forScan, m.Position()
		err = m.walk(ctx, walk)
		last = m.Position()
		return err
	})
	return first, last, err
}

func (m *machine) walk(ctx context.Context, walk probe.Walk) (err error) {
	set, to := walk.Probes(m.Machine), replay.Goal{Position: walk.To}
	for armed := (*probe.Set)(nil); set != nil && ctx.Err() == nil; {
		if set != armed {
			if err := m.Rearm(set); err != nil {
				return err
			}
			armed = set
		}
		if walk.Progress != nil {
			m.tl.report(walk.Progress(m.Position().Tick), 1)
		}
		var hit *probe.Hit
		reached := m.Reached(to)
		if reached {
			hit, err = m.Examine()
		} else {
			hit, err = m.advance(to)
		}
		if err != nil || hit == nil && reached {
			return err
		}
		if hit != nil {
			set = walk.Visit(m.Machine, *hit)
		}
	}
	return ctx.Err()
}

// Visit shows each of some positions, in the order given. It is quickest if they are in order of time.
func (tl *Timeline) Visit(ctx context.Context, positions []base.Position, visit func(int, probe.View)) error {
	return tl.do(true, func() error { return tl.visit(ctx, positions, 0, visit) })
}

// VisitAll is Visit on all cores.
func (tl *Timeline) VisitAll(ctx context.Context, positions []base.Position, visit func(int, probe.View)) error {
	size := max(len(positions)/(4*tl.store.parallelism()), 64) // each part costs a fork
	return tl.do(true, func() error {
		return tl.inParallel(ctx, 0, (len(positions)+size-1)/size, func(ctx context.Context, i int) (bool, error) {
			return false, tl.visit(ctx, positions[:min((i+1)*size, len(positions))], i*size, visit)
		})
	})
}

func (tl *Timeline) visit(ctx context.Context, positions []base.Position, first int, visit func(int, probe.View)) error {
	var m *machine
	defer func() { m.close() }()
	for i := first; i < len(positions); i++ {
		if err := tl.bring(ctx, &m, replay.Goal{Position: positions[i]}); err != nil {
			return err
		}
		visit(i, m.Machine)
	}
	return nil
}

// bring takes a machine, which may be nil, to a goal, or replaces it by one that is there.
func (tl *Timeline) bring(ctx context.Context, m **machine, goal replay.Goal) error {
	arrived, err := tl.machineAt(ctx, *m, goal, forIndex)
	if err == nil && arrived != *m {
		(*m).close()
		*m = arrived
	}
	return err
}

// StepsInto returns for each hit the position of its thread's last step before it, or its own if there is none.
// For a write that is the write itself.
func (tl *Timeline) StepsInto(ctx context.Context, hits []probe.Hit) (found []base.Position, err error) {
	err = tl.do(true, func() error {
		var m *machine
		defer func() { m.close() }()
		for _, hit := range hits {
			if hit.Cause.IsAccess() {
				found = append(found, hit.At)
				continue
			}
			near := replay.AtTick(hit.At.Image, hit.At.Tick-min(hit.At.Tick, 1))
			if m == nil || !m.Reached(near) || m.Position().Compare(hit.At) >= 0 {
				if err := tl.bring(ctx, &m, near); err != nil {
					return err
				}
			}
			steps, err := m.stepsTo(ctx, hit.TID, replay.Goal{Position: hit.At})
			if err == nil && len(steps) == 0 { // other threads have run in between
				steps, err = tl.stepsBefore(ctx, hit.TID, hit.At, 1)
			}
			if err != nil {
				return err
			}
			steps = append([]base.Position{hit.At}, steps...)
			found = append(found, steps[len(steps)-1])
		}
		return nil
	})
	return found, err
}
