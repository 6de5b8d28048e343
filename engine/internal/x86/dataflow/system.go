package dataflow

import "github.com/ttd/ttd/engine/internal/x86"

func (s *step) query() {
	switch s.Query {
	case x86.CPUID:
		s.setWhole(Outside, x86.RAX, x86.RBX, x86.RCX, x86.RDX)
	case x86.RDTSCP:
		s.setWhole(Outside, x86.RAX, x86.RCX, x86.RDX)
	case x86.RDRAND, x86.RDSEED:
		s.set(s.rm(s.OperandSize()), Outside)
	case x86.RDPID:
		s.set(s.rm(8), Outside)
	case x86.LSL: // it keeps the destination if it fails
		s.set(s.reg(s.OperandSize()), NotModelled)
	default:
		s.setWhole(Outside, x86.RAX, x86.RDX)
	}
}

func (s *step) systemRegister() {
	if !s.HasMem {
		s.set(s.rm(8), NotModelled)
	}
}

func (s *step) systemGroup() {
	const smsw = 4
	if s.Digit() == smsw {
		s.systemRegister()
	} else if !s.HasMem {
		s.setWhole(NotModelled, x86.RAX, x86.RCX, x86.RDX)
	}
}

func (s *step) x87Status() {
	if s.ModRM == 0xe0 { // fnstsw ax
		s.set(accumulator(2), NotModelled)
	}
}

// Each component of an xsave area that is at the same offset on every machine holds 16 bytes of the first 16 vectors.
var savedVectors = []struct{ bit, areaAt, vectorAt uint64 }{{1 << 1, 160, 0}, {1 << 2, 576, 16}}

const (
	sseComponent = 1 << 1
	headerAt     = 512
)

// saveOrRestore follows the xmm and ymm registers through the area where the dynamic linker keeps a call's arguments.
func (s *step) saveOrRestore() {
	const fxsave, fxrstor, xsave, xrstor = 0, 1, 4, 5
	switch digit := s.Digit(); {
	case !s.HasMem:
		if s.Prefix == x86.PrefixF3 && digit < 2 { // rdfsbase, rdgsbase
			s.systemRegister()
		}
	case digit == fxsave || digit == xsave:
		s.save()
	case digit == fxrstor:
		s.restore(sseComponent, sseComponent)
	case digit == xrstor:
		header, ok := s.read(s.rm(0).part(headerAt, 1))
		if !ok {
			s.anything()
			return
		}
		requested := s.Regs.Rax & x86.CPU{}.XCR0()
		s.restore(requested, uint64(header[0]))
		s.restoreAVX512(requested)
	}
}

func (s *step) save() {
	area := s.rm(0)
	for _, span := range s.Writes(s.PC, s.Regs, s.Vectors) {
		rest := InMemory(span)
		for _, c := range savedVectors {
			for n := range uint8(16) {
				if slot := area.part(c.areaAt+16*uint64(n), 16); rest.intersect(slot) == slot {
					s.add(Write{To: rest.part(0, slot.At-rest.At)})
					s.add(Write{slot, Copied, Place{Vector, n, c.vectorAt, 16}})
					rest = slot.part(16, uint64(span.End())-slot.At-16)
				}
			}
		}
		s.add(Write{To: rest})
	}
}

func (s *step) restore(requested, saved uint64) {
	for _, c := range savedVectors {
		for n := range uint8(16) {
			to := Place{Vector, n, c.vectorAt, 16}
			if requested&saved&c.bit != 0 {
				s.add(Write{to, Copied, s.rm(0).part(c.areaAt+16*uint64(n), 16)})
			} else if requested&c.bit != 0 {
				s.add(Write{To: to, How: Constant})
			}
		}
	}
}

func (s *step) restoreAVX512(requested uint64) {
	const upperHalves, moreVectors = 1 << 6, 1 << 7
	for n := range uint8(16) {
		if requested&upperHalves != 0 {
			s.add(Write{To: Place{Vector, n, 32, 32}})
		}
		if requested&moreVectors != 0 {
			s.add(Write{To: InVector(16+n, 64)})
		}
	}
}
