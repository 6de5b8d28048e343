package timeline

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
)

// Step moves the cursor forwards over count instructions of a thread.
func (tl *Timeline) Step(ctx context.Context, tid base.TID, count uint64) (cause probe.Cause, err error) {
	err = tl.do(true, func() error {
		for left := count; left > 0; tl.report(float64(count-left), float64(count)) {
			if err := ctx.Err(); err != nil {
				return err
			}
			if running, err := tl.runUntilScheduled(ctx, tid); !running || tl.cursor.AtEnd() {
				cause = probe.AtEnd
				return err
			}
			made, err := tl.cursor.Step(replay.Goal{Position: tl.cursor.Image().End}, left, nil)
			if err != nil {
				return err
			}
			left -= made
		}
		running, err := tl.runUntilScheduled(ctx, tid)
		if !running && tl.cursor.Current().TID != tid {
			cause = probe.AtEnd
		}
		return err
	})
	if err != nil {
		return probe.Done, err
	}
	return cause, nil
}

// switchesTo reports whether an event switches to a thread.
func switchesTo(r trace.Record, tid base.TID) bool {
	if r.Kind() == trace.Switch {
		return base.TID(r.Arg(0)) == tid
	}
	next, ok := r.Find(trace.Next)
	return ok && base.TID(next.Addr) == tid
}

// runUntilScheduled moves the cursor on until a thread is about to take a step. If it never is again, the cursor stays.
func (tl *Timeline) runUntilScheduled(ctx context.Context, tid base.TID) (bool, error) {
	for !tl.cursor.AtEnd() {
		m := tl.cursor
		if m.Current().TID == tid && !m.Between() {
			return true, nil
		}
		if m.Current().TID != tid || m.Next().Kind() == trace.Switch {
			r, err := tl.findEvent(ctx, m.Position(), false, func(r trace.Record) bool { return switchesTo(r, tid) })
			if r == nil || r.Event() == m.Image().End.Event {
				return false, err
			}
			if err := tl.seek(ctx, replay.Goal{Position: r.Position(m.Image().ID)}); err != nil {
				return false, err
			}
		}
		tl.cursor.Disarm()
		if _, err := tl.cursor.advance(replay.Goal{Position: m.Image().End}); err != nil {
			return false, err
		}
	}
	return tl.cursor.Current().TID == tid, nil
}

// findEvent returns the first event from a position on that matches, or in reverse the last one before it.
func (tl *Timeline) findEvent(ctx context.Context, from base.Position, reverse bool, match func(trace.Record) bool) (trace.Record, error) {
	if reverse {
		from.Event--
	}
	for item, err := range tl.env.Trace.Records(from.Image, from.Event, reverse) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if match(item.Record) {
			return item.Record, nil
		}
	}
	return nil, nil
}

// stepCache is the positions of a thread's last steps before end. It spares the next step back from finding them again.
type stepCache struct {
	tid   base.TID
	steps []base.Position
	end   base.Position
}

// before returns the known steps that lead straight up to a position.
func (c *stepCache) before(tid base.TID, p base.Position) []base.Position {
	if c.tid != tid || c.end.Image != p.Image || p.Compare(c.end) > 0 {
		return nil
	}
	n, _ := slices.BinarySearchFunc(c.steps, p, base.Position.Compare)
	return c.steps[:n]
}

// StepBack moves the cursor backwards over count instructions of a thread.
func (tl *Timeline) StepBack(ctx context.Context, tid base.TID, count uint64) (cause probe.Cause, err error) {
	err = tl.do(true, func() (err error) {
		const fewest, most = 8, 20_000 // ticks to look through at once
		left := count
		for ; left > 0 && tl.cursor.Current().TID == tid; left-- {
			if undone, err := tl.cursor.Undo(); err != nil {
				return err
			} else if !undone {
				break
			}
		}
		goal := tl.cursor.Position()
		for left > 0 {
			steps := tl.steps.before(tid, goal)
			if len(steps) == 0 {
				if steps, err = tl.stepsBefore(ctx, tid, goal, base.Tick(min(max(left/4, fewest), most))); err != nil {
					return err
				}
				tl.steps = stepCache{tid, steps, goal}
			}
			if len(steps) == 0 {
				cause = probe.AtStart
				break
			}
			taken := min(left, uint64(len(steps)))
			goal, left = steps[uint64(len(steps))-taken], left-taken
			tl.report(float64(count-left), float64(count))
		}
		return tl.seek(ctx, replay.Goal{Position: goal})
	})
	return cause, err
}

// stepsBefore returns the positions of a thread's steps in about its last ticks before end. It has none only if the
// thread has made none.
func (tl *Timeline) stepsBefore(ctx context.Context, tid base.TID, end base.Position, ticks base.Tick) (steps []base.Position, err error) {
	index, err := tl.indexOf(end.Image)
	for err == nil && len(steps) == 0 && end != index.image.Start {
		var ran bool
		if end, ran, err = tl.lastRan(ctx, tid, end); !ran {
			break
		}
		steps, end, err = tl.stepsIn(ctx, tid, replay.AtTick(end.Image, end.Tick-min(end.Tick, ticks)), replay.Goal{Position: end})
	}
	return steps, err
}

// lastRan goes back from a position over the time in which only other threads ran, if the thread has run at all.
func (tl *Timeline) lastRan(ctx context.Context, tid base.TID, end base.Position) (_ base.Position, ran bool, err error) {
	next, err := tl.env.Trace.Cursor(end.Image, end.Event).Peek()
	if err != nil || next.TID() == tid { // a record names the thread that has run up to it
		return end, err == nil, err
	}
	last, err := tl.findEvent(ctx, end, true, func(r trace.Record) bool { return r.TID() == tid })
	if last == nil || last.Kind() == trace.Start {
		return end, false, err
	}
	end = last.Position(end.Image)
	if last.Kind() == trace.Exit || last.Kind() == trace.Exec {
		end.PC++ // its last call is a step too
	}
	return end, true, nil
}

// stepsIn returns the positions of a thread's steps from one goal up to another, and where the first goal is.
func (tl *Timeline) stepsIn(ctx context.Context, tid base.TID, from, until replay.Goal) (steps []base.Position, start base.Position, err error) {
	m, err := tl.machineAt(ctx, nil, from, forCursor)
	if err != nil {
		return nil, start, err
	}
	defer m.close()
	start = m.Position()
	steps, err = m.stepsTo(ctx, tid, until)
	return steps, start, err
}

// stepsTo runs to a goal, and returns the positions of a thread's steps on the way.
func (m *machine) stepsTo(ctx context.Context, tid base.TID, until replay.Goal) (steps []base.Position, err error) {
	for err == nil && !m.Reached(until) {
		switch {
		case ctx.Err() != nil:
			err = ctx.Err()
		case m.Current().TID != tid || m.Between():
			_, err = m.advance(until)
		default:
			_, err = m.Step(until, math.MaxUint64, func(p base.Position) { steps = append(steps, p) })
		}
	}
	return steps, err
}
