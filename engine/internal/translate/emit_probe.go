package translate

import (
	"math"
	"math/bits"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// MaxFiltered is the largest access that has a filter.
const MaxFiltered = 64

// emitProbeCall emits a call to the routine that a variable names, on ttd's own stack. The program's rcx must be
// in the context, and rcx is the routine's argument. The routine returns, or leaves by the given descriptor.
func (t *translator) emitProbeCall(a *asm.Asm, routine base.Addr, descriptor offset) {
	a.StoreImm32(from, uint32(descriptor))
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	a.CallMem(asm.Abs(routine))
	a.Load(rsp, savedRSP)
	a.Load(rcx, savedRCX)
}

func (t *translator) emitBreakpoint(s *step) {
	t.mark(s.pc, atStart)
	t.hot.Store(savedRCX, rcx)
	t.hot.MovImm(rcx, uint64(s.pc))
	t.emitProbeCall(&t.hot, layout.OnBreak, emitDescriptor(&t.cold, Exit{Kind: AtBreak, PC: s.pc}))
}

// emitAddress puts an operand's address in rcx, whose value must already be in the context.
func emitAddress(a *asm.Asm, s *step, m x86.Mem) {
	segment := m.Segment
	m.Segment = x86.Flat
	if m.RIP {
		a.MovImm(rcx, uint64(s.end())+uint64(int64(m.Disp)))
		if m.Addr32 {
			a.Mov32(rcx, rcx)
		}
	} else {
		a.Lea(rcx, m)
	}
	if segment != x86.Flat {
		a.Store(savedRAX, rax)
		a.Load(rax, asm.Abs(map[x86.Segment]base.Addr{x86.FS: layout.FSBase, x86.GS: layout.GSBase}[segment]))
		a.Lea(rcx, asm.Indexed(rcx, rax, 0, 0))
		a.Load(rax, savedRAX)
	}
}

// emitFilter goes on in the cold code, with an operand's address in the StoreAddr word, if its size bytes might touch a watch.
// Either way the registers are the program's.
func (t *translator) emitFilter(s *step, m x86.Mem, size uint32) {
	a := &t.hot
	t.mark(s.pc, atStart)
	a.Store(savedRCX, rcx)
	var clean asm.Short
	if size <= MaxFiltered {
		filter := layout.Filters + layout.FilterSize*int32(bits.Len32(size-1))
		if m.RIP && m.Segment == x86.Flat {
			a.Load8(rcx, asm.Abs(filter+int32(uint16(int32(s.end())+m.Disp))))
		} else {
			emitAddress(a, s, m)
			a.Low16(rcx, rcx)
			a.Load8(rcx, asm.At(rcx, filter))
		}
		clean = a.SkipIfRCXZero()
	}
	a.Jump(t.cold.Here())
	if clean != 0 {
		a.Land(clean)
	}
	a.Load(rcx, savedRCX)

	t.cold.Load(rcx, savedRCX)
	emitAddress(&t.cold, s, m)
	t.cold.Store(asm.Abs(layout.StoreAddr), rcx)
	t.cold.Load(rcx, savedRCX)
}

// emitWatched emits a plain instruction of a module whose stores are watched.
func (t *translator) emitWatched(s *step) {
	store := s.Store()
	switch _, saves := s.StateSave(); {
	case store.Kind == x86.WildStore || s.SetsSegmentBase():
		t.mark(s.pc, atStart)
		t.hot.Jump(t.leave(Exit{Kind: MayAccess, PC: s.pc}))
	case store.Kind == x86.NoStore:
		t.emitPlain(s)
	case store.Kind == x86.ExactStore && store.Size <= MaxFiltered && !saves:
		descriptor := emitDescriptor(&t.cold, Exit{Kind: Stored, PC: s.pc, Len: s.Len, Size: uint8(store.Size)})
		t.emitFilter(s, store.Mem, store.Size)
		t.emitPlain(s)
		t.emitCopy(&t.cold, s)
		t.cold.Store(savedRCX, rcx)
		t.emitReport(layout.OnStore, store.Size, descriptor)
	default:
		t.emitWarning(s, store)
		t.emitPlain(s)
	}
}

// emitWarning asks before a store whether any of the bytes that it could write are watched.
func (t *translator) emitWarning(s *step, store x86.Store) {
	if store.Kind == x86.StringStore {
		t.emitAskRepeated(s, store.Mem, store.Size, layout.OnMayStore)
	} else {
		t.emitAsk(s, store.Mem, store.Size, layout.OnMayStore)
	}
}

// emitAsk calls a routine before an access that passes the filter.
func (t *translator) emitAsk(s *step, m x86.Mem, size uint32, routine base.Addr) {
	descriptor := emitDescriptor(&t.cold, Exit{Kind: MayAccess, PC: s.pc})
	t.emitFilter(s, m, size)
	t.emitReport(routine, size, descriptor)
}

// emitAskRepeated calls a routine before a rep instruction, with the length of all its elements.
func (t *translator) emitAskRepeated(s *step, m x86.Mem, element uint32, routine base.Addr) {
	descriptor := emitDescriptor(&t.cold, Exit{Kind: MayAccess, PC: s.pc})
	t.emitFilter(s, m, math.MaxUint32)
	t.cold.Lea(rcx, x86.Mem{Base: x86.NoReg, Index: rcx, Shift: uint8(bits.Len32(element - 1)), Addr32: m.Addr32})
	t.emitProbeCall(&t.cold, routine, descriptor)
	t.cold.Jump(t.hot.Here())
}

// watchesLoad reports whether an instruction needs code before it that looks for watched reads.
func (t *translator) watchesLoad(s *step) bool {
	return t.module.loads && s.stop == 0 && (s.Loads().Kind != x86.NoLoad || s.SetsSegmentBase())
}

func (t *translator) emitWatchedLoad(s *step) {
	switch load := s.Loads(); {
	case load.Kind == x86.WildLoad || s.SetsSegmentBase():
		t.mark(s.pc, atStart)
		t.hot.Jump(t.leave(Exit{Kind: MayAccess, PC: s.pc}))
	case load.Kind == x86.StringLoad:
		t.emitAskRepeated(s, load.Mem, load.Size, layout.OnMayLoad)
	case load.Kind == x86.BoundedLoad:
		t.emitAsk(s, load.Mem, load.Size, layout.OnMayLoad)
	default:
		t.emitAsk(s, load.Mem, load.Size, layout.OnLoad)
	}
}

// emitWatchedPush writes a call's return address early where it might be watched. The call then writes it again.
func (t *translator) emitWatchedPush(s *step) {
	store := x86.Store{Kind: x86.ExactStore, Size: 8, Mem: asm.At(rsp, -8)}
	if s.HasMem && s.Mem.Base == rsp { // the early write could change the target
		t.emitWarning(s, store)
		return
	}
	back := t.constant(s.end())
	descriptor := emitDescriptor(&t.cold, Exit{Kind: Pushed, PC: s.pc, Size: 8})
	t.emitFilter(s, store.Mem, store.Size)
	back.push(&t.cold)
	t.cold.Lea(rsp, asm.At(rsp, 8))
	t.emitReport(layout.OnStore, 8, descriptor)
}

// emitReport ends a store's cold path: it calls the routine with the size, and rejoins the hot code.
func (t *translator) emitReport(routine base.Addr, size uint32, descriptor offset) {
	t.cold.MovImm(rcx, uint64(size))
	t.emitProbeCall(&t.cold, routine, descriptor)
	t.cold.Jump(t.hot.Here())
}
