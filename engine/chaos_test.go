package engine_test

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// schedule describes each event by its image and tick. Addresses and thread ids differ from run to run.
func schedule(t *testing.T, k *take) (events []string) {
	for event, err := range k.Events(EventRange{}) {
		check(t, err)
		events = append(events, fmt.Sprint(event.Position.Image, event.Position.Tick, event.Kind))
	}
	return events
}

// The second run has translations that were made in another order, and the first of a seed has none.
func TestASeedRepeatsItsSchedule(t *testing.T) {
	for _, source := range []string{"races/sound_threads.c", "races/sound_processes.c"} {
		t.Run(source, func(t *testing.T) {
			program, cache := fixture.Build(t, source), t.TempDir()
			var previous []string
			for _, seed := range []uint64{0, 1, 6} {
				first := schedule(t, recordRun(t, RecordOptions{Chaos: true, Seed: seed}, 0, program))
				again := recordRun(t, RecordOptions{Chaos: true, Seed: seed, CacheDir: cache}, 0, program)
				same(t, fmt.Sprint("the events of seed ", seed), schedule(t, again), first)
				if slices.Equal(first, previous) {
					t.Errorf("seed %d has the schedule of another", seed)
				}
				previous = first
			}
			recordRun(t, RecordOptions{Chaos: true, Seed: 2, Checksum: true}, 0, program).verify(t, ReplayOptions{})
		})
	}
}
