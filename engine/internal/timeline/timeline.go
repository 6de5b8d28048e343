// Package timeline moves a cursor to any moment of a recording, in either direction.
//
// Replay only runs forwards. To go back is to restore the nearest earlier checkpoint or snapshot and run on from
// there, and to search backwards is to replay the intervals between them, nearest first. Whatever runs takes
// checkpoints where there are none; the indexer does so on all cores while the user is idle, and keeps some on disk.
// The costs that matter are a fork, the page faults after it, and the replay of one interval.
//
// The store's lock guards all that goroutines share.
package timeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/quota"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// Timeline is a cursor and the checkpoints that serve it. One call may run at a time, Progress and Sample aside.
type Timeline struct {
	env   *replay.Env
	store store
	cache *diskCache  // or nil
	jobs  chan func() // for the cursor's thread
	alive context.Context
	stop  func()
	ended sync.WaitGroup

	cursor *machine
	steps  stepCache
	move   atomic.Uint64 // the running call's progress, as the bits of a float
	phase  phase
	indexer
}

// Options tune a timeline.
type Options struct {
	Memory   uint64 // for checkpoints and running replays; zero means a quarter of what is available
	CacheDir string // where snapshots are kept for later openings, if anywhere
	// CacheGap, if not zero, is the least replay time between those.
	CacheGap time.Duration
}

// New returns a timeline whose cursor is nowhere yet. It takes over env.
func New(env *replay.Env, options Options) *Timeline {
	if options.Memory == 0 {
		options.Memory = quota.Memory() / 4
	}
	tl := &Timeline{
		env: env, jobs: make(chan func()), cache: newDiskCache(options, env.Trace),
		store: store{budget: options.Memory, maxCount: checkpointLimit(), images: map[base.ImageID]*imageIndex{}},
	}
	tl.store.changed.L = &tl.store.mu
	tl.alive, tl.stop = context.WithCancel(context.Background())
	tl.spawn(func() {
		for job := range tl.jobs {
			job()
		}
		tl.cursor.close()
	})
	for range runtime.GOMAXPROCS(0) {
		tl.spawn(tl.indexSegments)
	}
	return tl
}

// checkpointLimit returns how many checkpoints there may be. Each is a process, so it is half of those that may be started.
func checkpointLimit() int {
	const fewest, most = 16, 2000 // the second keeps thinning, and leaving, quick
	return int(min(max(quota.Processes()/2, fewest), most))
}

// spawn starts work that may trace processes, and that Close waits for.
func (tl *Timeline) spawn(work func()) {
	tl.ended.Add(1)
	tracee.Go(func() {
		defer tl.ended.Done()
		work()
	})
}

// Close ends every process of the replay.
func (tl *Timeline) Close() {
	tl.store.update(tl.stop)
	close(tl.jobs)
	tl.ended.Wait()
	tl.store.close()
	tl.env.Close()
}

// View returns the state at the cursor, or nil if it is nowhere.
func (tl *Timeline) View() probe.View {
	if tl.cursor == nil {
		return nil
	}
	return tl.cursor.Machine
}

// Progress returns how much of the cursor's image is indexed, and how far the running call has got.
func (tl *Timeline) Progress() (indexed, move float64) {
	return tl.store.indexed(), math.Float64frombits(tl.move.Load())
}

// phase is the part of a call's progress that the current work makes up.
type phase struct{ from, to float64 }

func (tl *Timeline) report(done, of float64) {
	p := tl.phase
	tl.move.Store(math.Float64bits(p.from + (p.to-p.from)*min(max(done/max(of, 1), 0), 1)))
}

var errNowhere = errors.New("the replay has no position yet")

// do runs work on the cursor's thread. If it fails, the cursor goes back to where it was.
func (tl *Timeline) do(needsCursor bool, work func() error) (err error) {
	if needsCursor && tl.cursor == nil {
		return errNowhere
	}
	done := make(chan struct{})
	tl.store.update(func() { tl.busy = true })
	tl.phase = phase{0, 1}
	tl.report(0, 1)
	tl.jobs <- func() {
		defer close(done)
		var before base.Position
		if tl.cursor != nil {
			before = tl.cursor.Position()
		}
		if err = work(); err == nil {
			err = tl.fetchVectors()
		}
		if err != nil && before.Image != 0 {
			tl.restoreCursor(before, err)
		}
	}
	<-done
	tl.store.update(func() {
		tl.busy = false
		if tl.cursor != nil {
			tl.store.cursor = tl.cursor.Position()
		}
	})
	return err
}

// fetchVectors reads what only the cursor's thread can, so that View works from any goroutine.
func (tl *Timeline) fetchVectors() error {
	_, err := tl.cursor.XState()
	return err
}

// restoreCursor puts the cursor back after a failure.
func (tl *Timeline) restoreCursor(to base.Position, cause error) {
	if !tl.cursor.closed() && tl.cursor.Position() == to && !errors.Is(cause, trace.ErrDiverged) && tl.fetchVectors() == nil {
		return
	}
	tl.cursor.close()
	tl.cursor = nil
	// If even this fails, the cursor is nowhere, and the first failure says why.
	if tl.seek(context.Background(), replay.Goal{Position: to}) == nil {
		_ = tl.fetchVectors()
	}
}

// Seek moves the cursor to a goal.
func (tl *Timeline) Seek(ctx context.Context, goal replay.Goal) error {
	image, ok := tl.env.Trace.Image(goal.Image)
	switch {
	case !ok:
		return fmt.Errorf("the recording has no image %d", goal.Image)
	case goal.ByTick() && goal.Tick > image.End.Tick:
		return fmt.Errorf("there is no tick %d: image %d ends at tick %d", goal.Tick, image.ID, image.End.Tick)
	case goal.ByTick():
	case goal.Compare(image.Start) < 0 || goal.Compare(image.End) > 0 || goal.Tick > image.End.Tick:
		return fmt.Errorf("%v is outside image %d, which runs from %v to %v", goal.Position, image.ID, image.Start, image.End)
	}
	return tl.do(false, func() error { return tl.seek(ctx, goal) })
}

// seek moves the cursor. The old one stays until the new has arrived, unless it can simply run on or memory is short.
func (tl *Timeline) seek(ctx context.Context, goal replay.Goal) error {
	m, err := tl.machineAt(ctx, tl.cursor, goal, forSeek)
	if err == nil && m != tl.cursor {
		tl.cursor.close()
		tl.cursor = m
	}
	return err
}
