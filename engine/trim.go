package engine

import (
	"context"

	"github.com/ttd/ttd/engine/internal/timeline"
	"github.com/ttd/ttd/engine/internal/trace"
)

// Save copies what the recording at path holds now into a new directory, without disturbing a recorder that is still
// making it. The copy of a recording in progress is not Complete.
func Save(path, out string) error { return trace.Save(path, out) }

// Trim writes a recording that starts at a position into a new directory. Positions and event numbers stay as they
// are. Processes that have ended by then are left out. It leaves the cursor at one of the new starts.
func (p *Replayer) Trim(ctx context.Context, from Position, out string) error {
	if err := p.Seek(ctx, from); err != nil {
		return err
	}
	return p.trace.Trim(ctx, from, out, func(at Position, store *trace.SnapshotStore) error {
		if err := p.Seek(ctx, at); err != nil {
			return err
		}
		return p.timeline.Query(ctx, func(q timeline.Query) error { return q.Cursor.Save(ctx, store) })
	})
}

// Forget removes what a ReplayOptions.CacheDir has of the recording, which includes its program's memory.
func (r *Recording) Forget(cacheDir string) {
	if dir := (ReplayOptions{CacheDir: cacheDir}).snapshotDir(); dir != "" {
		timeline.Forget(dir, r.trace.Header().ID)
	}
}
