package engine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestCodeThatAnOutsiderCanChangeDrawsAWarning(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "code"))
	check(t, err)
	_, err = file.WriteString("\xb8\x07\x00\x00\x00\xc3") // return 7
	check(t, err)
	outsider := exec.Command("sleep", "60")
	outsider.ExtraFiles = []*os.File{file}
	check(t, outsider.Start())
	defer outsider.Wait()
	defer outsider.Process.Kill()
	check(t, file.Close())
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/shared_code.c"), file.Name())
	k.verify(t, ReplayOptions{})
	if warnings := k.Info().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "mapped as code") {
		t.Errorf("the warnings are %q", warnings)
	}
}
