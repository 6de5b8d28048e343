package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// slowToHash names the programs that have both many events and much memory. They get checksums only with -rounds.
var slowToHash = map[string]bool{"go_channels_gc.go": true, "process_kill_threads.c": true}

// TestPrograms records each program in every way, and replays each recording with and without the optimisations.
// A replay checks the tick of every event, so one that reaches the end has counted the same ticks as the recorder.
func TestPrograms(t *testing.T) {
	for _, source := range sourcesIn(t, fixture.SelfChecking...) {
		t.Run(filepath.Base(source), func(t *testing.T) {
			program := fixture.Build(t, source)
			threaded, stops, took := false, 0, time.Duration(0)
			t.Run("plain", func(t *testing.T) {
				k := recordRun(t, RecordOptions{}, 0, program)
				k.verify(t, ReplayOptions{})
				k.verify(t, ReplayOptions{Reference: true})
				k.checkWitness(t)
				threaded, stops, took = k.Info().Threads > 1, int(k.Info().Events)/len(k.Images()), k.Info().Duration
			})
			t.Run("reference", func(t *testing.T) {
				recordRun(t, RecordOptions{Reference: true}.WithSnapshots(stops/3+1), 0, program).verify(t, ReplayOptions{})
			})
			t.Run("last", func(t *testing.T) {
				k := recordRun(t, keeping(max(took/4, time.Millisecond)), 0, program)
				k.verifyEnd(t, k.Recording)
			})
			if !slowToHash[filepath.Base(source)] || *rounds > 1 {
				t.Run("checksum", func(t *testing.T) {
					recordRun(t, RecordOptions{Checksum: true}, 0, program).verify(t, ReplayOptions{})
				})
			}
			if threaded {
				t.Run("chaos", func(t *testing.T) {
					k := recordRun(t, RecordOptions{Chaos: true, Seed: uint64(len(filepath.Base(source)))}, 0, program)
					k.verify(t, ReplayOptions{})
					k.checkWitness(t)
				})
			}
		})
	}
}

// These seeds starve a thread for long enough that the other yields thousands of times.
func TestYieldingToAStarvedThreadEnds(t *testing.T) {
	program := fixture.Build(t, "programs/thread_yield_starved.c")
	for _, seed := range []uint64{4, 9, 11} {
		recordRun(t, RecordOptions{Chaos: true, Seed: seed}, 0, program).verify(t, ReplayOptions{})
	}
}

func TestWhatCannotBeRecordedGivesAWarning(t *testing.T) {
	for _, test := range []struct {
		source, warning string
		status          int
	}{
		{"engine/own_memory.c", "bytes at 0x70000000 was refused", int(syscall.EFAULT)},
		{"engine/mixed_sharing.c", "both shared and private", 0},
		{"engine/mixed_sharing.c later", "both shared and private", 0},
		{"engine/fixed_mapping.c", "at 0x70000000 was refused", int(syscall.EEXIST)},
	} {
		command := strings.Fields(test.source)
		command[0] = fixture.Build(t, command[0])
		k := recordRun(t, RecordOptions{}, test.status, command...)
		if warnings := k.Info().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], test.warning) {
			t.Errorf("%s: the warnings are %q", test.source, warnings)
		}
	}
}

func TestWhatCannotBeRecordedEndsTheRecording(t *testing.T) {
	program := fixture.Build(t, "engine/unrecordable.c")
	for what, want := range map[string]string{"trap": "trap flag", "int80": "(cd 80"} {
		dir := filepath.Join(t.TempDir(), "recording")
		if _, err := Record(patient(t), RecordOptions{Dir: dir, Command: []string{program, what}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", what, err)
		}
		(&take{Recording: openRecording(t, dir)}).verify(t, ReplayOptions{})
	}
}

func sourcesIn(t *testing.T, folders ...string) (sources []string) {
	for _, folder := range folders {
		found, err := filepath.Glob(fixture.Path(folder + "/*"))
		if err != nil || len(found) == 0 {
			t.Fatalf("no programs in %s: %v", folder, err)
		}
		sources = append(sources, found...)
	}
	return slices.DeleteFunc(sources, func(name string) bool { return filepath.Ext(name) == ".h" })
}

// checkWitness compares the hash that the first process printed with the one in its replayed memory.
func (k *take) checkWitness(t *testing.T) {
	t.Helper()
	image := k.Images()[0]
	for image.Next != 0 {
		image, _ = k.Image(image.Next)
	}
	c := newCursor(t, k.Recording, image.ID, ReplayOptions{})
	c.seek(image.End)
	line := fmt.Sprintf("witness %d\n", c.word(c.symbol("witness", "main.witness").Addr))
	if !strings.Contains(string(k.stdout), line) {
		t.Fatalf("the replay has %q, but the program printed %q", line, k.stdout)
	}
}

func TestZeroedDataBetweenTwoSegments(t *testing.T) {
	program := fixture.Build(t, "engine/segments.c", "-T", fixture.Path("engine/segments.ld"))
	content, err := os.ReadFile(program)
	check(t, err)
	const afterTheData = 0x1008
	content[afterTheData] = 7
	check(t, os.WriteFile(program, content, 0o755))
	recordRun(t, RecordOptions{Checksum: true}, 0, program).verify(t, ReplayOptions{})
}
