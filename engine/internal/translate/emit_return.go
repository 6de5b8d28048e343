package translate

import (
	"bytes"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A return looks up the landing that follows its call, puts that in place of the return address and runs a real ret.
// The landing puts the return address back, as the program can still read it below rsp.

// carrier holds the return address from a ret to its landing. Programs seldom wait for its value there.
const carrier = rsi

func (t *translator) emitReturn(s *step) {
	a := &t.hot
	a.Store(savedRCX, rcx)
	a.Store(spare, carrier)
	a.Pop(carrier)
	ranOut := t.emitOwedTick(s)
	emitPushLanding(a)
	a.Load(rcx, returnTable.word(rcx, 0))
	missed := emitSkipUnlessZero(a, asm.Indexed(rcx, carrier, 0, 0))
	a.Load(rcx, savedRCX)
	a.Ret()

	a.Land(missed)
	a.Store(returnSlot, carrier)
	a.Pop(carrier)
	site := offsetOf(a.Here())
	emitDetour(a, t.cold.Here(), ranOut)
	t.cold.StoreImm32(from, uint32(site))
	t.cold.Jump(t.cache.routines.missReturn)
}

// emitPushLanding pushes whichever landing the table has in the carrier's place, and leaves that place in rcx.
func emitPushLanding(a *asm.Asm) {
	returnTable.emitIndex(a, rcx, carrier)
	a.PushMem(returnTable.word(rcx, 1))
}

// emitLanding emits what follows the call instruction for s.
func (t *translator) emitLanding(s *step) {
	a := &t.hot
	if t.module.guarded || t.module.find(s.end(), returnedTo) == 0 {
		t.entries = append(t.entries, site{s.end(), returnedTo, offsetOf(a.Here())})
	}
	a.Store(asm.At(rsp, -8), carrier)
	a.Load(carrier, spare)
}

// emitReturnRoutines emits what a return falls back on.
func emitReturnRoutines(a *asm.Asm, r *routines) {
	toRAX := func() {
		a.Store(savedRAX, rax)
		a.Mov(rax, carrier)
		a.Load(carrier, spare)
	}
	// With no landing to go to it is a jump, after a ret that keeps the predictor's stack in step.
	var stray, found, miss asm.Label
	balanced := a.Here()
	a.Load(rsp, savedRSP)
	a.Jump(r.jump)
	r.strayReturn = a.Here()
	toRAX()
	a.Bind(&stray)
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	a.MovImm(rcx, balanced)
	a.Push(rcx)
	a.Ret()

	r.missReturn = a.Here()
	toRAX()
	a.Goto(&miss)
	emitMiss(a, r, returnedTo, &miss, &found, &stray)
	a.Bind(&found)
	a.Mov(carrier, rax)
	a.Load(rax, savedRAX)
	emitPushLanding(a)
	a.Load(rcx, savedRCX)
	a.Ret()
}

// DivertReturn lets a return go on that has faulted because its stack is read-only, if raw is at one.
// It returns what the From word must hold.
func (v *View) DivertReturn(raw *x86.Regs) (fromWord uint64, ok bool) {
	var push asm.Asm
	push.PushMem(returnTable.word(rcx, 1))
	at := offsetOf(raw.Rip)
	if !inCache(raw.Rip) || !bytes.HasPrefix(v.cache.bytes[at:], push.Buf) {
		return 0, false
	}
	if place, _ := v.Locate(at.addr()); place.Exact {
		return 0, false // the program's own
	}
	raw.Rip = v.cache.routines.strayReturn
	return uint64(at), true
}
