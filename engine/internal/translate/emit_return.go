package translate

import (
	"slices"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A return looks up the landing that follows its call, puts that in place of the return address and runs a real ret.
// The landing puts the return address back, as the program can still read it below rsp.
//
// The return table finds a landing by its program address. That costs a call nothing, but each call site has a cache
// line there, and a compiler has too many. So a large module's functions note their landing in the shadow, by rsp, and
// look there first.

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

// emitTakeCall starts a callee's entry: it puts the return address in its place.
func (t *translator) emitTakeCall() {
	a := &t.hot
	if !t.module.shadowed() {
		a.Store(returnSlot, scratch)
		return
	}
	a.Store(savedRCX, rcx)
	shadowKeys.emitIndex(a, rcx, rsp)
	a.PopMem(shadowLandings.word(rcx, 0))
	a.Push(scratch)
	a.Lea(scratch, asm.At(scratch, shadowBias))
	a.Store(shadowKeys.word(rcx, 0), scratch)
	a.Load(rcx, savedRCX)
}

// returnRoutines take a return address, which is off the stack, in the scratch register. All returns share them,
// as the processor predicts a ret by its call, wherever it is.
type returnRoutines struct {
	byTable, byShadow returnEntries
	stray             uint64   // has the program's rcx in the context, and no tick to count
	pushes            []uint64 // the instructions that push a landing
}

type returnEntries struct{ ticking, counted uint64 }

func (t *translator) emitReturn() {
	a, entries := &t.hot, t.cache.routines.returns.byTable
	if t.module.shadowed() {
		entries = t.cache.routines.returns.byShadow
	}
	a.Pop(scratch)
	a.StoreImm32(from, uint32(offsetOf(a.Here())))
	if t.early > 0 {
		a.Jump(entries.counted)
	} else {
		a.Jump(entries.ticking)
	}
}

// emitLanding emits what follows the call instruction for s.
func (t *translator) emitLanding(s *step) {
	a := &t.hot
	if t.module.guarded || t.module.find(s.end(), returnedTo) == 0 {
		t.entries = append(t.entries, site{s.end(), returnedTo, offsetOf(a.Here())})
	}
	a.Store(asm.At(rsp, -8), scratch)
}

func emitReturnRoutines(a *asm.Asm, r *routines) {
	returns := &r.returns
	// With no landing to go to it is a jump, after a ret that keeps the predictor's stack in step.
	var stray, found, miss asm.Label
	balanced := a.Here()
	a.Load(rsp, savedRSP)
	a.Jump(r.hashedJumps.jump)
	a.Bind(&stray)
	returns.stray = a.Here()
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	a.MovImm(rcx, balanced)
	a.Push(rcx)
	a.Ret()

	missShadow := a.Here()
	ranOut := a.SkipIfRCXZero()
	a.Bind(&found)
	returns.emitByTable(a)
	a.Land(ranOut)
	a.Goto(&miss)
	emitMiss(a, r, returnTable, returnedTo, &miss, &found, &stray)

	begin := func() uint64 {
		padTo(a, (a.Here()+cacheLine-1)&^(cacheLine-1))
		start := a.Here()
		a.Store(savedRCX, rcx)
		return start
	}
	entries := func(lookUp func(*asm.Asm), counter x86.Mem, fallback uint64) (e returnEntries) {
		e.ticking = begin()
		ranOut := emitCountdown(a, counter)
		lookUp(a)
		emitDetour(a, fallback, ranOut)

		e.counted = begin()
		lookUp(a)
		a.Jump(fallback)
		return e
	}
	returns.byTable = entries(returns.emitByTable, counter(0), miss.Addr)
	returns.byShadow = entries(returns.emitByShadow, counter(1), missShadow)
}

func (r *returnRoutines) emitByTable(a *asm.Asm) {
	returnTable.emitIndex(a, rcx, scratch)
	r.emitPush(a, returnTable.word(rcx, 1))
	a.Load(rcx, returnTable.word(rcx, 0))
	emitReturnIfZero(a, asm.Indexed(rcx, scratch, 0, 0))
}

func (r *returnRoutines) emitByShadow(a *asm.Asm) {
	shadowKeys.emitIndex(a, rcx, rsp)
	r.emitPush(a, shadowLandings.word(rcx, -popped))
	a.Load(rcx, shadowKeys.word(rcx, -popped))
	a.Not(rcx)
	emitReturnIfZero(a, asm.Indexed(rcx, scratch, 0, shadowBias+1))
}

func (r *returnRoutines) emitPush(a *asm.Asm, landing x86.Mem) {
	r.pushes = append(r.pushes, a.Here())
	a.PushMem(landing)
}

// emitReturnIfZero returns to the landing that has been pushed, or else takes that back and goes on with rcx not zero.
func emitReturnIfZero(a *asm.Asm, sum x86.Mem) {
	other := emitSkipUnlessZero(a, sum)
	a.Load(rcx, savedRCX)
	a.Ret()
	a.Land(other)
	a.Store(returnSlot, scratch)
	a.Pop(scratch)
}

// DivertReturn lets a return go on that has faulted because its stack is read-only, and reports whether raw is at one.
func (c *Cache) DivertReturn(raw *x86.Regs) bool {
	if !slices.Contains(c.routines.returns.pushes, raw.Rip) {
		return false
	}
	raw.Rip = c.routines.returns.stray
	return true
}
