package translate

import (
	"math/bits"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// Auditing says what translated code does for package audit. Unlike other probes it is in one-off blocks too, as are
// the breakpoints that go with it, so ttd never has to stand in for the routines.
type Auditing uint8

// The levels. Each includes the one before.
const (
	NoAudit       Auditing = iota
	AuditReturns           // a return calls a routine while a hooked call is in progress
	AuditAccesses          // so does any other access whose last byte the shadow finds suspect
)

// audited is an access that the shadow is asked about.
type audited struct {
	mem      x86.Mem
	size     uint32
	repeated bool
	routine  base.Addr
}

// auditedAccesses leaves out what cannot be in the heap, and what has no one extent. An update counts as its store.
func (t *translator) auditedAccesses(s *step) (list []audited) {
	if t.module.auditing < AuditAccesses || s.stop != 0 {
		return nil
	}
	add := func(a audited) {
		if m := a.mem; !m.RIP && m.Base != rsp && m.Segment == x86.Flat && (m.Base != x86.NoReg || m.Index != x86.NoReg) {
			list = append(list, a)
		}
	}
	load, store := s.Loads(), s.Store()
	if (load.Kind == x86.ExactLoad || load.Kind == x86.StringLoad) && (store.Kind == x86.NoStore || store.Mem != load.Mem) {
		add(audited{load.Mem, load.Size, load.Kind == x86.StringLoad, layout.OnLoad})
	}
	if store.Kind == x86.ExactStore || store.Kind == x86.StringStore {
		add(audited{store.Mem, store.Size, store.Kind == x86.StringStore, layout.OnStore})
	}
	return list
}

func (t *translator) auditsReturn(s *step) bool {
	return t.module.auditing != NoAudit && s.stop == 0 && s.Flow == x86.Return
}

// audits reports whether emitAudit emits anything.
func (t *translator) audits(s *step) bool { return t.auditsReturn(s) || t.auditedAccesses(s) != nil }

// emitAudit comes before an instruction. It keeps all registers and flags.
func (t *translator) emitAudit(s *step) {
	if t.auditsReturn(s) {
		descriptor := t.beginAudit(s, 0)
		t.hot.Load(rcx, asm.Abs(layout.CallFrame))
		t.emitColdUnlessZero()
		t.endAudit(layout.OnReturn, descriptor)
	}
	for _, access := range t.auditedAccesses(s) {
		if access.repeated {
			t.emitAuditRepeated(s, access)
		} else {
			t.emitAuditSingle(s, access)
		}
	}
}

func (t *translator) beginAudit(s *step, element uint32) (descriptor offset) {
	t.mark(s.pc, atStart)
	t.hot.Store(savedRCX, rcx)
	return emitDescriptor(&t.cold, Exit{Kind: AtBreak, PC: s.pc, Size: uint8(element)})
}

func (t *translator) emitColdUnlessZero() {
	clean := t.hot.SkipIfRCXZero()
	t.hot.Jump(t.cold.Here())
	t.hot.Land(clean)
	t.hot.Load(rcx, savedRCX)
}

// emitExcuseInCall starts the cold code of an access. One in a hooked call only leaves word that it was suspect.
func (t *translator) emitExcuseInCall() {
	a := &t.cold
	a.Load(rcx, asm.Abs(layout.CallFrame))
	outside := a.SkipIfRCXZero()
	a.Store(asm.Abs(layout.CallSuspect), rcx)
	a.Load(rcx, savedRCX)
	a.Jump(t.hot.Here())
	a.Land(outside)
	a.Load(rcx, savedRCX)
}

func (t *translator) endAudit(routine base.Addr, descriptor offset) {
	t.emitProbeCall(&t.cold, routine, descriptor)
	t.cold.Jump(t.hot.Here())
}

func (t *translator) emitAuditSingle(s *step, access audited) {
	a, descriptor := &t.hot, t.beginAudit(s, 0)
	granules := min(max(1<<(bits.Len32(access.size)-1)>>layout.GranuleBits, 1), 8)
	last := access.mem
	last.Disp = max(last.Disp, last.Disp+int32(access.size)-1)
	a.Store(savedRAX, rax)
	a.Lea(rcx, last)
	a.RotateRight(rax, rcx, layout.RegionBits)
	a.Low16(rax, rax)
	a.Load(rax, asm.Indexed(x86.NoReg, rax, 3, layout.ShadowChunks))
	a.RotateRight(rcx, rcx, layout.GranuleBits)
	a.Mov32(rcx, rcx)
	a.LoadSized(rcx, asm.Indexed(rax, rcx, 0, int32(1-granules)), granules, false)
	a.Load(rax, savedRAX)
	t.emitColdUnlessZero()

	t.emitExcuseInCall()
	t.cold.Lea(rcx, access.mem)
	t.cold.Store(storeAddr, rcx)
	t.cold.MovImm(rcx, uint64(access.size))
	t.endAudit(access.routine, descriptor)
}

func (t *translator) emitAuditRepeated(s *step, access audited) {
	descriptor := t.beginAudit(s, access.size)
	t.emitColdUnlessZero()
	t.emitExcuseInCall()
	t.cold.Lea(rcx, access.mem)
	t.cold.Store(storeAddr, rcx)
	t.cold.Load(rcx, savedRCX)
	t.cold.Lea(rcx, x86.Mem{Base: x86.NoReg, Index: rcx, Shift: uint8(bits.Len32(access.size - 1)), Addr32: access.mem.Addr32})
	t.endAudit(access.routine, descriptor)
}
