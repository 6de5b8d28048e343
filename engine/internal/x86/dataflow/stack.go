package dataflow

import "github.com/ttd/ttd/engine/internal/x86"

func (s *step) push(how How) {
	s.stores(how)
	s.setWhole(Computed, x86.RSP)
}

func (s *step) pushOperand() {
	size := s.StackSize()
	s.move(s.stack(-size, size), s.rm(size))
	s.setWhole(Computed, x86.RSP)
}

func (s *step) pop() {
	size := s.StackSize()
	to := s.rm(size)
	if s.HasMem {
		to = s.memory(s.Store().Mem, size)
	}
	s.setWhole(Computed, x86.RSP)
	s.move(to, s.stack(0, size))
}

func (s *step) enter() {
	if s.Store().Size == 8 && s.StackSize() == 8 { // no nested frames
		s.move(s.stack(-8, 8), InRegister(x86.RBP, 8))
	}
	s.setWhole(Computed, x86.RSP)
	s.set(InRegister(x86.RBP, 8), Computed)
}

func (s *step) leave() {
	size := s.StackSize()
	s.move(InRegister(x86.RBP, size), Place{Memory, 0, s.Regs.Rbp, uint64(size)})
	s.setWhole(Computed, x86.RSP)
}

func (s *step) incrementCallOrPush() {
	switch s.Digit() {
	case 0, 1:
		s.set(s.rm(s.OperandSize()), Computed)
	case 2:
		s.push(Constant)
	case 6:
		s.pushOperand()
	}
}
