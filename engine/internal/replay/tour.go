package replay

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// Tour is one pass over the records of all images, which replays only as far as it is asked to. A forked image is
// toured at its fork, so there is one machine at most for each generation.
type Tour struct {
	// Visit gets each record. reach returns the memory at a position of its image, from the record's own on.
	// An error ends the pass.
	Visit func(item trace.Item, reach func(base.Position) (base.Memory, error)) error
	// Pace is called between short stretches of work, with the share that is done. It may wait.
	Pace func(done float64)
}

// recordCost is about how many ticks can be replayed in the time that a record takes.
const recordCost = 500

type tour struct {
	Tour
	env         *Env
	ctx         context.Context
	done, total float64
}

// leg is the tour of one image.
type leg struct {
	*tour
	image   *trace.Image
	parent  *leg
	fork    base.Position // in the parent
	machine *Machine      // nil until memory is needed
	counted base.Tick     // how far its ticks are in done
}

// Tour makes the pass, and calls t's functions from another goroutine.
func (e *Env) Tour(ctx context.Context, t Tour) error {
	state, images := &tour{Tour: t, env: e, ctx: ctx}, e.Trace.Images()
	for _, image := range images {
		state.total += float64(image.End.Tick-image.Start.Tick) + recordCost*float64(image.Records)
	}
	ended := make(chan error)
	tracee.Go(func() {
		ended <- tracee.Catch(func() {
			for i := range images {
				if !images[i].Forked {
					(&leg{tour: state, image: &images[i]}).walk()
				}
			}
		})
	})
	return <-ended
}

func (t *tour) pace(work float64) {
	t.done += work
	t.Pace(min(t.done/t.total, 1))
	tracee.Check(t.ctx.Err())
}

func (l *leg) walk() {
	defer func() { l.machine.Close() }()
	l.counted = l.image.Start.Tick
	reach := func(to base.Position) (base.Memory, error) {
		return catch(func() base.Memory { return l.reach(to) })
	}
	for item, err := range l.env.Trace.Records(l.image.ID, 0, false) {
		tracee.Check(err)
		l.pace(recordCost)
		tracee.Check(l.Visit(item, reach))
		if child, ok := l.env.forkedBy(l.image.ID, item.Record); ok {
			(&leg{tour: l.tour, image: &child, parent: l, fork: item.Record.Position(l.image.ID)}).walk()
		}
	}
	l.count(l.image.End.Tick)
}

func (l *leg) count(tick base.Tick) {
	before := l.counted
	l.counted = max(before, tick)
	l.pace(float64(l.counted - before))
}

func (l *leg) reach(to base.Position) *Machine {
	l.skipTo(to)
	if l.machine == nil {
		l.begin()
	}
	for goal := (Goal{to}); !l.machine.Reached(goal); l.count(l.machine.run.Tick) {
		l.machine.advance(goal)
	}
	return l.machine
}

// skipTo takes the last snapshot before a position, if that saves much replay.
func (l *leg) skipTo(to base.Position) {
	const worthSkipping = 1 << 26
	all := l.env.Trace.SnapshotsOf(l.image.ID)
	n, _ := slices.BinarySearchFunc(all, to, base.Position.Compare)
	if n == 0 || all[n-1].Tick < l.counted+worthSkipping {
		return
	}
	at := all[n-1]
	l.count(at.Tick) // so a damaged one is tried once
	m, err := l.env.Resume(l.env.Trace.Snapshots(), at)
	if err != nil {
		l.env.ReportSnapshot(at, err)
		return
	}
	l.machine.Close()
	l.machine = m
}

func (l *leg) begin() {
	if l.parent == nil {
		l.machine = l.env.start(l.image.ID)
		return
	}
	saved := l.parent.reach(l.fork).checkpoint()
	defer saved.Close()
	l.machine = saved.restore()
	l.machine.becomeChild(l.image.ID)
}
