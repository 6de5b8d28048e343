package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/limits"
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session"
)

// The exit statuses that are ttd's own.
const (
	statusFailed       = 1
	statusUsage        = 2
	statusDiverged     = 3
	statusCutShort     = 4
	statusUnsupported  = 5
	statusFound        = 6
	statusRecordFailed = 125
	statusCannotRun    = 126
	statusNotFound     = 127
)

// exit is an error that knows its exit status. With no cause it ends ttd silently.
type exit struct {
	status int
	cause  error
}

func (e exit) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.cause.Error()
}

// statusTable maps the causes of failure to exit statuses.
type statusTable struct {
	causes    []causeStatus
	otherwise int
	piped     bool // a reader that stops early, as head does, is nothing to report
}

type causeStatus struct {
	cause  error
	status int
}

var (
	recordStatuses = statusTable{otherwise: statusRecordFailed, causes: []causeStatus{
		{engine.ErrNotFound, statusNotFound},
		{engine.ErrCannotRun, statusCannotRun},
	}}
	replayStatuses = statusTable{otherwise: statusFailed, piped: true, causes: []causeStatus{
		{engine.ErrDiverged, statusDiverged},
		{engine.ErrUnsupported, statusUnsupported},
		{engine.ErrDamaged, statusFailed},
		{engine.ErrCutShort, statusCutShort},
	}}
)

// exit gives err its status, unless it has one.
func (t statusTable) exit(err error) error {
	if err == nil || errors.As(err, new(exit)) {
		return err
	}
	if signalled, ok := errors.AsType[capture.Signalled](err); ok {
		return exit{signalled.Status(), err}
	}
	if t.piped && errors.Is(err, syscall.EPIPE) {
		return exit{status: capture.Signalled(syscall.SIGPIPE).Status()}
	}
	for _, row := range t.causes {
		if errors.Is(err, row.cause) {
			return exit{row.status, err}
		}
	}
	return exit{t.otherwise, err}
}

type runFunc = func(*cobra.Command, []string) error

// needs has the commands that do more than read recordings.
var needs = map[string]limits.Needs{
	"record": limits.ToRecord, "test": limits.ToRecord, "run": limits.ToReplay, "demo": limits.ToReplay, "doctor": limits.ToReplay,
	"replay": limits.ToReplay, "query": limits.ToReplay, "explain": limits.ToReplay, "check": limits.ToReplay, "gdb": limits.ToReplay, "serve": limits.ToReplay,
}

// action checks that a command has room to work, and marks the errors of that work, so that any other error is known to
// be about usage.
func action(run runFunc) runFunc {
	return func(command *cobra.Command, args []string) error {
		name := command.Name()
		err := limits.Check(cmp.Or(needs[name], limits.ToRead))
		switch {
		case err == nil:
			err = run(command, args)
		case name == "record" || name == "run":
			err = recordStatuses.exit(err)
		}
		return replayStatuses.exit(err)
	}
}

// execute runs a command line, reports any failure and returns the exit status.
func execute(root *cobra.Command, args []string) int {
	root.SetArgs(args)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	end, ok := errors.AsType[exit](err)
	if !ok {
		// Cobra spreads its suggestions over several lines.
		say("%s (see %q)", strings.Join(strings.Fields(err.Error()), " "), command.CommandPath()+" --help")
		return statusUsage
	}
	if end.cause != nil {
		say("%v%s", end.cause, limits.Hint(end.cause))
	}
	return end.status
}

// say prints one of ttd's own messages, on one line.
func say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "ttd:", session.Escape(fmt.Sprintf(format, args...)))
}
