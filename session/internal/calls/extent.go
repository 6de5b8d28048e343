package calls

import (
	"context"
	"errors"
	"fmt"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/cursor"
	"github.com/ttd/ttd/session/internal/inspect"
	"github.com/ttd/ttd/session/internal/sweep"
)

// extent is the whole of one call, which is live at some moment.
type extent struct {
	replay *cursor.Replay
	*site
	key      uint64
	image    engine.Image
	from, to engine.Position
	cut      bool // the image begins within the call
}

var errTooLong = errors.New("the call is too long")

// extentOf finds the call of a frame at the replay's position. reach is as for LinesOf.
func extentOf(ctx context.Context, r *cursor.Replay, focus inspect.Focus, reach engine.Tick) (*extent, error) {
	scope, err := r.Scope(focus)
	if err != nil {
		return nil, err
	}
	frame := scope.Calls().Frame(focus.Frame)
	routine := frame.Routine()
	for n := focus.Frame + 1; routine != nil && routine.Part && routine.Inlined; n++ {
		routine = scope.Calls().Frame(n).Routine()
	}
	if routine == nil || frame.Signal {
		return nil, errors.New("the selected frame is in no known function")
	}
	x := &extent{replay: r, site: newSite(routine), key: frame.Key(), image: r.Recording.Image(r.Position().Image)}
	if x.site == nil || x.key == 0 {
		return nil, fmt.Errorf("the frame of %s cannot be found", routine.Name)
	}
	here, back := r.Position(), engine.Addr(frame.ReturnAddress)
	first, last := x.image.Start, x.image.End
	if reach > 0 && here.Tick-first.Tick > reach {
		first = engine.AtTick(here.Image, here.Tick-reach)
	}
	if reach > 0 && last.Tick-here.Tick > reach {
		last = engine.AtTick(here.Image, here.Tick+reach)
	}
	if pc := scope.Calls().PCOf(focus.Frame); routine.Entry <= pc && pc < routine.Body {
		x.from = here
		err = x.watch(ctx, sweep.Window{From: here, To: last}, func(e *engine.Entry) bool {
			x.from = e.At
			return false
		})
	} else {
		err = x.findStart(ctx, here, first)
	}
	if err != nil {
		return nil, err
	}
	c := &call{route: x.route(back), key: x.key, at: here}
	err = complete(ctx, r.Engine, last, []*call{c})
	x.to = x.image.End
	if c.returned() {
		x.to = c.end
	} else if err == nil && last != x.to {
		err = errTooLong
	}
	return x, err
}

// watch gives the starts of calls with the extent's key to each, until that returns false.
func (x *extent) watch(ctx context.Context, w sweep.Window, each func(*engine.Entry) bool) error {
	b, more := new(board), true
	taps := b.starts(x.site, engine.Condition{If: equals(x.site.key, x.key)}, func(e *engine.Entry) { more = each(e) })
	return x.log(ctx, w, b, taps, &more)
}

func (x *extent) log(ctx context.Context, w sweep.Window, b *board, taps []engine.Tap, more *bool) error {
	log := w.Log()
	log.Taps = func([]engine.Mapping) []engine.Tap { return taps }
	log.Read = func(e *engine.Entry) bool {
		b.read(e)
		return *more
	}
	return x.replay.Engine.Log(ctx, log)
}

func (x *extent) findStart(ctx context.Context, here, first engine.Position) error {
	x.from, x.cut = x.image.Start, true
	latest := func(e *engine.Entry) bool {
		if e.At.Compare(here) > 0 {
			return false
		}
		x.from, x.cut = e.At, false
		return true
	}
	end := engine.AtTick(here.Image, here.Tick+1)
	for length := engine.Tick(64 << 10); x.cut; length *= 4 {
		start := engine.AtTick(here.Image, end.Tick-min(end.Tick, length))
		switch {
		case end == first, first != x.image.Start && len(x.loops()) > 0:
			return errTooLong
		case start.Tick <= first.Tick || len(x.loops()) > 0:
			start = first
		}
		if err := x.watch(ctx, sweep.Window{From: start, To: end}, latest); err != nil || start == x.image.Start {
			return err
		}
		end = start
	}
	return nil
}

// tap returns one for an address of the routine that only this call's frame sets off.
func (x *extent) tap(pc engine.Addr, words ...*engine.Term) (engine.Tap, bool) {
	key := keyAt(x.Routine, pc)
	if key == nil {
		return engine.Tap{}, false
	}
	return tapAt(pc, equals(key, x.key), words...), true
}

// run logs the call with some taps. If it was unwound, or left by a tail call, another may come to have its key.
func (x *extent) run(ctx context.Context, b *board, taps []engine.Tap) error {
	more := true
	starts := b.starts(x.site, engine.Condition{If: equals(x.site.key, x.key)}, func(e *engine.Entry) {
		if e.At != x.from {
			more, x.to = false, e.At
		}
	})
	return x.log(ctx, sweep.Window{From: x.from, To: x.to}, b, append(starts, taps...), &more)
}

func (x *extent) note() string {
	if x.cut {
		return "the call began before this process's recording does"
	}
	return ""
}
