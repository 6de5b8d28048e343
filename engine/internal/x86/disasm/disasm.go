// Package disasm turns one instruction into text, worded as objdump words it.
//
// Package x86 finds the instruction's length and memory operand. The mnemonic and the other operands come from a table
// here for what x86asm lacks or misreads, and otherwise from x86asm. What neither knows is shown as its bytes.
package disasm

import (
	"fmt"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Text describes the instruction at the start of code, in Intel syntax or AT&T's. The length is 0 only if code is empty.
// Symbol, which may be nil, names the targets of transfers and of RIP-relative operands; it returns "" for no name.
func Text(code []byte, pc uint64, att bool, symbol func(addr uint64) (name string, base uint64)) (text string, length int) {
	if len(code) == 0 {
		return "", 0
	}
	in := instruction{pc: base.Addr(pc)}
	if x86.Decode(code, &in.Inst) != nil {
		return asBytes(code[:1]), 1
	}
	if !in.readOwn() && !in.readByLibrary() {
		return asBytes(code[:in.Len]), int(in.Len)
	}
	if att {
		text = in.att()
	} else {
		text = in.intel()
	}
	switch {
	case in.isDirect():
		text += label(uint64(in.Target(in.pc)), symbol)
	case in.Mem.RIP:
		addr := uint64(in.RIPTarget(in.pc))
		text += fmt.Sprintf("  # %#x%s", addr, label(addr, symbol))
	}
	return text, int(in.Len)
}

func asBytes(code []byte) string { return fmt.Sprintf("(bytes % x)", code) }

func label(addr uint64, symbol func(uint64) (string, uint64)) string {
	if symbol == nil {
		return ""
	}
	switch name, start := symbol(addr); {
	case name == "":
		return ""
	case addr == start:
		return " <" + name + ">"
	default:
		return fmt.Sprintf(" <%s%+#x>", name, int64(addr-start))
	}
}

// An instruction is read once and can be written in either syntax.
type instruction struct {
	x86.Inst
	pc       base.Addr
	name     string    // Intel's
	operands []operand // in Intel's order
	rounding string    // such as {rn-sae}
}

type operandKind uint8

const (
	general operandKind = iota // a general register
	special                    // any other register
	memory
	immediate
	address // the target of a direct transfer
)

type operand struct {
	kind  operandKind
	name  string // of a register, or of the index vector in memory
	size  int    // of memory or a general register; 0 if it has none
	value uint64 // an immediate, an address or a displacement
	count int    // how many times memory is broadcast
}

func (in *instruction) isDirect() bool { return in.Flow >= x86.Jump && in.Flow <= x86.Call }

func (in *instruction) isIndirect() bool {
	return in.Flow == x86.IndirectJump || in.Flow == x86.IndirectCall
}

// memoryOperand returns the operand that is in memory, or nil.
func (in *instruction) memoryOperand() *operand {
	for i := range in.operands {
		if in.operands[i].kind == memory {
			return &in.operands[i]
		}
	}
	return nil
}
