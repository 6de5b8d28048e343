package heap

import (
	"slices"
	"sort"

	"github.com/ttd/ttd/engine"
)

// areas is memory, such as what an allocator has mapped, as spans in order that do not overlap.
type areas []engine.Span

// endingAbove returns the index of the first span that ends above an address.
func (a areas) endingAbove(addr engine.Addr) int {
	return sort.Search(len(a), func(i int) bool { return a[i].End() > addr })
}

func (a areas) contain(addr engine.Addr) bool {
	i := a.endingAbove(addr)
	return i < len(a) && a[i].Contains(addr)
}

func between(start, end engine.Addr) engine.Span {
	return engine.Span{Addr: start, Len: uint64(end - start)}
}

// add joins a span with those that it touches.
func (a *areas) add(span engine.Span) {
	first := a.endingAbove(span.Addr - 1)
	last := first
	for ; last < len(*a) && (*a)[last].Addr <= span.End(); last++ {
		span = between(min(span.Addr, (*a)[last].Addr), max(span.End(), (*a)[last].End()))
	}
	*a = slices.Replace(*a, first, last, span)
}

// addApart keeps a span as one of its own.
func (a *areas) addApart(span engine.Span) {
	a.remove(span)
	*a = slices.Insert(*a, a.endingAbove(span.Addr), span)
}

// dropTouched removes the whole of each span that overlaps another.
func (a *areas) dropTouched(span engine.Span) {
	for i := a.endingAbove(span.Addr); i < len(*a) && (*a)[i].Overlaps(span); {
		*a = slices.Delete(*a, i, i+1)
	}
}

func (a *areas) remove(span engine.Span) {
	first := a.endingAbove(span.Addr)
	last := first
	var left []engine.Span
	for ; last < len(*a) && (*a)[last].Addr < span.End(); last++ {
		old := (*a)[last]
		if old.Addr < span.Addr {
			left = append(left, between(old.Addr, span.Addr))
		}
		if old.End() > span.End() {
			left = append(left, between(span.End(), old.End()))
		}
	}
	*a = slices.Replace(*a, first, last, left...)
}
