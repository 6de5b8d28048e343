package gdbserver

import "github.com/ttd/ttd/session"

// stepOvers keeps hits from being lost when gdb gets off a breakpoint, which it does by removing it and stepping
// that thread alone. In a recording the other threads run all the same, perhaps for long, and gdb would fail an
// assertion if one of them stopped. So the run that follows starts again from before the step.
type stepOvers struct {
	direction session.Direction
	start     *session.State            // before a step that passed an event, if gdb has shown no stop since
	counted   map[session.Position]bool // hits that gdb saw at the end of such a step, and must not see again
}

// note is told of each step, with the traps that were in place for it.
func (s *stepOvers) note(from, to session.State, inserted traps) {
	if !s.counted[from.Position] {
		s.start = nil // else gdb is getting off a second breakpoint, next to the first
	}
	if s.start == nil && to.Position.Event != from.Position.Event && inserted.breakpointAt(from.PC) == "" {
		s.start = &from
	}
	if s.start != nil && inserted.breakpointAt(to.PC) != "" {
		s.counted[to.Position] = true
	}
}

// shown is called when the user has seen a stop, after which going back in time would only confuse.
func (s *stepOvers) shown() { s.start = nil }

// beginRun returns where a run has to start, or nil for the cursor.
func (s *stepOvers) beginRun(inserted traps) *session.State {
	start := s.start
	s.start = nil
	if start == nil || inserted.breakpointAt(start.PC) == "" {
		return nil
	}
	return start
}
