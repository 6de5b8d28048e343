package capture

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
)

const progressEvery = time.Second

// Hunt records with options.Seed and the seeds after it until a run fails, and keeps only that run.
// A maxRuns of zero sets no limit. Ctrl-C, SIGTERM and the like end the hunt with a Signalled error.
func Hunt(options engine.RecordOptions, maxRuns uint64, say Say) (Result, error) {
	if err := checkUnused(options.Dir); err != nil {
		return Result{}, err
	}
	say = evenInBackground(say)
	signals := newSupervisor()
	defer signals.close()
	signals.keyboardEnds.Store(true)
	input, err := repeatInput(os.Stdin)
	if err != nil {
		return Result{}, fmt.Errorf("cannot save standard input for later runs: %w", err)
	}
	once := firstTimeOnly(say)
	options.Warn = once
	options.Outlived = func() { once(outlivedMessage) }

	first, reported := options.Seed, time.Now()
	for passed := uint64(0); maxRuns == 0 || passed < maxRuns; passed++ {
		options.Seed = first + passed
		if passed == 1 || time.Since(reported) >= progressEvery {
			say("%s passed; trying seed %d", runs(passed), options.Seed)
			reported = time.Now()
		}
		status, err := attempt(signals, options, input)
		if err != nil {
			return Result{}, fmt.Errorf("run %d, with seed %d: %w", passed+1, options.Seed, err)
		}
		if status != 0 {
			say("run %d failed with status %d; its seed is %d", passed+1, status, options.Seed)
			return Result{Dir: options.Dir, Status: status}, nil
		}
	}
	say("no failure in %s (seeds %d to %d); nothing was kept", runs(maxRuns), first, options.Seed)
	return Result{}, nil
}

// attempt records one run, and removes the recording unless the program failed of itself.
func attempt(signals *supervisor, options engine.RecordOptions, input input) (int, error) {
	stdin, done, err := input.open()
	if err != nil {
		return 0, fmt.Errorf("cannot repeat standard input: %w", err)
	}
	options.Stdin = stdin
	status, err := signals.record(options)
	inputErr := done()
	if err != nil {
		return 0, err
	}
	if signal := signals.askedToEnd(); signal != 0 {
		err = signal
	} else if inputErr != nil {
		err = fmt.Errorf("cannot repeat standard input: %w", inputErr)
	}
	if status == 0 || err != nil {
		if err := os.RemoveAll(options.Dir); err != nil {
			return 0, err
		}
	}
	return status, err
}

func runs(n uint64) string { return text.Count(n, "run", "runs") }

// firstTimeOnly keeps a message that every run brings from drowning the rest.
func firstTimeOnly(say Say) func(string) {
	var seen sync.Map
	return func(message string) {
		if _, again := seen.LoadOrStore(message, true); !again {
			say("%s", message)
		}
	}
}
