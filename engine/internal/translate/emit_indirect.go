package translate

import (
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// emitIndirect emits an indirect jump, an indirect call or a return.
// Each has a lookup of its own, and so a prediction of its own.
func (t *translator) emitIndirect(s *step) {
	optimise := !t.cache.options.Reference
	switch to, fixed := t.module.pointers.target(s); {
	case fixed && s.Flow == x86.IndirectCall:
		t.emitCall(s, to)
	case fixed && t.early > 0:
		t.jumpTo(to)
	case fixed:
		t.emitTickingJump(s, to)
	case s.Flow == x86.Return && s.Rel == 0 && optimise:
		t.emitReturn()
	case s.Flow == x86.IndirectCall:
		t.emitFetchTarget(s)
		t.emitIndirectCall(s)
	case s.Flow == x86.IndirectJump && !s.HasMem && s.RM != rcx && s.RM != rsp && s.RM != scratch && optimise:
		t.emitJumpViaOwn(s)
	default:
		t.emitFetchTarget(s)
		t.hot.Store(savedRCX, rcx)
		t.emitJumpViaScratch(s)
	}
}

// emitFetchTarget puts the target of an indirect transfer in the scratch register. It pops that of a return.
func (t *translator) emitFetchTarget(s *step) {
	a := &t.hot
	switch {
	case s.IsIret():
		t.emitIret(s)
	case s.Flow == x86.Return:
		a.Pop(scratch)
		if s.Rel != 0 {
			a.Lea(rsp, asm.At(rsp, s.Rel))
		}
	case !s.HasMem:
		a.Mov(scratch, s.RM)
	case s.Mem.RIP:
		a.MovImm(scratch, uint64(s.RIPTarget(s.pc)))
		a.Load(scratch, x86.Mem{Base: scratch, Index: x86.NoReg, Segment: s.Mem.Segment})
	default:
		a.Load(scratch, s.Mem)
	}
}

// emitOwedTick counts the tick of s, unless it has none or that is done, and starts the jump for when none are left.
func (t *translator) emitOwedTick(s *step) asm.Short {
	if !s.Ticks(s.pc) || t.early > 0 {
		return 0
	}
	return emitCountdown(&t.hot, t.nextCounter())
}

// emitDetour leads short jumps to code that is out of their reach. Those that are zero do not exist.
func emitDetour(a *asm.Asm, to uint64, jumps ...asm.Short) {
	for _, jump := range jumps {
		if jump != 0 {
			a.Land(jump)
		}
	}
	a.Jump(to)
}

// emitHiddenDetour is emitDetour inside a no-op, so that code which runs on through it takes no branch.
func emitHiddenDetour(a *asm.Asm, to uint64, jumps ...asm.Short) {
	a.HideJump()
	emitDetour(a, to, jumps...)
}

func (t *translator) jumps() jumps {
	if t.module.guarded {
		return t.cache.routines.hashedJumps
	}
	return t.cache.routines.jumps
}

// emitJumpViaOwn emits a jump through one of the program's registers. It spills nothing.
func (t *translator) emitJumpViaOwn(s *step) {
	a, jumps, stub := &t.hot, t.jumps(), t.cold.Here()
	a.Mov(scratch, rcx)
	ranOut := t.emitOwedTick(s)
	missed := emitSkipUnlessZero(a, jumps.emitLoadKey(a, s.RM))
	t.cold.Store(savedRCX, scratch)
	t.cold.Mov(scratch, s.RM)
	t.emitMissStub(jumps.miss)
	a.Mov(rcx, scratch)
	jumps.emitIndex(a, scratch, s.RM)
	a.JumpMem(jumps.word(scratch, 1))
	emitDetour(a, stub, ranOut, missed)
}

// emitJumpViaScratch goes to the program address in the scratch register. The program's rcx is in the context.
func (t *translator) emitJumpViaScratch(s *step) {
	a, jumps, stub := &t.hot, t.jumps(), t.cold.Here()
	ranOut := t.emitOwedTick(s)
	missed := emitSkipUnlessZero(a, jumps.emitLoadKey(a, scratch))
	t.emitMissStub(jumps.miss)
	jumps.emitTake(a)
	emitDetour(a, stub, ranOut, missed)
}

// emitMissStub ends the cold code for a lookup that has just been emitted.
func (t *translator) emitMissStub(routine uint64) {
	t.cold.StoreImm32(from, uint32(offsetOf(t.hot.Here())))
	t.cold.Jump(routine)
}

// emitIndirectCall calls the program address in the scratch register.
func (t *translator) emitIndirectCall(s *step) {
	a := &t.hot
	a.Store(savedRCX, rcx)
	t.mark(s.pc, rcxSaved)
	a.MovImm(rcx, uint64(s.end()))
	a.Push(rcx) // a lookup that fails leaves with the call made
	if t.cache.options.Reference {
		t.emitJumpViaScratch(s)
		return
	}
	ranOut := t.emitOwedTick(s)
	emitHiddenDetour(a, t.cold.Here(), ranOut, emitSkipUnlessZero(a, callTable.emitLoadKey(a, scratch)))
	t.emitMissStub(t.cache.routines.missCall)
	callTable.emitIndex(a, rcx, scratch)
	a.Load(rcx, callTable.word(rcx, 1))
	a.Store(next, rcx)
	a.Load(rcx, savedRCX)
	a.Pop(scratch)
	if !t.joinCall(s, indirectCallSize) {
		a.CallMem(next)
		t.emitLanding(s)
	}
}
