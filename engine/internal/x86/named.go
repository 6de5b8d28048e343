package x86

import "iter"

// General yields the registers that debuggers list, by gdb's names and in its order.
func (r Regs) General() iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		for _, reg := range [...]Reg{RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15} {
			if !yield(reg.Name(8), *r.At(reg)) {
				return
			}
		}
		_ = yield("rip", r.Rip) && yield("eflags", r.Eflags) && yield("fs_base", r.FSBase) && yield("gs_base", r.GSBase)
	}
}
