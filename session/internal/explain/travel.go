package explain

import (
	"context"
	"errors"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/session/internal/track"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// The work is limited by counts, so that a recording has the same explanation on any machine. patience is a last resort.
const (
	maxOrigins = 96
	// Searches may cover so many halves of the run, and a short run more often.
	halfPasses             = 3
	spareTicks engine.Tick = 400_000_000
	patience               = 2 * time.Minute
)

// traveller moves the replay, within the limits on work. Like a bufio.Scanner it keeps its first error, after which every
// move fails and every search finds nothing. So the rules end with what they have.
type traveller struct {
	ctx     context.Context
	replay  *cursor.Replay
	start   engine.Position
	sources sources
	first   Step // the failure's

	origins  int
	searched engine.Tick
	err      error
}

func (t *traveller) ok(err error) bool {
	if t.err == nil {
		t.err = err
	}
	return t.err == nil
}

// fatal returns the error that makes even a part of an explanation worthless, if there was one.
func (t *traveller) fatal(caller context.Context) error {
	if errors.Is(t.err, engine.ErrDiverged) || errors.Is(t.err, engine.ErrDamaged) {
		return t.err
	}
	return caller.Err()
}

func (t *traveller) whyStopped() string {
	if errors.Is(t.err, context.DeadlineExceeded) {
		return "it took too long"
	}
	return spelling.Escape(t.err.Error())
}

// exhausted reports whether no further search should begin.
func (t *traveller) exhausted() bool {
	return t.err != nil || t.origins >= maxOrigins || !t.affords(engine.Position{})
}

// affords reports whether there is room for a search that may go from a position to the start of the run.
func (t *traveller) affords(from engine.Position) bool {
	return t.searched+from.Tick <= t.start.Tick*halfPasses/2+spareTicks
}

func (t *traveller) spend(from, to engine.Position) {
	t.searched += from.Tick - min(to.Tick, from.Tick)
}

func (t *traveller) seek(to engine.Position) bool {
	return t.err == nil && t.ok(t.replay.Seek(t.ctx, to))
}

// visit goes to a position and shows the running thread there, or returns nil.
func (t *traveller) visit(at engine.Position) *scene {
	if !t.seek(at) {
		return nil
	}
	return t.here()
}

// revisit goes back to a step, or returns nil.
func (t *traveller) revisit(step Step) *scene {
	s := t.visit(step.At.Position)
	if s != nil && s.who != step.Who {
		focus, err := step.Who.Focus(t.replay.Moment)
		if err != nil {
			return nil
		}
		s = t.sceneOf(focus)
	}
	if s == nil || s.stack.Frame(step.Own.Number) == nil {
		return nil
	}
	return s.inFrame(step.Own.Number).onLine(step.Own.Line)
}

// stepAt is a step of the thread that runs at a position. After an error it is a copy of the first, so as to be a moment.
func (t *traveller) stepAt(at engine.Position, role Role, format string, arguments ...any) Step {
	if s := t.visit(at); s != nil {
		return s.step(role, format, arguments...)
	}
	return t.first
}

// stepBack undoes one instruction of the running thread.
func (t *traveller) stepBack() bool { return t.step(engine.Backward) }

func (t *traveller) step(direction engine.Direction) bool {
	if t.err != nil {
		return false
	}
	cause, err := t.replay.Engine.Step(t.ctx, direction, t.replay.View().Current().TID, 1)
	return t.ok(err) && cause == engine.Done
}

// backToCall goes back to the instruction that made the call which is frame n of the running thread.
func (t *traveller) backToCall(k *inspect.Stack, n int) bool {
	for k.Frame(n).Inlined && k.Frame(n+1) != nil {
		n++
	}
	return t.err == nil && k.Frame(n+1) != nil && t.ok(step.BackToCall(t.ctx, t.replay, n))
}

// runBack moves to the latest hit before a position.
func (t *traveller) runBack(from engine.Position, probes engine.Probes) (engine.Hit, bool) {
	return t.runBackTo(engine.Position{}, from, probes)
}

// runBackTo is runBack, but looks only after an earlier position.
func (t *traveller) runBackTo(floor, from engine.Position, probes engine.Probes) (engine.Hit, bool) {
	if !t.seek(from) {
		return engine.Hit{}, false
	}
	hit, err := t.replay.Engine.Run(t.ctx, engine.RunOptions{Direction: engine.Backward, Probes: probes, Since: floor.Tick})
	t.searched += from.Tick - min(max(t.replay.Position().Tick, floor.Tick), from.Tick)
	return hit, t.ok(err) && hit.Cause != engine.AtStart && !before(hit.At, floor)
}

// runBackWithin is runBack, but looks only at so many ticks.
func (t *traveller) runBackWithin(ticks engine.Tick, from engine.Position, probes engine.Probes) (engine.Hit, bool) {
	return t.runBackTo(engine.Position{Tick: from.Tick - min(ticks, from.Tick)}, from, probes)
}

// earlier returns the moment some ticks before another, or the start of its image.
func (t *traveller) earlier(end engine.Position, ticks engine.Tick) engine.Position {
	if first := t.replay.Recording.Image(end.Image).Start; end.Tick <= first.Tick+ticks {
		return first
	}
	return engine.AtTick(end.Image, end.Tick-ticks)
}

// length is how many ticks the failure's image has run.
func (t *traveller) length() engine.Tick {
	return t.start.Tick - t.replay.Recording.Image(t.start.Image).Start.Tick
}

// walk shows each hit between two moments, within the first one's image, to more, until that returns false.
// It reports whether all went well.
func (t *traveller) walk(from, to engine.Position, probes *engine.Probes, more func(engine.View, engine.Hit) bool) bool {
	if from.Image != to.Image {
		to = t.replay.Recording.Image(from.Image).End
	}
	_, _, err := t.replay.Engine.Walk(t.ctx, engine.Walk{
		From: from, To: to, Probes: func(engine.View) *engine.Probes { return probes },
		Visit: func(view engine.View, hit engine.Hit) *engine.Probes {
			if !more(view, hit) {
				return nil
			}
			return probes
		},
	})
	return t.ok(err)
}

// lastWriteWithin finds the latest write to some bytes in the ticks before a position.
func (t *traveller) lastWriteWithin(end engine.Position, span engine.Span, ticks engine.Tick) (last engine.Hit, found bool) {
	if t.err != nil {
		return last, false
	}
	ok := t.walk(t.earlier(end, ticks), end, &engine.Probes{Watches: []engine.Watch{{Span: span}}}, func(_ engine.View, hit engine.Hit) bool {
		if before(hit.At, end) {
			last, found = hit, true
		}
		return true
	})
	return last, ok && found
}

func breakpointsAt(list []engine.Breakpoint) func([]engine.Mapping) []engine.Breakpoint {
	return func([]engine.Mapping) []engine.Breakpoint { return list }
}

// firstHit returns when one of some breakpoints is first hit between two moments.
func (t *traveller) firstHit(from, to engine.Position, list ...engine.Breakpoint) (at engine.Position, found bool) {
	t.walk(from, to, &engine.Probes{Breakpoints: breakpointsAt(list)}, func(_ engine.View, hit engine.Hit) bool {
		at, found = hit.At, true
		return false
	})
	return at, found
}

// origin follows an input back through its copies, until enough says to stop or there are too many.
// A register that each callee in a loop saves and restores makes many that say nothing, so repeats count for less.
func (t *traveller) origin(at engine.Position, tid engine.TID, input engine.Input, enough func(engine.Link) bool) (engine.Origin, bool) {
	if !t.affords(at) || !t.seek(at) {
		return engine.Origin{}, false
	}
	t.origins++
	const maxCopiers, maxLinks = 100, 400
	copiers := map[engine.Addr]bool{}
	place := engine.Place{Memory: input.Memory, Register: input.Register, Offset: input.Offset, Size: input.Size}
	origin, err := t.replay.Engine.OriginUntil(t.ctx, tid, place, func(chain []engine.Link) bool {
		copiers[chain[len(chain)-1].At.PC] = true
		return len(chain) >= maxLinks || len(copiers) >= maxCopiers || enough(chain[len(chain)-1])
	})
	if !t.ok(err) {
		return origin, false
	}
	t.spend(at, origin.Chain[len(origin.Chain)-1].At)
	return origin, true
}

// before orders the moments of an image and of those that it was forked from.
func before(a, b engine.Position) bool {
	if a.Image != b.Image {
		return a.Event < b.Event
	}
	return a.Compare(b) < 0
}

func (t *traveller) backToEntry(s *scene, f symbols.Function) bool {
	entry := engine.Breakpoint{Addr: engine.Addr(f.Entry), Condition: engine.Condition{Thread: s.site.At.TID}}
	_, found := t.runBack(s.Position(), engine.Probes{Breakpoints: breakpointsAt([]engine.Breakpoint{entry})})
	return found
}

// soon returns the end of the short stretch after an allocation in which a block is handed on and set up.
func (t *traveller) soon(at engine.Position) engine.Position { return t.later(at, 4096) }

// later returns the moment some ticks after another, or the end of its image.
func (t *traveller) later(at engine.Position, ticks engine.Tick) engine.Position {
	if end := t.replay.Recording.Image(at.Image).End; end.Tick <= at.Tick+ticks {
		return end
	}
	return engine.AtTick(at.Image, at.Tick+ticks)
}

// returnOf shows the result of the call that has a frame, if that returns between two moments.
func (t *traveller) returnOf(f *symbols.Frame, from, to engine.Position, show func(result uint64)) (at engine.Position, returns bool) {
	cfa := f.CFA
	probes := &engine.Probes{Breakpoints: breakpointsAt([]engine.Breakpoint{{Addr: engine.Addr(f.ReturnAddress)}})}
	t.walk(from, to, probes, func(view engine.View, hit engine.Hit) bool {
		regs, err := view.Registers(hit.TID)
		if err != nil || regs.Rsp != cfa {
			return true
		}
		at, returns = hit.At, true
		show(regs.Rax)
		return false
	})
	return at, returns
}

// returnsBetween reports whether the call that is running at one moment has returned by another.
func (t *traveller) returnsBetween(from, to engine.Position) (returns bool) {
	if s := t.visit(from); s != nil {
		t.returnOf(s.stack.Frame(0), from, to, func(uint64) { returns = true })
	}
	return returns
}

// outlives reports whether the call that is frame n has yet to end at a later moment.
func (t *traveller) outlives(s *scene, n int, until engine.Position) bool {
	live, err := track.NewCall(s.Moment, s.stack, n).Outlives(t.ctx, t.replay.Tracked(), until)
	return t.ok(err) && live
}
