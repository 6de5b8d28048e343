package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// constant is a value that one instruction can push.
type constant struct {
	value   uint64
	storage uint64 // where it is kept, if it is too wide for an immediate
}

func (t *translator) constant(value base.Addr) constant {
	c := constant{value: uint64(value)}
	if !asm.Fits32(c.value) {
		c.storage = t.cold.Align()
		t.cold.Word64(c.value)
	}
	return c
}

func (c constant) push(a *asm.Asm) {
	if c.storage == 0 {
		a.PushImm(int32(c.value))
	} else {
		a.PushFrom(c.storage)
	}
}

// emitCall emits a direct call.
func (t *translator) emitCall(s *step) {
	a, to, back := &t.hot, s.Target(s.pc), t.constant(s.end())
	back.push(a)
	switch {
	case !t.module.span.Contains(to) || t.cache.options.Reference:
		a.Store(savedRAX, rax)
		a.MovImm(rax, uint64(to))
		t.emitDispatch(s, back)
		return
	case to == s.end(): // it only fetches its own address, and no ret will match it
		return
	}
	kind := called
	if s.Ticks(s.pc) && !t.ticked {
		kind = calledBack
	}
	t.emitPredictedCall(s, func() {
		if known := t.module.find(to, kind); known != 0 {
			a.Call(uint64(known.addr()))
			return
		}
		t.alignForPatch(6)
		a.Call(t.cold.Here())
		t.calls = append(t.calls, t.emitUnlinked(to, kind))
	})
}

// emitPredictedCall moves rsp to the return table, where the call instruction that call emits completes an entry.
func (t *translator) emitPredictedCall(s *step, call func()) {
	a := &t.hot
	a.Store(savedRSP, rsp)
	a.Low16(rsp, rsp)
	a.Lea32(rsp, asm.At(rsp, layout.ReturnTable))
	sum := t.constant(s.end() + layout.CodeSize) // as wide as the sum can be
	sum.push(a)
	pushed := len(a.Buf)
	call()
	if value := returnSum(s.end(), offsetOf(a.Here())); sum.storage == 0 {
		a.Patch32(pushed, uint32(value))
	} else {
		le.PutUint64(t.cold.Buf[sum.storage-t.cold.Origin:], value)
	}
	a.Load(rsp, savedRSP)
}

// emitIndirect emits an indirect jump, an indirect call or a return.
func (t *translator) emitIndirect(s *step) {
	if s.Flow == x86.Return && s.Rel == 0 && !t.cache.options.Reference {
		t.hot.StoreImm32(from, uint32(offsetOf(t.hot.Here())))
		if t.ticked {
			t.hot.Jump(t.cache.routines.ret[1])
		} else {
			t.hot.Jump(t.cache.routines.ret[0])
		}
		return
	}
	t.emitDispatch(s, t.emitFetchTarget(s))
}

// emitFetchTarget does all that an indirect transfer does to the stack, and leaves its target in rax.
func (t *translator) emitFetchTarget(s *step) (back constant) {
	a := &t.hot
	a.Store(savedRAX, rax)
	t.mark(s.pc, raxSaved)
	switch {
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
	if s.Flow == x86.IndirectCall {
		back = t.constant(s.end())
		back.push(a)
	}
	return back
}

// likelyTarget returns where a jump through a fixed word leads now, if that is within the module.
// A library calls its own exported functions that way, through its PLT.
func (t *translator) likelyTarget(s *step) (base.Addr, bool) {
	if s.Flow != x86.IndirectJump || !s.HasMem || !s.Mem.RIP || t.cache.options.Reference {
		return 0, false
	}
	var word [8]byte
	_, _ = t.process.ReadMemory(s.RIPTarget(s.pc), word[:]) // the code checks it
	to := base.Addr(le.Uint64(word[:]))
	return to, t.module.span.Contains(to) && to != s.end() // that is the way to the lazy binder
}

// emitDispatch goes to the program address in rax. Each site has a lookup of its own, and so a prediction of its own.
func (t *translator) emitDispatch(s *step, back constant) {
	a := &t.hot
	predict := back.value != 0 && !t.cache.options.Reference
	table, miss := int32(layout.JumpTable), t.cache.routines.missJump
	if predict {
		table, miss = layout.CallTable, t.cache.routines.missCall
	}
	a.Store(savedRCX, rcx)
	var zero asm.Short
	if s.Ticks(s.pc) && !t.ticked {
		zero = emitCountdown(a, t.nextCounter())
	}
	if to, ok := t.likelyTarget(s); ok {
		a.MovImm(rcx, -uint64(to))
		other := emitSkipUnlessZero(a, asm.Indexed(rcx, rax, 0, 0))
		a.Load(rax, savedRAX)
		a.Load(rcx, savedRCX)
		t.jumpTo(to)
		a.Land(other)
		t.calls = append(t.calls, unlinked{pc: to, kind: jumpedTo})
	}
	var missed asm.Short
	leadToMiss := func() {
		for _, jump := range []asm.Short{zero, missed} {
			if jump != 0 {
				a.Land(jump)
			}
		}
		a.Jump(t.cold.Here())
	}
	if predict { // the call has to come last
		found := emitProbeTable(a, table)
		leadToMiss()
		a.Land(found)
	} else {
		missed = emitSkipUnlessZero(a, emitLoadKey(a, table))
	}
	hit := offsetOf(a.Here())
	emitTakeEntry(a, table)
	if !predict {
		a.JumpMem(next)
		leadToMiss()
	}
	t.cold.StoreImm32(from, uint32(hit))
	t.cold.Jump(miss)
	if predict {
		t.emitPredictedCall(s, func() { a.CallMem(next) })
	}
}
