package calls

import (
	"context"
	"go/token"
	"maps"
	"slices"

	"github.com/ttd/ttd/engine"
)

// call is one call of a site, as the logs show it.
type call struct {
	route         *route
	key           uint64
	at, end       engine.Position // end is zero unless it is known to return
	before, after words
}

func (c *call) returned() bool { return c.end.Image != 0 }

type frame struct {
	route *route
	key   uint64
}

// openCalls is the calls that have begun and not ended. Several have one frame if tail calls have led back to the routine.
type openCalls struct {
	newest *call // most calls end before the next begins, and a map would take most of the time
	others map[frame][]*call
}

func (o *openCalls) add(c *call) {
	if n := o.newest; n != nil {
		if o.others == nil {
			o.others = map[frame][]*call{}
		}
		o.others[frame{n.route, n.key}] = append(o.others[frame{n.route, n.key}], n)
	}
	o.newest = c
}

// end gives the calls with a frame to ended. e is the entry of an exit, whose first word is the key; or nil.
func (o *openCalls) end(f frame, e *engine.Entry, ended func(*call)) {
	finish := func(c *call) {
		if e != nil {
			c.end = e.At
			c.after.keep(e, 1)
		}
		ended(c)
	}
	if c := o.newest; c != nil && c.route == f.route && c.key == f.key {
		o.newest = nil
		finish(c)
	}
	if len(o.others) > 0 {
		for _, c := range o.others[f] {
			finish(c)
		}
		delete(o.others, f)
	}
}

func (o *openCalls) empty() bool { return o.newest == nil && len(o.others) == 0 }

func (o *openCalls) all() (all []*call) {
	if o.newest != nil {
		all = append(all, o.newest)
	}
	return slices.Concat(append(slices.Collect(maps.Values(o.others)), all)...)
}

// exitTap is what the id of an exit's tap stands for.
type exitTap struct {
	route   *route
	returns bool
}

func (x exitTap) read(e *engine.Entry, open *openCalls, ended func(*call)) {
	f := frame{x.route, e.Words[0]}
	if !x.returns {
		e = nil
	}
	open.end(f, e, ended)
}

func (x exit) tap(id int, r *route) engine.Tap {
	tap := engine.Tap{Breakpoint: engine.Breakpoint{ID: id, Addr: x.pc}, Words: []*engine.Term{x.key}}
	if x.returns {
		tap.Words = append(tap.Words, r.filter.after...)
	}
	return tap
}

func byStart(a, b *call) int { return a.at.Compare(b.at) }

// complete finds the ends of some calls of one image, up to a moment.
//
// It looks ahead in ever longer windows, each with taps for only the calls that are still unsettled, and passes over
// the stretches in which none is.
func complete(ctx context.Context, replay *engine.Replayer, last engine.Position, pending []*call) error {
	const firstWindow, growth = 256 << 10, 4
	pending = slices.SortedFunc(slices.Values(pending), byStart)
	var open openCalls
	var from engine.Position
	for length := engine.Tick(firstWindow); len(pending) > 0 || !open.empty(); length *= growth {
		if open.empty() {
			if pending[0].at.Tick > from.Tick+length {
				length = firstWindow
			}
			from = pending[0].at
		}
		to := engine.AtTick(last.Image, from.Tick+length)
		if to.Tick > last.Tick {
			to = last
		}
		due, _ := slices.BinarySearchFunc(pending, from.Tick+length, func(c *call, end engine.Tick) int { return int(c.at.Tick - end) })
		taps, meanings := exitTaps(append(open.all(), pending[:due]...))
		begin := func(before engine.Position) {
			for ; due > 0 && pending[0].at.Compare(before) < 0; pending, due = pending[1:], due-1 {
				open.add(pending[0])
			}
		}
		err := replay.Log(ctx, engine.Log{From: from, To: to, Taps: func([]engine.Mapping) []engine.Tap { return taps }, Read: func(e *engine.Entry) bool {
			begin(e.At)
			meanings[e.ID].read(e, &open, func(*call) {})
			return due > 0 || !open.empty()
		}})
		if err != nil || to == last {
			return err
		}
		for _, c := range pending[:due] {
			open.add(c)
		}
		pending = pending[due:]
		from = to
	}
	return nil
}

// exitTaps returns the taps that can end some calls. Frames with other keys pass them at full speed.
func exitTaps(calls []*call) (taps []engine.Tap, meanings []exitTap) {
	keys := map[*route][2]uint64{}
	var routes []*route
	for _, c := range calls {
		known, ok := keys[c.route]
		if !ok {
			known, routes = [2]uint64{c.key, c.key}, append(routes, c.route)
		}
		keys[c.route] = [2]uint64{min(known[0], c.key), max(known[1], c.key)}
	}
	for _, r := range routes {
		low, high := keys[r][0], keys[r][1]
		for _, x := range r.exits {
			tap := x.tap(len(meanings), r)
			tap.If = x.key.Plus(-int64(low)).Do(token.LEQ, engine.ConstantTerm(high-low))
			taps, meanings = append(taps, tap), append(meanings, exitTap{r, x.returns})
		}
	}
	return taps, meanings
}
