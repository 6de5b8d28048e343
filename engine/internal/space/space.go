// Package space models an address space by applying the recording's mapping operations.
// The recorder and the replayer keep the same model, so they agree on what is code and when it changes.
package space

import (
	"iter"
	"slices"
	"sort"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// Region is a range of pages with the same properties.
type Region struct {
	base.Span
	Prot  uint8
	Attrs trace.MapAttrs
	// Pristine says that the bytes are still those of Blob.
	Pristine   bool
	Object     trace.ObjectID
	Offset     uint64
	Blob       trace.BlobID
	BlobOffset uint64
	Name       string
}

func (r Region) Executable() bool { return r.Prot&unix.PROT_EXEC != 0 }
func (r Region) Readable() bool   { return r.Prot&unix.PROT_READ != 0 }
func (r Region) Writable() bool   { return r.Prot&unix.PROT_WRITE != 0 }
func (r Region) Shared() bool     { return r.Attrs&trace.Shared != 0 }

// InObject returns the part of its object that the region maps.
func (r Region) InObject() base.Span { return base.Span{Addr: base.Addr(r.Offset), Len: r.Len} }

// Showing returns where the region maps a part of its object.
func (r Region) Showing(part base.Span) base.Span {
	s := r.InObject().Intersect(part)
	s.Addr += r.Addr - base.Addr(r.Offset)
	return s
}

// Slice returns the region as it would be over another span, which may reach past its end.
func (r Region) Slice(s base.Span) Region {
	if r.Object != 0 {
		r.Offset += uint64(s.Addr - r.Addr)
	}
	if r.Blob != (trace.BlobID{}) {
		r.BlobOffset += uint64(s.Addr - r.Addr)
	}
	r.Span = s
	return r
}

// Space is an address space. The zero value is empty.
type Space struct {
	regions []Region
	below   []Region // unused elements just before regions, in the same array
	// OnChange, if set, hears of executable or read-only memory whose content or mapping has changed.
	OnChange func(base.Span)
}

// Clone returns a copy with no listener.
func (s *Space) Clone() *Space { return &Space{regions: slices.Clone(s.regions)} }

// Regions returns all regions in order. The slice is valid until the next change.
func (s *Space) Regions() []Region { return s.regions }

// Size returns how many bytes are mapped.
func (s *Space) Size() (bytes uint64) {
	for _, r := range s.regions {
		bytes += r.Len
	}
	return bytes
}

// after returns the index of the first region that ends above addr.
func (s *Space) after(addr base.Addr) int {
	return sort.Search(len(s.regions), func(i int) bool { return s.regions[i].End() > addr })
}

// Find returns the region that holds an address.
func (s *Space) Find(addr base.Addr) (Region, bool) {
	if i := s.after(addr); i < len(s.regions) && s.regions[i].Contains(addr) {
		return s.regions[i], true
	}
	return Region{}, false
}

// Within yields the parts of regions that lie in a span.
func (s *Space) Within(span base.Span) iter.Seq[Region] {
	return func(yield func(Region) bool) {
		for _, r := range s.regions[s.after(span.Addr):] {
			if !r.Overlaps(span) || !yield(r.Slice(r.Intersect(span))) {
				return
			}
		}
	}
}

// Showing returns the regions that map an object.
func (s *Space) Showing(id trace.ObjectID) (regions []Region) {
	for i := range s.regions {
		if s.regions[i].Object == id {
			regions = append(regions, s.regions[i])
		}
	}
	return regions
}

// Mapped returns how many bytes of a span are mapped before the first gap.
func (s *Space) Mapped(span base.Span) uint64 {
	end := span.Addr
	for r := range s.Within(span) {
		if r.Addr != end {
			break
		}
		end = r.End()
	}
	return uint64(end - span.Addr)
}

// Wrote notes a write that did not come from an instruction, and so may have reached read-only code.
func (s *Space) Wrote(span base.Span) {
	for i := s.after(span.Addr); i < len(s.regions) && s.regions[i].Overlaps(span); i++ {
		if r := &s.regions[i]; !r.Writable() {
			r.Pristine = false
			s.changed(*r)
		}
	}
}

func (s *Space) changed(r Region) {
	if (r.Executable() || r.Readable() && !r.Writable()) && s.OnChange != nil {
		s.OnChange(r.Span)
	}
}
