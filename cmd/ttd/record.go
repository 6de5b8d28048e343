package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
)

var cpuLevels = []string{"x86-64-v2", "x86-64-v3", "x86-64-v4"}

// recordFlags are the flags that record and run share.
type recordFlags struct {
	options   engine.RecordOptions
	untilFail bool
	maxRuns   uint64
}

func recordCommand() *cobra.Command {
	var flags recordFlags
	command := &cobra.Command{
		Use:   "record [flags] [--] PROG [ARGS...]",
		Short: "Record a program",
		Long: `Record runs a program, with every thread and process that it starts, and saves what is needed to
replay it. The program keeps its terminal, standard input and environment. Flags end at PROG.
A signal to ttd goes to the program. A second SIGTERM ends it, and keeps the recording.

The exit status is the program's own, or 128+N for signal N. It is 127 if PROG is not found, 126 if it
cannot be run or recorded, and 125 if ttd failed.`,
		Example: `  ttd record ./server --port 8080
  ttd record -o crash -- python3 script.py
  ttd record --last 5m -o flight ./server
  ttd record --until-fail --max-runs 500 ./flaky_test
  go test -exec 'ttd record' ./pkg`,
		RunE: action(func(_ *cobra.Command, args []string) error {
			result, err := flags.record(args)
			if err != nil {
				return err
			}
			return exit{status: result.Status}
		}),
	}
	flags.addTo(command)
	return command
}

func (f *recordFlags) addTo(command *cobra.Command) {
	command.Args = f.check
	command.DisableFlagsInUseLine = true
	set, options := command.Flags(), &f.options
	set.SetInterspersed(false)
	set.SortFlags = false
	set.StringVarP(&options.Dir, "output", "o", "", "record into `DIR`, which must not exist")
	set.BoolVar(&options.Chaos, "chaos", false, "schedule threads at random, to bring out races")
	set.Uint64Var(&options.Seed, "seed", 0, "fix chaos mode's choices with seed `N` (implies --chaos)")
	set.BoolVar(&f.untilFail, "until-fail", false, "rerun with new seeds until a run fails, and keep only that one (implies --chaos)")
	set.Uint64Var(&f.maxRuns, "max-runs", 0, "give up --until-fail after `N` runs")
	set.Var((*text.Size)(&options.MaxSize), "max-size", "stop when the recording reaches `SIZE`, such as 500M")
	set.DurationVar(&options.Last, "last", 0, "keep only about the last `DURATION` of the run, such as 30s or 5m")
	set.StringVar(&options.CPU, "cpu", "", "hide CPU features newer than `LEVEL`: "+strings.Join(cpuLevels, ", "))
	set.BoolVar(&options.Checksum, "checksum", false, "log a hash of memory at each event, to pin down a divergence (slow)")
	set.BoolVar(&options.Reference, "reference", false, referenceHelp)
	_ = command.RegisterFlagCompletionFunc("cpu", cobra.FixedCompletions(cpuLevels, cobra.ShellCompDirectiveNoFileComp))
}

const referenceHelp = "turn the translator's optimisations off, to rule them out (slow)"

// check validates the command line and fills in what the flags imply.
func (f *recordFlags) check(command *cobra.Command, args []string) error {
	given := command.Flags().Changed
	switch {
	case len(args) == 0:
		return errors.New("name a program to record")
	case given("output") && f.options.Dir == "":
		return errors.New("-o needs the name of a folder")
	case given("max-runs") && !f.untilFail:
		return errors.New("--max-runs needs --until-fail")
	case given("max-runs") && f.maxRuns == 0:
		return errors.New("--max-runs must be at least 1")
	case given("last") && f.options.Last <= 0:
		return errors.New("--last must be more than zero")
	case given("cpu") && !slices.Contains(cpuLevels, f.options.CPU):
		return fmt.Errorf("--cpu %q is not one of %s", f.options.CPU, strings.Join(cpuLevels, ", "))
	}
	f.options.Chaos = f.options.Chaos || f.untilFail || given("seed")
	if f.options.Chaos && !given("seed") {
		f.options.Seed = uint64(rand.Uint32()) // short enough to type again
	}
	return nil
}

// record makes the recording that the flags ask for.
func (f *recordFlags) record(argv []string) (result capture.Result, err error) {
	options := f.options
	options.Command, options.CacheDir = argv, store.CacheDir()
	if options.Dir == "" {
		if options.Dir, err = store.NewPath(argv[0]); err != nil {
			return result, recordStatuses.exit(err)
		}
	}
	if f.untilFail {
		result, err = capture.Hunt(options, f.maxRuns, say)
	} else {
		result, err = capture.Once(options, say)
	}
	if err == nil && result.Dir != "" && f.options.Dir == "" {
		say("recorded in %s", result.Dir)
	}
	return result, recordStatuses.exit(err)
}
