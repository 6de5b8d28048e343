package dataflow

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Access is an address that an instruction uses, and the registers that it is made from.
type Access struct {
	Addr        base.Addr // of the first element, for a string
	Base, Index x86.Reg   // x86.NoReg if absent
	Partial     bool      // Addr lacks an index vector, a bit offset or the short displacement of an EVEX load
}

// Accesses lists the memory operands of an instruction, the explicit one first, then those of strings and the stack.
// A fault's address is at or just after one of them.
func Accesses(in *x86.Inst, state State) (list []Access) {
	s := &step{Inst: in, State: state}
	add := func(m x86.Mem) { list = append(list, Access{m.Address(s.next(), s.Regs), m.Base, m.Index, false}) }
	store := in.Store()
	if in.HasMem && in.Op != 0x8d && (in.Scheme != x86.Legacy || in.Op < 0x118 || in.Op > 0x11f) { // not lea, a prefetch or a nop
		m := in.ScaledMem(0)
		if store.Kind != x86.NoStore && (in.Scheme == x86.EVEX || in.Op == 0x8f) {
			m = store.Mem
		}
		add(m)
		list[0].Partial = in.VSIB || in.Op&^0x18 == 0x1a3 || store.Kind == x86.NoStore && m != in.Mem
	}
	onStack := func(r x86.Reg) x86.Mem { return x86.Mem{Base: r, Index: x86.NoReg} }
	atRDI := x86.Mem{Base: x86.RDI, Index: x86.NoReg, Addr32: in.Mem.Addr32}
	switch op := in.Op; {
	case op&^3 == 0xa0:
		list = append(list, Access{base.Addr(s.absolute().At), x86.NoReg, x86.NoReg, false})
	case op&^3 == 0xa4: // movs, cmps
		add(in.Implicit(x86.RSI))
		add(atRDI)
	case op&^1 == 0xac:
		add(in.Implicit(x86.RSI))
	case op&^1 == 0xae:
		add(atRDI)
	case op == 0xd7:
		add(in.Implicit(x86.RBX))
	case op == 0xc9:
		add(onStack(x86.RBP))
	case op&^7 == 0x58 || op == 0x8f || op == 0x9d || in.Flow == x86.Return:
		add(onStack(x86.RSP))
	case store.Kind != x86.NoStore && (!in.HasMem || in.Scheme == x86.Legacy && store.Mem != in.Mem):
		add(store.Mem)
	}
	return list
}

// Target returns the place that holds the destination of an indirect jump, an indirect call or a return.
func Target(in *x86.Inst, state State) (p Place, ok bool) {
	s := &step{Inst: in, State: state}
	switch in.Flow {
	case x86.IndirectJump, x86.IndirectCall:
		return s.rm(8), true
	case x86.Return:
		return s.stack(0, 8), true
	}
	return Place{}, false
}
