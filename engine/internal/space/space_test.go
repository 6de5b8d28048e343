package space

import (
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/trace"
)

const (
	pages = 24
	page  = base.PageSize
)

func pageSpan(first, count int) base.Span {
	return base.Span{Addr: base.Addr(first * page), Len: uint64(count * page)}
}

// model has a region for each page, or the zero value for a gap. It needs no splitting or merging.
type model [pages]Region

func (m *model) apply(op trace.MapOp) {
	old := *m
	first, count, from := int(op.Span.Addr/page), int(op.Span.Len/page), int(op.From/page)
	if op.Action == trace.Move && op.Attrs&trace.KeepOld == 0 {
		clear(m[from : from+count])
	}
	for i := range count {
		switch r := &m[first+i]; {
		case op.Action == trace.Map:
			*r = Region{Span: pageSpan(first+i, 1), Prot: op.Prot, Attrs: op.Attrs, Object: op.Object, Blob: op.Blob, Name: op.Name}
			if op.Object != 0 {
				r.Offset, r.BlobOffset = op.Offset+uint64(i*page), op.BlobOffset+uint64(i*page)
				r.Pristine = !r.Writable() && !r.Shared()
			}
		case op.Action == trace.Unmap, op.Action == trace.Move && old[from+i].Len == 0:
			*r = Region{}
		case op.Action == trace.Move:
			*r = old[from+i]
			r.Span = pageSpan(first+i, 1)
		case op.Action == trace.Protect && r.Len > 0:
			r.Prot = op.Prot
			r.Pristine = r.Pristine && !r.Writable()
		case op.Action == trace.Inherit && r.Len > 0:
			r.Attrs = r.Attrs&^trace.MapAttrs(op.Prot) | op.Attrs&trace.MapAttrs(op.Prot)
		}
	}
}

func modelOf(s *Space) (m model) {
	for i := range m {
		if r, ok := s.Find(base.Addr(i*page + page - 1)); ok {
			m[i] = r.Slice(pageSpan(i, 1))
		}
	}
	return m
}

func randomSpan(random *rand.Rand) base.Span {
	count := random.IntN(9)
	return pageSpan(random.IntN(pages-count+1), count)
}

func randomOp(random *rand.Rand) (op trace.MapOp) {
	actions := []trace.MapAction{trace.Map, trace.Map, trace.Unmap, trace.Protect, trace.Move, trace.Discard, trace.Inherit}
	op.Action, op.Span = actions[random.IntN(len(actions))], randomSpan(random)
	op.Prot = []uint8{unix.PROT_READ | unix.PROT_EXEC, unix.PROT_READ | unix.PROT_WRITE, 7, 0}[random.IntN(4)]
	switch op.Action {
	case trace.Map:
		op.Object = trace.ObjectID(random.IntN(3))
		if op.Object != 0 {
			op.Offset = uint64(op.Span.Addr) + uint64(random.IntN(2)*page) // neighbours often continue each other
			op.Blob, op.BlobOffset = trace.BlobID{byte(op.Object)}, op.Offset
			op.Attrs = trace.Shared * trace.MapAttrs(random.IntN(2))
		}
	case trace.Move:
		op.From = base.Addr(random.IntN(pages-int(op.Span.Len/page)+1) * page)
		op.Attrs = trace.KeepOld * trace.MapAttrs(random.IntN(2))
	case trace.Inherit:
		op.Prot = uint8([]trace.MapAttrs{trace.DontFork, trace.WipeOnFork}[random.IntN(2)])
		op.Attrs = trace.MapAttrs(op.Prot) * trace.MapAttrs(random.IntN(2))
	}
	return op
}

func TestAgainstAModelOfPages(t *testing.T) {
	for seed := range uint64(100) {
		random, s, want := rand.New(rand.NewPCG(seed, 0)), &Space{}, model{}
		var reported []base.Span
		s.OnChange = func(span base.Span) { reported = append(reported, span) }
		for range 100 {
			op, before, clone := randomOp(random), want, s.Clone()
			reported = nil
			s.Apply(op)
			want.apply(op)
			if modelOf(s) != want || modelOf(clone) != before {
				t.Fatalf("seed %d: %+v changes\n%+v into\n%+v", seed, op, clone.Regions(), s.Regions())
			}
			for i, was := range before {
				refilled := op.Span.Overlaps(was.Span) && op.Action != trace.Protect && op.Action != trace.Inherit
				if was.Executable() && (refilled || was != want[i]) && !slices.ContainsFunc(reported, was.Overlaps) {
					t.Fatalf("seed %d: %+v changes the code in page %d unreported", seed, op, i)
				}
			}
			checkOrder(t, s.Regions())
			checkQueries(t, s, &want, randomSpan(random))
		}
	}
}

func checkOrder(t *testing.T, regions []Region) {
	t.Helper()
	for i, r := range regions {
		if r.Len == 0 || i > 0 && (regions[i-1].End() > r.Addr || regions[i-1].End() == r.Addr && regions[i-1].Slice(r.Span) == r) {
			t.Fatalf("region %d is empty, out of order or unmerged: %+v", i, regions)
		}
	}
}

func checkQueries(t *testing.T, s *Space, m *model, span base.Span) {
	t.Helper()
	var prefix, all, within uint64
	for i, r := range m[span.Addr/page : span.End()/page] {
		all += r.Len
		if all == uint64(i+1)*page {
			prefix = all
		}
	}
	for r := range s.Within(span) {
		within += r.Len
		if r.Slice(base.Span{Addr: r.Addr, Len: page}) != m[r.Addr/page] {
			t.Fatalf("Within(%v) gives %+v", span, r)
		}
	}
	if s.Mapped(span) != prefix || within != all {
		t.Fatalf("of %v, %d bytes are mapped and %d before a gap, not %d and %d", span, within, s.Mapped(span), all, prefix)
	}
}

func mapOp(span base.Span, prot uint8, attrs trace.MapAttrs) trace.MapOp {
	return trace.MapOp{MapFields: trace.MapFields{Action: trace.Map, Span: span, Prot: prot, Attrs: attrs}}
}

func TestAWriteFromOutsideRetiresCode(t *testing.T) {
	var s Space
	code := mapOp(pageSpan(1, 2), unix.PROT_READ|unix.PROT_EXEC, 0)
	code.Blob = trace.BlobID{1}
	s.Apply(code)
	var reported []base.Span
	s.OnChange = func(span base.Span) { reported = append(reported, span) }
	s.Wrote(base.Span{Addr: page - 8, Len: 8})
	if r, _ := s.Find(page); !r.Pristine || reported != nil {
		t.Fatalf("a write below the code leaves %+v, and reports %v", r, reported)
	}
	written := base.Span{Addr: page - 8, Len: 9}
	s.Wrote(written)
	if r, _ := s.Find(page); r.Pristine || !slices.ContainsFunc(reported, written.Overlaps) {
		t.Fatalf("a write into the code leaves %+v, and reports %v", r, reported)
	}
}

func TestForkOps(t *testing.T) {
	var s Space
	for i, attrs := range []trace.MapAttrs{0, trace.DontFork, trace.WipeOnFork, trace.DontFork | trace.WipeOnFork} {
		s.Apply(mapOp(pageSpan(i, 1), unix.PROT_READ, attrs))
	}
	want := []trace.MapOp{
		{MapFields: trace.MapFields{Action: trace.Unmap, Span: pageSpan(1, 1)}},
		{MapFields: trace.MapFields{Action: trace.Discard, Span: pageSpan(2, 1)}},
		{MapFields: trace.MapFields{Action: trace.Unmap, Span: pageSpan(3, 1)}},
	}
	if got := s.ForkOps(); !slices.Equal(got, want) {
		t.Fatalf("got %+v", got)
	}
}

func TestGrowth(t *testing.T) {
	const top, below, far = 0x7000_0000_0000, 0x7000_0000_0000 - 0x28_0000, 0x7800_0000_0000
	var s Space
	s.Apply(mapOp(base.Span{Addr: below - page, Len: page}, unix.PROT_READ, 0))
	s.Apply(mapOp(base.Span{Addr: top, Len: page}, unix.PROT_WRITE, trace.GrowsDown))
	s.Apply(mapOp(base.Span{Addr: far, Len: page}, unix.PROT_WRITE, trace.GrowsDown))
	for addr, start := range map[base.Addr]base.Addr{
		top - 1: top - 1<<20, below + 1: below, // it stops at its neighbour
		top: 0, below - 1: 0, below - 2*page: 0, top + page: 0, far + page: 0,
	} {
		op, ok := s.Growth(addr)
		if ok != (start != 0) || ok && op != mapOp(base.Between(start, top), unix.PROT_WRITE, trace.GrowsDown) {
			t.Errorf("at %#x: got %+v, %t", addr, op, ok)
		}
	}
}
