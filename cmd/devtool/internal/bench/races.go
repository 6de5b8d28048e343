package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ttd/ttd/cmd/devtool/internal/workspace"
)

// RaceOptions say which bugs to hunt, and for how long.
type RaceOptions struct {
	Match      string // a regular expression for "language/name"
	Hunts      int    // for each bug
	Seed       uint64 // of the first hunt
	MaxRuns    int    // of one hunt
	NativeRuns int
	NativeTime time.Duration // for the native reruns of one bug
	Hang       time.Duration // a run that takes this long has hung
}

// raceSources list their bugs when run with no argument, and run the one that is named.
var raceSources = []struct{ language, source string }{
	{"C", "races/races.c"}, {"C++", "races/races.cc"}, {"Rust", "races/races.rs"}, {"Go", "races/races.go"},
}

// search is how long it took to see a failure, or how long it was looked for in vain.
type search struct {
	runs  int
	took  time.Duration
	found bool
}

func (s search) cells() []string {
	bound := "over "
	if s.found {
		bound = ""
	}
	return []string{bound + strconv.Itoa(s.runs), fmt.Sprintf("%s%.2f", bound, s.took.Seconds())}
}

type hunter struct {
	workspace.Workspace
	RaceOptions
	ctx context.Context
}

// Races hunts each bug with --until-fail and by native reruns, and prints the table.
func Races(ctx context.Context, space workspace.Workspace, options RaceOptions) error {
	wanted, err := regexp.Compile(options.Match)
	if err != nil || min(options.Hunts, options.MaxRuns, options.NativeRuns) < 1 || options.Hang <= 0 {
		return errors.New("--run needs a regular expression, and --hunts, --max-runs, --native-runs and --hang positive values")
	}
	if err := os.Setenv("RUST_BACKTRACE", "0"); err != nil { // printing one could pass for a hang
		return err
	}
	h := hunter{space, options, ctx}
	var totals raceTotals
	printMachine()
	heading("Bug", "Kind", "Runs", "Seconds", "Most runs", "Native runs", "Native seconds")
	for _, file := range raceSources {
		program, bugs, err := h.list(file.source)
		if err != nil {
			return err
		}
		for line := range strings.Lines(bugs) {
			bug, kind, _ := strings.Cut(strings.TrimSpace(line), "\t")
			if !wanted.MatchString(file.language + "/" + bug) {
				continue
			}
			hunts, err := h.hunts(program, bug)
			if err != nil {
				return fmt.Errorf("%s/%s: %w", file.language, bug, err)
			}
			usual, worst, native := hunts[len(hunts)/2], hunts[len(hunts)-1], h.rerun(program, bug)
			row(slices.Concat([]string{file.language + " `" + bug + "`", kind}, usual.cells(), worst.cells()[:1], native.cells())...)
			totals.add(usual, worst, native)
		}
	}
	return errors.Join(ctx.Err(), totals.print())
}

func (h hunter) list(source string) (program, bugs string, err error) {
	if program, err = h.Build(source); err != nil {
		return "", "", err
	}
	listing, err := exec.CommandContext(h.ctx, program).Output()
	return program, string(listing), err
}

// hunts returns the searches from the quickest to the slowest.
func (h hunter) hunts(program, bug string) (hunts []search, err error) {
	for i := range h.Hunts {
		s, err := h.hunt(h.Seed+uint64(i*h.MaxRuns), program, bug)
		if err != nil {
			return nil, err
		}
		hunts = append(hunts, s)
	}
	slices.SortFunc(hunts, func(a, b search) int { return a.runs - b.runs })
	return hunts, nil
}

func (h hunter) hunt(seed uint64, program, bug string) (search, error) {
	const ttdFailed = 125
	trace, start := filepath.Join(h.Dir, "hunt"), time.Now()
	defer os.RemoveAll(trace)
	record := exec.CommandContext(h.ctx, h.TTD, "record", "--until-fail", "--seed", fmt.Sprint(seed), "--max-runs", fmt.Sprint(h.MaxRuns),
		"--timeout", h.Hang.String(), "-o", trace, program, bug)
	output, err := record.CombinedOutput()
	s := search{runs: h.MaxRuns, took: time.Since(start), found: err != nil}
	if !s.found {
		return s, nil
	} else if status := record.ProcessState.ExitCode(); status < 0 || status == ttdFailed {
		return s, fmt.Errorf("ttd record: %w: %.300q", err, output)
	}
	description, err := exec.CommandContext(h.ctx, h.TTD, "info", "--json", trace).Output()
	if err != nil {
		return s, fmt.Errorf("ttd info: %w, after %.300q", err, output)
	}
	var info struct{ Seed uint64 }
	err = json.Unmarshal(description, &info)
	s.runs = int(info.Seed-seed) + 1
	return s, err
}

func (h hunter) rerun(program, bug string) (s search) {
	for start := time.Now(); !s.found && s.runs < h.NativeRuns && s.took < h.NativeTime; s.took = time.Since(start) {
		ctx, cancel := context.WithTimeout(h.ctx, h.Hang)
		s.found = exec.CommandContext(ctx, program, bug).Run() != nil
		s.runs++
		cancel()
	}
	return s
}

type raceTotals struct {
	runs, nativeRuns, ratios []float64
	missed, nativeMissed     int
	most                     int
}

func (t *raceTotals) add(usual, worst, native search) {
	t.runs, t.nativeRuns = append(t.runs, float64(usual.runs)), append(t.nativeRuns, float64(native.runs))
	t.ratios = append(t.ratios, float64(native.runs)/float64(usual.runs))
	t.most = max(t.most, worst.runs)
	if !worst.found {
		t.missed++
	}
	if !native.found {
		t.nativeMissed++
	}
}

func (t *raceTotals) print() error {
	count := len(t.runs)
	if count == 0 {
		return errors.New("--run matches no bug")
	}
	middle := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[count/2] }
	fmt.Printf("\nOf %d bugs, every hunt found %d, in a median of %.0f runs and at most %d.\n", count, count-t.missed, middle(t.runs), t.most)
	fmt.Printf("Native reruns found %d, in a median of at least %.0f runs. The median ratio is at least %.0f.\n",
		count-t.nativeMissed, middle(t.nativeRuns), middle(t.ratios))
	return nil
}
