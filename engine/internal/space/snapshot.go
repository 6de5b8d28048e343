package space

import "github.com/ttd/ttd/engine/internal/trace"

// Op returns the change that maps the region.
func (r Region) Op() trace.MapOp {
	return trace.MapOp{Name: r.Name, MapFields: trace.MapFields{
		Action: trace.Map, Span: r.Span, Prot: r.Prot, Attrs: r.Attrs, Object: r.Object, Offset: r.Offset, Blob: r.Blob, BlobOffset: r.BlobOffset,
	}}
}

// Saved returns the regions as a snapshot has them.
func (s *Space) Saved() []trace.Region {
	saved := make([]trace.Region, len(s.regions))
	for i, r := range s.regions {
		saved[i] = trace.Region{MapOp: r.Op(), Pristine: r.Pristine}
	}
	return saved
}

// Restore adds one of a snapshot's regions.
func (s *Space) Restore(saved trace.Region) {
	r := mapped(saved.MapOp)
	r.Pristine = r.Pristine && saved.Pristine
	s.replace(r.Span, r)
}
