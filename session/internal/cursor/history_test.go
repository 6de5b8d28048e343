package cursor

import (
	"fmt"
	"testing"

	"github.com/ttd/ttd/engine"
)

func TestHistory(t *testing.T) {
	var h history
	var here State
	ticks := func(states []State) (all []engine.Tick) {
		for _, s := range states {
			all = append(all, s.Position.Tick)
		}
		return all
	}
	for n, move := range []struct {
		kind moveKind
		to   engine.Tick
		want string // undo, then redo
	}{
		{plainMove, 1, "[0] []"}, {plainMove, 1, "[0] []"}, {scrubMove, 2, "[0 1] []"}, {scrubMove, 3, "[0 1] []"},
		{undoMove, 1, "[0] [3]"}, {redoMove, 3, "[0 1] []"}, {scrubMove, 4, "[0 1 3] []"}, {undoMove, 3, "[0 1] [4]"},
		{restoreMove, 9, "[0 1] [4]"}, {plainMove, 5, "[0 1 9] []"},
	} {
		h.record(move.kind, here, engine.Position{Tick: move.to})
		here.Position.Tick = move.to
		if got := fmt.Sprint(ticks(h.undo), ticks(h.redo)); got != move.want {
			t.Fatalf("move %d: got %s, want %s", n, got, move.want)
		}
	}
}
