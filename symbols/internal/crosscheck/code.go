// Package crosscheck holds debug information against the code that it describes.
package crosscheck

import (
	"slices"
	"sort"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
)

// place is a register, or a slot by its distance from the CFA. The zero place is nowhere.
type place = dwarfexpr.Simple

func slot(offset int64) place { return place{Kind: dwarfexpr.FromFrame, Offset: offset} }

func register(r machine.Register) place { return place{Kind: dwarfexpr.IsRegister, Register: r} }

// instruction is what one does to registers and slots.
type instruction struct {
	x86asm.Inst
	pc      uint64
	callee  string
	depth   int64 // of the stack pointer below the CFA; 0 if it is never reached
	reached []int // from which others
}

// Code is the instructions of one function.
type Code []instruction

// Decode returns nil for code that it cannot read, such as AVX. nameOf gives the function at an address.
func Decode(bytes []byte, start uint64, nameOf func(uint64) string) Code {
	var c Code
	for pc := start; len(bytes) > 0; {
		in, err := x86asm.Decode(bytes, 64)
		if err != nil {
			return nil
		}
		c = append(c, instruction{Inst: in, pc: pc})
		if target, ok := c[len(c)-1].target(); ok && in.Op == x86asm.CALL {
			c[len(c)-1].callee = nameOf(target)
		}
		bytes, pc = bytes[in.Len:], pc+uint64(in.Len)
	}
	depth := int64(8)
	for n := range c { // what no jump leads to is a case of a jump table, or padding
		if c[n].depth == 0 && (n == 0 || c[n].Op != x86asm.NOP && c[n].Op != x86asm.INT) {
			depth = max(depth, c.link(n, depth))
		}
	}
	return c
}

// at returns the number of the instruction that holds an address.
func (c Code) at(pc uint64) int {
	return sort.Search(len(c), func(n int) bool { return c[n].pc > pc }) - 1
}

// Fills reports whether an instruction before an address writes the slot at a distance from the CFA. Of unknown code any may.
func (c Code) Fills(offset int64, before uint64) bool {
	return c == nil || slices.ContainsFunc(c[:max(c.at(before), 0)], func(in instruction) bool { return in.writes(slot(offset)) })
}

// link visits all that can follow an instruction, and returns the greatest depth.
func (c Code) link(first int, depth int64) (deepest int64) {
	c[first].depth = depth
	for work := []int{first}; len(work) > 0; {
		n := work[len(work)-1]
		work, deepest = work[:len(work)-1], max(deepest, c[n].depth)
		for _, next := range c.successors(n) {
			if c[next].reached = append(c[next].reached, n); c[next].depth == 0 {
				c[next].depth, work = max(c[n].depthAfter(), 8), append(work, next)
			}
		}
	}
	return deepest
}

var neverReturning = []string{"runtime.panic", "runtime.goPanic", "runtime.gopanic", "runtime.throw"}

func (c Code) successors(n int) (next []int) {
	in := &c[n]
	if target, ok := in.target(); ok && in.Op != x86asm.CALL && c.at(target) >= 0 && c[c.at(target)].pc == target {
		next = append(next, c.at(target))
	}
	ends := slices.ContainsFunc(neverReturning, func(prefix string) bool { return strings.HasPrefix(in.callee, prefix) })
	if n+1 < len(c) && !ends && in.Op != x86asm.JMP && in.Op != x86asm.RET {
		next = append(next, n+1)
	}
	return next
}

func (in *instruction) target() (uint64, bool) {
	distance, ok := in.Args[0].(x86asm.Rel)
	return in.pc + uint64(in.Len) + uint64(distance), ok
}

func (in *instruction) depthAfter() int64 {
	by, _ := in.Args[1].(x86asm.Imm)
	switch movesSP := in.Args[0] == x86asm.RSP; {
	case in.Op == x86asm.PUSH:
		return in.depth + 8
	case in.Op == x86asm.POP:
		return in.depth - 8
	case in.Op == x86asm.SUB && movesSP:
		return in.depth + int64(by)
	case in.Op == x86asm.ADD && movesSP:
		return in.depth - int64(by)
	}
	return in.depth
}

// operand returns the place of argument n.
func (in *instruction) operand(n int) place {
	switch arg := in.Args[n].(type) {
	case x86asm.Mem:
		if arg.Base == x86asm.RSP && arg.Index == 0 {
			return slot(arg.Disp - in.depth)
		}
	case x86asm.Reg:
		switch {
		case arg >= x86asm.X0 && arg <= x86asm.X15:
			return register(machine.XMM0 + machine.Register(arg-x86asm.X0))
		case arg >= x86asm.SPB && arg <= x86asm.R15: // these come in rows of sixteen, after four with no number of their own
			return register(machine.Encoded[(arg-x86asm.AH)%16])
		case arg >= x86asm.AL && arg <= x86asm.BH:
			return register(machine.Encoded[(arg-x86asm.AL)%4])
		}
	}
	return place{}
}

var (
	copying = []x86asm.Op{x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.MOVSS, x86asm.MOVSD_XMM, x86asm.MOVUPS, x86asm.MOVQ, x86asm.MOVD}
	reading = []x86asm.Op{x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.UCOMISS, x86asm.UCOMISD, x86asm.PUSH, x86asm.JMP, x86asm.NOP}
	// unnamed has the registers that an instruction writes without naming them first.
	unnamed = map[x86asm.Op][]machine.Register{
		x86asm.MUL: {machine.RAX, machine.RDX}, x86asm.DIV: {machine.RAX, machine.RDX}, x86asm.IDIV: {machine.RAX, machine.RDX},
		x86asm.CQO: {machine.RDX}, x86asm.CDQ: {machine.RDX}, x86asm.CMPXCHG: {machine.RAX},
		x86asm.MOVSQ: {machine.RCX, machine.RSI, machine.RDI}, x86asm.STOSQ: {machine.RCX, machine.RDI},
	}
)

// writes reports whether the instruction changes a place.
func (in *instruction) writes(p place) bool {
	op, to := in.Op, in.operand(0)
	if op == x86asm.IMUL && in.Args[1] == nil {
		op = x86asm.MUL
	}
	switch implied, isImplied := unnamed[op]; {
	case op == x86asm.CALL: // a write barrier keeps the registers
		return p.Kind == dwarfexpr.IsRegister && (p.Register == machine.R11 || !strings.HasPrefix(in.callee, "runtime.gcWriteBarrier"))
	case isImplied:
		return p.Kind == dwarfexpr.IsRegister && slices.Contains(implied, p.Register)
	case slices.Contains(reading, op):
		return false
	case to.Kind == dwarfexpr.FromFrame:
		return p.Kind == to.Kind && p.Offset >= to.Offset && p.Offset < to.Offset+int64(in.MemBytes)
	}
	return p != place{} && (p == to || (op == x86asm.XCHG || op == x86asm.XADD) && p == in.operand(1))
}

// source returns where the value was that a place has after the instruction, or nowhere if it is new.
func (in *instruction) source(p place) place {
	if !in.writes(p) {
		return p
	} else if slices.Contains(copying, in.Op) && in.operand(0) == p {
		return in.operand(1)
	}
	return place{}
}
