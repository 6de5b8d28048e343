package record

import (
	"slices"
	"sort"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/shadow"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/translate"
)

const (
	// smallSharing is how much shared memory is cheaper to compare whole at each turn than to list the stores to.
	smallSharing = 256 << 10
	// listingLingers keeps a program that now and then starts a child from changing its translation each time.
	listingLingers = 16 * longSlice
)

// view is a writable mapping of an object that another image maps too.
type view struct {
	base.Span
	object *object
	offset base.Addr // of the mapping in the object
}

// stores finds where an image's instructions may have written to memory that other images map.
type stores struct {
	run   *runner.Runner
	views []view // as of the last run, in order
	size  uint64 // of them all

	listing   bool      // the translation lists its stores
	listUntil base.Tick // when it may stop doing so
	unread    bool      // the program has run since they were last taken
}

// gathering is the working space for reading stores. One serves all images.
type gathering struct {
	tracee.Gatherer
	list   []byte
	listed shadow.Set
	spans  []base.Span
	views  []view
}

// A pageVisitor gets some words of a page, and the bytes of their extent.
type pageVisitor func(v *view, page shadow.Page, data []byte)

// wantsListing reports whether the code that runs next should list its stores.
func (s *stores) wantsListing() bool {
	if s.size > smallSharing {
		s.listUntil = s.run.Tick + listingLingers
	}
	return s.run.Tick < s.listUntil
}

// follow changes the memory to look at, and the translation to suit. The stores so far must have been taken.
func (s *stores) follow(views []view) {
	s.views, s.size = slices.Clone(views), 0
	var from, to base.Addr
	for _, v := range views {
		from, to = views[0].Addr, v.End()
		s.size += v.Len
	}
	s.run.Context.Set(layout.ListFrom, uint64(from))
	s.run.Context.Set(layout.ListTo, uint64(to))
	s.listing = s.wantsListing()
	s.run.Code.SetVariant(translate.Variant{ListsStores: s.listing})
	if s.listing {
		s.writeFilter()
	}
}

func (s *stores) writeFilter() {
	var filter translate.StoreFilter
	for _, v := range s.views {
		filter.Add(v.Span)
	}
	_, _ = s.run.Mem.WriteMemory(layout.StoreFilter, filter[:]) // it fails only for a process that is dead
}

// distrust makes the next take look everywhere, and renew the filter.
func (s *stores) distrust() {
	s.run.Context.Set(layout.Unlisted, 1)
	s.run.Context.Set(layout.ListCursor, layout.StoreListSize)
}

// take visits all that may have been written since the last time. The image must not be running.
func (s *stores) take(g *gathering, visit pageVisitor) {
	if !s.unread {
		return
	}
	context := &s.run.Context
	size, unlisted := min(context.Get(layout.ListCursor), layout.StoreListSize), context.Get(layout.Unlisted) != 0
	context.Set(layout.ListCursor, 0)
	context.Set(layout.Unlisted, 0)
	s.unread = false
	full := size == layout.StoreListSize
	if unlisted || !s.listing {
		s.visitAll(visit)
	} else {
		s.visitListed(g, int(size), visit)
		if full {
			s.visitCleared(visit)
		}
	}
	if full && s.listing {
		s.writeFilter()
	}
}

func (s *stores) visitAll(visit pageVisitor) {
	for i := range s.views {
		if v := &s.views[i]; v.Len <= smallSharing {
			s.visitSpan(v, v.Span, visit)
		} else {
			s.visitUsed(v, v.Span, visit)
		}
	}
}

// visitUsed passes over the pages that the process has never used. To read those would make the kernel allocate them.
func (s *stores) visitUsed(v *view, span base.Span, visit pageVisitor) {
	for _, part := range s.run.Mem.Touched(wholePages(span)) {
		s.visitSpan(v, part, visit)
	}
}

func wholePages(span base.Span) base.Span {
	return base.Between(span.Addr.PageDown(), span.End().PageUp())
}

func (s *stores) visitSpan(v *view, span base.Span, visit pageVisitor) {
	s.run.Pieces(wholePages(span), func(at base.Addr, data []byte) {
		for ; len(data) >= base.PageSize; at, data = at+base.PageSize, data[base.PageSize:] {
			visit(v, shadow.Page{Addr: at, Words: &shadow.WholePage}, data[:base.PageSize])
		}
	})
}

// visitCleared visits what was written after the list had filled up.
func (s *stores) visitCleared(visit pageVisitor) {
	var filter translate.StoreFilter
	_, _ = s.run.Mem.ReadMemory(layout.StoreFilter, filter[:]) // what is missing counts as cleared
	for i := range s.views {
		v := &s.views[i]
		for _, part := range filter.Cleared(v.Span) {
			if v.Len <= translate.FilterPeriod {
				s.visitSpan(v, part, visit)
			} else { // most of the parts only share their byte of the filter with one that was written
				s.visitUsed(v, part, visit)
			}
		}
	}
}

func (s *stores) visitListed(g *gathering, size int, visit pageVisitor) {
	g.list = slices.Grow(g.list[:0], size)[:size]
	n, _ := s.run.Mem.ReadMemory(layout.StoreList, g.list) // it fails only for a process that is dead
	g.listed.Clear()
	for store := range translate.ListedStores(g.list[:n]) {
		g.listed.AddSpan(store)
	}
	pages, wide := g.listed.Content()
	for _, span := range wide {
		for i := range s.views {
			if v := &s.views[i]; v.Overlaps(span) {
				s.visitSpan(v, v.Intersect(span), visit)
			}
		}
	}

	pages = slices.DeleteFunc(pages, func(page shadow.Page) bool { return s.viewAt(page.Addr) == nil })
	g.spans = g.spans[:0]
	for _, page := range pages {
		extent := page.Extent()
		g.spans = append(g.spans, base.Span{Addr: page.Addr + extent.Addr, Len: extent.Len})
	}
	g.Gather(s.run.Mem, g.spans, func(i int, data []byte) {
		if data != nil { // otherwise it is past the end of its file
			visit(s.viewAt(pages[i].Addr), pages[i], data)
		}
	})
}

func (s *stores) viewAt(addr base.Addr) *view {
	i := sort.Search(len(s.views), func(i int) bool { return s.views[i].End() > addr })
	if i == len(s.views) || !s.views[i].Contains(addr) {
		return nil
	}
	return &s.views[i]
}
