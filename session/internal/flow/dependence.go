package flow

import (
	"slices"

	"github.com/ttd/ttd/engine"
)

// place is a set of addresses.
type place func(engine.Addr) bool

// leadUp returns the addresses from which the code runs straight on to another.
func (g Graph) leadUp(to engine.Addr) place {
	final := g.next(to)
	return func(pc engine.Addr) bool { return final >= 0 && pc <= to && g.next(pc) == final }
}

func (g Graph) outside(pc engine.Addr) bool { return g.next(pc) < 0 }

// reaching returns the addresses from which a way leads to a goal, and neither to what is avoided first nor to a call that gives up.
func (g Graph) reaching(goal, avoided place) place {
	marked := make([]bool, len(g.Branches))
	reaches := func(pc engine.Addr) bool {
		n := g.next(pc)
		return !avoided(pc) && (goal(pc) || n >= 0 && marked[n])
	}
	for changed := true; changed; {
		changed = false
		for n, b := range slices.Backward(g.Branches) {
			if !marked[n] && !g.givesUp[n] && slices.ContainsFunc(successors(b), reaches) {
				marked[n], changed = true, true
			}
		}
	}
	return reaches
}

// Deciders returns the conditional branches from which the function can be left without coming to an address. The latest of
// them to have run is the one that settled that it would come there. An assertion that held settles nothing.
func (g Graph) Deciders(goal engine.Addr) []engine.Addr {
	end := g.outside
	if !g.Returns() {
		end = func(pc engine.Addr) bool { return g.outside(pc) || g.givesUp[g.next(pc)] }
	}
	escapes := g.reaching(end, g.leadUp(goal))
	return g.Where(func(b engine.Branch) bool { return g.isTest(b) && slices.ContainsFunc(successors(b), escapes) })
}

// Past returns the way of a conditional branch that cannot come to an address without making the test again, if the other can.
func (g Graph) Past(b engine.Branch, goal engine.Addr) (way engine.Addr, ok bool) {
	comes := g.reaching(g.leadUp(goal), g.leadUp(b.PC))
	if way = b.Target; comes(way) {
		way = b.Next
	}
	return way, b.Conditional && !g.leadUp(b.PC)(goal) && comes(b.Target) != comes(b.Next)
}

// Guards maps the deciders that have such a way to it. Assertions are left out.
func (g Graph) Guards(goal engine.Addr) map[engine.Addr]engine.Addr {
	const most = 200 // each takes a pass over the function
	deciders, ways := g.Deciders(goal), map[engine.Addr]engine.Addr{}
	for _, pc := range deciders[:min(len(deciders), most)] {
		b := g.Branches[g.next(pc)]
		if way, ok := g.Past(b, goal); ok && !g.Asserts(b) {
			ways[pc] = way
		}
	}
	return ways
}

// Exits returns the conditional branches with a way out of the function that passes none of some branches.
func (g Graph) Exits(avoided func(engine.Branch) bool) []engine.Addr {
	leaves := g.reaching(g.outside, func(pc engine.Addr) bool {
		b, ok := g.Next(pc)
		return ok && avoided(b)
	})
	return g.Where(func(b engine.Branch) bool { return b.Conditional && slices.ContainsFunc(successors(b), leaves) })
}
