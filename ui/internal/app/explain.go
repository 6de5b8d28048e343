package app

import (
	"context"

	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/ui/internal/layout"
	"github.com/ttd/ttd/ui/internal/work"
)

func (a *analysis) explain() {
	a.worker.submit(work.Slow, "Walking back from the failure", func(ctx context.Context) (func(), error) {
		e, err := a.session.ExplainFailure(ctx)
		return func() {
			a.screen.focus(layout.Explanation)
			a.screen.panes.explanation.Set(e)
		}, err
	}, nil)
}

func (v *mover) seekFact(f session.Fact) {
	v.move(work.Seek, "Seeking", func(ctx context.Context) (session.State, error) { return v.session.SeekFact(ctx, f) }, nil)
}
