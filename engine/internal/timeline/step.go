package timeline

import (
	"context"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/tracee"
)

// Step moves the cursor forwards over count instructions of a thread.
func (tl *Timeline) Step(ctx context.Context, tid base.TID, count uint64) (cause probe.Cause, err error) {
	err = tl.do(true, func() {
		for left := count; left > 0; tl.report(float64(count-left), float64(count)) {
			tracee.Check(ctx.Err())
			if !tl.awaitTurn(ctx, tid) || tl.cursor.AtEnd() {
				cause = probe.AtEnd
				return
			}
			left -= tl.cursor.Stride(replay.Goal{Position: tl.cursor.Image().End}, left, nil)
		}
		if !tl.awaitTurn(ctx, tid) && tl.cursor.Current().TID != tid {
			cause = probe.AtEnd
		}
	})
	return cause, err
}

// handsTo reports whether an event gives the turn to a thread.
func handsTo(r trace.Record, tid base.TID) bool {
	if r.Kind() == trace.Switch {
		return base.TID(r.Arg(0)) == tid
	}
	next, ok := r.Find(trace.Next)
	return ok && base.TID(next.Addr) == tid
}

// awaitTurn moves the cursor on until a thread is about to take a step. If it never is again, the cursor stays.
func (tl *Timeline) awaitTurn(ctx context.Context, tid base.TID) bool {
	for !tl.cursor.AtEnd() {
		w := tl.cursor
		if w.Current().TID == tid && !w.Between() {
			return true
		}
		if w.Current().TID != tid || w.Next().Kind() == trace.Switch {
			r := tl.findEvent(ctx, w.Position(), false, func(r trace.Record) bool { return handsTo(r, tid) })
			if r == nil || r.Event() == w.Image().End.Event {
				return false
			}
			tl.seek(ctx, replay.Goal{Position: r.Position(w.Image().ID)})
		}
		tl.cursor.Arm(nil)
		tl.cursor.advance(replay.Goal{Position: w.Image().End})
	}
	return tl.cursor.Current().TID == tid
}

// findEvent returns the first event from a position on that matches, or in reverse the last one before it.
func (tl *Timeline) findEvent(ctx context.Context, from base.Position, reverse bool, match func(trace.Record) bool) trace.Record {
	if reverse {
		from.Event--
	}
	for item, err := range tl.env.Trace.Records(from.Image, from.Event, reverse) {
		tracee.Check(err)
		tracee.Check(ctx.Err())
		if match(item.Record) {
			return item.Record
		}
	}
	return nil
}

// trail is the positions of a thread's last steps before end. It spares the next step back from finding them again.
type trail struct {
	tid   base.TID
	steps []base.Position
	end   base.Position
}

// before returns the known steps that lead straight up to a position.
func (t *trail) before(tid base.TID, p base.Position) []base.Position {
	if t.tid != tid || t.end.Image != p.Image || p.Compare(t.end) > 0 {
		return nil
	}
	n, _ := slices.BinarySearchFunc(t.steps, p, base.Position.Compare)
	return t.steps[:n]
}

// StepBack moves the cursor backwards over count instructions of a thread.
func (tl *Timeline) StepBack(ctx context.Context, tid base.TID, count uint64) (cause probe.Cause, err error) {
	err = tl.do(true, func() {
		const fewest, most = 8, 20_000 // ticks to look through at once
		left := count
		for left > 0 && tl.cursor.Current().TID == tid && tl.cursor.Retrace() {
			left--
		}
		goal := tl.cursor.Position()
		for left > 0 {
			steps := tl.trail.before(tid, goal)
			if len(steps) == 0 {
				steps = tl.stepsBefore(ctx, tid, goal, base.Tick(min(max(left/4, fewest), most)))
				tl.trail = trail{tid, steps, goal}
			}
			if len(steps) == 0 {
				cause = probe.AtStart
				break
			}
			taken := min(left, uint64(len(steps)))
			goal, left = steps[uint64(len(steps))-taken], left-taken
			tl.report(float64(count-left), float64(count))
		}
		tl.seek(ctx, replay.Goal{Position: goal})
	})
	return cause, err
}

// stepsBefore returns the positions of a thread's steps in about its last ticks before end. It has none only if the
// thread has made none.
func (tl *Timeline) stepsBefore(ctx context.Context, tid base.TID, end base.Position, ticks base.Tick) (steps []base.Position) {
	tl.visitStepsBefore(ctx, tid, end, ticks, func(w *walker, until replay.Goal) {
		w.Stride(until, ^uint64(0), func(p base.Position) { steps = append(steps, p) })
	})
	return steps
}

// visitStepsBefore calls stride, which must move the walker, wherever the thread is about to step in the last such stretch.
func (tl *Timeline) visitStepsBefore(ctx context.Context, tid base.TID, end base.Position, ticks base.Tick, stride func(*walker, replay.Goal)) {
	start := tl.store.track(tl.env, end.Image).image.Start
	for found := false; !found && end != start; {
		// A record names the thread that has run up to it.
		next, err := tl.env.Trace.Cursor(end.Image, end.Event).Peek()
		tracee.Check(err)
		if next.TID() != tid {
			last := tl.findEvent(ctx, end, true, func(r trace.Record) bool { return r.TID() == tid })
			if last == nil || last.Kind() == trace.Start {
				return
			}
			end = last.Position(end.Image)
			if last.Kind() == trace.Exit || last.Kind() == trace.Exec {
				end.PC++ // its last call is a step too
			}
		}
		end, found = tl.walkStretch(ctx, tid, replay.AtTick(end.Image, end.Tick-min(end.Tick, ticks)), replay.Goal{Position: end}, stride)
	}
}

func (tl *Timeline) walkStretch(ctx context.Context, tid base.TID, from, until replay.Goal, stride func(*walker, replay.Goal)) (first base.Position, found bool) {
	w := tl.reach(ctx, nil, from, forCursor)
	defer w.close()
	first = w.Position()
	for !w.Reached(until) {
		tracee.Check(ctx.Err())
		if w.Current().TID != tid || w.Between() {
			w.advance(until)
		} else {
			stride(w, until)
			found = true
		}
	}
	return first, found
}
