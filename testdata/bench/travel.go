package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ttd/ttd/testdata/devtool"
	"github.com/ttd/ttd/testdata/fixture"
)

const longRun = "bugs/long.c"

// A journey is a recording that is being moved about in.
type journey struct {
	*query
	native float64 // seconds
}

func (b bench) startJourney(title, source string, flags ...string) (j journey, err error) {
	program, err := b.Build(source)
	if err != nil {
		return j, err
	}
	native, err := b.run(b.Dir, program)
	if err != nil {
		return j, err
	}
	if _, err := b.run(b.Dir, b.TTD, "record", "-o", program+".trace", program); err != nil {
		return j, err
	}
	j.native = native.took.Seconds()
	heading(title, "Time", "Of the native run")
	j.show("The native run", j.native)
	j.query, err = b.query(append(flags, program+".trace")...)
	return j, err
}

func (j journey) show(what string, seconds float64) {
	if j.query == nil || j.err == nil {
		row(what, fmt.Sprintf("%.1f ms", 1000*seconds), fmt.Sprintf("%.2f%%", 100*seconds/j.native))
	}
}

// wander indexes the recording, and then times seeks to anywhere and steps back from there.
func (j journey) wander() {
	j.show("Indexing", j.ask("index").seconds)
	last := j.ask("goto end").At.Tick
	random := rand.New(rand.NewPCG(1, 1))
	var seeks, backs []float64
	for range 40 {
		seeks = append(seeks, j.ask("goto tick %d", last/100+random.Uint64N(last/100*98+1)).seconds)
		for range 5 {
			backs = append(backs, j.ask("reverse-stepi").seconds)
		}
	}
	for _, percent := range []int{50, 95} {
		j.show(fmt.Sprintf("Seek, p%d", percent), percentile(seeks, percent))
		j.show(fmt.Sprintf("Step back, p%d", percent), percentile(backs, percent))
	}
}

func (b bench) latency() error {
	j, err := b.startJourney("On "+longRun, longRun)
	if err != nil {
		return err
	}
	j.wander()
	for _, write := range []struct{ variable, value, what string }{
		{"steps", "1000000000", "written a billion times"},
		{"blink", "0", "3% back"},
		{"early", "7", "at the very start"},
	} {
		j.ask("goto end")
		found := j.ask("last-write %s", write.variable)
		j.expect(write.variable, found.New, write.value)
		j.show("`last-write`, "+write.what, found.seconds)
	}
	j.ask("goto end")
	history := j.ask("history steps")
	j.expect("the count of writes", fmt.Sprint(history.Count), "1000000000")
	j.show("`history` of a billion writes", history.seconds)
	j.ask("watch steps if steps == 123456789")
	back := j.ask("reverse-continue")
	j.expect("steps", j.ask("print steps").Value, "123456788")
	j.show("A conditional watch, backwards", back.seconds)
	return j.close()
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
	j, err := b.startJourney("Ten times as long, over 1 GB", filepath.Join(b.Dir, "longer.c"), fmt.Sprintf("--memory=%dM", *budget))
	if err != nil {
		return err
	}
	// Proportional sizes count a page once, however many checkpoints share it. Reading them is slow.
	peak := watchPeak(2*time.Second, func() (sum uint64) {
		for _, pid := range family(j.command.Process.Pid) {
			sum += devtool.Memory(pid, "smaps_rollup", "Pss") + devtool.Memory(pid, "status", "VmPTE")
		}
		return sum
	})
	j.wander()
	memory, processes := peak(), len(family(j.command.Process.Pid))-1
	if err := j.close(); err != nil {
		return err
	}
	fmt.Printf("\nWith a budget of %s, ttd and its replays peaked at %s, and ended with %d replay processes.\n",
		megabytes(*budget<<20), megabytes(memory), processes)
	return nil
}
