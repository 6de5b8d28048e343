// Package relay catches the signals that are sent to ttd, and finds out which of them went to its whole process group.
//
// The program shares that group, so that job control and pipelines work. It gets the group's signals from the kernel,
// and must not get them again from ttd. Nothing in a signal says how it was addressed, and the program may take its own
// copy unseen, by sigwait or signalfd. So the group has one more member, a witness that only collects signals.
//
// A Relay is used from the thread that traces.
package relay

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/tracee"
)

// Signal is a signal that was sent to ttd.
type Signal struct {
	Number  unix.Signal
	Sender  int  // zero for the kernel, as for Ctrl-C
	ToGroup bool // every process in ttd's group has it
	Ignored bool // ttd was started with it ignored

	info       siginfo
	senderRuns bool
}

// SendTo passes the signal on to a process, or with a negative number to a group.
func (s Signal) SendTo(pid int) {
	if !s.info.queue(pid) {
		_ = unix.Kill(pid, s.Number) // it may have ended
	}
}

// Stops reports whether the signal's default action is to stop a process.
func (s Signal) Stops() bool {
	return s.Number == unix.SIGTSTP || s.Number == unix.SIGTTIN || s.Number == unix.SIGTTOU
}

// Relay has the process's signals from Open until Close.
type Relay struct {
	inbox   *inbox
	former  [lastSignal + 1]action
	witness *tracee.Witness
	sorter  sorter
}

var inUse sync.Mutex

// Open starts catching signals, but for those that came ignored: a program inherits only that.
func Open() (*Relay, error) {
	in, err := openInbox()
	if err != nil {
		return nil, fmt.Errorf("cannot catch signals: %w", err)
	}
	if !inUse.TryLock() {
		return nil, errors.New("only one recording at a time can have the process's signals")
	}
	in.fill()
	in.mu.Lock()
	in.caught = nil // stragglers from an earlier recording
	in.mu.Unlock()
	r := &Relay{inbox: in}
	for signal := range catchable {
		r.former[signal] = sigaction(signal, nil)
		if !r.cameIgnored(signal) {
			catch(signal)
		}
	}
	return r, nil
}

func catchable(yield func(unix.Signal) bool) {
	for signal := unix.Signal(1); signal <= lastSignal; signal++ {
		if signal != unix.SIGKILL && signal != unix.SIGSTOP && !yield(signal) {
			return
		}
	}
}

func (r *Relay) cameIgnored(signal unix.Signal) bool { return r.former[signal].handler == ignoreAction }

// Watch is called once the program exists. From then on wake is called, on any goroutine, when a signal has come.
func (r *Relay) Watch(wake func()) (err error) {
	for signal := range catchable {
		if r.cameIgnored(signal) {
			catch(signal) // the program may yet install a handler
		}
	}
	r.inbox.wake.Store(&wake)
	if r.witness, err = tracee.StartWitness(); err != nil {
		return fmt.Errorf("cannot start a process to watch for signals: %w", err)
	}
	return nil
}

// Arrived reports whether a signal has come since the last Take. It costs one load.
func (r *Relay) Arrived() bool { return arrived.Load() != 0 }

// Take returns the signals whose address is now known, and how soon to ask about the rest, or zero if there are none.
func (r *Relay) Take() (known []Signal, again time.Duration) {
	if !r.collect() {
		return nil, 0
	}
	now := time.Now()
	r.sorter.lookAtSenders() // first, so that the witness has all that a sleeping one has sent
	r.Sweep()
	r.collect() // ttd's copy of whatever the witness has just shown
	return r.sorter.sort(now)
}

// collect reports whether any signal is waiting to be sorted.
func (r *Relay) collect() bool {
	for _, info := range r.inbox.take() {
		r.sorter.add(r.describe(info), time.Now())
	}
	return len(r.sorter.held) > 0
}

func (r *Relay) describe(info siginfo) Signal {
	number := unix.Signal(info.number)
	return Signal{Number: number, Sender: int(info.sender), Ignored: r.cameIgnored(number), info: info}
}

// Sweep takes what the witness has. Call it now and then, so that a signal to the witness alone is forgotten.
func (r *Relay) Sweep() {
	if r.witness == nil {
		return
	}
	seen, err := r.witness.Take()
	if err != nil {
		r.witness.Close()
		r.witness, _ = tracee.StartWitness() // with none, a signal comes twice rather than never
	}
	now := time.Now()
	r.sorter.forget(now)
	for _, info := range seen {
		signal := r.describe(siginfo{number: info.Signal, sender: int32(info.Addr)})
		r.sorter.witnessed = append(r.sorter.witnessed, timed{signal, now})
	}
}

// Close gives the signals back to the runtime, and returns those that came too late for Take.
func (r *Relay) Close() (late []Signal) {
	r.inbox.wake.Store(nil)
	r.collect()
	r.Sweep()
	if r.witness != nil {
		r.witness.Close()
	}
	for signal := range catchable {
		sigaction(signal, &r.former[signal])
	}
	r.collect()
	inUse.Unlock()
	late, _ = r.sorter.sort(time.Now())
	for _, s := range slices.Concat(r.sorter.held, r.sorter.witnessed) {
		late = append(late, s.Signal)
	}
	return late
}
