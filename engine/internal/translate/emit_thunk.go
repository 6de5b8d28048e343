package translate

import (
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

// thunk is a callee that only jumps through a word at a known address, as a PLT's entries do.
type thunk struct {
	pc   base.Addr
	jump step
}

func (t *translator) thunkAt(pc base.Addr) (thunk, bool) {
	if t.module.guarded || t.module.loads || t.breaksAt(pc) {
		return thunk{}, false
	}
	var s step
	t.moveWindow(pc)
	s.decode(pc, t.bytesAt(pc))
	if s.stop == 0 && s.IsEndBranch() && t.module.span.Contains(s.end()) && !t.breaksAt(s.end()) {
		s.decode(s.end(), t.bytesAt(s.end()))
	}
	return thunk{pc, s}, s.stop == 0 && s.Flow == x86.IndirectJump && s.HasMem && s.Mem.RIP
}

// emitThunk emits a call's entry to a thunk, which counts the tick of the call and that of the jump at once.
// If the jump's target is fixed, the discovered steps are those from there, and follow on.
func (t *translator) emitThunk(th *thunk, kind entryKind) (entry offset) {
	t.mark(th.pc, inside)
	if kind == calledBack {
		entry = t.emitTickingEntry(pairCounter, Exit{Kind: Overcounted, PC: th.pc})
	} else {
		entry = t.emitTickingEntry(t.nextCounter(), Exit{Kind: LastTick, PC: th.pc, Size: 1})
	}
	if to, fixed := t.module.pointers.target(&th.jump); fixed {
		t.emitSteps(to)
		return entry
	}
	t.early = 1
	t.mark(th.jump.pc, inside)
	t.emitFetchTarget(&th.jump)
	t.hot.Store(savedRCX, rcx)
	t.emitJumpViaScratch(&th.jump)
	t.early = 0
	return entry
}
