package calls

import (
	"context"
	"maps"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/sweep"
)

// scanPairs is scan for a condition that needs the end of every call.
//
// The ends are tapped at return addresses, which only the starts can tell. So if a window shows new ones it is done again.
func (s *search) scanPairs(ctx context.Context, w sweep.Window) error {
	for {
		p := pairer{search: s, found: s.nearest.Gather()}
		if err := s.log(ctx, w, &p.board, p.taps); err != nil {
			return err
		}
		if p.incomplete {
			continue
		}
		p.found.Close()
		left := p.open.all()
		err := complete(ctx, s.replay.Engine, s.replay.Recording.Image(w.From.Image).End, left)
		for _, c := range left {
			if c.matches() {
				s.nearest.Keep(*c)
			}
		}
		return err
	}
}

// pairer pairs the start of every call in a window with its end.
type pairer struct {
	*search
	board      board
	found      *sweep.Gatherer[call]
	open       openCalls
	spare      []*call
	incomplete bool // a call had a return address that was not tapped
}

func (p *pairer) taps(at *site) []engine.Tap {
	tapped, superseded := maps.Clone(at.routes), map[*route]bool{}
	var last *route
	var supersedes bool
	ended := p.ended
	taps := p.board.starts(at, engine.Condition{}, func(e *engine.Entry) {
		if back := e.Words[1]; last == nil || back != uint64(last.back) {
			last = tapped[engine.Addr(back)]
			if last == nil {
				last, p.incomplete = p.routeOf(at, back), true
				tapped[engine.Addr(back)] = last
			}
			supersedes = superseded[last]
		}
		if p.incomplete {
			return
		}
		if supersedes {
			p.open.end(frame{last, e.Words[0]}, nil, ended)
		}
		c := p.newCall()
		c.route, c.key, c.at, c.end = last, e.Words[0], e.At, engine.Position{}
		c.before.keep(e, 2)
		p.open.add(c)
	})
	for _, r := range at.routes {
		for _, x := range r.exits {
			if x.implied {
				superseded[r] = true
				continue
			}
			meaning := exitTap{r, x.returns}
			taps = append(taps, p.board.add(x.tap(0, r), func(e *engine.Entry) { meaning.read(e, &p.open, ended) }))
		}
	}
	return taps
}

func (p *pairer) newCall() *call {
	if len(p.spare) == 0 {
		return new(call)
	}
	c := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
	return c
}

func (p *pairer) ended(c *call) {
	if c.matches() {
		if place := p.found.Add(c.at); place != nil {
			*place = call{route: c.route, key: c.key, at: c.at, end: c.end}
		}
	}
	p.spare = append(p.spare, c)
}
