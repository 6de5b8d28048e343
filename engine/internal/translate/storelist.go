package translate

import (
	"iter"
	"math/bits"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
)

// Listing says which stores note where they are about to write, so that the recorder need look only there.
type Listing uint8

// The listings.
const (
	NoStores Listing = iota
	AllStores
	// AllButStack passes over the stores near or above rsp, which are most. In their place, whatever may move rsp down
	// without writing there is followed by a check, and leaves as Reached if rsp is below the context's StackFloor.
	AllButStack
)

// A store first consults the filter, which has a byte for each grain of addresses. If that is set, and the store lies
// between the context's ListFrom and ListTo, its span is added to the list. Once the list is full the byte is cleared
// instead: the whole grain then counts as written, and further stores to it are as cheap as private ones. A store whose
// place is not known sets the Unlisted word.
const (
	filterGrain = 1 << 16
	// FilterPeriod is the distance between addresses that share a byte of the filter.
	FilterPeriod = filterGrain * layout.FilterSize
	filterReach  = 64 // the longest store that is judged by its first byte

	storeEntrySize = 16 // an address and a length
	addressLimit   = 1 << 57
)

// StoreFilter is the content of layout.StoreFilter.
type StoreFilter [layout.FilterSize]byte

// filterIndex has its bytes swapped, as that is the one way to shift an address that keeps the flags on any processor.
func filterIndex(addr base.Addr) uint16 { return bits.ReverseBytes16(uint16(addr / filterGrain)) }

// grains yields the start of each grain in which a filtered store to a span can begin.
func grains(span base.Span) iter.Seq[base.Addr] {
	return func(yield func(base.Addr) bool) {
		first := (span.Addr - min(span.Addr, filterReach)) &^ (filterGrain - 1)
		for at := first; at < span.End() && yield(at); at += filterGrain {
		}
	}
}

// Add makes the filter pass all stores to a span.
func (f *StoreFilter) Add(span base.Span) {
	span.Len = min(span.Len, FilterPeriod)
	for at := range grains(span) {
		f[filterIndex(at)] = 1
	}
}

// Cleared returns the parts of an added span that may have been written since the list was full.
func (f *StoreFilter) Cleared(span base.Span) (parts []base.Span) {
	for at := range grains(span) {
		if f[filterIndex(at)] == 0 {
			parts = append(parts, span.Intersect(base.Span{Addr: at, Len: filterGrain + filterReach}))
		}
	}
	return base.Union(parts)
}

// ListedStores yields the spans in the content of layout.StoreList.
func ListedStores(list []byte) iter.Seq[base.Span] {
	return func(yield func(base.Span) bool) {
		for ; len(list) >= storeEntrySize; list = list[storeEntrySize:] {
			if !yield(base.Span{Addr: base.Addr(le.Uint64(list)), Len: le.Uint64(list[8:])}) {
				return
			}
		}
	}
}
