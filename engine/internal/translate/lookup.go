package translate

import (
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// table is a lookup table.
type table struct {
	addr     int32
	disjoint bool // its entries do not overlap
	hashed   bool // an address is hashed, to an even place
}

var (
	jumpTable   = table{addr: layout.JumpTable}
	callTable   = table{addr: layout.CallTable}
	returnTable = table{addr: layout.ReturnTable, disjoint: true}
	// A JIT aligns its many entries to 32 bytes, so in the jump table they would crowd the same few places.
	hashedJumpTable = table{addr: layout.HashedJumpTable, hashed: true}
)

// emitIndex puts in index the place of the address in reg. It keeps the flags.
func (t table) emitIndex(a *asm.Asm, index, reg x86.Reg) {
	if t.hashed {
		a.MovImm(index, 0)
		a.CRCOf(index, reg)
		a.Lea32(index, asm.Indexed(index, index, 0, 0))
		reg = index
	}
	a.Low16(index, reg)
	if t.disjoint {
		a.Lea32(index, asm.Indexed(index, index, 0, 0))
	}
}

// word is the key of an entry, or one of the words around it.
func (t table) word(index x86.Reg, n int32) x86.Mem {
	return asm.Indexed(x86.NoReg, index, 3, t.addr+8*n)
}

// noAddress is a key that no address matches but one that is not canonical.
const noAddress = 0x5bd1_e995_9e37_79b1

// emitLoadKey returns a sum that is zero if the table holds the address in reg. It loses rcx.
func (t table) emitLoadKey(a *asm.Asm, reg x86.Reg) x86.Mem {
	t.emitIndex(a, rcx, reg)
	a.Load(rcx, t.word(rcx, 0))
	return asm.Indexed(rcx, reg, 0, 0)
}

// emitTake jumps to the table's translation of the address in the scratch register. The program's rcx is in the context.
func (t table) emitTake(a *asm.Asm) {
	if t.hashed { // that takes two registers
		t.emitIndex(a, rcx, scratch)
		a.Mov(scratch, rcx)
	} else {
		t.emitIndex(a, scratch, scratch)
	}
	a.Load(rcx, savedRCX)
	a.JumpMem(t.word(scratch, 1))
}

// emitSkipUnlessZero starts a jump that is taken, with rcx not zero, unless sum is zero. It keeps the flags.
func emitSkipUnlessZero(a *asm.Asm, sum x86.Mem) asm.Short {
	sum.Disp += equalMark()
	a.Lea(rcx, sum)
	return emitSkipUnlessMarked(a)
}

// equalMark is what to add to a difference for emitSkipUnlessMarked to test it.
func equalMark() int32 {
	if x86.FastLoop() {
		return 1
	}
	return 0
}

// emitSkipUnlessMarked starts a jump that is taken, with rcx not zero, unless rcx is the equalMark. It keeps the flags.
func emitSkipUnlessMarked(a *asm.Asm) asm.Short {
	if x86.FastLoop() {
		return a.SkipUnlessRCXOne()
	}
	zero := a.SkipIfRCXZero()
	other := a.Skip()
	a.Land(zero)
	return other
}

// emitMiss emits the routine, from start, that copies the translation of the address in the scratch register from its
// module's index into a lookup table, and goes to done. If there is none it goes to absent, or leaves if that is nil.
// If rcx is zero a counter has run out, and it leaves unless ticks are left. It keeps all but rcx.
func emitMiss(a *asm.Asm, r *routines, table table, kind entryKind, start, done, absent *asm.Label) {
	var search, out, none, nextModule, probe, found asm.Label
	if absent == nil {
		absent = &out
	}
	kept := []x86.Reg{rax, rdx, rbx, rsi, rdi}
	restore := func() {
		a.FlagsFromAX()
		for i := range kept {
			a.Pop(kept[len(kept)-1-i])
		}
		a.Load(rsp, savedRSP)
	}

	retry := a.Here()
	a.Store(savedRCX, rcx)
	a.Load(scratch, target)
	a.Goto(&search)
	a.Bind(start)
	ranOut := a.SkipIfRCXZero()
	a.Goto(&search)
	a.Land(ranOut)
	expired := emitCallRefill(a, r.refill)
	a.Goto(&search)
	a.Land(expired)
	a.Bind(&out)
	a.Store(target, scratch)
	a.Load(rcx, savedRCX)
	emitLeave(a, r.Leave, Exit{Kind: Missed, entry: kind, site: offsetOf(retry)})

	a.Bind(&search)
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	for _, reg := range kept {
		a.Push(reg)
	}
	a.FlagsToAX()
	a.MovImm(rsi, layout.Modules-layout.ModuleSize)
	a.Bind(&nextModule)
	a.DoImm(asm.Add, rsi, layout.ModuleSize)
	a.DoMemImm(asm.Cmp, asm.At(rsi, 8), 0)
	a.GotoIf(x86.Equal, &none)
	a.Mov(rcx, scratch)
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
	a.Bind(&none)
	restore()
	a.Goto(absent)

	a.Bind(&found)
	a.Load32(rcx, asm.Indexed(rsi, rbx, 3, 4))
	a.MovImm(rsi, layout.Code)
	a.Do(asm.Add, rcx, rsi)
	a.Mov(rdx, scratch)
	table.emitIndex(a, rbx, rdx)
	a.Neg(rdx)
	a.Store(table.word(rbx, 0), rdx)
	a.Store(table.word(rbx, 1), rcx)
	// The key has taken the place of the entry before's value. Keys are negative, and values are not.
	before := table.word(rbx, -1)
	a.DoMemImm(asm.Cmp, before, 0)
	noKey := a.SkipIf(x86.GreaterOrEqual)
	a.MovImm(rcx, noAddress)
	a.Store(before, rcx)
	a.Land(noKey)
	restore()
	a.Goto(done)
}
