package waits

import "slices"

// graph is who waits for whom.
type graph struct {
	waits   []Wait
	index   map[Who]int
	members map[Who][]Who // the threads or goroutines of each process that was read
	stuck   []bool        // nothing that could still run can end the wait
}

// findCycles returns the deadlocks, as indices into waits.
func findCycles(waits []Wait, members map[Who][]Who) (cycles [][]int) {
	g := graph{waits: waits, index: map[Who]int{}, members: members, stuck: make([]bool, len(waits))}
	for n, w := range waits {
		g.index[w.Who], g.stuck[n] = n, !w.Timed && len(w.Holders) > 0
	}
	g.release()
	seen := make([]bool, len(waits))
	for start := range waits {
		var path []int
		n := start
		for ; g.stuck[n] && !seen[n]; n = g.next(n) {
			seen[n], path = true, append(path, n)
		}
		if at := slices.Index(path, n); at >= 0 {
			cycle := path[at:]
			first := slices.Index(cycle, slices.Min(cycle))
			cycles = append(cycles, slices.Concat(cycle[first:], cycle[:first]))
		}
	}
	return cycles
}

// release clears the waits that may yet end, until all that are left wait for each other.
func (g graph) release() {
	for changed := true; changed; {
		changed = false
		for n, w := range g.waits {
			if g.stuck[n] && (g.next(n) < 0 || w.AnyOf && slices.ContainsFunc(w.Holders, g.mayRun)) {
				g.stuck[n], changed = false, true
			}
		}
	}
}

func (g graph) mayRun(h Holder) bool { return g.waitOf(h) < 0 }

// next returns the wait of the first of a wait's holders that is stuck, or -1. Another's comes before its own.
func (g graph) next(n int) int {
	next := -1
	for _, h := range g.waits[n].Holders {
		if next < 0 || next == n && !g.mayRun(h) {
			next = g.waitOf(h)
		}
	}
	return next
}

// waitOf returns the wait in which a holder is stuck, or -1. A process is stuck if all its threads are.
func (g graph) waitOf(h Holder) int {
	all := []Who{h.Who}
	if h.IsProcess() {
		all = g.members[h.Who]
	}
	isFree := func(who Who) bool {
		n, waiting := g.index[who]
		return !waiting || !g.stuck[n]
	}
	if h.Ended || h.Forked || len(all) == 0 || slices.ContainsFunc(all, isFree) {
		return -1
	}
	return g.index[all[0]]
}
