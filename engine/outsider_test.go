package engine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestWhatAnOutsiderWritesIsRecorded(t *testing.T) {
	program := fixture.Build(t, "engine/outsider.c")
	for _, test := range []struct {
		name, inside, outside string
		options               RecordOptions
	}{
		{"late", "first", "outside", RecordOptions{}.WithSnapshots(2000)},
		{"early", "second", "outside", RecordOptions{Checksum: true}},
		{"passed a descriptor", "lender", "borrower", RecordOptions{}},
		{"in a segment", "owner", "guest", RecordOptions{}},
		{"in passing", "waiting", "passing", RecordOptions{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			dir := t.TempDir()
			if test.name == "early" {
				check(t, os.WriteFile(filepath.Join(dir, "shared"), nil, 0o600))
			}
			outsider := exec.CommandContext(t.Context(), program, test.outside, dir)
			check(t, outsider.Start())
			k := recordRun(t, test.options, 0, program, test.inside, dir)
			check(t, outsider.Wait())
			k.verify(t, ReplayOptions{})
			k.checkWitness(t)
			same(t, "the warnings", k.Info().Warnings, nil)
		})
	}
}
