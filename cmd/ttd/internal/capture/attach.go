package capture

import (
	"context"
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
)

// Attach records a running process, until the time is up or a signal asks ttd to end.
func Attach(options engine.RecordOptions, say Say) (Result, error) {
	if err := checkUnused(options.Dir); err != nil {
		return Result{}, err
	}
	// ttd must not die while it is attached. A script's background job starts with SIGINT ignored, yet is stopped with it.
	ending := []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGABRT, unix.SIGPIPE}
	if !signal.Ignored(unix.SIGHUP) {
		ending = append(ending, unix.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ending...)
	defer stop()

	say = evenInBackground(say)
	options.Warn = func(warning string) { say("%s", warning) }
	options.Outlived = func() { say("process %d has ended; recording the processes that it started", options.PID) }
	options.Attached = func() {
		say("recording process %d; Ctrl-C lets it go. Do not end ttd with SIGKILL: the process would die with it", options.PID)
	}
	status, err := engine.Record(ctx, options)
	if err != nil {
		return Result{}, err
	}
	return Result{Dir: options.Dir, Status: status}, nil
}
