// Package capture runs the recorder on behalf of a command line: once, or again and again until a run fails.
//
// The program shares ttd's terminal and process group, so both get what the keyboard sends. ttd catches those
// signals and leaves them to the program. It never ignores them, because the program would inherit that.
package capture

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/ttd/ttd/engine"
)

// Say prints one message for the user.
type Say func(format string, args ...any)

// Result is how a recording ended.
type Result struct {
	Dir    string // empty if no recording was kept
	Status int    // as a shell gives it
	// Terminated is set if ttd itself was told to end, and closed the recording early.
	Terminated bool
}

// Once records one run.
func Once(options engine.RecordOptions, say Say) (Result, error) {
	if err := checkUnused(options.Dir); err != nil {
		return Result{}, err
	}
	var outlived atomic.Bool
	ctx, stop := watchSignals(outlived.Load)
	defer stop()
	options.Warn = func(warning string) { say("%s", warning) }
	options.Outlived = func() {
		outlived.Store(true)
		say(outlivedMessage)
	}
	status, err := record(ctx, options)
	result := Result{Dir: options.Dir, Status: status}
	if signalled, ok := errors.AsType[Signalled](context.Cause(ctx)); ok && err == nil {
		result.Terminated = !signalled.fromKeyboard()
		if !outlived.Load() {
			say("%v: the program was ended, and the recording kept", signalled)
			result.Status = signalled.Status()
		}
	}
	return result, err
}

const outlivedMessage = "the program has ended, but processes that it started live on; waiting for them (Ctrl-C ends them)"

// record does not count a cancellation as a failure: the recording is whole.
func record(ctx context.Context, options engine.RecordOptions) (int, error) {
	status, err := engine.Record(ctx, options)
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		err = nil
	}
	return status, err
}

func checkUnused(dir string) error {
	_, err := os.Lstat(dir)
	switch {
	case err == nil:
		return fmt.Errorf("%s already exists, and a recording never overwrites", dir)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	}
	return fmt.Errorf("cannot record there: %w", err)
}
