package capture

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// Signalled is the error of work that a signal to ttd has stopped.
type Signalled syscall.Signal

func (s Signalled) Error() string { return "stopped by " + unix.SignalName(syscall.Signal(s)) }

// Status is what a shell reports for a command that the signal killed.
func (s Signalled) Status() int { return 128 + int(s) }

func (s Signalled) fromKeyboard() bool {
	return s == Signalled(unix.SIGINT) || s == Signalled(unix.SIGQUIT)
}

func (s Signalled) asksToEnd() bool {
	return s.fromKeyboard() || s == Signalled(unix.SIGTERM) || s == Signalled(unix.SIGHUP)
}

// Interruptible returns a context that Ctrl-C, SIGTERM and the like cancel, with a Signalled as its cause.
func Interruptible() (ctx context.Context, stop func()) { return cancelOn(Signalled.asksToEnd) }

// Terminable is Interruptible for when the keyboard is another's: ttd survives Ctrl-C and carries on.
func Terminable() (ctx context.Context, stop func()) {
	return cancelOn(func(s Signalled) bool { return s.asksToEnd() && !s.fromKeyboard() })
}

// cancelOn returns a context that the chosen signals cancel. It catches those that ask ttd to end, and any others given.
func cancelOn(chosen func(Signalled) bool, others ...os.Signal) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 8)
	// Catching SIGPIPE keeps a message to a closed standard error from killing ttd.
	for _, s := range append(others, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGPIPE) {
		// A signal that came ignored, as under nohup, has to reach the program that way.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		for s := range signals {
			if cause := Signalled(s.(syscall.Signal)); chosen(cause) {
				cancel(cause)
			}
		}
	}()
	return ctx, sync.OnceFunc(func() {
		signal.Stop(signals)
		close(signals)
		cancel(nil)
	})
}
