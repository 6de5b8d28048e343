package bench

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ttd/ttd/cmd/devtool/internal/workspace"
	"github.com/ttd/ttd/testdata/fixture"
)

const longRun = "bugs/long.c"

// A replay is an open recording whose commands are timed.
type replay struct {
	*query
	native float64 // seconds
}

func (b bench) openReplay(title, source string, flags ...string) (r replay, err error) {
	program, err := b.Build(source)
	if err != nil {
		return r, err
	}
	native, err := b.run(b.Dir, program)
	if err != nil {
		return r, err
	}
	if _, err := b.run(b.Dir, b.TTD, "record", "-o", program+".trace", program); err != nil {
		return r, err
	}
	r.native = native.took.Seconds()
	heading(title, "Time", "Of the native run")
	r.show("The native run", r.native)
	r.query, err = b.query(append(flags, program+".trace")...)
	return r, err
}

func (r replay) show(what string, seconds float64) {
	if r.query == nil || r.err == nil {
		row(what, duration(seconds), fmt.Sprintf("%.2f%%", 100*seconds/r.native))
	}
}

// timeSeeks indexes the recording, and then times seeks to anywhere and steps back from there.
func (r replay) timeSeeks() {
	r.show("Indexing", r.ask("index").seconds)
	last := r.ask("goto end").At.Tick
	random := rand.New(rand.NewPCG(1, 1))
	var seeks, backs []float64
	for range 40 {
		seeks = append(seeks, r.ask("goto tick %d", last/100+random.Uint64N(last/100*98+1)).seconds)
		for range 5 {
			backs = append(backs, r.ask("reverse-stepi").seconds)
		}
	}
	for _, percent := range []int{50, 95} {
		r.show(fmt.Sprintf("Seek, p%d", percent), percentile(seeks, percent))
		r.show(fmt.Sprintf("Step back, p%d", percent), percentile(backs, percent))
	}
}

func (b bench) latency() error {
	r, err := b.openReplay("On "+longRun, longRun)
	if err != nil {
		return err
	}
	r.timeSeeks()
	for _, write := range []struct{ variable, value, what string }{
		{"steps", "1000000000", "written a billion times"},
		{"blink", "0", "3% back"},
		{"early", "7", "at the very start"},
	} {
		r.ask("goto end")
		found := r.ask("last-write %s", write.variable)
		r.expect(write.variable, found.New, write.value)
		r.show("`last-write`, "+write.what, found.seconds)
	}
	r.ask("goto end")
	history := r.ask("history steps")
	r.expect("the count of writes", fmt.Sprint(history.Count), "1000000000")
	r.show("`history` of a billion writes", history.seconds)
	r.ask("watch steps if steps == 123456789")
	back := r.ask("reverse-continue")
	r.expect("steps", r.ask("print steps").Value, "123456788")
	r.show("A conditional watch, backwards", back.seconds)
	return r.close()
}

func (b bench) checkpoints() error {
	text, err := os.ReadFile(fixture.Path(longRun))
	if err != nil {
		return err
	}
	const sizes = "WORDS = 8 << 20, STEPS = 1000000000"
	if !strings.Contains(string(text), sizes) {
		return errors.New(longRun + " no longer has the sizes that this part enlarges")
	}
	if err := write(b.Dir, "longer.c", strings.Replace(string(text), sizes, "WORDS = 128 << 20, STEPS = 10000000000", 1)); err != nil {
		return err
	}
	r, err := b.openReplay("Ten times as long, over 1 GB", filepath.Join(b.Dir, "longer.c"), fmt.Sprintf("--memory=%dM", b.MemoryMiB))
	if err != nil {
		return err
	}
	// Proportional sizes count a page once, however many checkpoints share it. Reading them is slow.
	peak := watchPeak(2*time.Second, func() (sum uint64) {
		for _, pid := range family(r.command.Process.Pid) {
			sum += workspace.Memory(pid, "smaps_rollup", "Pss") + workspace.Memory(pid, "status", "VmPTE")
		}
		return sum
	})
	r.timeSeeks()
	memory, processes := peak(), len(family(r.command.Process.Pid))-1
	if err := r.close(); err != nil {
		return err
	}
	fmt.Printf("\nWith a budget of %s, ttd and its replays peaked at %s, and ended with %d replay processes.\n",
		megabytes(b.MemoryMiB<<20), megabytes(memory), processes)
	return nil
}
