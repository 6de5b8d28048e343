package shadow

import (
	"cmp"
	"iter"
	"maps"
	"math/bits"
	"slices"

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
var WholePage = wordsIn(base.Span{Len: base.PageSize})

// wordsIn returns the words that a span within one page touches.
func wordsIn(span base.Span) (w Words) {
	w.addSpan(span)
	return w
}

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

// Runs yields the parts of the page that the words make up. It joins those that are at most gap bytes apart.
func (w *Words) Runs(gap base.Addr) iter.Seq[base.Span] {
	return func(yield func(base.Span) bool) {
		var run base.Span
		for at := range w.all() {
			if run.Len > 0 && at > run.End()+gap {
				if !yield(run) {
					return
				}
				run.Len = 0
			}
			if run.Len == 0 {
				run.Addr = at
			}
			run = base.Between(run.Addr, at+wordSize)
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

// Set is a set of words anywhere. It does not grow when the same ones are added again. The zero value is empty.
type Set struct {
	index map[base.Addr]int // of each page in words
	words []Words
	wide  []base.Span // spans that would take too many pages, in order
}

// Empty reports whether the set has no word.
func (s *Set) Empty() bool { return len(s.words)+len(s.wide) == 0 }

// Clear empties the set, and keeps its room unless that is large.
func (s *Set) Clear() {
	const roomy = 1024
	if len(s.words) > roomy {
		*s = Set{}
	}
	clear(s.index)
	s.words, s.wide = s.words[:0], nil
}

// Clone returns a copy.
func (s *Set) Clone() Set {
	return Set{maps.Clone(s.index), slices.Clone(s.words), slices.Clone(s.wide)}
}

func (s *Set) page(page base.Addr) *Words {
	i, found := s.index[page]
	if !found {
		if s.index == nil {
			s.index = map[base.Addr]int{}
		}
		i = len(s.words)
		s.index[page], s.words = i, append(s.words, Words{})
	}
	return &s.words[i]
}

// AddSpan adds the words that a span touches.
func (s *Set) AddSpan(span base.Span) {
	const widest = 16 * base.PageSize
	if span.Len > widest {
		s.wide = base.Union(append(s.wide, span))
		return
	}
	for piece := range pieces(span) {
		s.page(piece.Addr.PageDown()).addSpan(piece)
	}
}

// AddWords adds some words of a page.
func (s *Set) AddWords(page base.Addr, words *Words) {
	have := s.page(page)
	for i := range have {
		have[i] |= words[i]
	}
}

// Page is some words of the page at an address.
type Page struct {
	Addr base.Addr
	*Words
}

// Content returns the words, as pages in order and as wide spans, which those may overlap.
// They are valid until the set changes.
func (s *Set) Content() (pages []Page, wide []base.Span) {
	pages = make([]Page, 0, len(s.words))
	for addr, i := range s.index {
		pages = append(pages, Page{addr, &s.words[i]})
	}
	slices.SortFunc(pages, func(a, b Page) int { return cmp.Compare(a.Addr, b.Addr) })
	return pages, s.wide
}
