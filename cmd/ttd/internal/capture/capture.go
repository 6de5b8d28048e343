// Package capture runs the recorder on behalf of a command line: once, or again and again until a run fails.
//
// A signal to ttd is meant for the program, and the recorder passes it on. This package decides which ones end the
// recording instead.
package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
)

// Say prints one message for the user.
type Say func(format string, args ...any)

// Result is how a recording ended.
type Result struct {
	Dir    string // empty if no recording was kept
	Status int    // as a shell gives it
	// Terminated is set if ttd itself was told to end, so nothing should follow the recording.
	Terminated bool
}

// Once records one run.
func Once(options engine.RecordOptions, say Say) (Result, error) {
	if err := checkUnused(options.Dir); err != nil {
		return Result{}, err
	}
	say = evenInBackground(say)
	signals := newSupervisor()
	defer signals.close()
	outlived := false
	options.Warn = func(warning string) { say("%s", warning) }
	hush := func() bool { return false }
	options.Outlived = func() {
		outlived = true
		signals.keyboardEnds.Store(true)
		hush = time.AfterFunc(outlivedGrace, func() { say(outlivedMessage) }).Stop
	}
	status, err := signals.record(options)
	hush()
	if err != nil {
		return Result{}, err
	}
	result := Result{Dir: options.Dir, Status: status, Terminated: signals.terminated()}
	if signal := signals.endedBy(); signal != 0 && !outlived {
		say("%v: the program was ended, and the recording kept", signal)
		result.Status = signal.Status()
	}
	return result, nil
}

// outlivedGrace is for helpers that end as soon as they see that their parent has.
const outlivedGrace = 300 * time.Millisecond

const outlivedMessage = "the program has ended, but processes that it started live on; waiting for them (Ctrl-C ends them)"

// evenInBackground lets messages through to a terminal that stops background writers. While recording ttd catches
// SIGTTOU, so such a write would be tried for ever.
func evenInBackground(say Say) Say {
	return func(format string, args ...any) {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var blocked, former unix.Sigset_t
		blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
		_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &former) // it fails only for a bad argument
		defer unix.PthreadSigmask(unix.SIG_SETMASK, &former, nil)
		say(format, args...)
	}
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
