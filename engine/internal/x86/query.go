package x86

import (
	"math"
	"strconv"
)

var queryNames = [...]string{
	CPUID: "cpuid", RDTSC: "rdtsc", RDTSCP: "rdtscp", RDRAND: "rdrand", RDSEED: "rdseed",
	RDPID: "rdpid", LSL: "lsl", XGETBV: "xgetbv", RDPRU: "rdpru",
}

// String returns the instruction's mnemonic.
func (k QueryKind) String() string {
	if k == 0 || int(k) >= len(queryNames) {
		return "query " + strconv.Itoa(int(k))
	}
	return queryNames[k]
}

// CanAnswer reports whether a Query has an answer. If not it faults on the processor that the program is shown.
func (in *Inst) CanAnswer(regs *Regs) bool {
	switch in.Query {
	case CPUID, RDTSC, LSL:
		return true
	case RDTSCP, RDRAND, RDSEED, RDPID:
		return hostHas(in.Query.String())
	case XGETBV:
		return hostHas("osxsave") && uint32(regs.Rcx) == 0
	}
	return false
}

// Answer performs a Query that CanAnswer allows, and sets its result registers and flags. It leaves Rip alone.
func (in *Inst) Answer(regs *Regs, cpu CPU) {
	split := func(v uint64) { regs.Rax, regs.Rdx = v&math.MaxUint32, v>>32 }
	switch in.Query {
	case CPUID:
		r := cpu.cpuid(uint32(regs.Rax), uint32(regs.Rcx))
		regs.Rax, regs.Rbx, regs.Rcx, regs.Rdx = uint64(r[eax]), uint64(r[ebx]), uint64(r[ecx]), uint64(r[edx])
	case RDTSC:
		split(rdtsc())
	case RDTSCP:
		time, processor := rdtscp()
		split(time)
		regs.Rcx = uint64(processor)
	case XGETBV:
		split(cpu.XCR0())
	case RDRAND:
		in.answerRandom(regs, rdrand)
	case RDSEED:
		in.answerRandom(regs, rdseed)
	case RDPID:
		_, processor := rdtscp() // both read the same register
		*regs.At(in.RM) = uint64(processor)
	case LSL:
		limit, ok := lsl(*regs.At(in.RM))
		if regs.Eflags &^= flagZero; ok {
			regs.Eflags |= flagZero
			in.setResult(regs.At(Reg(in.RegField)), limit)
		}
	}
}

func (in *Inst) answerRandom(regs *Regs, source func() (uint64, bool)) {
	value, ok := source()
	if regs.Eflags &^= statusFlags; ok {
		regs.Eflags |= flagCarry
	}
	in.setResult(regs.At(in.RM), value)
}

// setResult writes a register at the instruction's operand size.
func (in *Inst) setResult(reg *uint64, value uint64) {
	switch in.OperandSize() {
	case 2:
		value = *reg&^math.MaxUint16 | value&math.MaxUint16
	case 4:
		value &= math.MaxUint32
	}
	*reg = value
}
