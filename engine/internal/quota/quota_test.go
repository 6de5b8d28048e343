package quota

import (
	"math"
	"os"
	"path/filepath"
	"testing"
)

func TestControlGroupLimits(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"outer/memory.max": "1000\n", "outer/memory.stat": "anon 400\nfile 500\nanon_thp 9\n",
		"outer/free/memory.max":  "max\n",
		"outer/tight/memory.max": "300\n", "outer/tight/memory.stat": "file 5\nanon 100\n",
		"outer/pids.max": "512\n", "outer/pids.current": "12\n", "pids/old/pids.max": "90\n", "pids/old/pids.current": "20\n",
		"over/memory.max": "10\n", "over/memory.stat": "anon 20\n",
		"memory/old/memory.limit_in_bytes": "700\n", "memory/old/memory.stat": "rss 1\ntotal_rss 200\n",
	} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for groups, want := range map[string]uint64{
		"0::/outer/free\n": 600, "0::/outer/tight\n": 200, "0::/outer/unseen\n": 600, "0::/over\n": 0,
		"3:cpu:/outer\n2:memory:/old\n0::/\n": 500, "0::/\n": math.MaxUint64, "": math.MaxUint64,
	} {
		if got := memory.availableIn(root, groups); got != want {
			t.Errorf("%q has room for %d, not %d", groups, got, want)
		}
	}
	for groups, want := range map[string]uint64{"0::/outer/tight\n": 500, "4:pids:/old\n2:memory:/old\n": 70, "0::/over\n": math.MaxUint64} {
		if got := processes.availableIn(root, groups); got != want {
			t.Errorf("%q has room for %d processes, not %d", groups, got, want)
		}
	}
}
