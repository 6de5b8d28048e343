// Package track follows what a watch on fixed bytes cannot: a variable that lives in registers, and memory on a
// goroutine's stack, which moves.
//
// The writes to such a variable are the changes of its value within one call. It is read, as print reads it, at
// points: the instructions of its function that follow one which may have changed it. Breakpoints there test the
// frame and compare the value inside the replayed program, so callees, other calls and loops that leave it alone
// cost no stops. A search works outwards from the cursor in walks of growing length.
//
// Nothing here has a lock. The cursor's guards it all.
package track

import (
	"context"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Replay is the replay, and the moment at which it is.
type Replay struct {
	inspect.Moment
	Engine *engine.Replayer
}

// Condition says whether a change counts, just after a thread has made it. A nil one lets all count.
type Condition func(inspect.Moment, engine.TID) bool

// Variable is a variable of one call that has no fixed address, or a part of one.
type Variable struct {
	text     string
	variable *symbols.Roaming
	call     *Call
	points   []point // by address
	slots    []slot
	growth   uint64  // where a Go function's code for growing the stack begins, or 0
	quiet    stretch // the latest that Nearest has crossed, which saves a watch crossing it again after each other stop
}

func newVariable(m inspect.Moment, k *inspect.Stack, n int, text string, variable *symbols.Roaming) (*Variable, error) {
	v := &Variable{text: text, variable: variable, call: NewCall(m, k, n)}
	if k.Frame(n).CFA == 0 {
		return nil, fmt.Errorf("%s cannot be followed, since its frame cannot be found", text)
	}
	v.survey(m)
	slices.SortFunc(v.points, func(a, b point) int { return comparePoint(a, b.pc) })
	switch {
	case len(v.points) > 0:
		return v, nil
	case variable.Read(k.Frame(n)).Known != nil:
		return nil, fmt.Errorf("%s is never written: the compiler has made it a constant", text)
	}
	return nil, fmt.Errorf("%s is optimised out in all of %s", text, v.call.Function())
}

// isDescribedAt reports whether the debug information can be trusted for frame n.
func (v *Variable) isDescribedAt(k *inspect.Stack, n int) bool {
	return v.growth == 0 || k.PCOf(n) < v.growth
}

// Caveat says what a list of the changes leaves out.
func (v *Variable) Caveat() string {
	return spelling.Escape(fmt.Sprintf("in this call of %s, not counting where it is optimised out", v.call.Function()))
}

// IsHidden reports whether the call is live at a moment, and the variable is optimised out there.
func (v *Variable) IsHidden(m inspect.Moment) bool {
	k, n := v.call.find(m)
	return n >= 0 && v.variable.Read(k.Frame(n)).Known == nil
}

// Change is a write to a Variable.
type Change struct {
	inspect.Write
	After engine.Position // the first moment at which the new value shows
}

// Query says which change to find.
type Query struct {
	Direction engine.Direction
	From      engine.Position
	Limit     *engine.Position // the search goes no further, if not nil
	SkipWrite bool             // forwards, pass over a change by the instruction at From
	Condition Condition
}

// stretch is the time after one position, up to another.
type stretch struct{ after, until engine.Position }

func between(a, b engine.Position) stretch {
	if a.Compare(b) > 0 {
		return stretch{b, a}
	}
	return stretch{a, b}
}

// cross returns the far end of the stretch from a position in it, and any other position as it is.
func (s stretch) cross(from engine.Position, direction engine.Direction) engine.Position {
	switch {
	case from.Image != s.after.Image || from.Compare(s.after) < 0 || from.Compare(s.until) > 0:
		return from
	case direction == engine.Forward:
		return s.until
	}
	return s.after
}

// Nearest returns the nearest change, or nil. It may move the replay. Every query must have the same Condition.
func (v *Variable) Nearest(ctx context.Context, r Replay, q Query) (*Change, error) {
	if q.From.Image != v.call.first.Image {
		return nil, nil
	}
	start, err := v.call.clamp(ctx, r, q.From)
	from := v.quiet.cross(start, q.Direction)
	if err != nil || q.Limit != nil && q.Limit.Compare(from)*int(q.Direction) < 0 {
		return nil, err
	}
	s, err := v.newSearch(ctx, r, q.Direction, from, q.Condition)
	if err != nil {
		return nil, err
	}
	if q.Direction == engine.Forward && q.Condition == nil {
		s.stops = 1
	}
	if q.Direction == engine.Forward && q.Limit != nil {
		s.limit = *q.Limit
	}
	for !s.done && !s.isPast(q.Limit) {
		changes, err := s.next(ctx)
		if err != nil {
			return nil, err
		}
		for _, c := range changes {
			all, err := v.describe(ctx, r, []change{c})
			if err != nil {
				return nil, err
			}
			found := &all[0]
			switch {
			case q.Direction == engine.Backward:
				v.quiet = between(found.After, start)
				if q.Limit != nil && found.At.Position.Compare(*q.Limit) < 0 {
					return nil, nil
				}
				return found, nil
			case q.SkipWrite && found.At.Position == q.From:
				start = found.After
			default:
				if start.Compare(found.At.Position) < 0 {
					v.quiet = between(start, found.At.Position)
				}
				return found, nil
			}
		}
	}
	if s.done {
		v.quiet = between(start, s.reached)
	}
	return nil, nil
}

// isPast reports whether a search backwards has found all changes down to a position.
func (s *search) isPast(limit *engine.Position) bool {
	return limit != nil && s.direction == engine.Backward && s.reached.Compare(*limit) <= 0 &&
		(s.edge == nil || s.edge.position().Compare(*limit) <= 0)
}

// History gives each the changes within the call, roughly nearest the replay's position first, until it has given
// about limit. It reports whether there may be more. It may move the replay.
func (v *Variable) History(ctx context.Context, r Replay, limit int, each func(inspect.Write)) (more bool, err error) {
	if r.Position().Image != v.call.first.Image {
		return false, fmt.Errorf("%s was a variable of another process", v.text)
	}
	from, err := v.call.clamp(ctx, r, r.Position())
	if err != nil {
		return false, err
	}
	past, err := v.newSearch(ctx, r, engine.Backward, from, nil)
	if err != nil {
		return false, err
	}
	future, err := v.newSearch(ctx, r, engine.Forward, from, nil)
	if err != nil {
		return false, err
	}
	for count := 0; count < limit && !(past.done && future.done); {
		s := past
		if past.done || !future.done && distance(from.Tick, future.reached.Tick) < distance(from.Tick, past.reached.Tick) {
			s = future
		}
		s.stops, s.least = max(s.stops, min(count, limit/8)), float64(count)/float64(limit)
		changes, err := s.next(ctx)
		if err != nil {
			return false, err
		}
		if s == past {
			slices.Reverse(changes)
		}
		found, err := v.describe(ctx, r, changes)
		if err != nil {
			return false, err
		}
		for _, c := range found {
			each(c.Write)
		}
		count += len(found)
	}
	return !past.done || !future.done, nil
}

// describe finds the instructions that made some changes, which are in order of time.
func (v *Variable) describe(ctx context.Context, r Replay, changes []change) ([]Change, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	hits := make([]engine.Hit, len(changes))
	for i, c := range changes {
		hits[i] = c.new.hit
	}
	positions, err := r.Engine.StepsInto(ctx, hits)
	if err != nil {
		return nil, err
	}
	found := make([]Change, len(changes))
	err = r.Engine.Visit(ctx, positions, func(i int, view engine.View) {
		m, c, hit := r.In(view), changes[i], hits[i]
		hit.At = positions[i]
		k, _ := m.Stack(inspect.Focus{TID: hit.TID}) // a thread's cannot fail
		w := m.WriteBy(k, hit)
		// A result takes its place as the callee returns, but it is the caller's line that assigns it.
		if n := k.Find(0, v.call.holds); n > 0 && hit.Cause != engine.AtWrite {
			w.Own = k.Describe(max(k.OwnFrame(n), n))
		}
		w.Place, w.Old, w.New, w.Holder = spelling.Escape(v.text), c.old.text, c.new.text, c.new.holder
		found[i] = Change{*w, c.new.position()}
	})
	return found, err
}
