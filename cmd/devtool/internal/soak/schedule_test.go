package soak

import (
	"testing"
	"time"
)

func TestProgramsShareTheTime(t *testing.T) {
	quick, slow, broken := &program{}, &program{}, &program{}
	took := map[*program]time.Duration{quick: time.Millisecond, slow: 9 * time.Millisecond, broken: time.Millisecond}
	s := newSchedule([]*program{slow, broken, quick}, 1000+maxFailures)
	for r, ok := s.next(); ok; r, ok = s.next() {
		s.finish(r, took[r.program], r.program == broken)
	}
	got := [...]count{quick.done, slow.done, broken.done, s.done}
	if want := [...]count{{900, 450, 0}, {100, 50, 0}, {10, 5, 10}, {1010, 505, 10}}; got != want {
		t.Errorf("the counts are %v, not %v", got, want)
	}
}

func TestNoRoundStartsAfterTheDeadline(t *testing.T) {
	s := newSchedule([]*program{{}}, 10)
	s.deadline = time.Now().Add(-time.Second)
	if _, ok := s.next(); ok {
		t.Error("a round started")
	}
}
