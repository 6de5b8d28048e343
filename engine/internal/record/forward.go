package record

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/relay"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// forwarding passes the signals that are sent to ttd on to the program.
type forwarding struct {
	relay    *relay.Relay // nil unless Options.Signalled is set
	departed []int        // the threads that ended last, whose signals may still be on their way
}

// catchSignals returns the function that ends the catching.
func (r *recorder) catchSignals() (stop func(), err error) {
	if r.Signalled == nil {
		return r.jobs.watch(), nil
	}
	if r.relay, err = relay.Open(); err != nil {
		return nil, err
	}
	return func() {
		for _, signal := range r.relay.Close() {
			r.report(signal)
		}
	}, nil
}

// noteStatus sees each wait status before its thread does.
func (r *recorder) noteStatus(ctx context.Context, id int, status unix.WaitStatus) {
	const remembered = 64
	if id == int(r.root.pid) {
		r.jobs.stoppedBy = 0
	}
	switch {
	case r.relay == nil:
	case !status.Stopped():
		r.departed = append(r.departed[max(0, len(r.departed)-remembered):], id)
	case r.relay.Arrived(), tracee.Event(status) == 0 && status.StopSignal()&^0x80 != unix.SIGTRAP:
		// ttd may have this signal too. It is judged before the program can act on it, by ending or changing its group.
		r.forwardSignals(ctx)
	}
}

func (r *recorder) forwardSignals(ctx context.Context) {
	if r.relay == nil {
		return
	}
	signals, again := r.relay.Take()
	if again > 0 {
		r.wakeAfter(again)
	}
	for _, signal := range signals {
		r.report(signal)
		if ctx.Err() != nil {
			continue // the program is about to be ended
		}
		for _, pid := range r.addressees() {
			forward(signal, pid)
		}
		if signal.Stops() || signal.Number == unix.SIGCONT {
			r.jobs.asked = signal.Stops()
		}
		if signal.Stops() && r.root.threads == 0 {
			r.jobs.stoppedBy = signal.Number
		}
	}
}

// report tells of a signal, unless it is only the program's word to its own processes.
func (r *recorder) report(signal relay.Signal) {
	recorded := r.threads[signal.Sender] != nil || slices.Contains(r.departed, signal.Sender)
	if !signal.Ignored && !(recorded && signal.ToGroup) {
		r.Signalled(signal.Number)
	}
}

// addressees returns the first process or, once that has ended, those that have no recorded parent, such as a daemon.
func (r *recorder) addressees() (pids []int) {
	if r.root.threads > 0 {
		return []int{int(r.root.pid)}
	}
	for id, t := range r.threads {
		if id != int(t.process.pid) {
			continue
		}
		if parent, _ := strconv.Atoi(string(readStatus(id).field("PPid"))); r.threads[parent] == nil {
			pids = append(pids, id)
		}
	}
	return pids
}

// forward sends a signal to a process, unless the kernel has.
func forward(signal relay.Signal, pid int) {
	group, _ := unix.Getpgid(pid) // if it has ended, sending fails too
	switch own := unix.Getpgrp(); {
	case !signal.ToGroup:
		signal.SendTo(pid)
	case group == own:
	case group == pid && own == unix.Getpid(): // in ttd's place it would lead the group that was meant
		signal.SendTo(-group)
	default:
		signal.SendTo(pid)
	}
}
