package fastpath

import (
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A Simple query's arguments are the registers that it asks with, and then those that it leaves.
var (
	askedIn    = []x86.Reg{rax, rcx}
	answeredIn = x86.AnswerRegs[:]
)

func argument(i int) x86.Mem { return asm.At(record, trace.ArgsAt+8*int32(i)) }

// emitQuery emits the routine that runs and logs an instruction such as cpuid.
func (r *recorder) emitQuery(cpu x86.CPU) (entry uint64) {
	const kind = result
	var answered asm.Label
	entry = r.Here()
	r.emitBegin()
	r.emitStamp(asm.Abs(layout.CallBegan), asm.Abs(layout.CallBegan+4))
	r.emitSite()
	r.Load8(kind, asm.At(rsi, translate.ExitSizeAt))
	for i, reg := range askedIn {
		r.Load(rdi, saved(reg))
		r.Store(argument(i), rdi)
	}
	for _, reg := range answeredIn {
		r.Load(reg, saved(reg))
	}
	for _, query := range []struct {
		kind x86.QueryKind
		emit func()
	}{
		{x86.RDTSC, func() { r.Bytes(0x0f, 0x31) }},
		{x86.RDTSCP, func() { r.Bytes(0x0f, 0x01, 0xf9) }},
		{x86.CPUID, func() { r.emitCPUID(cpu) }},
		{x86.XGETBV, func() { r.emitXGETBV(cpu) }},
	} {
		if in := (x86.Inst{Query: query.kind}); in.CanAnswer(new(x86.Regs)) {
			var other asm.Label
			r.DoImm(asm.Cmp, kind, int32(query.kind))
			r.GotoIf(x86.NotEqual, &other)
			query.emit()
			r.Goto(&answered)
			r.Bind(&other)
		}
	}
	r.Goto(&r.slow)

	r.Bind(&answered)
	for _, reg := range answeredIn {
		r.Store(saved(reg), reg)
	}
	r.Load(record, asm.Abs(layout.Cursor)) // its register was part of the answer
	for i, reg := range answeredIn {
		r.Load(rax, saved(reg))
		r.Store(argument(len(askedIn)+i), rax)
	}
	r.Mov(before, kind)
	r.Load8(result, asm.At(rsi, translate.ExitLenAt))
	r.emitHead(trace.Query, before)
	r.emitResume()
	return entry
}

// emitCPUID asks the processor, and hides what the program is not to see.
func (r *recorder) emitCPUID(cpu x86.CPU) {
	r.Bytes(0x0f, 0xa2)
	for _, mask := range cpu.Masks() {
		var other asm.Label
		expect := func(reg x86.Reg, value uint32) {
			r.Load32(rdi, saved(reg))
			r.DoImm32(asm.Cmp, rdi, value)
			r.GotoIf(x86.NotEqual, &other)
		}
		expect(rax, mask.Leaf)
		if mask.HasSubleaves() {
			expect(rcx, mask.Subleaf)
		}
		r.DoImm32(asm.And, mask.Reg, mask.Shown)
		r.Bind(&other)
	}
}

func (r *recorder) emitXGETBV(cpu x86.CPU) {
	r.DoImm32(asm.Cmp, rcx, 0)
	r.GotoIf(x86.NotEqual, &r.slow)
	r.MovImm(rax, cpu.XCR0())
	r.MovImm(rdx, 0)
}

// emitReplayedQuery emits the routine that answers such an instruction from the next record.
func (r *routine) emitReplayedQuery() (entry uint64) {
	entry = r.Here()
	r.emitMatch(trace.Query)
	r.Load8(rax, asm.At(rsi, translate.ExitSizeAt))
	r.emitExpectNumber(rax)
	for i, reg := range askedIn {
		r.Load(rax, saved(reg))
		r.emitExpect(rax, argument(i))
	}
	for i, reg := range answeredIn {
		r.Load(rax, argument(len(askedIn)+i))
		r.Store(saved(reg), rax)
	}
	r.Load32(rax, asm.At(record, trace.SizeAt))
	r.Do(asm.Add, rax, record)
	r.Store(asm.Abs(layout.Cursor), rax)
	r.emitResume()
	return entry
}
