package timeline

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
)

// A worker that is ahead of the reader queues at most queueLength pieces of about pieceSize bytes, and then waits.
const (
	pieceSize   = 1 << 20
	queueLength = 16
)

// leg is the part of a log that one machine makes.
type leg struct {
	interval
	queue chan []replay.Batch
	read  chan struct{} // closed when the reader is done with it
	after *leg          // it begins once that has been read, which bounds what is queued
}

// Log makes a log on all cores. The cursor stays.
func (tl *Timeline) Log(ctx context.Context, log probe.Log) error {
	return tl.do(true, func() error {
		if log.Share[1] > 0 {
			tl.phase = phase{log.Share[0], log.Share[1]}
			tl.report(0, 1)
		}
		index, err := tl.indexOf(log.From.Image)
		if err != nil {
			return err
		}
		legs := tl.legs(index, replay.Goal{Position: log.From}, replay.Goal{Position: log.To})
		serialiseLog(&log)
		own, cancel := context.WithCancel(ctx)
		defer cancel()
		read, enough := make(chan struct{}), false
		go func() {
			defer close(read)
			enough = !readLegs(own, legs, log.Read)
			if enough {
				cancel()
			}
		}()
		err = tl.inParallel(own, 0, len(legs), func(ctx context.Context, i int) (bool, error) {
			return false, tl.runLeg(ctx, legs[i], &log, len(legs) == 1)
		})
		if err != nil {
			cancel()
		}
		<-read
		if enough {
			return nil
		}
		return cmp.Or(err, ctx.Err())
	})
}

func serialiseLog(log *probe.Log) {
	var mu sync.Mutex
	taps := log.Taps
	log.Accept = serialised(probe.Set{Accept: log.Accept}, &mu).Accept
	log.Taps = func(mappings []probe.Mapping) []probe.Tap {
		mu.Lock()
		defer mu.Unlock()
		return taps(mappings)
	}
}

// legs cuts a stretch at checkpoints and snapshots. The first legs are short, since the reader may want only a little.
func (tl *Timeline) legs(index *imageIndex, from, to replay.Goal) (legs []*leg) {
	const longest = 8
	image := &index.image
	if to.ByTick() && to.Tick > image.End.Tick {
		to.Position = image.End
	}
	if from.ByTick() && from.Tick > image.End.Tick || to.ReachedBy(image.Start) && to.Position != image.End {
		return nil
	}
	cuts := tl.store.positions(index)
	cuts = slices.DeleteFunc(cuts, func(p base.Position) bool { return !from.ReachedBy(p) || p.Tick == from.Tick || to.ReachedBy(p) })
	slices.SortFunc(cuts, base.Position.Compare)
	cuts = slices.Compact(cuts)
	length := min(max(len(cuts)/8, 1), longest)
	for len(cuts) > 0 {
		n := min(len(legs)/2+1, length, len(cuts))
		cut := replay.Goal{Position: cuts[n-1]}
		legs = append(legs, &leg{interval: interval{from: from, to: cut}})
		from, cuts = cut, cuts[n:]
	}
	legs = append(legs, &leg{interval: interval{from: from, to: to, closed: to.Position == image.End}})
	ahead := 2 * tl.store.parallelism()
	for i, l := range legs {
		l.queue, l.read = make(chan []replay.Batch, queueLength), make(chan struct{})
		if i >= ahead {
			l.after = legs[i-ahead]
		}
	}
	return legs
}

// readLegs returns false if read has had enough.
func readLegs(ctx context.Context, legs []*leg, read func(*probe.Entry) bool) bool {
	for _, l := range legs {
		for more := true; more; {
			var batches []replay.Batch
			select {
			case batches, more = <-l.queue:
			case <-ctx.Done():
				return true
			}
			for _, batch := range batches {
				for entry := range batch.Entries() {
					if !read(entry) {
						return false
					}
				}
			}
		}
		close(l.read)
	}
	return true
}

func (tl *Timeline) runLeg(ctx context.Context, l *leg, log *probe.Log, reports bool) error {
	if l.after != nil {
		select {
		case <-l.after.read:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	m, err := tl.machineAt(ctx, nil, l.from, forIndex)
	if err != nil {
		return err
	}
	defer m.close()
	first, last := m.Position().Tick, min(l.to.Tick, m.Image().End.Tick)
	if tl.store.covers(m.index, last) {
		m.purpose = forScan
	}
	tapper, err := m.Tap(log)
	for done := false; err == nil && !done; {
		done = m.Reached(l.to)
		if !done {
			_, err = m.advance(l.to)
		} else if l.closed {
			_, err = m.Examine()
		}
		if reports {
			tl.report(float64(m.Position().Tick-first), float64(last-first))
		}
		if size := tapper.Size(); size > 0 && (done || size >= pieceSize || len(l.queue) == 0) {
			select {
			case l.queue <- tapper.Take():
			case <-ctx.Done():
			}
		}
		err = cmp.Or(err, ctx.Err())
	}
	if err == nil {
		close(l.queue)
	}
	return err
}
