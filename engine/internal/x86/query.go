package x86

import (
	"math"
	"slices"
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

// AnswerRegs are the registers in which cpuid answers.
var AnswerRegs = [...]Reg{eax: RAX, ebx: RBX, ecx: RCX, edx: RDX}

// AnswersPlainly reports whether the instruction reads only rax and rcx, and changes only AnswerRegs.
func (k QueryKind) AnswersPlainly() bool {
	return k == CPUID || k == RDTSC || k == RDTSCP || k == XGETBV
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

// identityLeaves are those of cpuid that name the processor or its kind of core.
var identityLeaves = []uint32{1, 0xb, 0x1a, 0x1f, leafExtended + 0x1e, leafExtended + 0x26}

// DependsOnProcessor reports whether a Query has to run in the thread that asks. The other leaves of cpuid, of which
// the loader asks for hundreds, differ only between kinds of core. So they do only if the thread has chosen its cores.
func (in *Inst) DependsOnProcessor(regs *Regs, hasChosen func() bool) bool {
	if in.Query == CPUID {
		return slices.Contains(identityLeaves, uint32(regs.Rax)) || hasChosen()
	}
	return in.Query == RDTSCP || in.Query == RDPID || in.Query == LSL
}

// Answer completes a Query that CanAnswer allows. own has the registers with which the thread itself has completed it,
// if it DependsOnProcessor, and is otherwise nil.
func (in *Inst) Answer(regs, own *Regs, cpu CPU) {
	split := func(v uint64) { regs.Rax, regs.Rdx = v&math.MaxUint32, v>>32 }
	next := regs.Rip + uint64(in.Len)
	switch {
	case in.Query == CPUID:
		answerCPUID(regs, own, cpu)
	case own != nil:
		*regs = *own
	case in.Query == RDTSC:
		split(rdtsc())
	case in.Query == XGETBV:
		split(cpu.XCR0())
	case in.Query == RDRAND:
		in.answerRandom(regs, rdrand)
	case in.Query == RDSEED:
		in.answerRandom(regs, rdseed)
	}
	regs.Rip = next
}

func answerCPUID(regs, own *Regs, cpu CPU) {
	leaf, subleaf := uint32(regs.Rax), uint32(regs.Rcx)
	var r cpuidResult
	if own != nil {
		r = cpuidResult{uint32(own.Rax), uint32(own.Rbx), uint32(own.Rcx), uint32(own.Rdx)}
	} else {
		r = hostCPUID(leaf, subleaf)
	}
	r = cpu.shown(leaf, subleaf, r)
	regs.Rax, regs.Rbx, regs.Rcx, regs.Rdx = uint64(r[eax]), uint64(r[ebx]), uint64(r[ecx]), uint64(r[edx])
}

func (in *Inst) answerRandom(regs *Regs, source func() (uint64, bool)) {
	value, ok := source()
	regs.Eflags &^= statusFlags
	if ok {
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
