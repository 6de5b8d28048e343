package space

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

// Apply makes one change.
func (s *Space) Apply(op trace.MapOp) {
	switch op.Action {
	case trace.Map:
		s.replace(op.Span, mapped(op))
	case trace.Unmap:
		s.replace(op.Span)
	case trace.Protect:
		s.edit(op.Span, func(r *Region) {
			r.Prot = op.Prot
			r.Pristine = r.Pristine && !r.Writable()
		})
	case trace.Move:
		s.move(op)
	case trace.Discard:
		for r := range s.Within(op.Span) {
			s.changed(r)
		}
	case trace.Inherit:
		mask := trace.MapAttrs(op.Prot)
		s.edit(op.Span, func(r *Region) { r.Attrs = r.Attrs&^mask | op.Attrs&mask })
	}
}

func mapped(op trace.MapOp) Region {
	return Region{
		Span: op.Span, Prot: op.Prot, Attrs: op.Attrs, Object: op.Object, Offset: op.Offset,
		Blob: op.Blob, BlobOffset: op.BlobOffset, Name: op.Name,
		Pristine: op.Blob != trace.BlobID{} && op.Prot&unix.PROT_WRITE == 0 && op.Attrs&trace.Shared == 0,
	}
}

func (s *Space) move(op trace.MapOp) {
	from := base.Span{Addr: op.From, Len: op.Span.Len}
	moved := slices.Collect(s.Within(from))
	for i := range moved {
		s.changed(moved[i])
		moved[i].Addr += op.Span.Addr - op.From
	}
	if op.Attrs&trace.KeepOld == 0 {
		s.replace(from)
	}
	s.replace(op.Span, moved...)
}

func (s *Space) edit(span base.Span, change func(*Region)) {
	old := slices.Collect(s.Within(span))
	edited := slices.Clone(old)
	for i := range edited {
		change(&edited[i])
	}
	if !slices.Equal(old, edited) {
		s.replace(span, edited...)
	}
}

// replace puts regions, which lie in span and are in order, in the place of all that is there.
func (s *Space) replace(span base.Span, with ...Region) {
	if span.Len == 0 {
		return
	}
	// The neighbours take part, so that they can merge with what is new.
	first := max(s.after(span.Addr)-1, 0)
	last := min(s.after(span.End())+1, len(s.regions))
	var before, after []Region
	for _, r := range s.regions[first:last] {
		if r.Addr < span.Addr {
			before = append(before, r.Slice(base.Between(r.Addr, min(r.End(), span.Addr))))
		}
		if r.End() > span.End() {
			after = append(after, r.Slice(base.Between(max(r.Addr, span.End()), r.End())))
		}
		if r.Overlaps(span) {
			s.changed(r.Slice(r.Intersect(span)))
		}
	}
	s.splice(first, last, merge(slices.Concat(before, with, after)))
	for _, r := range with {
		s.changed(r)
	}
}

// splice is slices.Replace, but moves the lower regions if they are fewer. The kernel maps downwards, so they mostly are.
func (s *Space) splice(first, last int, with []Region) {
	grow := len(with) - (last - first)
	if first >= len(s.regions)-last {
		if len(s.regions)+grow > cap(s.regions) {
			s.below = nil // the array is about to be left
		}
		s.regions = slices.Replace(s.regions, first, last, with...)
		return
	}
	if grow > len(s.below) || s.below == nil {
		room := max(grow, 0) + len(s.regions)/4
		all := append(make([]Region, room, room+len(s.regions)), s.regions...)
		s.below, s.regions = all[:room], all[room:]
	}
	all, start := s.below[:len(s.below)+len(s.regions)], len(s.below)-grow
	copy(all[start:], s.regions[:first])
	copy(all[start+first:], with)
	s.below, s.regions = all[:start], all[start:]
}

func merge(regions []Region) []Region {
	out := regions[:0]
	for _, r := range regions {
		if n := len(out) - 1; n >= 0 && out[n].End() == r.Addr && out[n].Slice(r.Span) == r {
			out[n].Len += r.Len
		} else {
			out = append(out, r)
		}
	}
	return out
}

// ForkOps returns the changes that make a copy of this space into that of a forked child.
func (s *Space) ForkOps() []trace.MapOp {
	var ops []trace.MapOp
	for _, r := range s.regions {
		if r.Attrs&trace.DontFork != 0 {
			ops = append(ops, trace.MapOp{MapFields: trace.MapFields{Action: trace.Unmap, Span: r.Span}})
		} else if r.Attrs&trace.WipeOnFork != 0 {
			ops = append(ops, trace.MapOp{MapFields: trace.MapFields{Action: trace.Discard, Span: r.Span}})
		}
	}
	return ops
}

// Growth returns the change that extends a stack down over addr, if addr lies in the gap below one.
// The kernel does that unasked, so it is not in the recording.
func (s *Space) Growth(addr base.Addr) (trace.MapOp, bool) {
	const step, reach = 1 << 20, 1 << 32
	i := s.after(addr)
	if i == len(s.regions) {
		return trace.MapOp{}, false
	}
	stack := s.regions[i]
	if stack.Attrs&trace.GrowsDown == 0 || stack.Contains(addr) || stack.Addr-addr > reach {
		return trace.MapOp{}, false
	}
	start := addr &^ (step - 1)
	if i > 0 {
		start = max(start, s.regions[i-1].End())
	}
	fields := trace.MapFields{Action: trace.Map, Span: base.Between(start, stack.Addr), Prot: stack.Prot, Attrs: stack.Attrs}
	return trace.MapOp{MapFields: fields, Name: stack.Name}, true
}
