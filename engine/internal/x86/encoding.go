package x86

import "encoding/binary"

// Scheme is the way an instruction's opcode is introduced.
type Scheme uint8

// The schemes.
const (
	Legacy Scheme = iota
	VEX
	EVEX
	XOP
)

// Prefix is the prefix that selects among the instructions of one opcode, numbered as VEX does.
type Prefix uint8

// The selecting prefixes. F2 and F3 outrank 66.
const (
	NoPrefix Prefix = iota
	Prefix66
	PrefixF3
	PrefixF2
)

// Op is an opcode map in the high byte and an opcode in the low one.
// Map 0 is the one-byte opcodes, and maps 1, 2 and 3 follow 0f, 0f 38 and 0f 3a.
type Op uint16

// Map returns the opcode map.
func (o Op) Map() uint8 { return uint8(o >> 8) }

// encoding holds an instruction's fields, with their extension bits added and inversions undone.
type encoding struct {
	Op        Op
	Scheme    Scheme
	Prefix    Prefix
	ModRM     uint8
	RegField  uint8 // the register that ModRM.reg names, 0 to 31
	RMField   uint8 // the register that ModRM.rm or the opcode's low bits name; with VSIB, the index vector
	VField    uint8 // the register that vvvv names
	Mask      uint8 // the EVEX mask register; 0 is no masking
	VectorLog uint8 // the vector length is 16 << VectorLog; the rounding mode if Broadcast is set without memory
	ImmLen    uint8 // immediates are the instruction's last bytes
	W         bool
	Has66     bool
	HasREX    bool
	Lock      bool
	Zeroing   bool // EVEX.z
	Broadcast bool // EVEX.b
	VSIB      bool // the index is a vector, which Mem leaves out

	modRMAt  uint8 // 0 if there is no ModRM byte
	extendAt uint8 // the byte that holds the X and B bits, if extended
	extended bool
}

// HasModRM reports whether the instruction has a ModRM byte.
func (e *encoding) HasModRM() bool { return e.modRMAt != 0 }

// Digit returns ModRM.reg as an extension of the opcode.
func (e *encoding) Digit() uint8 { return e.ModRM >> 3 & 7 }

// OperandSize returns the size in bytes of an integer operand that is not fixed at one byte.
func (e *encoding) OperandSize() int {
	switch {
	case e.W:
		return 8
	case e.Has66:
		return 2
	}
	return 4
}

// StackSize returns the number of bytes that a push or a pop moves.
func (e *encoding) StackSize() int {
	if e.Has66 && !e.W {
		return 2
	}
	return 8
}

// VectorSize returns the vector length in bytes.
func (in *Inst) VectorSize() int {
	if in.Broadcast && !in.HasMem {
		return 64
	}
	return 16 << min(in.VectorLog, 2)
}

// Imm returns the immediate, sign-extended. The two immediates of enter come as one number.
func (in *Inst) Imm() int64 {
	if in.ImmLen == 0 {
		return 0
	}
	var b [8]byte
	copy(b[8-in.ImmLen:], in.Bytes[in.Len-in.ImmLen:in.Len])
	return int64(binary.LittleEndian.Uint64(b[:])) >> (64 - 8*in.ImmLen)
}

// ScaledMem returns the memory operand with an EVEX short displacement multiplied by unit,
// which depends on the instruction and is mostly the operand's size.
func (in *Inst) ScaledMem(unit int) Mem {
	m := in.Mem
	if in.Scheme == EVEX && in.ModRM>>6 == 1 {
		m.Disp *= int32(unit)
	}
	return m
}

// Implicit returns the operand [base] under the instruction's address size and segment override.
func (in *Inst) Implicit(base Reg) Mem {
	return Mem{Base: base, Index: NoReg, Segment: in.Mem.Segment, Addr32: in.Mem.Addr32}
}
