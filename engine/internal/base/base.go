// Package base holds the few types that every part of the engine speaks in.
package base

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
)

// Addr is an address in the recorded program.
type Addr uint64

// Tick counts an image's executed control transfers that are indirect or do not lead forwards.
type Tick uint64

// TID is a thread or process id, as recorded.
type TID int32

// ImageID numbers the address spaces of a recording, from 1.
type ImageID uint32

// EventNumber orders the events of all images. Numbers start at 1 and may have gaps.
type EventNumber uint64

// PageSize is the size of a small page.
const PageSize = 4096

// PageDown rounds down to the start of a page.
func (a Addr) PageDown() Addr { return a &^ (PageSize - 1) }

// PageUp rounds up to the start of a page.
func (a Addr) PageUp() Addr { return (a + PageSize - 1).PageDown() }

// Span is a range of program memory.
type Span struct {
	Addr Addr
	Len  uint64
}

// Between returns the span from start up to end.
func Between(start, end Addr) Span { return Span{start, uint64(end - start)} }

// End returns the first address past the span.
func (s Span) End() Addr { return s.Addr + Addr(s.Len) }

// Contains reports whether the address is in the span.
func (s Span) Contains(a Addr) bool { return uint64(a-s.Addr) < s.Len }

// Overlaps reports whether the spans share a byte.
func (s Span) Overlaps(o Span) bool {
	return s.Len > 0 && o.Len > 0 && (s.Contains(o.Addr) || o.Contains(s.Addr))
}

// Intersect returns the bytes that are in both spans.
func (s Span) Intersect(o Span) Span {
	if !s.Overlaps(o) {
		return Span{}
	}
	return Between(max(s.Addr, o.Addr), min(s.End(), o.End()))
}

// Subtract returns what is left of some spans without others, in the same order.
func Subtract(spans []Span, others ...Span) []Span {
	others = Union(slices.Clone(others))
	var left []Span
	for _, s := range spans {
		first := sort.Search(len(others), func(i int) bool { return others[i].End() > s.Addr })
		for _, o := range others[first:] {
			if !o.Overlaps(s) {
				break
			}
			if o.Addr > s.Addr {
				left = append(left, Between(s.Addr, o.Addr))
			}
			s = Between(min(o.End(), s.End()), s.End())
		}
		if s.Len > 0 {
			left = append(left, s)
		}
	}
	return left
}

// Union sorts spans, drops the empty ones and joins those that touch, in place.
func Union(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Addr, b.Addr) })
	out := spans[:0]
	for _, s := range spans {
		if last := len(out) - 1; last >= 0 && s.Addr <= out[last].End() {
			out[last] = Between(out[last].Addr, max(out[last].End(), s.End()))
		} else if s.Len > 0 {
			out = append(out, s)
		}
	}
	return out
}

// Position is the moment before one instruction, or before an event that is due there.
type Position struct {
	Image ImageID
	Event EventNumber // the image's first event that has not completed
	Tick  Tick
	PC    Addr
}

// Compare orders two positions of one image. Across images only Event has an order.
func (p Position) Compare(o Position) int {
	return cmp.Or(cmp.Compare(p.Event, o.Event), cmp.Compare(p.Tick, o.Tick), cmp.Compare(p.PC, o.PC))
}

// String gives the text that identifies the position in every replay of its recording.
func (p Position) String() string {
	return fmt.Sprintf("%d:%d:%d@%x", p.Image, p.Event, p.Tick, uint64(p.PC))
}

// Memory reads a program's memory. A short count comes with an error.
type Memory interface {
	ReadMemory(addr Addr, p []byte) (int, error)
}
