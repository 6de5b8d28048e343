package engine

import (
	"context"

	"github.com/ttd/ttd/engine/internal/sandbox"
	"github.com/ttd/ttd/engine/internal/timeline"
)

// A Sandbox is a throwaway copy of one moment, in which functions can be called. It reaches nothing outside itself.
type (
	Sandbox     = sandbox.Sandbox
	Call        = sandbox.Call
	CallOutcome = sandbox.Outcome
	CallEffects = sandbox.Effects
)

// Sandbox copies the moment at the cursor. The copy does not depend on the cursor, and must be closed before the Replayer.
func (p *Replayer) Sandbox(ctx context.Context) (s *Sandbox, err error) {
	if p.err != nil {
		return nil, p.err
	}
	err = p.timeline.Query(ctx, func(q timeline.Query) error {
		checkpoint, err := q.Cursor.Checkpoint()
		if err != nil {
			return err
		}
		defer checkpoint.Close()
		s, err = sandbox.New(checkpoint)
		return err
	})
	return s, err
}
