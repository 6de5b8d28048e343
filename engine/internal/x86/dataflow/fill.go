package dataflow

import "github.com/ttd/ttd/engine/internal/x86"

// A source is where one byte comes from.
type source struct {
	how  How
	from Place
}

// A layout gives the source of each byte of a vector result.
type layout func(i int) source

var (
	zero    = source{how: Constant}
	padding = source{how: Extended}
)

// byteOf wraps round, which makes a broadcast of a short operand.
func byteOf(p Place, i int) source { return source{Copied, p.part(uint64(i)%p.Len, 1)} }

func copyOf(p Place) layout { return func(i int) source { return byteOf(p, i) } }

func (s *step) vreg(size int) Place { return InVector(s.RegField, size) }

// vrm returns the vector or memory in ModRM.rm. Memory that is broadcast is one element long.
func (s *step) vrm(size int) Place {
	switch {
	case !s.HasMem:
		return InVector(s.RMField, size)
	case s.Broadcast:
		return s.rm(s.byW(4))
	}
	return s.rm(size)
}

// first returns the first of two source vectors, which SSE also uses as the destination.
func (s *step) first(size int) Place {
	if s.Scheme == x86.Legacy {
		return s.vreg(size)
	}
	return InVector(s.VField, size)
}

func (s *step) imm() int { return int(uint8(s.Imm())) }

func (s *step) mask() uint64 {
	if s.Mask == 0 {
		return ^uint64(0)
	}
	return s.Vectors().Mask(s.Mask)
}

// fill writes a vector result under the instruction's mask, one bit of which covers an element.
func (s *step) fill(to Place, element int, bytes layout) { s.fillUnder(s.mask(), to, element, bytes) }

// fillResult fills the vector in ModRM.reg.
func (s *step) fillResult(element int, bytes layout) { s.fill(s.vreg(s.VectorSize()), element, bytes) }

// fillScalar writes a result whose mask covers only the low element.
func (s *step) fillScalar(to Place, size int, low, rest layout) {
	s.fillUnder(s.mask()|^uint64(1), to, size, func(i int) source {
		if i < size {
			return low(i)
		}
		return rest(i)
	})
}

func (s *step) fillUnder(mask uint64, to Place, element int, bytes layout) {
	var run Write
	for i := range int(to.Len) {
		at, src := to.part(uint64(i), 1), zero
		if mask>>(i/element)&1 != 0 {
			src = bytes(i)
		} else if !s.Zeroing {
			continue
		}
		if run.To.Len > 0 && run.How == src.how && adjoins(run.To, at) && (src.how != Copied || adjoins(run.From, src.from)) {
			run.To.Len, run.From.Len = run.To.Len+1, run.From.Len+src.from.Len
			continue
		}
		s.add(run)
		run = Write{at, src.how, src.from}
	}
	s.add(run)
	s.clearAbove(to)
}

func adjoins(p, next Place) bool { return p.part(p.Len, 1) == next }

// clearAbove clears the rest of a vector register, as every scheme but SSE's does.
func (s *step) clearAbove(p Place) {
	if p.Space == Vector && s.Scheme != x86.Legacy {
		s.add(Write{To: p.part(p.Len, 64-p.Len), How: Extended})
	}
}
