// Package sweep orders a search of a whole process so that what is nearest the cursor comes first, and keeps only as
// much as an answer lists, however much is found.
package sweep

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
)

// Window is a stretch of an image.
type Window struct {
	From, To engine.Position // as in an engine.Log
	Share    [2]float64
}

// Log returns a log of the window that has yet to be given its taps.
func (w Window) Log() engine.Log { return engine.Log{From: w.From, To: w.To, Share: w.Share} }

// Ring is the windows at about one distance from the cursor.
type Ring []Window

// Whole returns a ring for each image of the process that a position is in, nearest first.
func Whole(recording *events.Recording, here engine.Position) (rings []Ring) {
	p := recording.ProcessOf(here.Image)
	own := p.IndexOf(here.Image)
	for distance := range p.Images {
		for _, n := range slices.Compact([]int{own + distance, own - distance}) {
			if n >= 0 && n < len(p.Images) {
				rings = append(rings, Ring{{From: p.Images[n].Start, To: p.Images[n].End}})
			}
		}
	}
	return rings
}

// Plan is Whole, with the position's own image cut into ever wider rings round it.
func Plan(recording *events.Recording, here engine.Position) (rings []Ring) {
	const firstRadius, growth = 256 << 10, 6
	images := Whole(recording, here)
	start, end := images[0][0].From, images[0][0].To
	back, ahead := here.Tick-start.Tick, end.Tick-here.Tick
	edge := func(tick engine.Tick) engine.Position {
		if tick <= start.Tick {
			return start
		}
		return engine.AtTick(start.Image, tick)
	}
	done := 0.0
	window := func(from, to engine.Position) Window {
		before := done
		done += float64(to.Tick-from.Tick) / float64(back+ahead+1)
		return Window{from, to, [2]float64{before, done}}
	}
	for inner, outer := engine.Tick(0), engine.Tick(firstRadius); inner <= max(back, ahead); inner, outer = outer, growth*outer {
		var ring Ring
		if inner < back {
			ring = append(ring, window(edge(here.Tick-min(outer, back)), edge(here.Tick-inner)))
		}
		if outer <= ahead {
			ring = append(ring, window(edge(here.Tick+inner), edge(here.Tick+outer)))
		} else if inner <= ahead {
			ring = append(ring, window(edge(here.Tick+inner), end))
		}
		rings = append(rings, ring)
	}
	return append(rings, images[1:]...)
}

// Nearest counts what is found in a sweep, and picks the items that are nearest the cursor.
type Nearest[T any] struct {
	Here  engine.Position
	Room  int // how many more are wanted
	At    func(*T) engine.Position
	Count uint64

	items []T // of the present ring
}

func (n *Nearest[T]) distance(at engine.Position) engine.Tick {
	switch {
	case at.Image < n.Here.Image:
		return ^at.Tick
	case at.Image > n.Here.Image:
		return at.Tick
	}
	return max(at.Tick, n.Here.Tick) - min(at.Tick, n.Here.Tick)
}

// Gatherer gathers the items of one window, which come in about their order of time.
type Gatherer[T any] struct {
	n            *Nearest[T]
	past, future []T
	oldest       int // in past, once that is full
	count        uint64
}

// Gather begins a window.
func (n *Nearest[T]) Gather() *Gatherer[T] { return &Gatherer[T]{n: n} }

// Add counts an item at a position, and returns the place for it, or nil if it is not wanted.
func (g *Gatherer[T]) Add(at engine.Position) *T {
	g.count++
	side, here := &g.future, &g.n.Here
	if at.Image < here.Image || at.Image == here.Image && at.Tick < here.Tick {
		side = &g.past
	}
	switch {
	case len(*side) < g.n.Room:
		*side = append(*side, *new(T))
		return &(*side)[len(*side)-1]
	case side == &g.future || g.n.Room == 0:
		return nil
	}
	if g.oldest == len(g.past) {
		g.oldest = 0
	}
	g.oldest++
	return &g.past[g.oldest-1]
}

// Close adds the window's items to the ring's.
func (g *Gatherer[T]) Close() {
	g.n.items, g.n.Count = slices.Concat(g.n.items, g.past, g.future), g.n.Count+g.count
}

// Keep counts an item of the present ring that belongs to no Side. There must be few.
func (n *Nearest[T]) Keep(item T) {
	n.Count++
	n.items = append(n.items, item)
}

// Take ends a ring, and returns in order of time those of its items that there is room for.
func (n *Nearest[T]) Take() []T {
	items := n.items
	slices.SortFunc(items, func(a, b T) int {
		return cmp.Or(cmp.Compare(n.distance(n.At(&a)), n.distance(n.At(&b))), n.At(&a).Compare(n.At(&b)))
	})
	items = items[:min(len(items), n.Room)]
	n.items, n.Room = nil, n.Room-len(items)
	slices.SortFunc(items, func(a, b T) int { return n.At(&a).Compare(n.At(&b)) })
	return items
}
