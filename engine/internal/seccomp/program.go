package seccomp

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// program is one filter in classic BPF. The machine of golang.org/x/net/bpf will not do: it has no negation,
// does not reduce the count of a shift, and checks a program by other rules than seccomp's.
type program []unix.SockFilter

// The fields of an instruction's code.
const (
	classBits     = 0x07
	operationBits = 0xf0
	modeBits      = 0xe0
)

// The words of seccomp_data. The first two are all that a call's number decides.
const (
	numberWords = 2
	dataWords   = 16
	dataSize    = 4 * dataWords
)

var arithmetic = map[uint16]func(a, b uint32) uint32{
	unix.BPF_ADD: func(a, b uint32) uint32 { return a + b },
	unix.BPF_SUB: func(a, b uint32) uint32 { return a - b },
	unix.BPF_MUL: func(a, b uint32) uint32 { return a * b },
	unix.BPF_DIV: func(a, b uint32) uint32 { return a / b },
	unix.BPF_AND: func(a, b uint32) uint32 { return a & b },
	unix.BPF_OR:  func(a, b uint32) uint32 { return a | b },
	unix.BPF_XOR: func(a, b uint32) uint32 { return a ^ b },
	unix.BPF_LSH: func(a, b uint32) uint32 { return a << (b % 32) },
	unix.BPF_RSH: func(a, b uint32) uint32 { return a >> (b % 32) },
	unix.BPF_NEG: func(a, _ uint32) uint32 { return -a },
}

func holds(comparison uint16, a, b uint32) bool {
	switch comparison {
	case unix.BPF_JEQ:
		return a == b
	case unix.BPF_JGT:
		return a > b
	case unix.BPF_JGE:
		return a >= b
	}
	return a&b != 0
}

func decode(raw []byte) program {
	p := make(program, len(raw)/unix.SizeofSockFilter)
	_, _ = binary.Decode(raw, binary.LittleEndian, []unix.SockFilter(p)) // the size is right
	return p
}

// run returns the verdict of a valid program. It has none if it reads past the words that it is given.
func (p program) run(data []uint32) (verdict Verdict, known bool) {
	var a, x uint32
	var cells [unix.BPF_MEMWORDS]uint32
	for pc := 0; ; pc++ {
		in := p[pc]
		class, operation, operand := in.Code&classBits, in.Code&operationBits, in.K
		if in.Code&unix.BPF_X != 0 {
			operand = x
		}
		switch class {
		case unix.BPF_LD, unix.BPF_LDX:
			value, ok := load(in, data, cells[:])
			if !ok {
				return 0, false
			}
			if class == unix.BPF_LD {
				a = value
			} else {
				x = value
			}
		case unix.BPF_ST:
			cells[in.K] = a
		case unix.BPF_STX:
			cells[in.K] = x
		case unix.BPF_ALU:
			if operation == unix.BPF_DIV && operand == 0 {
				return 0, true
			}
			a = arithmetic[operation](a, operand)
		case unix.BPF_JMP:
			pc += distance(in, holds(operation, a, operand))
		case unix.BPF_MISC:
			if in.Code&unix.BPF_TXA != 0 {
				a = x
			} else {
				x = a
			}
		case unix.BPF_RET:
			if in.Code&unix.BPF_A != 0 {
				return Verdict(a), true
			}
			return Verdict(in.K), true
		}
	}
}

func load(in unix.SockFilter, data, cells []uint32) (uint32, bool) {
	switch in.Code & modeBits {
	case unix.BPF_ABS:
		if int(in.K/4) >= len(data) {
			return 0, false
		}
		return data[in.K/4], true
	case unix.BPF_MEM:
		return cells[in.K], true
	case unix.BPF_LEN:
		return dataSize, true
	}
	return in.K, true
}

// distance returns how many instructions a jump passes over.
func distance(in unix.SockFilter, taken bool) int {
	switch {
	case in.Code&operationBits == unix.BPF_JA:
		return int(in.K)
	case taken:
		return int(in.Jt)
	}
	return int(in.Jf)
}
