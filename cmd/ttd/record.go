package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
)

// maxJobs is far more than any machine gains from, and far fewer than would exhaust its threads.
const maxJobs = 256

var cpuLevels = []string{"x86-64-v2", "x86-64-v3", "x86-64-v4"}

// recordFlags are the flags that record and run share.
type recordFlags struct {
	options     engine.RecordOptions
	untilFail   bool
	hunt        capture.HuntOptions
	onlyFailure bool
	listIn      string // a file to add the recording's path to, in place of saying it
}

func recordCommand() *cobra.Command {
	var flags recordFlags
	command := &cobra.Command{
		Use:   "record [flags] [--] PROG [ARGS...]",
		Short: "Record a program",
		Long: `Record runs a program, with every thread and process that it starts, and saves what is needed to
replay it. The program keeps its terminal, standard input and environment. Flags end at PROG.
A signal to ttd goes to the program. A second SIGTERM ends it, and keeps the recording.

With --pid it records a process that is already running, until Ctrl-C or for the time that --for gives.
Then the process runs on, and the exit status is 0.

The exit status is the program's own, or 128+N for signal N. It is 127 if PROG is not found, 126 if it
cannot be run or recorded, 125 if ttd failed, and 124 if --timeout ended it.`,
		Example: `  ttd record ./server --port 8080
  ttd record -o crash -- python3 script.py
  ttd record --last 5m -o flight ./server
  ttd record --until-fail --max-runs 500 ./flaky_test
  ttd record --pid 4242 --for 10s
  ttd record --until-fail --jobs 4 --timeout 30s ./hanging_test`,
		RunE: action(func(_ *cobra.Command, args []string) error {
			result, err := flags.record(args)
			if err != nil {
				return err
			}
			return exit{status: result.Status}
		}),
	}
	flags.addTo(command)
	command.Flags().IntVar(&flags.options.PID, "pid", 0, "record the running process `PID` in place of a new program")
	command.Flags().DurationVar(&flags.options.For, "for", 0, "let go of --pid after `DURATION`, such as 10s")
	command.Flags().StringVar(&flags.listIn, "list-in", "", "for ttd test")
	_ = command.Flags().MarkHidden("list-in") // it exists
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
	set.Uint64Var(&f.hunt.MaxRuns, "max-runs", 0, "give up --until-fail after `N` runs")
	set.IntVar(&f.hunt.Jobs, "jobs", 1, "let --until-fail try `N` seeds at a time, if the runs can share a folder")
	set.BoolVar(&f.onlyFailure, "only-failure", false, "delete the recording if the status is 0")
	set.DurationVar(&options.Timeout, "timeout", 0, "end a run that takes longer than `DURATION`, with status 124")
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
	case len(args) == 0 && !given("pid"):
		return errors.New("name a program to record")
	case given("pid") && (f.options.PID < 1 || f.options.PID > math.MaxInt32):
		return fmt.Errorf("--pid %d is not a process id", f.options.PID)
	case given("pid") && len(args) > 0:
		return errors.New("name a program or give --pid, not both")
	case given("pid") && f.untilFail:
		return errors.New("--until-fail cannot run a process again that --pid names")
	case given("pid") && given("cpu"):
		return errors.New("--cpu cannot hide features from a process that is already running")
	case given("for") && !given("pid"):
		return errors.New("--for needs --pid")
	case given("for") && f.options.For <= 0:
		return errors.New("--for must be more than zero")
	case given("timeout") && given("pid"):
		return errors.New("--timeout would kill the process that --pid names; --for lets go of it")
	case given("timeout") && f.options.Timeout <= 0:
		return errors.New("--timeout must be more than zero")
	case given("output") && f.options.Dir == "":
		return errors.New("-o needs the name of a folder")
	case given("max-runs") && !f.untilFail:
		return errors.New("--max-runs needs --until-fail")
	case given("max-runs") && f.hunt.MaxRuns == 0:
		return errors.New("--max-runs must be at least 1")
	case given("jobs") && !f.untilFail:
		return errors.New("--jobs needs --until-fail")
	case f.hunt.Jobs < 1 || f.hunt.Jobs > maxJobs:
		return fmt.Errorf("--jobs must be from 1 to %d", maxJobs)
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
	options.OwnCode = capture.OwnCode
	if options.Dir == "" {
		if options.Dir, err = store.NewPath(programName(options)); err != nil {
			return result, recordStatuses.exit(err)
		}
	}
	switch {
	case f.untilFail:
		result, err = capture.Hunt(options, f.hunt, say)
	case options.PID != 0:
		result, err = capture.Attach(options, say)
	default:
		result, err = capture.Once(options, say)
	}
	switch {
	case err != nil || result.Dir == "":
	case f.onlyFailure && result.Status == 0:
		err, result.Dir = os.RemoveAll(result.Dir), ""
	default:
		err = f.announce(result)
	}
	return result, recordStatuses.exit(err)
}

// announce tells of a recording that has been kept.
func (f *recordFlags) announce(result capture.Result) error {
	timedOut := f.options.Timeout > 0 && result.Status == engine.StatusTimedOut
	if timedOut && !f.untilFail {
		say("timed out after %v", f.options.Timeout)
	}
	if f.listIn != "" {
		return appendTo(f.listIn, result.Dir)
	}
	wanted := f.untilFail || f.onlyFailure || timedOut
	// Whoever names the directory may be a script, to which a bad status is nothing unusual.
	failed := wanted || f.options.Dir == "" && result.Status != 0 && result.Status < 128
	if !result.Terminated && (failed || slices.Contains(crashSignals, syscall.Signal(result.Status-128))) {
		say("%s", howToExplain(result.Dir))
	}
	switch {
	case wanted:
		say("%s", howToOpen(result.Dir))
	case f.options.Dir == "":
		say("recorded in %s", result.Dir)
	}
	return nil
}

var crashSignals = []syscall.Signal{syscall.SIGILL, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV}

func howToOpen(dir string) string { return "open it with: " + commandOn("replay", dir) }

func howToExplain(dir string) string { return "to see why it failed: " + commandOn("explain", dir) }

func commandOn(name, dir string) string {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	return text.ShellWords("ttd", name, dir)
}

func programName(options engine.RecordOptions) string {
	if options.PID == 0 {
		return options.Command[0]
	}
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", options.PID)) // the recorder says why there is none
	return strings.TrimSpace(string(name))
}
