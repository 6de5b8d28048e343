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

// Interruptible returns a context that Ctrl-C, SIGTERM and the like cancel, with a Signalled as its cause.
func Interruptible() (ctx context.Context, stop func()) {
	return watchSignals(func() bool { return true })
}

// Terminable is Interruptible for when the keyboard is another's: ttd survives Ctrl-C and carries on.
func Terminable() (ctx context.Context, stop func()) {
	return watchSignals(func() bool { return false })
}

// watchSignals returns a context that SIGTERM and SIGHUP cancel. So do the keyboard's signals, whenever keyboard
// reports that they are meant for ttd.
func watchSignals(keyboard func() bool) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 8)
	// Catching SIGPIPE keeps a message to a closed standard error from killing ttd.
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGPIPE} {
		// A signal that came ignored, as under nohup, has to reach the program that way.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	go func() {
		for s := range signals {
			cause := Signalled(s.(syscall.Signal))
			if s != unix.SIGPIPE && (!cause.fromKeyboard() || keyboard()) {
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
