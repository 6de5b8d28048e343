package record

import (
	"slices"
	"sort"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/runner"
	"github.com/ttd/ttd/engine/internal/shadow"
	"github.com/ttd/ttd/engine/internal/trace"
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
	user   *shadow.User
	offset base.Addr // of the mapping in the object
}

// stores finds where an image's instructions may have written to memory that other images map.
type stores struct {
	run   *runner.Runner
	views []view // as of the last run, in order

	listing     translate.Listing
	listUntil   base.Tick // when the translation may stop listing
	stackStrays bool      // a thread has run on another stack than the first
	unread      bool      // the program has run since they were last taken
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
type pageVisitor func(v *view, page *shadow.Page, data []byte)

// choose returns the translation for a thread that is about to run, and sets the floor for its stack.
func (s *stores) choose(views []view, rsp base.Addr) translate.Listing {
	var size uint64
	for _, v := range views {
		size += v.Len
	}
	if size > smallSharing {
		s.listUntil = s.run.Tick + listingLingers
	}
	if s.run.Tick >= s.listUntil {
		return translate.NoStores
	}
	floor, safe := s.stackFloor(views, rsp)
	s.run.Context.Set(layout.StackFloor, uint64(floor))
	s.stackStrays = s.stackStrays || !safe
	if s.stackStrays {
		return translate.AllStores
	}
	return translate.AllButStack
}

// stackFloor returns how low rsp can be set with no risk that a store near it, or any number of pushes, reaches a view.
// It reports whether rsp is above that. The kernel does not let a stack grow right up to the mapping below.
func (s *stores) stackFloor(views []view, rsp base.Addr) (floor base.Addr, safe bool) {
	const margin = 16 * base.PageSize
	regions := s.run.Space.Regions()
	for i := len(regions) - 1; i > 0; i-- {
		if stack := &regions[i]; stack.Attrs&trace.GrowsDown != 0 {
			floor = regions[i-1].End() + margin
			return floor, floor <= min(rsp, stack.Addr) && int64(rsp) > 0 && (len(views) == 0 || views[len(views)-1].Addr < floor)
		}
	}
	return 0, false
}

// follow changes the memory to look at, and the translation. The stores so far must have been taken.
func (s *stores) follow(views []view, listing translate.Listing) {
	s.views, s.listing = slices.Clone(views), listing
	var from, to base.Addr
	if len(views) > 0 {
		from, to = views[0].Addr, views[len(views)-1].End()
	}
	s.run.Context.Set(layout.ListFrom, uint64(from))
	s.run.Context.Set(layout.ListTo, uint64(to))
	s.run.Code.SetVariant(translate.Variant{Listing: listing})
	s.writeFilter()
}

func (s *stores) writeFilter() {
	if s.listing == translate.NoStores {
		return
	}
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
	if unlisted || s.listing == translate.NoStores {
		s.visitAll(visit)
	} else {
		s.visitListed(g, int(size), visit)
		if full {
			s.visitCleared(visit)
		}
	}
	if full {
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
	page := &shadow.Page{Words: shadow.WholePage}
	s.run.Pieces(wholePages(span), func(at base.Addr, data []byte) {
		for page.Addr = at; len(data) >= base.PageSize; page.Addr, data = page.Addr+base.PageSize, data[base.PageSize:] {
			visit(v, page, data[:base.PageSize])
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
		g.listed.Add(store)
	}
	for _, span := range base.Union(g.listed.Wide) {
		for i := range s.views {
			if v := &s.views[i]; v.Overlaps(span) {
				s.visitSpan(v, v.Intersect(span), visit)
			}
		}
	}

	pages := slices.DeleteFunc(g.listed.Pages, func(page shadow.Page) bool { return s.viewAt(page.Addr) == nil })
	g.spans = g.spans[:0]
	for _, page := range pages {
		extent := page.Extent()
		g.spans = append(g.spans, base.Span{Addr: page.Addr + extent.Addr, Len: extent.Len})
	}
	g.Gather(s.run.Mem, g.spans, func(i int, data []byte) {
		visit(s.viewAt(pages[i].Addr), &pages[i], data)
	})
}

func (s *stores) viewAt(addr base.Addr) *view {
	i := sort.Search(len(s.views), func(i int) bool { return s.views[i].End() > addr })
	if i == len(s.views) || !s.views[i].Contains(addr) {
		return nil
	}
	return &s.views[i]
}
