package explain

import (
	"context"
	"errors"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/heap"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/step"
	"github.com/ttd/ttd/symbols/spelling"
)

// The work is limited by counts, so that a recording has the same explanation on any machine. patience is a last resort.
const (
	maxOrigins = 64
	maxLinks   = 100 // in one origin
	// Searches may cover so many halves of the run, and a short run more often.
	halfPasses             = 3
	spareTicks engine.Tick = 400_000_000
	patience               = 2 * time.Minute
)

// inquiry is the making of one explanation. Like a bufio.Scanner it keeps its first error, after which every move fails
// and every search finds nothing. So the rules end with what they have.
type inquiry struct {
	ctx     context.Context
	replay  *cursor.Replay
	heap    *heap.Heap
	failure Failure
	start   engine.Position
	first   Step
	rules   []func(*inquiry, *access) *finding

	failedInAllocator bool // so that its own workings are followed
	inBackground      bool // a mistake has been proven, and what lay behind it is being followed
	checked           bool // the whole run has been searched for misuse of the heap

	origins  int
	searched engine.Tick
	err      error
	copies   map[engine.Position]*copying
}

func newInquiry(ctx context.Context, r *cursor.Replay, h *heap.Heap, failure Failure) (*inquiry, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	q := &inquiry{ctx: ctx, replay: r, heap: h, failure: failure, rules: accessRules, start: r.Position(), copies: map[engine.Position]*copying{}}
	q.first = q.sceneOf(failure.Focus).step(Failed, "%s", failure.Headline)
	return q, cancel
}

// failed returns the first step, with more words if there are any.
func (q *inquiry) failed(detail string) Step {
	first := q.first
	if detail != "" {
		first.Text += "; " + spelling.Escape(detail)
	}
	return first
}

func (q *inquiry) ok(err error) bool {
	if q.err == nil {
		q.err = err
	}
	return q.err == nil
}

// fatal returns the error that makes even a part of an explanation worthless, if there was one.
func (q *inquiry) fatal(caller context.Context) error {
	if errors.Is(q.err, engine.ErrDiverged) || errors.Is(q.err, engine.ErrDamaged) {
		return q.err
	}
	return caller.Err()
}

func (q *inquiry) whyStopped() string {
	if errors.Is(q.err, context.DeadlineExceeded) {
		return "it took too long"
	}
	return spelling.Escape(q.err.Error())
}

// exhausted reports whether no further search should begin.
func (q *inquiry) exhausted() bool {
	return q.err != nil || q.origins >= maxOrigins || !q.affords(engine.Position{})
}

// affords reports whether there is room for a search that may go from a position to the start of the run.
func (q *inquiry) affords(from engine.Position) bool {
	return q.searched+from.Tick <= q.start.Tick*halfPasses/2+spareTicks
}

func (q *inquiry) spend(from, to engine.Position) { q.searched += from.Tick - min(to.Tick, from.Tick) }

func (q *inquiry) seek(to engine.Position) bool {
	return q.err == nil && q.ok(q.replay.Seek(q.ctx, to))
}

// visit goes to a position and shows the running thread there, or returns nil.
func (q *inquiry) visit(at engine.Position) *scene {
	if !q.seek(at) {
		return nil
	}
	return q.here()
}

// stepAt is a step of the thread that runs at a position. After an error it is a copy of the first, so as to be a moment.
func (q *inquiry) stepAt(at engine.Position, role Role, format string, arguments ...any) Step {
	if s := q.visit(at); s != nil {
		return s.step(role, format, arguments...)
	}
	return q.first
}

// stepBack undoes one instruction of the running thread.
func (q *inquiry) stepBack() bool {
	if q.err != nil {
		return false
	}
	cause, err := q.replay.Engine.Step(q.ctx, engine.Backward, q.replay.View().Current().TID, 1)
	return q.ok(err) && cause == engine.Done
}

// backToCall goes back to the instruction that made the call which is frame n of the running thread.
func (q *inquiry) backToCall(k *inspect.Stack, n int) bool {
	for k.Frame(n).Inlined && k.Frame(n+1) != nil {
		n++
	}
	return q.err == nil && k.Frame(n+1) != nil && q.ok(step.BackToCall(q.ctx, q.replay, n))
}

// runBack moves to the latest hit before a position.
func (q *inquiry) runBack(from engine.Position, probes engine.Probes) (engine.Hit, bool) {
	if !q.seek(from) {
		return engine.Hit{}, false
	}
	hit, err := q.replay.Engine.Run(q.ctx, engine.RunOptions{Direction: engine.Backward, Probes: probes})
	q.spend(from, q.replay.Position())
	return hit, q.ok(err) && hit.Cause != engine.AtStart
}

// earlier returns the moment some ticks before another, or the start of its image.
func (q *inquiry) earlier(end engine.Position, ticks engine.Tick) engine.Position {
	if first := q.replay.Recording.Image(end.Image).Start; end.Tick <= first.Tick+ticks {
		return first
	}
	return engine.AtTick(end.Image, end.Tick-ticks)
}

// lastWriteWithin finds the latest write to some bytes in the ticks before a position.
func (q *inquiry) lastWriteWithin(end engine.Position, span engine.Span, ticks engine.Tick) (last engine.Hit, found bool) {
	if q.err != nil {
		return last, false
	}
	probes := &engine.Probes{Watches: []engine.Watch{{Span: span}}}
	_, _, err := q.replay.Engine.Walk(q.ctx, engine.Walk{
		From: q.earlier(end, ticks), To: end, Probes: func(engine.View) *engine.Probes { return probes },
		Visit: func(_ engine.View, hit engine.Hit) *engine.Probes {
			if before(hit.At, end) {
				last, found = hit, true
			}
			return probes
		},
	})
	return last, q.ok(err) && found
}

func breakpointsAt(list []engine.Breakpoint) func([]engine.Mapping) []engine.Breakpoint {
	return func([]engine.Mapping) []engine.Breakpoint { return list }
}

// origin follows an input back through its copies, until enough says to stop or there are too many.
func (q *inquiry) origin(at engine.Position, tid engine.TID, input engine.Input, enough func(engine.Link) bool) (engine.Origin, bool) {
	if !q.affords(at) || !q.seek(at) {
		return engine.Origin{}, false
	}
	q.origins++
	place := engine.Place{Memory: input.Memory, Register: input.Register, Offset: input.Offset, Size: input.Size}
	origin, err := q.replay.Engine.OriginUntil(q.ctx, tid, place, func(chain []engine.Link) bool {
		return len(chain) >= maxLinks || enough(chain[len(chain)-1])
	})
	if !q.ok(err) {
		return origin, false
	}
	q.spend(at, origin.Chain[len(origin.Chain)-1].At)
	return origin, true
}

// before orders the moments of an image and of those that it was forked from.
func before(a, b engine.Position) bool {
	if a.Image != b.Image {
		return a.Event < b.Event
	}
	return a.Compare(b) < 0
}
