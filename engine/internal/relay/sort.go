package relay

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Some send a signal to ttd and then to the group, as timeout does, or to each process in turn, as systemd does. That is
// one signal. So one that the witness lacks waits a little, and longer if it comes from a wrapper, which is a member
// of the group.
const (
	outsiderWait = 10 * time.Millisecond
	memberWait   = 50 * time.Millisecond
	// memory is how far apart two copies of one signal may be seen on a busy machine.
	memory = 500 * time.Millisecond

	firstRealTime = 32
)

type timed struct {
	Signal
	at time.Time
}

// sorter matches ttd's copies of signals with the witness's.
type sorter struct {
	held      []timed // ttd's, in order, each with the end of its wait
	witnessed []timed // the witness's, not matched yet
	recent    []timed // what members have sent lately
}

func (s Signal) fromMember() bool {
	group, err := unix.Getpgid(s.Sender)
	return err != nil || group == unix.Getpgrp()
}

// queues reports whether every copy of the signal is delivered. Others merge while they are pending.
func (s Signal) queues() bool { return s.Number >= firstRealTime }

func (s *sorter) add(signal Signal, now time.Time) {
	// Stopping and continuing cancel each other, as they have in the witness.
	s.held = slices.DeleteFunc(s.held, func(old timed) bool {
		return old.Stops() && signal.Number == unix.SIGCONT || old.Number == unix.SIGCONT && signal.Stops()
	})
	wait := outsiderWait
	if signal.fromMember() {
		wait = memberWait
	}
	s.held = append(s.held, timed{signal, now.Add(wait)})
}

// lookAtSenders finds the members that may be waiting for a processor between their two halves.
func (s *sorter) lookAtSenders() {
	for i, held := range s.held {
		s.held[i].senderRuns = held.fromMember() && isRunnable(held.Sender)
	}
}

func isRunnable(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // it may have gone
	return bytes.Contains(status, []byte("\nState:\tR"))
}

func (s *sorter) forget(now time.Time) {
	old := func(t timed) bool { return now.Sub(t.at) > memory }
	s.witnessed = slices.DeleteFunc(s.witnessed, old)
	s.recent = slices.DeleteFunc(s.recent, old)
}

// sort returns the signals that are known to be the group's or ttd's alone, given what the witness had at a time.
func (s *sorter) sort(now time.Time) (known []Signal, again time.Duration) {
	s.witnessed = slices.DeleteFunc(s.witnessed, func(seen timed) bool {
		copies := s.claim(seen.Signal)
		for _, signal := range copies {
			signal.ToGroup = true
			known = s.admit(known, signal, now)
		}
		return len(copies) > 0
	})
	for len(s.held) > 0 {
		if wait := s.held[0].at.Sub(now); wait > 0 {
			return known, wait
		} else if -wait < memory && s.held[0].senderRuns {
			return known, outsiderWait
		}
		known = s.admit(known, s.held[0].Signal, now)
		s.held = s.held[1:]
	}
	return known, 0
}

// claim removes the copies that one of the witness's stands for, and returns one for each sender.
func (s *sorter) claim(seen Signal) (copies []Signal) {
	s.held = slices.DeleteFunc(s.held, func(held timed) bool {
		if held.Number != seen.Number || seen.queues() && (held.Sender != seen.Sender || len(copies) > 0) {
			return false
		}
		if !slices.ContainsFunc(copies, func(c Signal) bool { return c.Sender == held.Sender }) {
			copies = append(copies, held.Signal)
		}
		return true
	})
	return copies
}

// admit appends a signal, unless it is the other half of one that a member has sent both to ttd and to the group.
func (s *sorter) admit(known []Signal, signal Signal, now time.Time) []Signal {
	if signal.queues() || !signal.fromMember() {
		return append(known, signal)
	}
	if slices.ContainsFunc(s.recent, func(old timed) bool {
		return old.Number == signal.Number && old.Sender == signal.Sender && old.ToGroup != signal.ToGroup
	}) {
		return known
	}
	s.recent = append(s.recent, timed{signal, now})
	return append(known, signal)
}
