package engine

import (
	"go/token"

	"github.com/ttd/ttd/engine/internal/term"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Branch is an instruction that transfers control.
type Branch struct {
	PC, Next                  Addr
	Call, Return, Conditional bool
	Target                    Addr  // of a direct jump or call, else zero
	To                        *Term // where a jump or call of either kind leads, or nil if a term cannot say
}

// Branches lists those in some code that starts at pc, up to the first bytes that are no instruction.
func Branches(code []byte, pc Addr) (all []Branch) {
	var in x86.Inst
	for ; x86.Decode(code, &in) == nil; code, pc = code[in.Len:], pc+Addr(in.Len) {
		b := Branch{PC: pc, Next: pc + Addr(in.Len), Call: in.Flow == x86.Call || in.Flow == x86.IndirectCall}
		switch in.Flow {
		case x86.Return:
			b.Return = true
		case x86.Call, x86.Jump, x86.Branch, x86.CountBranch:
			b.Target, b.Conditional = in.Target(pc), in.Flow == x86.Branch || in.Flow == x86.CountBranch
			b.To = term.Number(uint64(b.Target))
		case x86.IndirectCall, x86.IndirectJump:
			b.To = operandTerm(&in, b.Next)
		default:
			continue
		}
		all = append(all, b)
	}
	return all
}

func operandTerm(in *x86.Inst, next Addr) *Term {
	m := in.Mem
	address := term.Number(uint64(int64(m.Disp)))
	switch {
	case !in.HasMem:
		return term.Reg(in.RM)
	case m.Addr32 || m.Segment != x86.Flat:
		return nil
	case m.RIP:
		return term.Number(uint64(next) + address.Number).Word()
	}
	if m.Base != x86.NoReg {
		address = term.Reg(m.Base).Plus(int64(m.Disp))
	}
	if m.Index != x86.NoReg {
		address = address.Do(token.ADD, term.Reg(m.Index).Do(token.SHL, term.Number(uint64(m.Shift))))
	}
	return address.Word()
}
