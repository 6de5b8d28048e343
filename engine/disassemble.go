package engine

import (
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/disasm"
)

// Instruction is one line of disassembly.
type Instruction struct {
	PC     Addr
	Len    int
	Text   string
	Target Addr // of a direct jump or call, else zero
	Call   bool
	Return bool
	Jump   bool // of any kind, conditional or indirect too
}

// Disassemble decodes the instruction at the start of code. symbol names an address, and may be nil.
func Disassemble(code []byte, pc Addr, att bool, symbol func(addr uint64) (name string, start uint64)) Instruction {
	out := Instruction{PC: pc}
	out.Text, out.Len = disasm.Text(code, uint64(pc), att, symbol)
	var in x86.Inst
	if x86.Decode(code, &in) != nil {
		return out
	}
	direct := in.Flow == x86.Jump || in.Flow == x86.Branch || in.Flow == x86.CountBranch
	if direct || in.Flow == x86.Call {
		out.Target = in.Target(pc)
	}
	out.Call = in.Flow == x86.Call || in.Flow == x86.IndirectCall
	out.Return = in.Flow == x86.Return
	out.Jump = direct || in.Flow == x86.IndirectJump
	return out
}
