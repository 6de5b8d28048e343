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
		t.emitReturn(s)
	case s.Flow == x86.IndirectCall:
		t.emitFetchTarget(s, inside)
		t.emitIndirectCall(s)
	case s.Flow == x86.IndirectJump && !s.HasMem && s.RM != rcx && s.RM != rsp && optimise:
		t.hot.Store(savedRCX, rcx)
		t.emitJumpVia(s, s.RM, false)
	default:
		t.emitFetchTarget(s, inside)
		t.hot.Store(savedRCX, rcx)
		t.emitJumpVia(s, rax, true)
	}
}

// emitFetchTarget borrows rax for the target of an indirect transfer. It pops that of a return.
func (t *translator) emitFetchTarget(s *step, already state) {
	a := &t.hot
	a.Store(savedRAX, rax)
	t.mark(s.pc, raxSaved|already)
	switch {
	case s.IsIret():
		t.emitIret(s)
	case s.Flow == x86.Return:
		a.Pop(rax)
		if s.Rel != 0 {
			a.Lea(rsp, asm.At(rsp, s.Rel))
		}
	case !s.HasMem:
		if s.RM != rax {
			a.Mov(rax, s.RM)
		}
	case s.Mem.RIP && s.Mem.Segment == x86.Flat:
		a.LoadFar(uint64(s.RIPTarget(s.pc)), 8)
	case s.Mem.RIP:
		a.MovImm(rax, uint64(s.RIPTarget(s.pc)))
		a.Load(rax, x86.Mem{Base: rax, Index: x86.NoReg, Segment: s.Mem.Segment})
	default:
		a.Load(rax, s.Mem)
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

// emitJumpVia goes to the program address in a register: the program's own, or rax when that is borrowed.
// The program's rcx is in the context.
func (t *translator) emitJumpVia(s *step, reg x86.Reg, borrowed bool) {
	a, jumps := &t.hot, t.jumps()
	ranOut := t.emitOwedTick(s)
	missed := emitSkipUnlessZero(a, jumps.emitLoadKey(a, reg))
	stub := t.cold.Here()
	if !borrowed {
		t.cold.Store(savedRAX, rax)
		t.cold.Mov(rax, reg)
	}
	t.cold.StoreImm32(from, uint32(offsetOf(a.Here())))
	t.cold.Jump(jumps.miss)
	jumps.emitTake(a, reg)
	if borrowed {
		a.Load(rax, savedRAX)
	}
	a.Load(rcx, savedRCX)
	a.JumpMem(next)
	emitDetour(a, stub, ranOut, missed)
}

// emitIndirectCall calls the program address in rax, which is borrowed.
func (t *translator) emitIndirectCall(s *step) {
	a := &t.hot
	a.Store(savedRCX, rcx)
	t.mark(s.pc, raxSaved|rcxSaved)
	a.MovImm(rcx, uint64(s.end()))
	a.Push(rcx) // a lookup that fails leaves with the call made
	if t.cache.options.Reference {
		t.emitJumpVia(s, rax, true)
		return
	}
	ranOut := t.emitOwedTick(s)
	emitHiddenDetour(a, t.cold.Here(), ranOut, emitSkipUnlessZero(a, callTable.emitLoadKey(a, rax)))
	t.cold.StoreImm32(from, uint32(offsetOf(a.Here())))
	t.cold.Jump(t.cache.routines.missCall)
	callTable.emitTake(a, rax)
	a.Load(rax, savedRAX)
	a.Pop(rcx)
	if !t.joinCall(s, indirectCallSize) {
		a.CallMem(next)
		t.emitLanding(s)
	}
}
