package app

import (
	"context"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/work"
)

const findingWaits = "Finding who waits for what"

func (a *analysis) findWaits() {
	a.worker.submit(work.Slow, findingWaits, func(ctx context.Context) (func(), error) {
		waits, err := a.session.Waits(ctx)
		return func() { a.showWaits(waits) }, err
	}, nil)
}

// offerWaits shows the waits if the failure, at which the cursor is, is a hang.
func (a *analysis) offerWaits() {
	a.worker.submit(work.Slow, findingWaits, func(ctx context.Context) (func(), error) {
		waits, err := a.session.Hang(ctx)
		if len(waits.Waits) == 0 {
			return nil, err
		}
		return func() { a.showWaits(waits) }, err
	}, nil)
}

func (a *analysis) showWaits(waits session.Waits) {
	a.screen.focus(layout.Waits)
	a.screen.panes.waits.Set(waits)
}

func (v *mover) seekSighting(to session.Sighting) {
	v.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) { return v.session.SeekSighting(ctx, to) }, nil)
}
