// Package profile says which functions ran where on a timeline, from the stacks at sampled moments.
//
// Nothing is sampled until a chart is asked for, and then about one moment for each of its columns. The engine does
// that beside the cursor, so the cursor's lock is not needed. A Profile's own lock guards its samples.
package profile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
)

// Profile is the samples that have been taken of one process.
type Profile struct {
	timeline *events.Timeline
	replayer *engine.Replayer
	moment   inspect.Moment // with no view
	lock     *semaphore.Weighted
	samples  []*sample // in the order of the axis
}

// New returns a profile that has no samples yet.
func New(r *events.Recording, t *events.Timeline, replayer *engine.Replayer, cache *symbols.Cache) *Profile {
	// With the cursor's Programs, the many that a loader goes through would push out the one in use.
	moment := inspect.Moment{Recording: r, Programs: &inspect.Programs{Cache: cache}}
	return &Profile{timeline: t, replayer: replayer, moment: moment, lock: semaphore.NewWeighted(1)}
}

const (
	maxSamples = 4096
	// The first pass takes one sample for so many columns.
	coarseStride = 8
	showInterval = 100 * time.Millisecond
)

// window is a part of the axis, cut into columns.
type window struct {
	from, to float64
	columns  int
}

func (w window) at(column float64) float64 { return w.from + (w.to-w.from)*column/float64(w.columns) }

// Chart samples a part of the axis, coarsely and then for each column, and gives show the chart as it improves.
func (p *Profile) Chart(ctx context.Context, from, to float64, columns int, show func(Chart)) error {
	if columns <= 0 || !(from < to) {
		return errors.New("a chart of the timeline needs some width")
	}
	_, err := events.WhileOpen(ctx, p.moment.Recording, func(ctx context.Context) (none struct{}, _ error) {
		if err := p.lock.Acquire(ctx, 1); err != nil {
			return none, err
		}
		defer p.lock.Release(1)
		w := window{from, to, columns}
		p.makeRoom(w)
		shown := time.Time{}
		update := func() {
			show(newChart(p.columns(w)))
			shown = time.Now()
		}
		update()
		err := p.sample(ctx, w, func() {
			if time.Since(shown) > showInterval {
				update()
			}
		})
		if err != nil {
			return none, err
		}
		update()
		return none, nil
	})
	return err
}

// search returns the number of the first sample that is not before a point.
func (p *Profile) search(x float64) int {
	return sort.Search(len(p.samples), func(i int) bool { return p.samples[i].x >= x })
}

// makeRoom drops the samples that are closest to their neighbours, but for those that a window shows.
func (p *Profile) makeRoom(w window) {
	if len(p.samples)+w.columns <= maxSamples {
		return
	}
	gaps := map[*sample]float64{p.samples[0]: 1}
	for i, s := range p.samples[1:] {
		gaps[s] = s.x - p.samples[i].x
	}
	for _, s := range p.columns(w) {
		gaps[s] = 1
	}
	slices.SortFunc(p.samples, func(a, b *sample) int { return cmp.Compare(gaps[b], gaps[a]) })
	p.samples = slices.Delete(p.samples, min(maxSamples/2, len(p.samples)), len(p.samples))
	slices.SortFunc(p.samples, func(a, b *sample) int { return cmp.Compare(a.x, b.x) })
}

// sample takes one in each column that has none: first in a few, all across the window.
func (p *Profile) sample(ctx context.Context, w window, taken func()) error {
	var coarse, fine []float64
	for column := range w.columns {
		switch middle := w.at(float64(column) + 0.5); {
		case p.search(w.at(float64(column))) < p.search(w.at(float64(column+1))):
		case column%coarseStride == coarseStride/2:
			coarse = append(coarse, middle)
		default:
			fine = append(fine, middle)
		}
	}
	var wanted []engine.Sample
	points := append(coarse, fine...)
	// Having zoomed in, the user wants to see that part even if it has to be replayed for it.
	zoomed := w.to-w.from < 1
	for n, x := range points {
		at, byTick, err := p.timeline.Locate(ctx, x)
		if err != nil {
			return err
		}
		first, last := p.timeline.Around(at.Image, x, w.at(0.5)-w.from)
		slack := min(at.Tick-min(first, at.Tick), max(last, at.Tick)-at.Tick)
		wanted = append(wanted, engine.Sample{At: at, ByTick: byTick, Slack: slack, Needed: zoomed && n < len(coarse)})
	}
	return p.replayer.Sample(ctx, wanted, func(n int, view engine.View) {
		s := take(p.moment.In(view))
		s.x = points[n]
		if s.at.Tick != wanted[n].At.Tick {
			s.x = p.timeline.Fraction(s.at)
		}
		p.samples = slices.Insert(p.samples, p.search(s.x), s)
		taken()
	})
}

// columns returns the sample nearest the middle of each column, or nil where none is near.
func (p *Profile) columns(w window) []*sample {
	all := make([]*sample, w.columns)
	for column := range all {
		x := w.at(float64(column) + 0.5)
		least, next := w.at(coarseStride)-w.from, p.search(x)
		for _, s := range p.samples[max(next-1, 0):min(next+1, len(p.samples))] {
			if far := max(s.x-x, x-s.x); far < least {
				all[column], least = s, far
			}
		}
	}
	return all
}
