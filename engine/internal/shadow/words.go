package shadow

import (
	"iter"
	"math/bits"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	wordSize = 8
	// A set of words is kept in groups of one integer each.
	groupWords = 64
	groupSize  = groupWords * wordSize
)

// Words is a set of the aligned words of one page.
type Words [base.PageSize / groupSize]uint64

// WholePage has every word.
var WholePage = func() (w Words) {
	w.addSpan(base.Span{Len: base.PageSize})
	return w
}()

func (w *Words) empty() bool { return w[0]|w[1]|w[2]|w[3]|w[4]|w[5]|w[6]|w[7] == 0 }

func (w *Words) add(other *Words) {
	for i := range w {
		w[i] |= other[i]
	}
}

// addSpan adds the words that a span within one page touches.
func (w *Words) addSpan(span base.Span) {
	first, last := span.Addr%base.PageSize/wordSize, (span.End()-1)%base.PageSize/wordSize
	for ; first <= last; first = (first/groupWords + 1) * groupWords {
		count := min(last-first+1, groupWords)
		w[first/groupWords] |= ^uint64(0) >> (groupWords - count) << (first % groupWords)
	}
}

// all yields the offset of each word, in order.
func (w *Words) all() iter.Seq[base.Addr] {
	return func(yield func(base.Addr) bool) {
		for i, group := range w {
			for ; group != 0; group &= group - 1 {
				if !yield(base.Addr(i*groupSize + bits.TrailingZeros64(group)*wordSize)) {
					return
				}
			}
		}
	}
}

// Extent returns the part of the page from the first of the words to the last.
func (w *Words) Extent() (extent base.Span) {
	for i, group := range w {
		if group == 0 {
			continue
		}
		if extent.Len == 0 {
			extent.Addr = base.Addr(i*groupSize + bits.TrailingZeros64(group)*wordSize)
		}
		extent = base.Between(extent.Addr, base.Addr(i*groupSize+bits.Len64(group)*wordSize))
	}
	return extent
}

// runs yields the parts of the page that the words make up.
func (w *Words) runs() iter.Seq[base.Span] {
	return func(yield func(base.Span) bool) {
		var run base.Span
		for at := range w.all() {
			if at != run.End() {
				if run.Len > 0 && !yield(run) {
					return
				}
				run = base.Span{Addr: at}
			}
			run.Len += wordSize
		}
		if run.Len > 0 {
			yield(run)
		}
	}
}

// pieces yields the part of a span that lies in each page.
func pieces(span base.Span) iter.Seq[base.Span] {
	return func(yield func(base.Span) bool) {
		for at := span.Addr; at < span.End(); at = at.PageDown() + base.PageSize {
			if !yield(base.Between(at, min(at.PageDown()+base.PageSize, span.End()))) {
				return
			}
		}
	}
}

// Page is some words of the page at an address.
type Page struct {
	Addr base.Addr
	Words
}

// Set sorts spans into the words of pages. The zero value is empty.
type Set struct {
	Pages []Page
	Wide  []base.Span // spans that would take too many pages

	index map[base.Addr]int // in Pages
	last  int               // most spans are in the page of the one before
}

// Clear empties the set, and keeps its room.
func (s *Set) Clear() {
	const mostKept = 256 // to clear a map takes as long as its room
	if len(s.Pages) > mostKept {
		s.index = nil
	}
	clear(s.index)
	s.Pages, s.Wide = s.Pages[:0], s.Wide[:0]
}

// Add adds the words that a span touches.
func (s *Set) Add(span base.Span) {
	const widest = 16 * base.PageSize
	if span.Len > widest {
		s.Wide = append(s.Wide, span)
		return
	}
	for piece := range pieces(span) {
		s.page(piece.Addr.PageDown()).addSpan(piece)
	}
}

func (s *Set) page(addr base.Addr) *Page {
	if s.last >= len(s.Pages) || s.Pages[s.last].Addr != addr {
		var found bool
		if s.last, found = s.index[addr]; !found {
			if s.index == nil {
				s.index = map[base.Addr]int{}
			}
			s.last, s.Pages = len(s.Pages), append(s.Pages, Page{Addr: addr})
			s.index[addr] = s.last
		}
	}
	return &s.Pages[s.last]
}
