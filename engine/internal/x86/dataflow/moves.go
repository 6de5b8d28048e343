package dataflow

import "github.com/ttd/ttd/engine/internal/x86"

// moveElement returns the element size that a whole-vector move is masked by.
func (s *step) moveElement() int {
	if s.Prefix == x86.PrefixF2 {
		return s.byW(1)
	}
	return s.byW(4)
}

func (s *step) load() { s.fillResult(s.moveElement(), copyOf(s.vrm(s.VectorSize()))) }

func (s *step) store() {
	s.fill(s.vrm(s.VectorSize()), s.moveElement(), copyOf(s.vreg(s.VectorSize())))
}

func (s *step) loadOrSpreadMask() {
	if s.Prefix == x86.PrefixF3 {
		s.result(s.RegField, NotModelled)
	} else {
		s.load()
	}
}

// moveWholeOrScalar is movups, movupd, movss, movsd and their non-temporal forms.
func (s *step) moveWholeOrScalar() {
	loads, size := s.Op&1 == 0, 4<<(s.Prefix&1)
	switch {
	case s.Prefix < x86.PrefixF3 && loads:
		s.load()
	case s.Prefix < x86.PrefixF3:
		s.store()
	case s.HasMem && loads:
		s.fillScalar(s.vreg(16), size, copyOf(s.rm(size)), func(int) source { return padding })
	case s.HasMem:
		s.fill(s.rm(size), size, copyOf(s.vreg(size)))
	case loads:
		s.fillScalar(s.vreg(16), size, copyOf(s.vrm(size)), copyOf(s.first(16)))
	case s.Scheme == x86.Legacy:
		s.fill(s.vrm(size), size, copyOf(s.vreg(size)))
	default:
		s.fillScalar(s.vrm(16), size, copyOf(s.vreg(size)), copyOf(s.first(16)))
	}
}

// loadHalfOrDuplicate is movlps, movhps, movhlps, movlhps and their double forms, and movsldup, movshdup and movddup.
func (s *step) loadHalfOrDuplicate() {
	high, size := int(s.Op>>2&1), s.VectorSize()
	switch {
	case s.Prefix == x86.PrefixF3:
		from := s.vrm(size)
		s.fillResult(4, func(i int) source { return byteOf(from, i&^4|high<<2) })
	case s.Prefix == x86.PrefixF2:
		if size == 16 {
			size = 8
		}
		from := s.vrm(size)
		s.fillResult(8, func(i int) source { return byteOf(from, i&^8) })
	case high == 0 && !s.HasMem:
		s.replace(16, 0, s.vrm(16).part(8, 8), 1)
	default:
		s.replace(16, 8*high, s.vrm(8), 1)
	}
}

// replace makes the result from the first source, with some of its bytes replaced.
func (s *step) replace(size, at int, with Place, element int) {
	s.fill(s.vreg(size), element, func(i int) source {
		if i >= at && i < at+int(with.Len) {
			return byteOf(with, i-at)
		}
		return byteOf(s.first(size), i)
	})
}

// moveLow copies to the bottom of a vector and clears the rest.
func (s *step) moveLow(to, from Place) {
	s.fillScalar(to, int(from.Len), copyOf(from), func(int) source { return padding })
}

func (s *step) storeLowOrLoadQuad() {
	if s.Prefix == x86.PrefixF3 {
		s.moveLow(s.vreg(16), s.vrm(s.quadSize()))
	} else {
		s.move(s.rm(s.byW(4)), s.vreg(s.byW(4)))
	}
}

// quadSize allows for EVEX, in which the opcodes of movq without W are movd.
func (s *step) quadSize() int {
	if s.Scheme == x86.EVEX {
		return s.byW(4)
	}
	return 8
}

func (s *step) storeQuad() {
	switch size := s.quadSize(); {
	case s.Prefix == x86.PrefixF3: // from MMX
		s.result(s.RegField, NotModelled)
	case s.Prefix == x86.PrefixF2: // to MMX
	case s.HasMem:
		s.move(s.rm(size), s.vreg(size))
	default:
		s.moveLow(s.vrm(16), s.vreg(size))
	}
}

// storeSelected is maskmovdqu, vmaskmov and vpmaskmov.
func (s *step) storeSelected() {
	start := s.memory(s.Store().Mem, 0)
	for _, span := range s.Writes(s.PC, s.Regs, s.Vectors) {
		to := InMemory(span)
		s.add(Write{to, Copied, s.vreg(0).part(to.At-start.At, to.Len)})
	}
}

func (s *step) loadSelected() {
	size, element := s.VectorSize(), 4<<(s.Op&1)
	switch {
	case s.Scheme == x86.EVEX && s.Op == 0x22d: // vscalef has these opcodes there
		s.scalar(s.byW(4), s.first(16))
		return
	case s.Scheme == x86.EVEX:
		s.result(s.RegField, Computed)
		return
	case s.Op == 0x28c:
		element = s.byW(4)
	}
	mask, from := x86.SignBits(s.Vectors().ZMM(s.VField), element), s.vrm(size)
	s.fillResult(element, func(i int) source {
		if mask>>(i/element)&1 == 0 {
			return zero
		}
		return byteOf(from, i)
	})
}

func (s *step) broadcast() {
	switch s.Op {
	case 0x278, 0x279:
		size := 1 << (s.Op & 1)
		s.fillResult(size, copyOf(s.vrm(size)))
	case 0x27a, 0x27b:
		size := 1 << (s.Op & 1)
		s.fillResult(size, copyOf(s.rm(size)))
	case 0x27c:
		s.fillResult(s.byW(4), copyOf(s.rm(s.byW(4))))
	default:
		s.fillResult(s.byW(4), copyOf(s.vrm(4<<(s.Op&3))))
	}
}

// integerElement returns the size that pinsr, pextr or extractps moves.
func (s *step) integerElement() int {
	switch s.Op {
	case 0x314, 0x320:
		return 1
	case 0x1c4, 0x1c5, 0x315:
		return 2
	case 0x317:
		return 4
	}
	return s.byW(4)
}

func (s *step) insertInteger() {
	size := s.integerElement()
	from := InRegister(s.RM, size)
	if s.HasMem {
		from = s.rm(size)
	}
	s.replace(16, s.imm()*size%16, from, 1)
}

func (s *step) extractInteger() {
	size := s.integerElement()
	to, from := s.rm(8), s.vreg(16)
	if s.Op == 0x1c5 {
		to, from = s.reg(8), s.vrm(16)
	} else if s.HasMem {
		to = s.rm(size)
	}
	s.move(to, from.part(uint64(s.imm()*size%16), uint64(size)))
}

func (s *step) insertFloat() {
	from, imm := s.vrm(4), s.imm()
	if !s.HasMem {
		from = from.part(uint64(imm>>6*4), 4)
	}
	s.fill(s.vreg(16), 4, func(i int) source {
		switch {
		case imm>>(i/4)&1 != 0:
			return zero
		case i/4 == imm>>4&3:
			return byteOf(from, i)
		}
		return byteOf(s.first(16), i)
	})
}

// partSize returns the size that vinsert or vextract moves.
func (s *step) partSize() int { return 16 << (s.Op >> 1 & 1) }

func (s *step) insertPart() {
	s.replace(s.VectorSize(), s.imm()*s.partSize()%s.VectorSize(), s.vrm(s.partSize()), s.byW(4))
}

func (s *step) extractPart() {
	size := s.partSize()
	s.fill(s.vrm(size), s.byW(4), copyOf(s.vreg(0).part(uint64(s.imm()*size%s.VectorSize()), uint64(size))))
}

// widen is pmovsx and pmovzx.
func (s *step) widen() {
	sizes := [...]struct{ from, to int }{{1, 2}, {1, 4}, {1, 8}, {2, 4}, {2, 8}, {4, 8}}[s.Op&7]
	from := s.vrm(s.VectorSize() / sizes.to * sizes.from)
	s.fillResult(sizes.to, func(i int) source {
		if i%sizes.to >= sizes.from {
			return padding
		}
		return byteOf(from, i/sizes.to*sizes.from+i%sizes.to)
	})
}
