package record

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// resting finds out when every thread either waits for the turn or sleeps in the kernel. Only then is the choice of who
// runs next independent of the kernel's own scheduling. A call marks those whom it wakes as running before it returns,
// so /proc tells them from those who sleep on.
type resting struct {
	loop     *loop
	requeued bool      // a futex's waiters may be on another
	since    time.Time // when threads were first found on their way
	looks    int       // since then
}

// restState is what is known of a thread that has given up the turn.
type restState struct {
	motion motion
	call   syscalls.Call // the one that it is blocked in
	slept  bool          // it has been seen asleep
	timed  bool          // the call has a time limit
}

type motion uint8

const (
	stopped  motion = iota // its coroutine does not wait for the kernel
	entering               // it has been resumed, and not yet seen asleep
	asleep
	stirred // it was asleep before a call that may have woken it
)

type settlement uint8

const (
	settled   settlement = iota
	unsettled            // look again
	reporting            // a wait status is ready
)

func (r *resting) stirAll() { r.stir(func(*thread) bool { return true }) }

func (r *resting) stirOutsiders() {
	r.stir(func(t *thread) bool { return !t.rest.call.WaitsPrivately() })
}

func (r *resting) stir(reached func(*thread) bool) {
	for _, t := range r.loop.threads {
		if t.rest.motion == asleep && reached(t) {
			t.rest.motion = stirred
		}
	}
}

func (r *resting) called(c syscalls.Call) {
	r.requeued = r.requeued || c.Requeues()
	switch reach := c.Reach(); {
	case reach == syscalls.SameFutex && !r.requeued:
		r.stir(func(t *thread) bool { return t.rest.call.Number != unix.SYS_FUTEX || t.rest.call.Args[0] == c.Args[0] })
	case reach == syscalls.Outsiders:
		r.stirOutsiders()
	case reach != syscalls.Nobody:
		r.stirAll()
	}
}

func (r *resting) calledFast(_ *image, records []byte) {
	if len(r.loop.threads) > 1 {
		for record := range trace.Records(records) {
			if record.Kind() == trace.Syscall {
				r.called(callOf(record))
			}
		}
	}
}

// settle looks at the threads that may be on their way. It pauses briefly if one is.
func (r *resting) settle() settlement {
	const (
		eagerLooks   = 3
		pause        = 20 * time.Microsecond
		longestPause = time.Millisecond
		patience     = 3 * time.Second // for one that is busy in the kernel
	)
	if r.looks == 0 {
		r.since = time.Now()
	}
	state := r.look(time.Since(r.since) > patience)
	if state != unsettled {
		r.looks = 0
		return state
	}
	r.looks++
	if r.looks > eagerLooks {
		length := unix.NsecToTimespec(int64(min(time.Duration(r.looks-eagerLooks)*pause, longestPause)))
		_ = unix.Nanosleep(&length, nil) // a signal only ends it early
	}
	return unsettled
}

// look takes those that enter a call first, as that call may wake the others before it sleeps.
func (r *resting) look(impatient bool) settlement {
	for _, wanted := range []motion{entering, stirred} {
		for _, t := range r.loop.threads {
			if t.rest.motion != wanted || t.hasTurn {
				continue
			}
			if len(r.loop.threads) == 1 {
				return reporting // there is no choice to make
			}
			state := settlementOf(t)
			if state == reporting || state == unsettled && !impatient {
				return state
			}
			if wanted == entering {
				r.called(t.rest.call)
			}
			t.rest.motion, t.rest.slept = asleep, true
		}
	}
	return settled
}

func settlementOf(t *thread) settlement {
	if tracee.AnyStatus() {
		return reporting
	}
	switch state := t.state(); {
	case state == 'S' && t.rest.call.WaitsPrivately(), state == 'D' && t.vforking:
		return settled
	case state == 'R', state == 'D', state == 'S' && onProcessor(t.ID):
		return unsettled
	case tracee.AnyStatus():
		return reporting
	}
	return settled // it sleeps, is stopped by job control, or is a leader that has exited alone
}

// onProcessor reports whether a thread that shows as asleep has yet to fall asleep. Calls such as wait4 set that state
// before they look for a reason to return. This file waits until the thread is off the run queue or running again.
func onProcessor(tid int) bool {
	text, _ := readProc(tid, "syscall") // it is missing if the thread has died
	return bytes.HasPrefix(text, []byte("running"))
}
