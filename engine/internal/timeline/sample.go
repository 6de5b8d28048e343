package timeline

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
)

// Sample asks for a look at a goal, or at any moment within some ticks of it.
type Sample struct {
	Goal   replay.Goal
	Slack  base.Tick
	Needed bool // it is never left out
}

// To run from each sample to the next would be to replay a long run again. So those with ample slack that have no
// checkpoint within it share an allowance of ticks, and are left out when they would take too much of it.
const (
	ampleSlack base.Tick = 1 << 19
	allowance  base.Tick = 64 << 20
)

// Sample shows visit the moments that it can reach cheaply, on a machine of its own. It may run alongside any other call.
// It follows the background pass rather than repeat its work, so samples come in order only where that has been.
func (tl *Timeline) Sample(ctx context.Context, samples []Sample, visit func(n int, view probe.View)) error {
	if err := tl.alive.Err(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(tl.alive, cancel)()
	defer context.AfterFunc(ctx, func() { tl.store.update(func() {}) })()
	s := &sampler{tl: tl, samples: samples, allowance: allowance}
	for n, sample := range samples {
		if _, err := tl.indexOf(sample.Goal.Image); err != nil {
			return err
		}
		s.pending = append(s.pending, n)
	}
	done := make(chan error)
	tl.spawn(func() {
		err := s.run(ctx, visit)
		s.release()
		done <- err
	})
	return <-done
}

// sampler is one call of Sample.
type sampler struct {
	tl        *Timeline
	samples   []Sample
	pending   []int
	machine   *machine
	allowance base.Tick // what is left of it
}

func (s *sampler) release() {
	s.machine.close()
	s.machine = nil
}

func (s *sampler) run(ctx context.Context, visit func(int, probe.View)) error {
	for len(s.pending) > 0 {
		n, index := s.awaitNext(ctx)
		if err := ctx.Err(); err != nil {
			return err
		}
		if index == nil {
			s.release()
			continue
		}
		goal, ok := s.cheapest(index, s.samples[n])
		if !ok {
			continue
		}
		if err := s.reach(ctx, index, goal); err != nil {
			return err
		}
		visit(n, s.machine.Machine)
	}
	return nil
}

// awaitNext takes the first sample that is ready. With no index it asks for the machine to be let go of before a wait.
func (s *sampler) awaitNext(ctx context.Context) (int, *imageIndex) {
	store := &s.tl.store
	store.mu.Lock()
	defer store.mu.Unlock()
	for ; ctx.Err() == nil; store.changed.Wait() {
		need := store.ledger.running
		if s.machine == nil {
			need += store.ledger.largest
		}
		i := slices.IndexFunc(s.pending, func(n int) bool { return store.ready(s.samples[n]) })
		if i >= 0 && need <= store.budget && !s.tl.busy {
			n := s.pending[i]
			s.pending = slices.Delete(s.pending, i, i+1)
			return n, store.images[s.samples[n].Goal.Image]
		}
		if s.machine != nil {
			break
		}
	}
	return 0, nil
}

// ready reports whether the background pass has been past a sample, or is not on its way there.
func (s *store) ready(sample Sample) bool {
	if s.cursor.Image != sample.Goal.Image {
		return s.cursor.Image != 0
	}
	for _, part := range s.images[sample.Goal.Image].segments {
		if part.to.Tick >= sample.Goal.Tick {
			return part.done() || part.err != nil || part.covered.Tick > sample.Goal.Tick+sample.Slack
		}
	}
	return true
}

// cheapest returns the checkpoint nearest a sample if one is within its slack, else its own goal if that is worth the run.
func (s *sampler) cheapest(index *imageIndex, sample Sample) (goal replay.Goal, ok bool) {
	s.tl.store.mu.Lock()
	defer s.tl.store.mu.Unlock()
	goal = sample.Goal
	if goal.ByTick() && goal.Tick <= index.image.Start.Tick {
		goal.Position = index.image.Start
	}
	least, n := sample.Slack, index.count(goal)
	for _, c := range index.checkpoints[max(n-1, 0):min(n+1, len(index.checkpoints))] {
		if far := distance(c.Position.Tick, sample.Goal.Tick); far < least {
			goal, least = replay.Goal{Position: c.Position}, far
		}
	}
	if least < sample.Slack || sample.Needed || sample.Slack < ampleSlack {
		return goal, true
	}
	from := index.image.Start
	if n > 0 {
		from = index.checkpoints[n-1].Position
	}
	run := distance(from.Tick, goal.Tick)
	if run > s.allowance/4 {
		return goal, false
	}
	s.allowance -= run
	return goal, true
}

// reach brings the machine to a goal, and stands still during the user's moves.
func (s *sampler) reach(ctx context.Context, index *imageIndex, goal replay.Goal) error {
	m, err := s.tl.machineBefore(ctx, s.machine, index, goal, forIndex)
	if m != s.machine {
		s.release()
		s.machine = m
	}
	if err != nil {
		return err
	}
	m.Disarm()
	for err == nil && !m.Reached(goal) && !m.AtEnd() {
		if err = s.tl.awaitIdle(ctx); err == nil {
			_, err = m.advance(goal)
		}
	}
	return err
}

func (tl *Timeline) awaitIdle(ctx context.Context) error {
	tl.store.mu.Lock()
	defer tl.store.mu.Unlock()
	for tl.busy && ctx.Err() == nil {
		tl.store.changed.Wait()
	}
	return ctx.Err()
}
