package analysis

import (
	"context"
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
)

// isDeathTest reports whether GoogleTest forked a process in order to see it die. It sends standard error to a file just before.
func isDeathTest(recording *events.Recording, p events.Process) bool {
	const window = 16
	first := p.First()
	if !first.Forked {
		return false
	}
	isCapture := func(file engine.EventPath) bool { return strings.Contains(file.Name, "captured_stream.") }
	found, _ := events.WhileOpen(context.Background(), recording, func(ctx context.Context) (bool, error) {
		left := window
		for event, err := range recording.Events(ctx, engine.EventRange{Image: first.Parent, From: first.Start.Event, Backward: true}) {
			if left--; err != nil || left < 0 {
				return false, err
			}
			if slices.ContainsFunc(event.Paths(), isCapture) {
				return !strings.HasPrefix(event.Name(), "unlink"), nil
			}
		}
		return false, nil
	})
	return found
}
