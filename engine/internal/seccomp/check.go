package seccomp

import "golang.org/x/sys/unix"

// A rule says whether an instruction is sound, given how many follow it.
type rule func(in unix.SockFilter, following int) bool

func anything(unix.SockFilter, int) bool          { return true }
func namesWord(in unix.SockFilter, _ int) bool    { return in.K < dataSize && in.K%4 == 0 }
func namesCell(in unix.SockFilter, _ int) bool    { return in.K < unix.BPF_MEMWORDS }
func isDivisor(in unix.SockFilter, _ int) bool    { return in.K != 0 }
func isShiftCount(in unix.SockFilter, _ int) bool { return in.K < 32 }

func landsInside(in unix.SockFilter, following int) bool {
	return max(distance(in, true), distance(in, false)) < following
}

// rules has each code that seccomp accepts.
var rules = map[uint16]rule{
	unix.BPF_LD | unix.BPF_ABS: namesWord,
	unix.BPF_LD | unix.BPF_LEN: anything, unix.BPF_LDX | unix.BPF_LEN: anything,
	unix.BPF_LD | unix.BPF_IMM: anything, unix.BPF_LDX | unix.BPF_IMM: anything,
	unix.BPF_LD | unix.BPF_MEM: namesCell, unix.BPF_LDX | unix.BPF_MEM: namesCell,
	unix.BPF_ST: namesCell, unix.BPF_STX: namesCell,
	unix.BPF_MISC | unix.BPF_TAX: anything, unix.BPF_MISC | unix.BPF_TXA: anything,
	unix.BPF_RET | unix.BPF_K: anything, unix.BPF_RET | unix.BPF_A: anything,

	unix.BPF_ALU | unix.BPF_NEG: anything,
	unix.BPF_ALU | unix.BPF_ADD: anything, unix.BPF_ALU | unix.BPF_ADD | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_SUB: anything, unix.BPF_ALU | unix.BPF_SUB | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_MUL: anything, unix.BPF_ALU | unix.BPF_MUL | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_DIV: isDivisor, unix.BPF_ALU | unix.BPF_DIV | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_AND: anything, unix.BPF_ALU | unix.BPF_AND | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_OR: anything, unix.BPF_ALU | unix.BPF_OR | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_XOR: anything, unix.BPF_ALU | unix.BPF_XOR | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_LSH: isShiftCount, unix.BPF_ALU | unix.BPF_LSH | unix.BPF_X: anything,
	unix.BPF_ALU | unix.BPF_RSH: isShiftCount, unix.BPF_ALU | unix.BPF_RSH | unix.BPF_X: anything,

	unix.BPF_JMP | unix.BPF_JA:  landsInside,
	unix.BPF_JMP | unix.BPF_JEQ: landsInside, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_X: landsInside,
	unix.BPF_JMP | unix.BPF_JGT: landsInside, unix.BPF_JMP | unix.BPF_JGT | unix.BPF_X: landsInside,
	unix.BPF_JMP | unix.BPF_JGE: landsInside, unix.BPF_JMP | unix.BPF_JGE | unix.BPF_X: landsInside,
	unix.BPF_JMP | unix.BPF_JSET: landsInside, unix.BPF_JMP | unix.BPF_JSET | unix.BPF_X: landsInside,
}

// valid reports whether the kernel would accept a program that is not empty.
func (p program) valid() bool {
	for pc, in := range p {
		if sound := rules[in.Code]; sound == nil || !sound(in, len(p)-pc-1) {
			return false
		}
	}
	return p[len(p)-1].Code&classBits == unix.BPF_RET && p.storesBeforeLoading()
}

// storesBeforeLoading reports whether every path sets a cell before it reads it. For the kernel, a path goes on past a return.
func (p program) storesBeforeLoading() bool {
	type cellSet uint16
	unset := make([]cellSet, len(p)+1) // on some path to each instruction
	unset[0] = ^cellSet(0)
	for pc, in := range p {
		switch class, cell := in.Code&classBits, cellSet(1)<<(in.K%unix.BPF_MEMWORDS); {
		case class == unix.BPF_JMP:
			unset[pc+1+distance(in, true)] |= unset[pc]
			unset[pc+1+distance(in, false)] |= unset[pc]
		case class == unix.BPF_ST || class == unix.BPF_STX:
			unset[pc+1] |= unset[pc] &^ cell
		case class <= unix.BPF_LDX && in.Code&modeBits == unix.BPF_MEM && unset[pc]&cell != 0:
			return false
		default:
			unset[pc+1] |= unset[pc]
		}
	}
	return true
}

// cost returns what a program counts towards a thread's limit: its length once the kernel has turned it into eBPF.
func (p program) cost() int {
	const prologue, zeroCheck = 3, 4
	cost := prologue + len(p)
	for _, in := range p {
		operation := in.Code & operationBits
		switch {
		case in.Code == unix.BPF_RET|unix.BPF_K:
			cost++
		case in.Code == unix.BPF_ALU|unix.BPF_DIV|unix.BPF_X:
			cost += zeroCheck
		case in.Code&classBits == unix.BPF_JMP && operation != unix.BPF_JA:
			if in.Code&unix.BPF_X == 0 && int32(in.K) < 0 { // the constant needs a register
				cost++
			}
			if in.Jf != 0 && (in.Jt != 0 || operation == unix.BPF_JSET) { // neither way can fall through
				cost++
			}
		}
	}
	return cost
}
