package translate

import (
	"math/bits"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// While a process maps memory that an outsider can write, each load tests its address, and leaves as AtOutside if that
// may be there. The recorder then runs the instruction by an OutsideBlock, which tells it what was read.

// SetOutside says whether the code that runs from now on tests its loads.
func (v *View) SetOutside(on bool) {
	if v.outside != on {
		v.outside = on
		v.drop(func(*module) bool { return true })
	}
}

// OutsideTable returns what must be at layout.OutsideFilter for some ranges, which are in order.
func OutsideTable(ranges []base.Span) []byte {
	var filter StoreFilter
	var list []byte
	for i, span := range ranges {
		filter.Add(span)
		if i < layout.MaxOutside {
			list = le.AppendUint64(list, uint64(span.Addr))
		} else { // the last entry covers the rest
			list = list[:len(list)-8]
		}
		list = le.AppendUint64(list, uint64(span.End()))
	}
	return append(filter[:], le.AppendUint64(list, 0)...)
}

// emitOutsideTest stands before an instruction. It keeps all registers and flags.
func (t *translator) emitOutsideTest(s *step) {
	if !t.module.outside || s.stop != 0 {
		return
	}
	a, load := &t.hot, s.Loads()
	if load.Kind == x86.NoLoad || load.Kind == x86.ExactLoad && load.Mem.Base == rsp && load.Mem.Index == x86.NoReg {
		return
	}
	t.mark(s.pc, atStart)
	a.Store(savedRCX, rcx)
	found := t.cold.Here()
	t.cold.Load(rcx, savedRCX)
	t.leave(Exit{Kind: AtOutside, PC: s.pc})
	if load.Kind == x86.WildLoad {
		a.Jump(found)
		return
	}
	if load.Kind == x86.StringLoad || load.Size > filterReach {
		a.Jump(t.cold.Here())
	} else {
		emitAddress(a, s, load.Mem)
		emitFilterIndex(a)
		a.Load8(rcx, asm.At(rcx, layout.OutsideFilter))
		elsewhere := a.SkipIfRCXZero()
		a.Jump(t.cold.Here())
		a.Land(elsewhere)
	}

	cold := &t.cold
	cold.Load(rcx, savedRCX)
	emitAddress(cold, s, load.Mem)
	cold.Store(storeAddr, rcx)
	if load.Kind == x86.StringLoad {
		cold.Load(rcx, savedRCX)
		cold.Lea(rcx, asm.Indexed(x86.NoReg, rcx, uint8(bits.TrailingZeros32(load.Size)), 0))
	} else {
		cold.MovImm(rcx, uint64(load.Size))
	}
	emitListCall(cold, t.cache.routines.nearOutside)
	apart := cold.SkipIfRCXZero()
	cold.Jump(found)
	cold.Land(apart)
	cold.Jump(a.Here())
	a.Load(rcx, savedRCX)
}

// emitNearOutside emits the routine that leaves rcx zero unless a listed range is within rcx bytes of the StoreAddr word.
// It keeps the flags and all other registers.
func emitNearOutside(a *asm.Asm) uint64 {
	const entrySize = 16
	e := listEmitter{Asm: a}
	var next, none asm.Label
	start := e.enter()
	e.Push(rbx)
	e.MovImm(rdx, addressLimit)
	e.clampLength(rdx)
	e.Lea(rdx, asm.Indexed(rax, rcx, 0, 0))
	e.Do(asm.Sub, rax, rcx)
	e.MovImm(rbx, layout.OutsideList-entrySize)
	e.Bind(&next)
	e.DoImm(asm.Add, rbx, entrySize)
	e.Load(rcx, asm.At(rbx, 0))
	e.Test(rcx, rcx)
	e.GotoIf(x86.Equal, &none)
	e.Do(asm.Cmp, rdx, rcx)
	e.GotoIf(x86.LessOrEqual, &next)
	e.DoMem(asm.Cmp, rax, asm.At(rbx, 8))
	e.GotoIf(x86.GreaterOrEqual, &next)
	e.Bind(&none)
	e.Pop(rbx)
	e.Pop(rax)
	e.FlagsFromAX()
	e.Pop(rax)
	e.Pop(rdx)
	e.Ret()
	return start
}

// Detour has an instruction work on a copy of its operand.
type Detour struct {
	Origin base.Addr   // what layout.OutsideRead and layout.OutsideCopy stand for
	Reads  []base.Span // are left at layout.OutsideRead as the instruction has seen them
	Writes bool        // it changes what it reads
	code   []byte
}

// NewDetour returns nil for an instruction that cannot be made to use a copy. reads is in order.
func NewDetour(in *x86.Inst, pc base.Addr, regs *x86.Regs, reads []base.Span) *Detour {
	const widest, alignment = 512, 64
	d := &Detour{Origin: reads[0].Addr &^ (alignment - 1), Reads: reads}
	if in.Flow != x86.Plain || !in.HasMem || in.VSIB || in.Mem.Segment != x86.Flat || reads[len(reads)-1].End()-reads[0].Addr > widest {
		return nil
	}
	store := in.Store()
	d.Writes = store.Kind != x86.NoStore && store.Mem == in.Loads().Mem
	operand := uint64(layout.OutsideCopy + in.Loads().Mem.Address(pc+base.Addr(in.Len), regs) - d.Origin)
	d.code, _ = in.AppendAbsolute(nil, int32(operand))
	if !asm.Fits32(operand) || len(d.code) == 0 || len(d.code) > x86.MaxLen {
		return nil
	}
	return d
}

// OutsideBlock returns a one-off block that runs one instruction with no test: in place, unless there is a detour.
func (v *View) OutsideBlock(pc base.Addr, in *x86.Inst, d *Detour) (CacheAddr, error) {
	entry, _, err := v.oneOff(pc, func(t *translator) ExitKind {
		s := step{Inst: *in, pc: pc}
		t.emitFetchScratch(&s)
		t.emitListStore(&s)
		switch {
		case s.Flow != x86.Plain:
			t.emitLastTransfer(&s)
			return 0
		case d == nil:
			t.emitPlain(&s)
		default:
			t.emitDetour(&s, d)
		}
		t.endBlock(s.end())
		return 0
	})
	return entry, err
}

// pieces visits the operand in the widest moves that fit, with each one's offset from the origin.
func (d *Detour) pieces(visit func(offset, size int)) {
	for _, span := range d.Reads {
		for at := span.Addr; at < span.End(); {
			size := 1 << min(bits.Len64(uint64(span.End()-at))-1, 3)
			visit(int(at-d.Origin), size)
			at += base.Addr(size)
		}
	}
}

// emitDetour copies the operand in, runs the instruction, and copies it out if it has changed. A locked instruction is
// tried again until no one has written in between. It must change no general register.
func (t *translator) emitDetour(s *step, d *Detour) {
	a := &t.hot
	flagsBefore, flagsAfter := asm.Abs(layout.StoreAddr), asm.Abs(layout.Target)
	t.mark(s.pc, atStart)
	a.Store(savedRAX, rax)
	a.Store(savedRCX, rcx)
	a.Store(spare, rdx)
	a.FlagsToAX()
	a.Store(flagsBefore, rax)
	t.mark(s.pc, raxSaved|rcxSaved)
	again := a.Here()
	a.Load(rax, flagsBefore)
	a.FlagsFromAX()
	a.MovImm(rcx, uint64(d.Origin))
	d.pieces(func(offset, size int) {
		a.LoadSized(rax, asm.At(rcx, int32(offset)), size, false)
		a.StoreSized(asm.Abs(layout.OutsideRead+offset), rax, size)
		a.StoreSized(asm.Abs(layout.OutsideCopy+offset), rax, size)
	})
	a.Load(rax, savedRAX)
	a.Load(rcx, savedRCX)
	t.mark(s.pc, inside)
	a.Bytes(d.code...)
	t.emitKeepScratch(a, s)
	if !d.Writes {
		return
	}
	a.FlagsToAX()
	a.Store(flagsAfter, rax)
	a.MovImm(rcx, uint64(d.Origin))
	d.pieces(func(offset, size int) {
		a.LoadSized(rdx, asm.Abs(layout.OutsideCopy+offset), size, false)
		if !s.Lock {
			a.StoreSized(asm.At(rcx, int32(offset)), rdx, size)
			return
		}
		a.LoadSized(rax, asm.Abs(layout.OutsideRead+offset), size, false)
		a.CompareExchange(asm.At(rcx, int32(offset)), rdx, size)
		a.Load(rdx, spare)
		a.JumpIf(x86.NotEqual, again)
	})
	a.Load(rax, flagsAfter)
	a.FlagsFromAX()
	a.Load(rax, savedRAX)
	a.Load(rcx, savedRCX)
	a.Load(rdx, spare)
}
