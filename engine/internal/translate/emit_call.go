package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A call is a real call instruction on the program's stack, so that the processor's return predictor keeps working.
// It carries the program's return address in the scratch register, and the callee's entry first puts that in place of
// what was pushed. The thread cannot stop between the two, and no other is running.

// returnSlot is where a call that has just been made keeps its return address.
var returnSlot = asm.At(rsp, 0)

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
		a.PushMem(asm.Abs(c.storage))
	}
}

// emitCall emits a call to a known address.
func (t *translator) emitCall(s *step, to base.Addr) {
	a := &t.hot
	switch {
	case !t.module.span.Contains(to) || t.cache.options.Reference:
		a.MovImm(scratch, uint64(to))
		t.emitIndirectCall(s)
		return
	case to == s.end() && s.Flow == x86.Call: // it only fetches its own address, and no ret will match it
		t.constant(to).push(a)
		return
	}
	kind := called
	if s.Ticks(s.pc) {
		kind = calledBack
	}
	a.MovImm(scratch, uint64(s.end()))
	if t.joinCall(s, directCallSize) {
		return
	}
	if known := t.module.find(to, kind); known != 0 {
		a.Call(uint64(known.addr()))
	} else {
		t.alignForPatch(directCallSize)
		a.Call(t.cold.Here())
		t.calls = append(t.calls, t.emitUnlinked(to, kind))
	}
	t.emitLanding(s)
}

// The lengths of the instruction before a landing.
const (
	directCallSize   = 5
	indirectCallSize = 6
)

// joinCall jumps to the call instruction of an earlier translation of s, if there is one.
// A return address has one landing, so a return to a second copy would be mispredicted every time.
func (t *translator) joinCall(s *step, size offset) bool {
	landing := t.module.find(s.end(), returnedTo)
	if landing == 0 || t.module.guarded {
		return false
	}
	if theirs, _ := t.cache.chunkAt(landing - 1).markAt(landing - 1); theirs.pc != int32(s.pc-t.module.span.Addr) {
		return false // another instruction that ends where s does
	}
	t.hot.Jump(uint64((landing - size).addr()))
	return true
}

// emitEntry emits what a call runs before the callee's first instruction.
func (t *translator) emitEntry(pc base.Addr, kind entryKind) offset {
	a := &t.hot
	t.mark(pc, inside)
	if kind == jumpedTo {
		return offsetOf(a.Here())
	}
	entry, ranOut := offsetOf(a.Here()), Exit{Kind: Reached, PC: pc}
	switch {
	case kind == called:
		t.emitTakeCall()
	case t.module.find(pc, called) != 0:
		entry = t.emitTickingEntry(t.nextCounter(), ranOut)
	default: // the other entry costs least here, next to the callee
		t.entries = append(t.entries, site{pc, called, entry})
		t.emitTakeCall()
		noTick := a.Skip()
		entry = t.emitTickingEntry(t.nextCounter(), ranOut)
		a.Land(noTick)
	}
	return entry
}

// emitTickingEntry emits an entry that counts a counter down.
func (t *translator) emitTickingEntry(counter x86.Mem, ranOut Exit) offset {
	a := &t.hot
	stub := a.Here()
	a.Jump(t.cold.Here())
	entry := offsetOf(a.Here())
	t.emitTakeCall()
	a.Aim(t.emitParkedCountdown(counter, ranOut), stub)
	return entry
}
