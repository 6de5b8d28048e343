package record

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/tracee"
)

// action is what the delivery of a signal does.
type action uint8

const (
	kills action = iota
	ignored
	stops
	handled
)

// interrupts reports whether the program would know of the signal.
func (a action) interrupts() bool { return a == kills || a == handled }

var defaultActions = map[unix.Signal]action{
	unix.SIGCHLD: ignored, unix.SIGURG: ignored, unix.SIGWINCH: ignored, unix.SIGCONT: ignored,
	unix.SIGSTOP: stops, unix.SIGTSTP: stops, unix.SIGTTIN: stops, unix.SIGTTOU: stops,
}

// procStatus is the text of /proc/TID/status. Asking the kernel cannot go out of step with it, as a copy could.
type procStatus []byte

func readStatus(tid int) procStatus {
	text, _ := readProc(tid, "status") // a dead thread has none
	return text
}

func (s procStatus) field(name string) []byte {
	_, rest, _ := bytes.Cut(s, []byte("\n"+name+":\t"))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return value
}

func (s procStatus) set(name string) tracee.SignalSet {
	set, _ := strconv.ParseUint(string(s.field(name)), 16, 64) // a dead thread has none
	return tracee.SignalSet(set)
}

func (s procStatus) action(signal unix.Signal) action {
	if s.set("SigCgt").Has(signal) {
		return handled
	} else if s.set("SigIgn").Has(signal) || signal != unix.SIGSTOP && signal != unix.SIGKILL && s.isInit() {
		return ignored
	}
	return defaultActions[signal]
}

func (s procStatus) ignoredSignals() (set tracee.SignalSet) {
	const lastSignal = 64
	for signal := unix.Signal(1); signal <= lastSignal; signal++ {
		if s.action(signal) == ignored {
			set |= tracee.SignalBit(signal)
		}
	}
	return set
}

// isInit reports whether the process is the first of a PID namespace, which gets only the signals that it handles.
func (s procStatus) isInit() bool { return bytes.HasSuffix(s.field("NStgid"), []byte("\t1")) }

// actionFor is action for a signal whose origin is known.
func (s procStatus) actionFor(info *tracee.SigInfo) action {
	signal := unix.Signal(info.Signal)
	action := s.action(signal)
	switch {
	case action == ignored && info.IsFault() && !s.set("SigIgn").Has(signal):
		return kills
	case signal == unix.SIGSTOP && s.isInit() && info.Code <= 0 && uint32(info.Addr) != 0: // the sender is in its namespace
		return ignored
	}
	return action
}

func (t *thread) disposition(signal unix.Signal) action { return readStatus(t.ID).action(signal) }

// state returns the letter that ps shows for the thread.
func (t *thread) state() byte { return readStatus(t.ID).state() }
