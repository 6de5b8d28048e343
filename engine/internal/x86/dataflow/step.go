package dataflow

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// A step gathers the effect of one instruction.
type step struct {
	*x86.Inst
	State
	effect Effect
}

// A model adds an instruction's writes to the step.
type model func(s *step)

func (s *step) next() base.Addr { return s.PC + base.Addr(s.Len) }

func (s *step) memory(m x86.Mem, size int) Place {
	return Place{Memory, 0, uint64(m.Address(s.next(), s.Regs)), uint64(size)}
}

func (s *step) stack(offset, size int) Place {
	return Place{Memory, 0, s.Regs.Rsp + uint64(offset), uint64(size)}
}

// general returns the register that an encoding's number names at a size.
func (s *step) general(n uint8, size int) Place {
	if size == 1 && n&^3 == 4 && !s.HasREX && s.Scheme == x86.Legacy { // ah, ch, dh, bh
		return Place{General, n - 4, 1, 1}
	}
	return InRegister(x86.Reg(n&15), size)
}

func (s *step) reg(size int) Place { return s.general(s.RegField, size) }

func (s *step) rm(size int) Place {
	if s.HasMem {
		return s.memory(s.ScaledMem(size), size)
	}
	return s.general(s.RMField, size)
}

// size returns the operand size of an opcode whose low bit chooses between a byte and the full size.
func (s *step) size() int {
	if s.Op&1 == 0 {
		return 1
	}
	return s.OperandSize()
}

// byW returns a size, doubled if W is set.
func (s *step) byW(size int) int {
	if s.W {
		return 2 * size
	}
	return size
}

// read returns the bytes of a place before the instruction.
func (s *step) read(p Place) (data []byte, ok bool) {
	switch {
	case p.Space == General:
		return binary.LittleEndian.AppendUint64(nil, *s.Regs.At(x86.Reg(p.Reg)))[p.At:][:p.Len], true
	case p.Space == Vector:
		return s.Vectors().ZMM(p.Reg)[p.At:][:p.Len], true
	case s.Memory == nil:
		return nil, false
	}
	data = make([]byte, p.Len)
	_, err := s.Memory.ReadMemory(base.Addr(p.At), data)
	return data, err == nil
}

// add records a write. In a general register it replaces the bytes of earlier ones, as when pop rsp loads what it has raised.
func (s *step) add(w Write) {
	if w.To.Len == 0 {
		return
	}
	if w.To.Space == General {
		s.forget(w.To)
	}
	if w.How != Copied || w.To != w.From || w.To.Space == Memory {
		s.effect = append(s.effect, w)
	}
}

func (s *step) forget(p Place) {
	var kept Effect
	for _, w := range s.effect {
		one := Effect{w}
		if w.To.intersect(p).Len == 0 {
			kept = append(kept, w)
			continue
		}
		kept = append(kept, one.Sources(Place{General, p.Reg, 0, p.At})...)
		kept = append(kept, one.Sources(p.part(p.Len, 8))...)
	}
	s.effect = kept
}

// widened returns all that a write to an integer operand changes: 32 bits of a register clear the rest.
func widened(p Place) Place {
	if p.Space == General && p.Len == 4 {
		p.Len = 8
	}
	return p
}

func (s *step) set(to Place, how How) { s.add(Write{To: widened(to), How: how}) }

func (s *step) setWhole(how How, regs ...x86.Reg) {
	for _, r := range regs {
		s.set(InRegister(r, 8), how)
	}
}

// move copies an integer operand to one that is at least as long.
func (s *step) move(to, from Place) {
	s.add(Write{to.part(0, from.Len), Copied, from})
	s.add(Write{To: to.part(from.Len, widened(to).Len-from.Len), How: Extended})
}

// stores gives one source to all the memory that the instruction writes.
func (s *step) stores(how How) {
	for _, span := range s.Writes(s.PC, s.Regs, s.Vectors) {
		s.add(Write{To: InMemory(span), How: how})
	}
}

func (s *step) anything() {
	for r := range x86.NoReg {
		s.setWhole(NotModelled, r)
	}
	for n := range uint8(32) {
		s.add(Write{To: InVector(n, 64)})
	}
}

func nothing(*step) {}

// A row gives the model of some opcodes.
type row struct {
	ops   []x86.Op
	model model
}

func ops(list ...x86.Op) []x86.Op { return list }

func opRange(first, last x86.Op) (list []x86.Op) {
	for op := first; op <= last; op++ {
		list = append(list, op)
	}
	return list
}

// byOp indexes the rows for maps 0 to 3. Later rows replace earlier ones.
func byOp(rows []row) (t [0x400]model) {
	for _, r := range rows {
		for _, op := range r.ops {
			t[op] = r.model
		}
	}
	return t
}
