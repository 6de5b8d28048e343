package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ttd/ttd/testdata/fixture"
)

// cost is what a workload takes, with ratios over its native wall time.
type cost struct {
	native                time.Duration
	first, record, replay float64 // the first recording has no saved translations
	memory, size          uint64
	peers                 []string
}

// A peer is another tool that runs a whole program under its control.
type peer struct {
	name    string
	wrapper func(trace string) []string
}

var peers = []peer{
	{"valgrind", func(string) []string { return []string{"valgrind", "-q", "--tool=none", "--trace-children=yes"} }},
	{"rr record", func(trace string) []string { return []string{"rr", "record", "-o", trace} }},
}

func (b bench) overhead() (failures error) {
	chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !b.wanted.MatchString(w.name) })
	if len(chosen) == 0 {
		return nil
	}
	columns := []string{"Workload", "Native", "First record", "Record", "Replay", "Recorder's peak memory", "Recording"}
	usable := b.usablePeers()
	for _, p := range usable {
		columns = append(columns, p.name)
	}
	heading(columns...)
	var compute []cost
	for _, w := range chosen {
		c, err := b.measure(w, usable)
		if err != nil {
			failures = errors.Join(failures, b.report(w.name, err))
			continue
		}
		row(append([]string{w.name, fmt.Sprintf("%.2f s", c.native.Seconds()), times(c.first), times(c.record), times(c.replay),
			megabytes(c.memory), megabytes(c.size)}, c.peers...)...)
		if w.compute {
			compute = append(compute, c)
		}
	}
	if len(compute) > 1 {
		first, record, replay := 1.0, 1.0, 1.0
		for _, c := range compute {
			first *= math.Pow(c.first, 1/float64(len(compute)))
			record *= math.Pow(c.record, 1/float64(len(compute)))
			replay *= math.Pow(c.replay, 1/float64(len(compute)))
		}
		cells := []string{fmt.Sprintf("Geometric mean of the first %d", len(compute)), "", times(first), times(record), times(replay)}
		row(append(cells, make([]string, len(columns)-len(cells))...)...)
	}
	return failures
}

func (b bench) usablePeers() (usable []peer) {
	for _, p := range peers {
		if !b.Peers {
			break
		}
		if _, err := b.run(b.Dir, append(p.wrapper(filepath.Join(b.Dir, "peer-trial")), "true")...); err != nil {
			fmt.Fprintf(os.Stderr, "%s: left out: %v\n", p.name, err)
		} else {
			usable = append(usable, p)
		}
	}
	return usable
}

// setUp makes a directory in which a workload's command can run. The caller removes it, also after an error.
func (b bench) setUp(w workload) (dir string, command []string, err error) {
	if dir, err = os.MkdirTemp(b.Dir, "work-"); err != nil {
		return "", nil, err
	}
	command = slices.Clone(w.command)
	if !strings.Contains(command[0], "/") {
		command[0], err = fixture.Find(command[0])
	}
	if err == nil && w.prepare != nil {
		err = w.prepare(b, dir)
	}
	return dir, command, err
}

func (b bench) measure(w workload, usable []peer) (c cost, err error) {
	dir, command, err := b.setUp(w)
	defer os.RemoveAll(dir)
	if err == nil {
		c, err = b.compare(dir, command)
	}
	if err != nil {
		return c, err
	}
	for _, p := range usable {
		cell := "fails"
		if run, err := b.run(dir, append(p.wrapper(filepath.Join(dir, "peer-trace")), command...)...); err == nil {
			cell = times(float64(run.took) / float64(c.native))
		}
		c.peers = append(c.peers, cell)
	}
	return c, nil
}

// compare takes turns at running, recording and replaying, so that a change in the machine's speed hits them all.
func (b bench) compare(dir string, command []string) (c cost, err error) {
	first, trace := filepath.Join(dir, "first"), filepath.Join(dir, "trace")
	record := func(into string) []string { return append([]string{b.TTD, "record", "-o", into, "--"}, command...) }
	steps := [][]string{record(first), command, record(trace), {b.TTD, "replay", "-a", trace}}
	if _, err := b.run(dir, command...); err != nil { // warms the page cache
		return c, err
	}
	var natives, firsts, records, replays []float64
	for range b.Runs {
		if err := errors.Join(os.RemoveAll(first), os.RemoveAll(trace), os.RemoveAll(b.Cache())); err != nil {
			return c, err
		}
		var runs [4]run
		for i, step := range steps {
			if runs[i], err = b.run(dir, step...); err != nil {
				return c, err
			}
		}
		native := float64(runs[1].took)
		natives = append(natives, native)
		firsts = append(firsts, float64(runs[0].took)/native)
		records = append(records, float64(runs[2].took)/native)
		replays = append(replays, float64(runs[3].took)/native)
		c.memory = max(c.memory, runs[0].memory, runs[2].memory)
	}
	c.first = percentile(firsts, 50)
	c.native, c.record, c.replay = time.Duration(percentile(natives, 50)), percentile(records, 50), percentile(replays, 50)
	c.size, err = b.recordingSize(trace)
	return c, err
}

func (b bench) recordingSize(trace string) (uint64, error) {
	out, err := exec.CommandContext(b.ctx, b.TTD, "info", "--json", trace).Output()
	var info struct{ Size uint64 }
	if err == nil {
		err = json.Unmarshal(out, &info)
	}
	return info.Size, err
}

// percentile goes by nearest rank.
func percentile(values []float64, percent int) float64 {
	slices.Sort(values)
	return values[(len(values)*percent+99)/100-1]
}

// gdbRecord compares the pace of one loop. gdb gets few rounds of it, and its own start-up is taken off.
func (b bench) gdbRecord() error {
	const gdbRounds, otherRounds = 2_000, 500_000_000
	gdb, err := fixture.Find("gdb")
	if err != nil {
		return err
	}
	program, err := b.Build("workloads/tiny.c")
	if err != nil {
		return err
	}
	underGDB := func(rounds int) []string {
		return []string{gdb, "-nx", "-batch", "-ex", "break *&begun", "-ex", "break done", "-ex", "run", "-ex", "record full",
			"-ex", "continue", "-ex", "frame function done", "--args", program, fmt.Sprint(rounds)}
	}
	var runs [4]run
	for i, command := range [][]string{{program, fmt.Sprint(otherRounds)},
		{b.TTD, "record", "-o", program + ".trace", program, fmt.Sprint(otherRounds)}, underGDB(0), underGDB(gdbRounds)} {
		if runs[i], err = b.run(b.Dir, command...); err != nil {
			return err
		}
	}
	native := float64(runs[0].took) / otherRounds
	heading("A small loop", "Rounds", "A round takes", "Over native")
	line := func(name string, rounds int, took time.Duration) {
		each := float64(took) / float64(rounds)
		row(name, fmt.Sprint(rounds), fmt.Sprintf("%.1f ns", each), times(each/native))
	}
	line("native", otherRounds, runs[0].took)
	line("ttd record", otherRounds, runs[1].took)
	line("gdb record full", gdbRounds, runs[3].took-runs[2].took)
	return nil
}
