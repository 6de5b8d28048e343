package translate

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/layout"
)

// granule is the unit in which the cache is handed out.
const granule = 16 << 10

// chunk is a piece of the cache that is filled from its start.
type chunk struct {
	start, next, end offset
	owner            *module // nil for a view's own
	marks            []mark  // in order
}

func (ch *chunk) room() int {
	if ch == nil {
		return 0
	}
	return int(ch.end - ch.next)
}

// arena hands out chunks by first fit from their owner's home.
type arena struct {
	granules []*chunk
	lowest   int // no granule below it is free
	used     int
}

const granuleCount = layout.CodeSize / granule

func (a *arena) init(reserved offset) {
	a.granules = make([]*chunk, granuleCount)
	a.allocate(int(reserved), nil)
}

func (a *arena) allocate(size int, owner *module) *chunk {
	for a.lowest < len(a.granules) && a.granules[a.lowest] != nil {
		a.lowest++
	}
	if owner != nil && owner.home > a.lowest {
		if ch := a.fit(owner.home, size, owner); ch != nil {
			return ch
		}
	}
	return a.fit(a.lowest, size, owner)
}

func (a *arena) fit(first, size int, owner *module) *chunk {
	need, run := (size+granule-1)/granule, 0
	for i := first; i < len(a.granules); i++ {
		run++
		if a.granules[i] != nil {
			run = 0
		} else if run == need {
			start := offset((i + 1 - need) * granule)
			ch := &chunk{start: start, next: start, end: offset((i + 1) * granule), owner: owner}
			a.take(ch)
			return ch
		}
	}
	return nil
}

func (a *arena) claim(chunks []*chunk) bool {
	for _, ch := range chunks {
		if slices.ContainsFunc(a.granules[ch.start/granule:ch.end/granule], func(other *chunk) bool { return other != nil }) {
			return false
		}
	}
	a.take(chunks...)
	return true
}

func (a *arena) take(chunks ...*chunk) {
	for _, ch := range chunks {
		a.set(ch, ch)
		a.used += int(ch.end - ch.start)
	}
}

func (a *arena) free(chunks ...*chunk) {
	for _, ch := range chunks {
		a.set(ch, nil)
		a.used -= int(ch.end - ch.start)
		a.lowest = min(a.lowest, int(ch.start/granule))
	}
}

func (a *arena) set(where, to *chunk) {
	for i := where.start / granule; i < where.end/granule; i++ {
		a.granules[i] = to
	}
}
