// Package x86 decodes, rewrites and emits x86-64 instructions, and describes the processor's state.
//
// The decoder finds only what relocation needs: length, control flow and the memory operand.
package x86

// Reg is a general register, by its number in the instruction encoding.
type Reg uint8

// The general registers.
const (
	RAX Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	NoReg
)

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of control flow.
const (
	Plain        Flow = iota // on to the next instruction, unless it faults; ud2 and hlt too
	Jump                     // jmp rel
	Branch                   // jcc rel
	CountBranch              // loop, loope, loopne, jrcxz, jecxz: the last byte is the displacement
	Call                     // call rel
	IndirectJump             // jmp r/m64
	IndirectCall             // call r/m64
	Return                   // ret, ret imm16, iretq
	Syscall                  // syscall
	Query                    // its result comes from outside the program; see Inst.Query
	Trap                     // int3, int1, int 3, int 4: a signal is raised after it
	Unsupported              // int 0x80, sysenter, far transfers, narrower irets, xbegin, 16-bit transfers
)

// QueryKind names an instruction whose result has to be recorded. The values are part of the recording format.
type QueryKind uint8

// The recorded instructions.
const (
	CPUID QueryKind = iota + 1
	RDTSC
	RDTSCP
	RDRAND
	RDSEED
	RDPID
	LSL
	XGETBV
	RDPRU
)

// Cond is a condition code, as in the low four bits of jcc.
type Cond uint8

// The condition codes.
const (
	Overflow Cond = iota
	NoOverflow
	Below
	AboveOrEqual
	Equal
	NotEqual
	BelowOrEqual
	Above
	Sign
	NoSign
	Parity
	NoParity
	Less
	GreaterOrEqual
	LessOrEqual
	Greater
)

// Segment is a segment override that has a base.
type Segment uint8

// The segments.
const (
	Flat Segment = iota
	FS
	GS
)

// Mem is a memory operand: Segment:[Base + Index<<Shift + Disp], or [next instruction + Disp].
type Mem struct {
	Disp        int32 // an EVEX short displacement is scaled only in the operand that Inst.Store returns
	Base, Index Reg   // NoReg if absent
	Shift       uint8
	Segment     Segment
	RIP         bool
	Addr32      bool // the address is cut to 32 bits
}

// Inst is one decoded instruction.
type Inst struct {
	Bytes  [15]byte
	Len    uint8
	Flow   Flow
	Cond   Cond      // of a Branch
	Query  QueryKind // of a Query
	HasMem bool      // it has a ModRM memory operand, in Mem
	RM     Reg       // the ModRM register operand, where there is no memory operand
	Rel    int32     // a direct transfer's displacement; the bytes that a Return pops after the address
	Mem    Mem

	encoding
}

// FlagUse classes an instruction for moving a tick's flag-changing decrement across it.
type FlagUse uint8

// The classes. When in doubt an instruction is FlagsOther.
const (
	FlagsOther    FlagUse = iota
	FlagsIgnored          // cannot fault, and neither reads nor writes flags: register mov, lea, nop
	FlagsReplaced         // cannot fault, reads no flag, and sets OF SF ZF AF PF: register cmp, test, add, sub, and, or, xor, neg, inc, dec
	FlagsCompared         // cmp or test of memory: may fault, but can be run twice
)

// StoreKind says how exactly Store describes what an instruction writes.
type StoreKind uint8

// The kinds of store.
const (
	NoStore      StoreKind = iota
	ExactStore             // it always writes all Size bytes at Mem: mov, add, push, call, stos without rep
	BoundedStore           // it writes some of the Size bytes at Mem: masked stores, xsave, enter
	StringStore            // rep movs or stos: rcx elements of Size bytes from rdi, up or down
	WildStore              // only Inst.Writes can tell: scatters, bts with a register offset, moffs beyond 2 GB
)

// Store describes the memory that an instruction writes, in terms of the registers before it.
type Store struct {
	Kind StoreKind
	Size uint32
	Mem  Mem
}
