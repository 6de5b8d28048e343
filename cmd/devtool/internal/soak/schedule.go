package soak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxFailures retires a program, so that one that always fails does not fill the disk.
const maxFailures = 10

// count is of rounds that ran to their end.
type count struct{ rounds, chaos, failed int }

func (c *count) add(other count) {
	c.rounds += other.rounds
	c.chaos += other.chaos
	c.failed += other.failed
}

func (c count) String() string {
	return fmt.Sprintf("%d rounds, %d with --chaos, %d failed", c.rounds, c.chaos, c.failed)
}

type program struct {
	source, path string
	roles
	done count // in all phases
}

// roles are the first arguments of a program that shares memory with a copy of itself outside the recording.
type roles struct{ inside, outside string }

func (p *program) String() string { return strings.TrimSpace(p.source + " " + p.inside) }

// share is what a program has had of one phase.
type share struct {
	*program
	started, finished int
	spent             time.Duration
}

// cost counts the rounds that are still running at the mean of those that have finished.
func (s *share) cost() time.Duration {
	const firstGuess = time.Second
	if s.finished == 0 {
		return firstGuess * time.Duration(s.started)
	}
	return s.spent / time.Duration(s.finished) * time.Duration(s.started)
}

type round struct {
	*share
	chaos bool
}

// A schedule hands out the rounds of a phase in pairs, one plain and one with chaos, each to the program that has had
// the least time. So every program runs early, and a slow one cannot make the whole soak slow.
type schedule struct {
	deadline time.Time // zero if there is none

	mu     sync.Mutex
	shares []*share
	left   int
	paired *share // it has had the first round of a pair
	done   count
}

func newSchedule(programs []*program, rounds int) *schedule {
	s := &schedule{left: rounds}
	for _, p := range programs {
		s.shares = append(s.shares, &share{program: p})
	}
	return s
}

func (s *schedule) next() (round, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shares = slices.DeleteFunc(s.shares, func(p *share) bool { return p.done.failed >= maxFailures })
	if s.left == 0 || len(s.shares) == 0 || !s.deadline.IsZero() && time.Now().After(s.deadline) {
		return round{}, false
	}
	r := round{s.paired, true}
	s.paired = nil
	if r.share == nil {
		s.paired = slices.MinFunc(s.shares, func(a, b *share) int { return cmp.Compare(a.cost(), b.cost()) })
		r = round{s.paired, false}
	}
	s.left--
	r.started++
	return r, true
}

// finish notes a round's result, and returns the phase's count.
func (s *schedule) finish(r round, took time.Duration, failed bool) count {
	s.mu.Lock()
	defer s.mu.Unlock()
	one := count{rounds: 1}
	if r.chaos {
		one.chaos = 1
	}
	if failed {
		one.failed = 1
	}
	r.finished++
	r.spent += took
	r.done.add(one)
	s.done.add(one)
	return s.done
}
