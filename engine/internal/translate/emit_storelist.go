package translate

import (
	"math/bits"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// This file emits the code that fills the store list, which storelist.go describes. All of it keeps the flags.

var (
	storeAddr  = asm.Abs(layout.StoreAddr)
	listCursor = asm.Abs(layout.ListCursor)
)

// listRoutines list a store at the StoreAddr word. They keep all registers but rcx.
type listRoutines struct {
	bytes    uint64    // rcx is its length
	bit      uint64    // rcx is the offset of the bit that it changes
	elements [4]uint64 // rcx is the count of a string instruction, whose elements have 1, 2, 4 or 8 bytes
}

// lists reports whether an instruction needs code that lists its store.
func (t *translator) lists(s *step) bool {
	if t.module.listing == NoStores || s.stop != 0 {
		return false
	}
	store := s.Store()
	return s.SetsSegmentBase() || store.Kind != x86.NoStore && !(t.module.listing == AllButStack && isToStack(store))
}

func isToStack(store x86.Store) bool {
	return store.Kind != x86.WildStore && store.Mem == asm.At(rsp, store.Mem.Disp) && store.Mem.Disp >= -x86.RedZone
}

// checksStack reports whether an instruction needs code after it that compares rsp with the floor.
func (t *translator) checksStack(s *step) bool {
	return t.module.listing == AllButStack && s.stop == 0 && s.MayLowerStack()
}

// emitStackCheck follows an instruction, if that needs one. It keeps all registers.
func (t *translator) emitStackCheck(s *step) {
	if !t.checksStack(s) {
		return
	}
	a, exit := &t.hot, Exit{Kind: Reached, PC: s.end()}
	if t.early > 0 {
		exit.Kind = Overcounted
	}
	t.mark(s.end(), inside)
	a.Store(savedRAX, rax)
	a.FlagsToAX()
	a.DoMem(asm.Cmp, rsp, asm.Abs(layout.StackFloor))
	a.JumpIf(x86.Less, t.cold.Here())
	for _, way := range []*asm.Asm{a, &t.cold} {
		way.FlagsFromAX()
		way.Load(rax, savedRAX)
	}
	t.leave(exit)
}

// emitListStore lists what an instruction is about to write, if the module does that. It keeps all registers.
func (t *translator) emitListStore(s *step) {
	if !t.lists(s) {
		return
	}
	a, routines, store := &t.hot, &t.cache.routines.list, s.Store()
	t.mark(s.pc, atStart)
	switch offset, isBit := s.BitOffset(); {
	case store.Kind == x86.ExactStore || store.Kind == x86.BoundedStore:
		t.emitFilteredStore(s, store)
	case store.Kind == x86.StringStore && !store.Mem.Addr32:
		a.Store(savedRCX, rcx)
		a.Store(storeAddr, rdi)
		emitListCall(a, routines.elements[bits.TrailingZeros32(store.Size)])
		a.Load(rcx, savedRCX)
	case isBit && !store.Mem.Addr32:
		a.Store(savedRCX, rcx)
		a.Store(spare, offset)
		emitAddress(a, s, store.Mem)
		a.Store(storeAddr, rcx)
		a.LoadSized(rcx, spare, int(store.Size), true)
		emitListCall(a, routines.bit)
		a.Load(rcx, savedRCX)
	default: // a new segment base counts too, since later stores are placed by the old one
		a.StoreImm32(asm.Abs(layout.Unlisted), 1)
	}
}

func (t *translator) emitFilteredStore(s *step, store x86.Store) {
	a := &t.hot
	a.Store(savedRCX, rcx)
	if store.Size <= filterReach {
		emitLoadFilter(a, s, store.Mem)
		private := a.SkipIfRCXZero()
		a.Jump(t.cold.Here())
		a.Land(private)
	} else {
		a.Jump(t.cold.Here())
	}
	t.cold.Load(rcx, savedRCX)
	emitAddress(&t.cold, s, store.Mem)
	t.cold.Store(storeAddr, rcx)
	t.cold.MovImm(rcx, uint64(store.Size))
	emitListCall(&t.cold, t.cache.routines.list.bytes)
	t.cold.Jump(a.Here())
	a.Load(rcx, savedRCX)
}

// emitLoadFilter puts the filter's byte for an operand in rcx, whose value must already be in the context.
func emitLoadFilter(a *asm.Asm, s *step, m x86.Mem) {
	if m.RIP && m.Segment == x86.Flat {
		a.Load8(rcx, asm.Abs(layout.StoreFilter+int(filterIndex(s.RIPTarget(s.pc)))))
		return
	}
	emitAddress(a, s, m)
	emitFilterIndex(a)
	a.Load8(rcx, asm.At(rcx, layout.StoreFilter))
}

// emitFilterIndex turns the address in rcx into its filterIndex.
func emitFilterIndex(a *asm.Asm) {
	a.SwapBytes32(rcx)
	a.Low16(rcx, rcx)
}

// emitListCall calls one of the listRoutines, on ttd's own stack.
func emitListCall(a *asm.Asm, routine uint64) {
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	a.Call(routine)
	a.Load(rsp, savedRSP)
}

// listEmitter emits the listRoutines. Each works out a span, with its address in rax and its length in rcx.
type listEmitter struct {
	*asm.Asm
	list, full, done asm.Label
}

func emitListRoutines(a *asm.Asm) (r listRoutines) {
	e := listEmitter{Asm: a}
	for shift := range r.elements {
		r.elements[shift] = e.enter()
		e.emitStringSpan(uint8(shift))
		e.Goto(&e.list)
	}

	r.bit = e.enter()
	e.ShiftRightSigned(rcx, 3)
	e.Do(asm.Add, rax, rcx)
	e.MovImm(rcx, 1)
	e.Goto(&e.list)

	r.bytes = e.enter()
	e.emitAppend()
	e.emitClearGrains()
	return r
}

func (e *listEmitter) enter() uint64 {
	start := e.Here()
	e.Push(rdx)
	e.Push(rax)
	e.FlagsToAX()
	e.Push(rax)
	e.Load(rax, storeAddr)
	return start
}

func (e *listEmitter) clampLength(most x86.Reg) {
	e.Do(asm.Cmp, rcx, most)
	e.MovIf(x86.Above, rcx, most)
}

func (e *listEmitter) emitStringSpan(shift uint8) {
	const directionFlag = 1 << 10
	e.MovImm(rdx, addressLimit>>shift)
	e.clampLength(rdx)
	e.Lea(rcx, asm.Indexed(x86.NoReg, rcx, shift, 0))
	e.PushFlags()
	e.Pop(rdx)
	e.TestImm32(rdx, directionFlag)
	upwards := e.SkipIf(x86.Equal)
	e.DoImm(asm.Add, rax, 1<<shift)
	e.clampLength(rax)
	e.Do(asm.Sub, rax, rcx)
	e.Land(upwards)
}

func (e *listEmitter) emitAppend() {
	e.Bind(&e.list)
	e.DoMem(asm.Cmp, rax, asm.Abs(layout.ListTo))
	e.GotoIf(x86.AboveOrEqual, &e.done)
	e.Lea(rdx, asm.Indexed(rax, rcx, 0, 0))
	e.DoMem(asm.Cmp, rdx, asm.Abs(layout.ListFrom))
	e.GotoIf(x86.BelowOrEqual, &e.done)
	e.Load(rdx, listCursor)
	e.DoImm(asm.Cmp, rdx, layout.StoreListSize)
	e.GotoIf(x86.AboveOrEqual, &e.full)
	e.Store(asm.At(rdx, layout.StoreList), rax)
	e.Store(asm.At(rdx, layout.StoreList+8), rcx)
	e.DoImm(asm.Add, rdx, storeEntrySize)
	e.Store(listCursor, rdx)

	e.Bind(&e.done)
	e.Pop(rax)
	e.FlagsFromAX()
	e.Pop(rax)
	e.Pop(rdx)
	e.Ret()
}

func (e *listEmitter) emitClearGrains() {
	var next asm.Label
	e.Bind(&e.full)
	e.MovImm(rdx, FilterPeriod)
	e.clampLength(rdx)
	e.Lea(rdx, asm.Indexed(rax, rcx, 0, 0))
	e.DoImm(asm.And, rax, -filterGrain)
	e.Bind(&next)
	e.Mov(rcx, rax)
	emitFilterIndex(e.Asm)
	e.StoreImm8(asm.At(rcx, layout.StoreFilter), 0)
	e.DoImm(asm.Add, rax, filterGrain)
	e.Do(asm.Cmp, rax, rdx)
	e.GotoIf(x86.Below, &next)
	e.Goto(&e.done)
}
