package timeline

import (
	"context"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
)

// RunNearby moves the cursor to the next breakpoint before the tick last, else to the latest since the tick first.
// With neither it stays.
func (tl *Timeline) RunNearby(ctx context.Context, set probe.Set, first, last base.Tick) (found bool, err error) {
	err = tl.do(true, func() error {
		here, image := tl.cursor.Position(), tl.cursor.index.image
		if err := tl.cursor.Arm(&set); err != nil {
			return err
		}
		tl.cursor.MarkExamined()
		limit := replay.AtTick(here.Image, last)
		if last > image.End.Tick {
			limit.Position = image.End
		}
		err := tl.cursor.runTo(ctx, limit, func(*probe.Hit) bool {
			found = true
			return false
		})
		if err != nil || found {
			return err
		}
		since := replay.AtTick(here.Image, min(first, here.Tick))
		hit, err := tl.lastHitIn(ctx, &set, []*interval{{from: since, to: replay.Goal{Position: here}}})
		if err != nil {
			return err
		}
		if hit != nil {
			here, found = hit.At, true
		}
		return tl.seek(ctx, replay.Goal{Position: here})
	})
	return found, err
}
