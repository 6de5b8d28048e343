package track

import (
	"context"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
)

// SeekRead takes the replay to just before the nearest read. If there is none, that is nil, and it goes to the image's edge.
func (p *Place) SeekRead(ctx context.Context, r Replay, direction engine.Direction) (*inspect.Read, error) {
	if p.Variable != nil {
		return nil, fmt.Errorf("%s lives in registers, where reads cannot be watched; its writes can", p.Text)
	}
	for skip := direction == engine.Forward; ; {
		hit, err := r.Engine.Run(ctx, engine.RunOptions{
			Direction: direction, SkipWrite: skip, AfterWrite: true,
			Probes: engine.Probes{Watches: p.Watches(r.View(), engine.Watch{ID: 1, Access: engine.Reads})},
		})
		if err != nil || !hit.Cause.IsAccess() {
			return nil, err
		}
		skip = false
		if hit.ID == inspect.StackMoved {
			continue
		}
		if err := r.Engine.Seek(ctx, hit.At); err != nil {
			return nil, err
		}
		if !r.IsHousekeeping() {
			return r.DescribeRead(p.Place, hit), nil
		}
		skip = direction == engine.Forward
	}
}
