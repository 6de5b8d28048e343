package app

import (
	"context"
	"sync"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/work"
)

// scrubTo moves the timeline's cursor at once, and the replay after it.
func (m *Model) scrubTo(x float64) {
	m.depart()
	m.aim(x)
	image := m.state.Position.Image
	m.submit(work.Seek, "Seeking", func(ctx context.Context) (func(), error) {
		err := m.traveller.scrub(ctx, image, func(*session.Timeline) float64 { return x })
		if err != nil && ctx.Err() == nil {
			m.group.Post(func() { m.axis.aiming = false })
		}
		return nil, err
	}, nil)
}

// scrubBy scrubs from the cursor. If a move is under way whose end is not known, the scrub starts from that end.
func (m *Model) scrubBy(distance float64) {
	if !m.axis.adrift {
		m.scrubTo(min(max(m.panes.timeline.Cursor()+distance, 0), 1))
		return
	}
	if m.axis.owed.add(distance) {
		return
	}
	m.depart()
	owed := &debt{distance: distance}
	m.axis.owed = owed
	m.submit(work.Slow, "Seeking", func(ctx context.Context) (func(), error) {
		from := m.session.State().Position
		return nil, m.traveller.scrub(ctx, from.Image, func(t *session.Timeline) float64 { return t.Fraction(from) + owed.take() })
	}, func() { owed.take() })
}

func (t *traveller) scrub(ctx context.Context, image session.ImageID, to func(*session.Timeline) float64) error {
	defer t.remember(t.session.State(), true)
	timeline, err := t.session.Timeline(ctx, image)
	if err == nil {
		_, err = t.session.SeekFraction(ctx, timeline, to(timeline))
	}
	return err
}

// debt sums the scrubs that wait behind a move, so that a held key costs one seek.
type debt struct {
	mu       sync.Mutex
	distance float64
	taken    bool
}

// add reports whether the distance was in time to be added.
func (d *debt) add(distance float64) bool {
	if d == nil {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.distance += distance
	return !d.taken
}

func (d *debt) take() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.taken = true
	return d.distance
}
