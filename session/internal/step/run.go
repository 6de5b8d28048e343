package step

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
)

// runner moves the replay in one direction, and looks out for the user's breakpoints and watches, and for faults.
type runner struct {
	replay      *cursor.Replay
	code        *codeCache
	start       engine.Position // of the move
	direction   engine.Direction
	user        []*cursor.Breakpoint
	ignoreStops bool // pass the user's breakpoints and watches, and faults
	skipWrite   bool // the next run starts on a write that has been reported
}

// traps is the breakpoints that a step sets for itself. Their ids are zero.
type traps struct {
	breakpoints []engine.Breakpoint
	accept      func(engine.View, engine.TID) bool // for those that Ask
}

// run goes to the nearest trap and returns nil, unless something else stops it first or at the same moment.
func (r *runner) run(ctx context.Context, own traps) (*cursor.StopInfo, error) {
	return r.catchingEvents(ctx, func() (*cursor.StopInfo, error) {
		return r.watchingVariables(ctx, func() (*cursor.StopInfo, error) { return r.runEngine(ctx, own) })
	})
}

// runEngine is run without the watches on variables.
func (r *runner) runEngine(ctx context.Context, own traps) (*cursor.StopInfo, error) {
	options := engine.RunOptions{Direction: r.direction, Probes: r.probes(r.replay.View(), own), AfterWrite: true, SkipWrite: r.skipWrite}
	r.skipWrite = false
	hit, err := r.replay.Engine.Run(ctx, options)
	switch {
	case err != nil:
		return nil, err
	case hit.Cause == engine.AtWrite && (hit.ID == inspect.StackMoved || r.replay.MovesStack(hit)):
		return r.runEngine(ctx, own)
	case hit.Cause == engine.AtBreakpoint && hit.ID == 0:
		return r.breakpointHere(), nil
	case hit.Cause == engine.AtBreakpoint || hit.Cause == engine.AtWrite:
		return r.describeStop(r.byID(hit.ID), hit), nil
	}
	return &cursor.StopInfo{Stop: cursor.StopOf[hit.Cause]}, nil
}

func (r *runner) probes(view engine.View, own traps) engine.Probes {
	probes := engine.Probes{Signals: !r.ignoreStops}
	probes.Breakpoints = func(mappings []engine.Mapping) []engine.Breakpoint {
		all := slices.Clip(own.breakpoints)
		for _, b := range r.active() {
			for _, site := range b.Sites(r.replay.Programs.Of(mappings)) {
				all = append(all, engine.Breakpoint{ID: b.ID, Addr: engine.Addr(site.PC), Condition: site.Test})
			}
		}
		return all
	}
	for _, b := range r.watches() {
		test := b.Test
		test.Ask = test.Ask || b.Place.IsBitField()
		probes.Watches = append(probes.Watches, b.Place.Watches(view, engine.Watch{ID: b.ID, Changes: true, Condition: test})...)
	}
	probes.Accept = func(view engine.View, hit engine.Hit) bool {
		if hit.ID == 0 {
			return own.accept(view, hit.TID)
		}
		b := r.byID(hit.ID)
		if b.Place != nil && b.Place.IsSpared(hit) {
			return false
		}
		holds, err := b.Holds(r.replay.In(view), hit.TID)
		return holds || err != nil
	}
	return probes
}

func (r *runner) active() []*cursor.Breakpoint {
	if r.ignoreStops {
		return nil
	}
	return r.user
}

// watches returns those on memory that apply to the replay's image.
func (r *runner) watches() []*cursor.Breakpoint {
	exec := r.replay.Recording.ExecOf(r.replay.Position().Image).ID
	return slices.DeleteFunc(slices.Clone(r.active()), func(b *cursor.Breakpoint) bool { return b.Place == nil || b.Variable != nil || b.Place.Exec != exec })
}

func (r *runner) byID(id int) *cursor.Breakpoint {
	return r.user[slices.IndexFunc(r.user, func(b *cursor.Breakpoint) bool { return b.ID == id })]
}

// describeStop describes a stop at one of the user's breakpoints or watches.
func (r *runner) describeStop(b *cursor.Breakpoint, hit engine.Hit) *cursor.StopInfo {
	view := r.replay.View()
	stop := &cursor.StopInfo{Stop: cursor.StopOf[hit.Cause], Breakpoint: b.ID}
	if b.Place != nil {
		stop.Write = r.replay.In(view).DescribeWrite(b.Place, hit)
	} else if b.Catch != nil {
		b.DescribeCatch(r.replay.In(view), stop)
	} else if stack, err := r.replay.Stack(inspect.Focus{}); err == nil {
		stop.Focus.Hidden = b.HiddenAt(stack)
	}
	r.noteUntestable(stop, b, hit.TID)
	return stop
}

// noteUntestable explains a stop for a condition that cannot be tested. That counts as true, as it does in gdb.
func (r *runner) noteUntestable(stop *cursor.StopInfo, b *cursor.Breakpoint, tid engine.TID) {
	if _, err := b.Holds(r.replay.Moment, tid); err != nil {
		stop.Note = fmt.Sprintf("cannot test the condition of %d: %v", b.ID, err)
	}
}

// breakpointHere returns the stop for a breakpoint of the user's at the replay's position, or nil.
func (r *runner) breakpointHere() *cursor.StopInfo {
	view := r.replay.View()
	tid := view.Current().TID
	for _, b := range r.active() {
		if _, ok := b.SiteAt(r.replay.In(view).Program(), view.Position().PC); !ok {
			continue
		}
		if holds, err := b.Holds(r.replay.In(view), tid); holds || err != nil {
			return r.describeStop(b, engine.Hit{Cause: engine.AtBreakpoint, TID: tid})
		}
	}
	return nil
}

// step goes over one instruction of a thread and returns nil, unless that meets something to stop for.
func (r *runner) step(ctx context.Context, tid engine.TID) (*cursor.StopInfo, error) {
	return r.catchingEvents(ctx, func() (*cursor.StopInfo, error) {
		return r.watchingVariables(ctx, func() (*cursor.StopInfo, error) { return r.stepEngine(ctx, tid) })
	})
}

// stepEngine compares watched memory before and after, since the engine's steps look out for nothing.
func (r *runner) stepEngine(ctx context.Context, tid engine.TID) (*cursor.StopInfo, error) {
	watches, from := r.watches(), r.replay.Position()
	if r.skipWrite {
		watches, r.skipWrite = nil, false
	}
	first := r.sample(watches, tid)
	cause, err := r.replay.Engine.Step(ctx, r.direction, tid, 1)
	if err != nil {
		return nil, err
	}
	if cause != engine.Done {
		return &cursor.StopInfo{Stop: cursor.StopOf[cause]}, nil
	}
	for n, now := range r.sample(watches, tid) {
		before, after, at := first[n], now, from
		if r.direction == engine.Backward {
			before, after, at = now, first[n], r.replay.Position()
		}
		if after.holds && !bytes.Equal(before.data, after.data) {
			return r.describeStop(watches[n], engine.Hit{Cause: engine.AtWrite, At: at, TID: tid, Old: before.data, New: after.data}), nil
		}
	}
	return r.breakpointHere(), nil
}

// watched is the state of a watch at one moment.
type watched struct {
	data  []byte
	holds bool
}

func (r *runner) sample(watches []*cursor.Breakpoint, tid engine.TID) []watched {
	var all []watched
	for _, b := range watches {
		data := make([]byte, min(b.Place.Span.Len, inspect.MaxRead))
		span, _ := b.Place.SpanAt(r.replay.View())
		n, _ := r.replay.View().ReadMemory(span.Addr, data)
		holds, err := b.Holds(r.replay.Moment, tid)
		all = append(all, watched{data[:n], holds || err != nil})
	}
	return all
}

// crossExec goes on into the process's next or previous image, if a stop is at the edge that they share.
func (r *runner) crossExec(ctx context.Context, stop *cursor.StopInfo) (crossed bool, err error) {
	here := r.replay.Position()
	image := r.replay.Recording.Image(here.Image)
	other, ok := r.replay.Recording.AdjacentImage(here.Image, r.direction)
	switch {
	case ok && stop.Stop == cursor.StopEnd && here == image.End:
		return true, r.replay.Seek(ctx, other.Start)
	case ok && stop.Stop == cursor.StopStart && here == image.Start:
		return true, r.replay.Seek(ctx, other.End)
	}
	return false, nil
}

// resume is the continue command.
func (r *runner) resume(ctx context.Context) (*cursor.StopInfo, error) {
	for {
		stop, err := r.runFarCatching(ctx)
		if err != nil {
			return nil, err
		}
		if crossed, err := r.crossExec(ctx, stop); !crossed || err != nil {
			return stop, err
		}
		if stop := r.breakpointHere(); stop != nil {
			return stop, nil
		}
	}
}
