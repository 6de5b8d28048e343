package bench

import (
	"os"
	"path/filepath"

	"github.com/ttd/ttd/testdata/fixture"
)

// check sets ttd check beside valgrind's memcheck, on the workloads that compute.
func (b bench) check() error {
	valgrind, err := fixture.Find("valgrind")
	if err != nil {
		return err
	}
	heading("Workload", "Native", "Replay", "ttd check", "Over the replay", "memcheck")
	for _, w := range workloads {
		if !w.compute {
			continue
		}
		if err := b.report(w.name, b.checkOne(w, valgrind)); err != nil {
			return err
		}
	}
	return nil
}

func (b bench) checkOne(w workload, valgrind string) error {
	dir, command, err := b.setUp(w)
	defer os.RemoveAll(dir)
	if err != nil {
		return err
	}
	trace := filepath.Join(dir, "trace")
	var took []float64
	for _, step := range [][]string{
		append([]string{b.TTD, "record", "-o", trace, "--"}, command...), command, {b.TTD, "replay", "-a", trace}, {b.TTD, "check", trace},
		append([]string{valgrind, "-q", "--undef-value-errors=no", "--trace-children=yes"}, command...),
	} {
		run, err := b.run(dir, step...)
		if err != nil {
			return err
		}
		took = append(took, run.took.Seconds())
	}
	native, replay, check, memcheck := took[1], took[2], took[3], took[4]
	row(w.name, duration(native), times(replay/native), times(check/native), times(check/replay), times(memcheck/native))
	return nil
}
