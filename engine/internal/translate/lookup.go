package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// returnSum is the second word of an entry in the return table. With the program address and the cache offset it
// adds up to a constant, so an entry that is empty, belongs to another call or is partly overwritten does not pass.
func returnSum(back base.Addr, landing offset) uint64 {
	return layout.Data - uint64(back) - uint64(landing)
}

// emitReturn emits the routine behind every ret. A translated call runs a real call instruction with rsp pointing
// into the return table. That primes the processor's return predictor and fills the table, yet puts no cache address
// on the program's stack. This routine checks the entry and returns through it.
// It counts a tick if it has somewhere to go when the counter runs out.
func emitReturn(a *asm.Asm, jump, ranOut uint64) (start, pop uint64) {
	var balanced asm.Label
	a.Bind(&balanced)
	a.Load(rsp, savedRSP)
	a.Load(rax, asm.At(rsp, -8))
	a.Jump(jump)
	pointer := a.Align()
	a.Word64(balanced.Addr)

	padTo(a, (a.Here()+63)&^63)
	start = a.Here()
	a.Store(savedRAX, rax)
	a.Store(savedRCX, rcx)
	pop = a.Here()
	a.Pop(rax)
	var zero asm.Short
	if ranOut != 0 {
		zero = emitCountdown(a, counter(0))
	}
	a.Store(savedRSP, rsp)
	a.Low16(rsp, rsp)
	a.Lea32(rsp, asm.At(rsp, layout.ReturnTable-8-16))
	a.Load32(rcx, asm.At(rsp, 0)) // the cache's start has a low half of zero
	a.Lea(rax, asm.Indexed(rax, rcx, 0, 0))
	a.Load(rcx, asm.At(rsp, 8))
	other := emitSkipUnlessZero(a, asm.Indexed(rcx, rax, 0, -layout.Data))
	a.Load(rax, savedRAX)
	a.Load(rcx, savedRCX)
	a.Ret()

	a.Land(other)
	a.MovImm(rsp, layout.Stack)
	a.PushFrom(pointer)
	a.Ret() // keeps the predictor's stack in step
	if ranOut != 0 {
		a.Land(zero)
		a.Jump(ranOut)
	}
	return start, pop
}

// emitSkipUnlessZero starts a jump that is taken, with rcx not zero, unless sum is zero. It keeps the flags.
func emitSkipUnlessZero(a *asm.Asm, sum x86.Mem) asm.Short {
	if x86.FastLoop() {
		sum.Disp++
		a.Lea(rcx, sum)
		return a.SkipUnlessRCXOne()
	}
	a.Lea(rcx, sum)
	zero := a.SkipIfRCXZero()
	other := a.Skip()
	a.Land(zero)
	return other
}

// emitMiss emits a routine that copies rax's translation from its module's index into a lookup table and goes to
// done. It leaves instead if there is none, or if no ticks are left. It keeps all but rcx.
func emitMiss(a *asm.Asm, r *routines, kind entryKind, table int32, done *asm.Label) uint64 {
	var start, out, absent, nextModule, probe, found asm.Label
	kept := []x86.Reg{rdx, rbx, rsi, rdi}
	restore := func() {
		a.FlagsFromAX()
		for i := range kept {
			a.Pop(kept[len(kept)-1-i])
		}
		a.Load(rsp, savedRSP)
		a.Load(rax, target)
	}

	retry := a.Here()
	a.Store(savedRAX, rax)
	a.Store(savedRCX, rcx)
	a.Load(rax, target)
	a.Bind(&start)
	a.Store(target, rax)
	expired := emitCallRefill(a, r.refill)
	running := a.Skip()
	a.Land(expired)
	a.Bind(&out)
	a.Load(rax, savedRAX)
	a.Load(rcx, savedRCX)
	emitLeave(a, r.Leave, Exit{Kind: Missed, entry: kind, site: offsetOf(retry)})
	a.Land(running)

	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	for _, reg := range kept {
		a.Push(reg)
	}
	a.Mov(rdx, rax)
	a.FlagsToAX()
	a.MovImm(rsi, layout.Modules-layout.ModuleSize)
	a.Bind(&nextModule)
	a.DoImm(asm.Add, rsi, layout.ModuleSize)
	a.DoMemImm(asm.Cmp, asm.At(rsi, 8), 0)
	a.GotoIf(x86.Equal, &absent)
	a.Mov(rcx, rdx)
	a.DoMem(asm.Sub, rcx, asm.At(rsi, 0))
	a.DoMem(asm.Cmp, rcx, asm.At(rsi, 8))
	a.GotoIf(x86.AboveOrEqual, &nextModule)

	// As module.key and home do.
	a.Lea32(rcx, asm.Indexed(x86.NoReg, rcx, 2, int32(kind)+1))
	a.Mov32(rbx, rcx)
	a.ShiftRight(rbx, 10)
	a.MulImm32(rbx, rbx, golden)
	a.ShiftRight(rbx, 8)
	a.Mov32(rdi, rcx)
	a.ShiftRight(rdi, 4)
	a.Do(asm.Add, rbx, rdi)
	a.Load(rsi, asm.At(rsi, 16))
	a.Load(rdi, asm.At(rsi, 0))
	a.Mov32(rdx, rdi)
	a.ShiftRight(rdi, 32)
	a.MovImm(rsi, layout.Code)
	a.Do(asm.Add, rsi, rdx)
	a.Bind(&probe)
	a.Do(asm.And, rbx, rdi)
	a.DoMem32(asm.Cmp, rcx, asm.Indexed(rsi, rbx, 3, 0))
	a.GotoIf(x86.Equal, &found)
	a.DoMemImm(asm.Cmp, asm.Indexed(rsi, rbx, 3, 0), 0)
	a.Lea(rbx, asm.At(rbx, 1))
	a.GotoIf(x86.NotEqual, &probe)
	a.Bind(&absent)
	restore()
	a.Goto(&out)

	a.Bind(&found)
	a.Load32(rcx, asm.Indexed(rsi, rbx, 3, 4))
	a.MovImm(rsi, layout.Code)
	a.Do(asm.Add, rcx, rsi)
	a.Load(rdx, target)
	a.Low16(rbx, rdx)
	a.Neg(rdx)
	a.Store(asm.Indexed(x86.NoReg, rbx, 3, table), rdx)
	a.Store(asm.Indexed(x86.NoReg, rbx, 3, table+8), rcx)
	// The key has taken the place of the entry before's value. Keys are negative, and values are not.
	before := asm.Indexed(x86.NoReg, rbx, 3, table-8)
	a.DoMemImm(asm.Cmp, before, 0)
	noKey := a.SkipIf(x86.GreaterOrEqual)
	a.StoreImm(before, 1)
	a.Land(noKey)
	restore()
	a.Goto(done)
	return start.Addr
}
