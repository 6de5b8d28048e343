package record

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// timerStorm follows timers that fire faster than their signals can be recorded. The next would be due at every return
// from the handler, for ever. So the thread gets a respite between two, as if the timer were late.
type timerStorm struct {
	timers  tracee.SignalSet
	length  int       // signals in a row that have come before the thread could do anything
	resumed base.Tick // where it last had the chance
	isDue   bool      // it has just entered or left a handler
}

// delivered notes a signal whose handler is about to run.
func (s *timerStorm) delivered(info *tracee.SigInfo, now base.Tick) {
	if now > s.resumed+1 { // it takes a tick to leave ttd's own code
		*s = timerStorm{}
	}
	if info.FromTimer() {
		s.timers |= tracee.SignalBit(unix.Signal(info.Signal)) &^ tracee.Faults
		s.length++
	}
	s.resume(now)
}

func (s *timerStorm) resume(now base.Tick) { s.resumed, s.isDue = now, s.rages() }

func (s *timerStorm) rages() bool {
	const byChance = 3
	return s.length > byChance
}

// holdStorm blocks the signals of a storm, if there is one, and returns those that the program has not blocked itself.
func (t *thread) holdStorm() (held tracee.SignalSet) {
	if t.storm.rages() {
		mask := t.Mask()
		held = t.storm.timers &^ mask
		t.SetMask(mask | held)
	}
	return held
}

func (t *thread) unblock(held tracee.SignalSet) {
	if t.masked {
		t.mask &^= held
	} else if held != 0 {
		t.SetMask(t.Mask() &^ held)
	}
}

func (t *thread) beginRespite() (held tracee.SignalSet) {
	if t.storm.isDue {
		held, t.storm.isDue = t.holdStorm(), false
	}
	return held
}

// endRespite comes before the thread's next call, which must have the program's own mask.
func (t *thread) endRespite(held tracee.SignalSet) {
	if held != 0 {
		t.storm.resumed = t.image.Tick
		t.unblock(held)
	}
}
