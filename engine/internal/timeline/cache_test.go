package timeline

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

func TestSnapshotsThatShareTheirFilesLieCloser(t *testing.T) {
	const size = 1 << 30
	index := &imageIndex{image: trace.Image{End: base.Position{Tick: 1000}}}
	at := snapshot{Position: base.Position{Tick: 100}, clock: time.Minute}
	for shared, want := range map[float64]bool{0: false, 0.5: false, 0.75: true} {
		c := diskCache{gap: cacheGap, limit: 4 * size, shared: shared}
		if got := c.wants(index, at, size); got != want {
			t.Errorf("with %g shared, a snapshot at a tenth of the run is wanted: %t", shared, got)
		}
	}
}

func TestLinkedFilesTakeNoRoom(t *testing.T) {
	const size = 1 << 16
	recording, cache := filepath.Join(t.TempDir(), "piece"), t.TempDir()
	for _, err := range []error{
		os.WriteFile(recording, make([]byte, 4*size), 0o600),
		os.Link(recording, filepath.Join(cache, "linked")),
		os.WriteFile(filepath.Join(cache, "own"), make([]byte, size), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if used := diskUse(cache); used >= 2*size {
		t.Errorf("%d bytes are counted, for %d of its own", used, size)
	}
}
