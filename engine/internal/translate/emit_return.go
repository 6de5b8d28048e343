package translate

import (
	"bytes"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A return looks up the landing that follows its call, puts that in place of the return address and runs a real ret.
// The landing puts the return address back, as the program can still read it below rsp.
//
// The return table finds a landing by its program address. That costs a call nothing, but each process has to fill the
// table, and a compiler overflows it. So a large module's functions note their landing in the shadow, by rsp, and
// look there first.

// carrier holds the return address from a ret to its landing. Programs seldom wait for its value there.
const carrier = rsi

// shadowed reports whether the module's functions use the shadow. Generated code is no faster for it.
func (m *module) shadowed() bool { return m.span.Len > 4<<20 && !m.guarded }

var (
	shadowKeys     = table{addr: layout.ShadowKeys}
	shadowLandings = table{addr: layout.ShadowLandings}
)

const (
	// shadowBias is added to a return address to make its key. An empty entry then stands for an address of ttd's own.
	shadowBias = -(layout.Data + 1)
	// popped is how far the shadow's index has moved once the return address is off the stack.
	popped = 8
)

// emitTakeCall starts a callee's entry: it puts the return address in its place. It loses rcx.
func (t *translator) emitTakeCall() {
	a := &t.hot
	if !t.module.shadowed() {
		a.Store(returnSlot, rcx)
		return
	}
	a.Store(spare, carrier)
	shadowKeys.emitIndex(a, carrier, rsp)
	a.PopMem(shadowLandings.word(carrier, 0))
	a.Push(rcx)
	a.Lea(rcx, asm.At(rcx, shadowBias))
	a.Store(shadowKeys.word(carrier, 0), rcx)
	a.Load(carrier, spare)
}

// The places from which a return pushes its landing.
var (
	landingInTable  = returnTable.word(rcx, 1)
	landingInShadow = shadowLandings.word(rcx, -popped)
)

func (t *translator) emitReturn(s *step) {
	a, fallback := &t.hot, t.cache.routines.missReturn
	a.Store(savedRCX, rcx)
	a.Store(spare, carrier)
	a.Pop(carrier)
	ranOut := t.emitOwedTick(s)
	if t.module.shadowed() {
		emitReturnByShadow(a)
		fallback = t.cache.routines.missShadow
	} else {
		emitReturnByTable(a)
	}
	site := offsetOf(a.Here())
	emitDetour(a, t.cold.Here(), ranOut)
	t.cold.StoreImm32(from, uint32(site))
	t.cold.Jump(fallback)
}

func emitReturnByTable(a *asm.Asm) {
	returnTable.emitIndex(a, rcx, carrier)
	a.PushMem(landingInTable)
	a.Load(rcx, returnTable.word(rcx, 0))
	emitReturnIfZero(a, asm.Indexed(rcx, carrier, 0, 0))
}

func emitReturnByShadow(a *asm.Asm) {
	shadowKeys.emitIndex(a, rcx, rsp)
	a.PushMem(landingInShadow)
	a.Load(rcx, shadowKeys.word(rcx, -popped))
	a.Not(rcx)
	emitReturnIfZero(a, asm.Indexed(rcx, carrier, 0, shadowBias+1))
}

// emitReturnIfZero returns to the landing that has been pushed, or else takes that back and goes on with rcx not zero.
func emitReturnIfZero(a *asm.Asm, sum x86.Mem) {
	other := emitSkipUnlessZero(a, sum)
	a.Load(rcx, savedRCX)
	a.Ret()
	a.Land(other)
	a.Store(returnSlot, carrier)
	a.Pop(carrier)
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
	a.Jump(r.hashedJumps.jump)
	r.strayReturn = a.Here()
	toRAX()
	a.Bind(&stray)
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	a.MovImm(rcx, balanced)
	a.Push(rcx)
	a.Ret()

	r.missShadow = a.Here()
	ranOut := a.SkipIfRCXZero()
	retry := a.Here()
	emitReturnByTable(a)
	a.Land(ranOut)
	r.missReturn = a.Here()
	toRAX()
	a.Goto(&miss)
	emitMiss(a, r, returnTable, returnedTo, &miss, &found, &stray)
	a.Bind(&found)
	a.Mov(carrier, rax)
	a.Load(rax, savedRAX)
	a.Jump(retry)
}

// DivertReturn lets a return go on that has faulted because its stack is read-only, if raw is at one.
// It returns what the From word must hold.
func (v *View) DivertReturn(raw *x86.Regs) (fromWord uint64, ok bool) {
	if !inCache(raw.Rip) {
		return 0, false
	}
	at := offsetOf(raw.Rip)
	pushes := func(landing x86.Mem) bool {
		var push asm.Asm
		push.PushMem(landing)
		return bytes.HasPrefix(v.cache.bytes[at:], push.Buf)
	}
	if !pushes(landingInTable) && !pushes(landingInShadow) {
		return 0, false
	}
	if place, _ := v.Locate(at.addr()); place.Exact {
		return 0, false // the program's own
	}
	raw.Rip = v.cache.routines.strayReturn
	return uint64(at), true
}
