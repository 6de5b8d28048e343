package capture

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine"
)

// dumpSignals make the Go runtime print its stacks and exit, even when another process sends them.
var dumpSignals = []os.Signal{unix.SIGABRT, unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGTRAP, unix.SIGSYS, unix.SIGSTKFLT}

// supervisor decides which signals to ttd end the program: a second SIGTERM, and any that asks ttd to end while there
// is no program to pass it to.
type supervisor struct {
	keyboardEnds atomic.Bool // so do Ctrl-C and Ctrl-\

	ctx   context.Context
	end   context.CancelCauseFunc
	close func()
	asked []Signalled // the first of each kind of signal that asks to end
}

func newSupervisor() *supervisor {
	s := &supervisor{}
	// The recorder takes every signal over, so these are the ones before, between and after recordings.
	s.ctx, s.close = cancelOn(func(signal Signalled) bool { return signal != Signalled(unix.SIGPIPE) }, dumpSignals...)
	s.ctx, s.end = context.WithCancelCause(s.ctx)
	return s
}

func (s *supervisor) hear(number syscall.Signal) {
	signal := Signalled(number)
	again := slices.Contains(s.asked, signal)
	if signal.asksToEnd() && !again {
		s.asked = append(s.asked, signal)
	}
	if number == unix.SIGTERM && again || signal.fromKeyboard() && s.keyboardEnds.Load() {
		s.end(signal)
	}
}

// endedBy returns the signal for which ttd has ended the program, or zero.
func (s *supervisor) endedBy() Signalled {
	signal, _ := errors.AsType[Signalled](context.Cause(s.ctx))
	return signal
}

// askedToEnd returns the first signal that asked ttd or the program to end, or zero.
func (s *supervisor) askedToEnd() Signalled {
	if len(s.asked) > 0 {
		return s.asked[0]
	}
	return s.endedBy()
}

// terminated reports whether the request came from anything but the keyboard.
func (s *supervisor) terminated() bool {
	return slices.ContainsFunc(append(s.asked, s.endedBy()), func(signal Signalled) bool { return signal != 0 && !signal.fromKeyboard() })
}

// record makes one recording. If a signal came before there was one, the error is a Signalled.
func (s *supervisor) record(options engine.RecordOptions) (int, error) {
	options.Signalled = s.hear
	status, err := engine.Record(s.ctx, options)
	if signal := s.askedToEnd(); signal != 0 && !engine.IsRecording(options.Dir) {
		return 0, signal
	}
	return status, err
}
