package x86

import "github.com/ttd/ttd/engine/internal/base"

// groupFlows gives the flow of opcode ff by its digit.
var groupFlows = [8]Flow{2: IndirectCall, 3: Unsupported, 4: IndirectJump, 5: Unsupported}

// classify sets Flow and the fields that go with it.
func (in *Inst) classify() {
	in.Flow = flows[in.Op]
	if in.Flow == depends {
		in.Flow = in.dependentFlow()
	}
	switch in.Flow {
	case Branch:
		in.Cond, in.Rel = Cond(in.Op&15), int32(in.Imm())
	case Jump, CountBranch, Call:
		in.Rel = int32(in.Imm())
	case Return:
		in.Rel = int32(uint16(in.Imm()))
	case IndirectJump, IndirectCall:
	default:
		return
	}
	if in.StackSize() == 2 { // AMD and Intel disagree on what a 16-bit transfer does
		in.Flow = Unsupported
	}
}

func (in *Inst) dependentFlow() Flow {
	switch in.Op {
	case 0xff:
		return groupFlows[in.Digit()]
	case 0xc7:
		if in.ModRM == 0xf8 { // xbegin
			return Unsupported
		}
	case iret:
		if in.W {
			return Return
		}
		return Unsupported
	case 0xcd:
		switch uint8(in.Imm()) {
		case 3, 4:
			return Trap
		case 0x80:
			return Unsupported
		}
	}
	in.Query = in.queryKind()
	if in.Query != 0 {
		return Query
	}
	return Plain
}

func (in *Inst) queryKind() QueryKind {
	switch op, random := in.Op, in.Op == 0x1c7 && !in.HasMem; {
	case op == 0x1a2:
		return CPUID
	case op == 0x131:
		return RDTSC
	case op == 0x103:
		return LSL
	case op == 0x101 && in.ModRM == 0xf9:
		return RDTSCP
	case op == 0x101 && in.ModRM == 0xd0:
		return XGETBV
	case op == 0x101 && in.ModRM == 0xfd:
		return RDPRU
	case random && in.Digit() == 6 && in.Prefix <= Prefix66:
		return RDRAND
	case random && in.Digit() == 7 && in.Prefix <= Prefix66:
		return RDSEED
	case random && in.Digit() == 7 && in.Prefix == PrefixF3:
		return RDPID
	}
	return 0
}

const iret = 0xcf

// IsIret reports whether it is the return that also loads the flags and rsp.
func (in *Inst) IsIret() bool { return in.Flow == Return && in.Op == iret }

// Target returns where a direct transfer at pc leads.
func (in *Inst) Target(pc base.Addr) base.Addr { return pc + base.Addr(in.Len) + base.Addr(in.Rel) }

// Ticks reports whether running the instruction at pc is a tick: a transfer that is indirect
// or whose target is not above pc, taken or not.
func (in *Inst) Ticks(pc base.Addr) bool {
	switch in.Flow {
	case IndirectJump, IndirectCall, Return:
		return true
	case Jump, Branch, CountBranch, Call:
		return in.Target(pc) <= pc
	}
	return false
}

// Holds reports whether the condition is true under the flags.
func (c Cond) Holds(eflags uint64) bool {
	less := (eflags&flagSign != 0) != (eflags&flagOverflow != 0)
	tested := [...]uint64{flagOverflow, flagCarry, flagZero, flagCarry | flagZero, flagSign, flagParity, 0, flagZero}
	return (eflags&tested[c>>1] != 0 || c >= Less && less) != (c&1 != 0)
}

// IsRep reports whether it is a string instruction with a rep or repne prefix.
func (in *Inst) IsRep() bool {
	op := in.Op
	return in.Prefix >= PrefixF3 && (op&^3 == 0x6c || op&^3 == 0xa4 || op >= 0xaa && op <= 0xaf)
}

// SetsSegmentBase reports whether it can change the base of fs or gs.
func (in *Inst) SetsSegmentBase() bool {
	if in.Scheme != Legacy {
		return false
	}
	switch in.Op {
	case 0x8e: // mov to a segment register
		return in.Digit() == 4 || in.Digit() == 5
	case 0x1a1, 0x1a9, 0x1b4, 0x1b5: // pop fs, pop gs, lfs, lgs
		return true
	case 0x1ae: // wrfsbase, wrgsbase
		return in.Prefix == PrefixF3 && !in.HasMem && (in.Digit() == 2 || in.Digit() == 3)
	}
	return false
}
