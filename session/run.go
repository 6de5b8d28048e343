package session

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
)

// runner moves the replay in one direction, and looks out for the user's breakpoints and watches, and for faults.
type runner struct {
	*Session
	direction Direction
	user      []*breakpoint
	blind     bool // to the user's stops and to faults
	skipWrite bool // the next run starts on a write that has been reported
}

func (s *Session) newRunner(direction Direction) *runner {
	return &runner{
		Session: s, direction: direction, user: s.currentBreakpoints(),
		skipWrite: direction == Forward && s.State().beforeWrite(),
	}
}

// traps is the breakpoints that a step sets for itself. Their ids are zero.
type traps struct {
	breakpoints []engine.Breakpoint
	accept      func(engine.View, TID) bool // for those that Ask
}

// run goes to the nearest trap and returns nil, unless something else stops it first or at the same moment.
func (r *runner) run(ctx context.Context, own traps) (*arrival, error) {
	options := engine.RunOptions{Direction: r.direction, Probes: r.probes(own), AfterWrite: true, SkipWrite: r.skipWrite}
	r.skipWrite = false
	hit, err := r.replay.Run(ctx, options)
	switch {
	case err != nil:
		return nil, err
	case hit.Cause == engine.AtBreakpoint && hit.ID == 0:
		return r.breakpointHere(), nil
	case hit.Cause == engine.AtBreakpoint || hit.Cause == engine.AtWrite:
		return r.arrive(r.byID(hit.ID), hit), nil
	}
	return &arrival{stop: stopOf[hit.Cause]}, nil
}

func (r *runner) probes(own traps) engine.Probes {
	probes := engine.Probes{Signals: !r.blind}
	probes.Breakpoints = func(mappings []Mapping) []engine.Breakpoint {
		all := slices.Clip(own.breakpoints)
		for _, b := range r.active() {
			for _, site := range b.sites(r.programs.of(mappings)) {
				all = append(all, engine.Breakpoint{ID: b.id, Addr: Addr(site.PC), Condition: site.test})
			}
		}
		return all
	}
	for _, b := range r.watches() {
		probes.Watches = append(probes.Watches, engine.Watch{ID: b.id, Span: b.place.span, Changes: true, Condition: b.test})
	}
	probes.Accept = func(view engine.View, hit engine.Hit) bool {
		if hit.ID == 0 {
			return own.accept(view, hit.TID)
		}
		holds, err := r.holds(r.byID(hit.ID), view, hit.TID)
		return holds || err != nil
	}
	return probes
}

func (r *runner) active() []*breakpoint {
	if r.blind {
		return nil
	}
	return r.user
}

// watches returns those that apply to the replay's image.
func (r *runner) watches() []*breakpoint {
	exec := r.execOf(r.here().Image).ID
	return slices.DeleteFunc(slices.Clone(r.active()), func(b *breakpoint) bool { return b.place == nil || b.place.exec != exec })
}

func (r *runner) byID(id int) *breakpoint {
	return r.user[slices.IndexFunc(r.user, func(b *breakpoint) bool { return b.id == id })]
}

// arrive describes a stop at one of the user's breakpoints or watches.
func (r *runner) arrive(b *breakpoint, hit engine.Hit) *arrival {
	view := r.replay.View()
	a := &arrival{stop: stopOf[hit.Cause], breakpoint: b.id}
	if b.place != nil {
		a.write = r.describeWrite(b.place, view, hit)
	} else if k, err := r.stackOf(r.replay.View, focus{}); err == nil {
		a.focus.hidden = b.hiddenAt(k)
	}
	if b.condition != nil {
		_, err := r.holds(b, view, hit.TID)
		a.note = conditionNote(b, err)
	}
	return a
}

// breakpointHere returns the stop for a breakpoint of the user's at the replay's position, or nil.
func (r *runner) breakpointHere() *arrival {
	view := r.replay.View()
	tid := view.Current().TID
	for _, b := range r.active() {
		if _, ok := b.siteAt(r.programOf(view), view.Position().PC); !ok {
			continue
		}
		if holds, err := r.holds(b, view, tid); holds || err != nil {
			return r.arrive(b, engine.Hit{Cause: engine.AtBreakpoint, TID: tid})
		}
	}
	return nil
}

// step goes over one instruction of a thread and returns nil, unless that meets something to stop for.
// Watches are compared before and after, since the engine's steps look out for nothing.
func (r *runner) step(ctx context.Context, tid TID) (*arrival, error) {
	watches, from := r.watches(), r.here()
	if r.skipWrite {
		watches, r.skipWrite = nil, false
	}
	first := r.sample(watches, tid)
	cause, err := r.replay.Step(ctx, r.direction, tid, 1)
	if err != nil {
		return nil, err
	}
	if cause != engine.Done {
		return &arrival{stop: stopOf[cause]}, nil
	}
	for n, now := range r.sample(watches, tid) {
		before, after, at := first[n], now, from
		if r.direction == Backward {
			before, after, at = now, first[n], r.here()
		}
		if after.holds && !bytes.Equal(before.data, after.data) {
			return r.arrive(watches[n], engine.Hit{Cause: engine.AtWrite, At: at, TID: tid, Old: before.data, New: after.data}), nil
		}
	}
	return r.breakpointHere(), nil
}

// watched is the state of a watch at one moment.
type watched struct {
	data  []byte
	holds bool
}

func (r *runner) sample(watches []*breakpoint, tid TID) []watched {
	var all []watched
	for _, b := range watches {
		data := make([]byte, min(b.place.span.Len, maxRead))
		n, _ := r.replay.View().ReadMemory(b.place.span.Addr, data)
		holds, err := r.holds(b, r.replay.View(), tid)
		all = append(all, watched{data[:n], holds || err != nil})
	}
	return all
}

// crossExec goes on into the process's next or previous image, if a stop is at the edge that they share.
func (r *runner) crossExec(ctx context.Context, a *arrival) (crossed bool, err error) {
	here := r.here()
	image := r.image(here.Image)
	other, ok := r.adjacentImage(here.Image, r.direction)
	switch {
	case ok && a.stop == StopEnd && here == image.End:
		return true, r.seek(ctx, other.Start)
	case ok && a.stop == StopStart && here == image.Start:
		return true, r.seek(ctx, other.End)
	}
	return false, nil
}

// resume is the continue command.
func (r *runner) resume(ctx context.Context) (*arrival, error) {
	for {
		a, err := r.run(ctx, traps{})
		if err != nil {
			return nil, err
		}
		if crossed, err := r.crossExec(ctx, a); !crossed || err != nil {
			return a, err
		}
		if a := r.breakpointHere(); a != nil {
			return a, nil
		}
	}
}

// Traps are breakpoints and watches by address, for a front end that keeps its own.
type Traps struct {
	Breakpoints []Addr
	Watches     []Span // hit by a change: after it going forwards, before it going backwards
}

// RunTo continues to a trap, a fault, a fatal signal or an end of the current image; it does not pass an exec.
// The session's own breakpoints are ignored. After a watch, State.Write.Span is the one that was hit.
func (s *Session) RunTo(ctx context.Context, direction Direction, traps Traps) (State, error) {
	probes := engine.Probes{Signals: true}
	var breakpoints []engine.Breakpoint
	for _, addr := range traps.Breakpoints {
		breakpoints = append(breakpoints, engine.Breakpoint{Addr: addr})
	}
	probes.Breakpoints = func([]Mapping) []engine.Breakpoint { return breakpoints }
	for n, span := range traps.Watches {
		probes.Watches = append(probes.Watches, engine.Watch{ID: n + 1, Span: span, Changes: true})
	}
	return s.travel(ctx, func(ctx context.Context) (arrival, error) {
		// A front end that compares values itself has seen the old one, so a write at the cursor is not skipped.
		hit, err := s.replay.Run(ctx, engine.RunOptions{Direction: direction, Probes: probes, AfterWrite: true})
		a := arrival{stop: stopOf[hit.Cause]}
		if err == nil && hit.Cause == engine.AtWrite {
			span := traps.Watches[hit.ID-1]
			a.write = s.describeWrite(&place{text: fmt.Sprintf("%#x:%d", span.Addr, span.Len), span: span}, s.replay.View(), hit)
		}
		return a, err
	})
}
