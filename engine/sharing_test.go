package engine_test

import (
	"fmt"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestATurnCostsWhatChanged(t *testing.T) {
	const turns, word = 300, 8
	program := fixture.Build(t, "engine/shared_turns.c")
	compared := func(kilobytes int) (bytes uint64) {
		k := recordRun(t, RecordOptions{}.CountingCompared(&bytes), 0, program, fmt.Sprint(kilobytes), fmt.Sprint(turns))
		k.verify(t, ReplayOptions{})
		return bytes
	}
	for _, kilobytes := range []int{1 << 10, 64 << 10} {
		if bytes := compared(kilobytes); bytes != 2*turns*word {
			t.Errorf("with %d kB shared, %d bytes were compared to find %d words", kilobytes, bytes, 2*turns)
		}
	}
	if bytes := compared(8); bytes < turns*8<<10 {
		t.Errorf("8 kB were not compared whole: %d bytes in %d turns", bytes, 2*turns)
	}
}

func TestChangesTooManyForOneEventAreAllLogged(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/shared_flood.c"))
	if want := "1048576\n2097152\n"; string(k.stdout) != want {
		t.Errorf("the sums are %q, not %q", k.stdout, want)
	}
	k.verify(t, ReplayOptions{})
	if events := k.Info().Events; events > 1000 {
		t.Errorf("it took %d events", events)
	}
}
