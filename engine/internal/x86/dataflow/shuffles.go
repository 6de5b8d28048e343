package dataflow

import "github.com/ttd/ttd/engine/internal/x86"

// Most shuffles work within each 16-byte lane. For byte i, i&^15 is the start of its lane and i&15 its place there.

func (s *step) sources() [2]Place { return [2]Place{s.first(s.VectorSize()), s.vrm(s.VectorSize())} }

func (s *step) unpack() {
	var element, half int
	switch s.Op {
	case 0x114, 0x115:
		element, half = 4<<(s.Prefix&1), int(s.Op&1)*8
	case 0x16c, 0x16d:
		element, half = 8, int(s.Op&1)*8
	default:
		element, half = 1<<(s.Op&3), int(s.Op&8)
	}
	from := s.sources()
	s.fillResult(element, func(i int) source {
		n := i & 15 / element
		return byteOf(from[n&1], i&^15+half+n/2*element+i%element)
	})
}

// choice returns the nth two bits of the immediate, wrapping round.
func (s *step) choice(n int) int { return s.imm() >> (n & 3 * 2) & 3 }

// shuffleIntegers is pshufd, pshuflw and pshufhw.
func (s *step) shuffleIntegers() {
	from := s.vrm(s.VectorSize())
	if s.Prefix == x86.Prefix66 {
		s.fillResult(4, func(i int) source { return byteOf(from, i&^15+s.choice(i/4)*4+i&3) })
		return
	}
	s.fillResult(2, func(i int) source {
		if (i&8 != 0) != (s.Prefix == x86.PrefixF3) {
			return byteOf(from, i)
		}
		return byteOf(from, i&^7+s.choice(i/2)*2+i&1)
	})
}

func (s *step) shuffleFloats() {
	from := s.sources()
	if s.Prefix == x86.Prefix66 {
		s.fillResult(8, func(i int) source { return byteOf(from[i/8&1], i&^15+s.imm()>>(i/8)&1*8+i&7) })
	} else {
		s.fillResult(4, func(i int) source { return byteOf(from[i/8&1], i&^15+s.choice(i/4)*4+i&3) })
	}
}

func (s *step) shuffleBytes() {
	from := s.sources()
	control, ok := s.read(from[1])
	if !ok || s.Broadcast {
		s.result(s.RegField, NotModelled)
		return
	}
	s.fillResult(1, func(i int) source {
		if control[i]&0x80 != 0 {
			return zero
		}
		return byteOf(from[0], i&^15+int(control[i]&15))
	})
}

func (s *step) align() {
	from := s.sources()
	s.fillResult(1, func(i int) source {
		if at := i&15 + s.imm(); at < 32 {
			return byteOf(from[1-at/16], i&^15+at&15)
		}
		return zero
	})
}

func (s *step) permuteQuads() {
	from := s.vrm(s.VectorSize())
	s.fillResult(8, func(i int) source { return byteOf(from, i&^31+s.choice(i/8)*8+i&7) })
}

func (s *step) permuteLanes() {
	from := s.sources()
	s.fillResult(16, func(i int) source {
		control := s.imm() >> (i / 16 * 4)
		if control&8 != 0 {
			return zero
		}
		return byteOf(from[control>>1&1], control&1*16+i&15)
	})
}

func (s *step) blend() {
	from, element := s.sources(), map[x86.Op]int{0x302: 4, 0x30c: 4, 0x30d: 8, 0x30e: 2}[s.Op]
	s.fillResult(element, func(i int) source { return byteOf(from[s.imm()>>(i/element&7)&1], i) })
}

// shift is the shifts by an immediate, of which psrldq and pslldq move whole bytes.
func (s *step) shift() {
	const bytesRight, bytesLeft = 3, 7
	to, by := s.VField, s.imm()
	if s.Scheme == x86.Legacy {
		to = s.RMField
	}
	if s.Op != 0x173 || s.Digit() != bytesRight && s.Digit() != bytesLeft {
		s.result(to, Computed)
		return
	}
	if s.Digit() == bytesLeft {
		by = -by
	}
	from := s.vrm(s.VectorSize())
	s.fill(InVector(to, s.VectorSize()), 1, func(i int) source {
		if at := i&15 + by; at < 0 || at > 15 {
			return zero
		}
		return byteOf(from, i+by)
	})
}
