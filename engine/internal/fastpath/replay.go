package fastpath

import (
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// EmitReplay emits the routines that answer a call or a query from the next record in the buffer, which holds only
// Simple ones. On any mismatch they leave with the record still there, and ttd says what is wrong.
func EmitReplay(a *asm.Asm, links translate.Links) translate.FastEntries {
	r := routine{Asm: a, links: links}
	r.emitCommon()
	return translate.FastEntries{Query: r.emitReplayedQuery(), Syscall: r.emitReplayedCall()}
}

func (r *routine) emitExpect(reg x86.Reg, field x86.Mem) {
	r.DoMem(asm.Cmp, reg, field)
	r.GotoIf(x86.NotEqual, &r.slow)
}

func (r *routine) emitExpectNumber(reg x86.Reg) {
	r.LoadSized(rcx, asm.At(record, trace.NumberAt), 2, false)
	r.Do(asm.Cmp, reg, rcx)
	r.GotoIf(x86.NotEqual, &r.slow)
}

// emitMatch takes the next record in hand, if it has this kind and position. It ends as emitSite does.
func (r *routine) emitMatch(kind trace.Kind) {
	r.emitSave()
	r.Load(record, asm.Abs(layout.Cursor))
	r.DoMem(asm.Cmp, record, asm.Abs(layout.Limit))
	r.GotoIf(x86.AboveOrEqual, &r.slow)
	r.Load8(rax, asm.At(record, trace.KindAt))
	r.DoImm(asm.Cmp, rax, int32(kind))
	r.GotoIf(x86.NotEqual, &r.slow)
	translate.EmitTick(r.Asm, rax)
	r.emitExpect(rax, asm.At(record, trace.TickAt))
	r.emitSite()
	r.Load(rax, asm.At(rsi, translate.ExitPCAt))
	r.emitExpect(rax, asm.At(record, trace.PCAt))
}

func (r *routine) emitReplayedCall() (entry uint64) {
	const end = before
	entry = r.Here()
	r.emitMatch(trace.Syscall)
	r.Load(rax, saved(rax))
	r.emitExpectNumber(rax)
	for i := range argRegs {
		r.Load(rax, arg(i))
		r.emitExpect(rax, argument(i))
	}

	var next, sent, done asm.Label
	r.Load32(end, asm.At(record, trace.SizeAt))
	r.Do(asm.Add, end, record)
	r.Lea(chunk, asm.At(record, trace.HeadSize))
	r.MovImm(hash, 0)
	r.Bind(&next)
	r.Do(asm.Cmp, chunk, end)
	r.GotoIf(x86.AboveOrEqual, &done)
	r.Load(rdi, asm.At(chunk, trace.ChunkAddrAt))
	r.Load32(rcx, asm.At(chunk, trace.ChunkLenAt))
	r.Load32(rax, asm.At(chunk, trace.ChunkRoleAt))
	r.DoImm(asm.Add, chunk, trace.ChunkHeadSize)
	r.DoImm32(asm.Cmp, rax, uint32(trace.Sent))
	r.GotoIf(x86.Equal, &sent)
	r.Mov(rsi, chunk)
	r.Lea(chunk, asm.Indexed(chunk, rcx, 0, 7))
	r.DoImm(asm.And, chunk, -8)
	r.DoImm32(asm.Cmp, rax, uint32(trace.Write))
	r.GotoIf(x86.NotEqual, &next)
	r.emitCopy()
	r.Goto(&next)
	r.Bind(&sent)
	r.Mov(rsi, rdi)
	r.Mov(rdx, rcx)
	r.Gosub(&r.crc)
	r.Goto(&next)

	r.Bind(&done)
	r.DoMem32(asm.Cmp, hash, asm.At(record, trace.HashAt))
	r.GotoIf(x86.NotEqual, &r.slow)
	r.Load(result, asm.At(record, trace.ResultAt))
	r.Store(asm.Abs(layout.Cursor), end)
	r.emitSite()
	r.emitFinish()
	return entry
}
