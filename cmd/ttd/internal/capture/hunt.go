package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/engine"
)

// HuntOptions bound a hunt.
type HuntOptions struct {
	MaxRuns uint64 // zero for no limit
	Jobs    int    // how many runs go side by side; at least one
}

// hunt is what the jobs of one hunt share.
type hunt struct {
	HuntOptions
	options engine.RecordOptions
	signals *supervisor
	input   input
	ctx     context.Context // ends the runs that are under way
	end     context.CancelFunc

	mu              sync.Mutex // guards the rest
	started, passed uint64
	failure         *run
	err             error
}

// run is one attempt.
type run struct {
	number uint64 // from 1
	seed   uint64
	dir    string
	status int
	output *output
}

// Hunt records with options.Seed and the seeds after it until a run fails. It keeps only that run, and shows only its output.
// Ctrl-C, SIGTERM and the like end the hunt with a Signalled error.
func Hunt(options engine.RecordOptions, limits HuntOptions, say Say) (Result, error) {
	if err := checkUnused(options.Dir); err != nil {
		return Result{}, err
	}
	say = evenInBackground(say)
	h := &hunt{HuntOptions: limits, options: options, signals: newSupervisor()}
	defer h.signals.close()
	h.signals.keyboardEnds.Store(true)
	h.ctx, h.end = context.WithCancel(h.signals.ctx)
	defer h.end()
	var err error
	if h.input, err = repeatInput(os.Stdin, h.Jobs > 1); err != nil {
		return Result{}, fmt.Errorf("cannot save standard input for later runs: %w", err)
	}

	meter := startMeter(h.progress, say)
	once := firstTimeOnly(meter.say)
	h.options.Warn = once
	h.options.Outlived = func() { once(outlivedMessage) }
	var jobs sync.WaitGroup
	for range h.Jobs {
		jobs.Go(h.work)
	}
	jobs.Wait()
	meter.stop()
	return h.conclude(say)
}

func (h *hunt) progress() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return fmt.Sprintf("%s passed; trying seed %d", runs(h.passed), h.options.Seed+max(h.started, 1)-1)
}

// work makes one run after another, until the hunt is over.
func (h *hunt) work() {
	for r := h.next(); r != nil; r = h.next() {
		err := h.attempt(r)
		if !h.settle(r, err) {
			r.discard()
		}
	}
}

func (h *hunt) next() *run {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil || h.MaxRuns != 0 && h.started == h.MaxRuns {
		return nil
	}
	r := &run{number: h.started + 1, seed: h.options.Seed + h.started, dir: h.options.Dir}
	h.started++
	if h.Jobs > 1 { // beside the result, so that it can be renamed and can share its files
		r.dir = fmt.Sprintf("%s.%d-%d", filepath.Clean(r.dir), os.Getpid(), r.number)
	}
	return r
}

// attempt records one run.
func (h *hunt) attempt(r *run) (err error) {
	if r.output, err = newOutput(); err != nil {
		return fmt.Errorf("cannot hold the program's output: %w", err)
	}
	stdin, done, err := h.input.open()
	if err != nil {
		return fmt.Errorf("cannot repeat standard input: %w", err)
	}
	options := h.options
	options.Dir, options.Seed = r.dir, r.seed
	options.Stdin, options.Stdout, options.Stderr = stdin, r.output.stdout, r.output.stderr
	if h.Jobs == 1 {
		r.status, err = h.signals.record(options)
	} else { // only one recording at a time can be given ttd's signals
		r.status, err = engine.Record(h.ctx, options)
		h.awaitSignal(r.status)
	}
	inputErr := done()
	if signal := h.signals.askedToEnd(); signal != 0 {
		return signal
	}
	if err == nil && inputErr != nil {
		return fmt.Errorf("cannot repeat standard input: %w", inputErr)
	}
	return err
}

// awaitSignal gives ttd time to notice a signal to its whole group, of which the program has died first.
func (h *hunt) awaitSignal(status int) {
	patience := 250 * time.Millisecond
	if status > 128 && Signalled(status-128).asksToEnd() {
		patience = 3 * time.Second // the signal is all but sure to come, however busy the machine is
	}
	if status != 0 && status != engine.StatusTimedOut {
		select {
		case <-h.ctx.Done():
		case <-time.After(patience):
		}
	}
}

// settle takes note of a run, and reports whether it is the one to keep.
func (h *hunt) settle(r *run, err error) (keep bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.failure != nil || h.err != nil: // the hunt has ended it
		return false
	case err != nil:
		h.err = fmt.Errorf("run %d, with seed %d: %w", r.number, r.seed, err)
		h.end()
		// What the recorder could not finish is kept for a report, as a single recording would be.
		if _, signalled := errors.AsType[Signalled](err); signalled || !engine.IsRecording(r.dir) {
			return false
		}
	case r.status == 0:
		h.passed++
		return false
	}
	h.failure = r
	h.end()
	return true
}

// discard removes what a run has left. What it cannot remove does the hunt no harm.
func (r *run) discard() {
	r.output.close()
	if engine.IsRecording(r.dir) {
		os.RemoveAll(r.dir)
	}
}

func (h *hunt) conclude(say Say) (Result, error) {
	r := h.failure
	switch signal := h.signals.askedToEnd(); {
	case r != nil:
	case h.err != nil:
		return Result{}, h.err
	case signal != 0:
		return Result{}, signal
	default:
		say("no failure in %s (seeds %d to %d); nothing was kept", runs(h.passed), h.options.Seed, h.options.Seed+h.passed-1)
		return Result{}, nil
	}
	r.output.show()
	r.output.close()
	var err error
	if r.dir != h.options.Dir {
		err = os.Rename(r.dir, h.options.Dir)
	}
	if err = cmp.Or(h.err, err); err != nil {
		return Result{}, err
	}
	outcome := fmt.Sprintf("failed with status %d", r.status)
	if r.status == engine.StatusTimedOut && h.options.Timeout > 0 {
		outcome = fmt.Sprintf("timed out after %v", h.options.Timeout)
	}
	say("run %d %s; its seed is %d", r.number, outcome, r.seed)
	return Result{Dir: h.options.Dir, Status: r.status}, nil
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
