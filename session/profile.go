package session

import (
	"context"

	"github.com/ttd/ttd/session/internal/profile"
)

type (
	// Call is a run of a chart's columns in which one function was on the stack.
	Call profile.Call
	// GoroutineLane shows when a goroutine was seen running.
	GoroutineLane profile.Goroutine
)

// Chart is what ran in a part of a timeline, by samples of the stack.
type Chart struct {
	// Lead sums it up in one row: the innermost own function that lasts for long enough to be named.
	Lead       []Call
	Levels     [][]Call // a flame chart, the outermost calls first
	Goroutines []GoroutineLane
}

// Profile keeps a bounded number of samples of one timeline. It is safe for concurrent use.
type Profile struct{ profile *profile.Profile }

// NewProfile returns a profile that has no samples yet.
func (s *Session) NewProfile(t *Timeline) *Profile {
	return &Profile{profile.New(s.recording, t.timeline, s.replayer, s.symbols)}
}

// Chart samples the axis between two fractions, and gives show the chart each time it has improved. It runs alongside
// anything, stands still during moves, and follows the background pass, so it waits until the cursor has been placed.
func (p *Profile) Chart(ctx context.Context, from, to float64, columns int, show func(Chart)) error {
	row := func(calls []profile.Call) []Call { return convert(calls, func(c profile.Call) Call { return Call(c) }) }
	lane := func(g profile.Goroutine) GoroutineLane { return GoroutineLane(g) }
	return p.profile.Chart(ctx, from, to, columns, func(c profile.Chart) {
		show(Chart{row(c.Lead), convert(c.Levels, row), convert(c.Goroutines, lane)})
	})
}

// SeekCall moves to the first line of a call. Of a run of calls it takes the first that was sampled.
func (s *Session) SeekCall(ctx context.Context, call Call) (State, error) {
	return moved(s.steps.SeekCall(ctx, call.During, call.Frame))
}
