package translate

import (
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// emitStateSave emits an instruction that saves floating-point state, so that what it stores depends on the program's
// state alone. The instruction itself runs first, and faults as it would natively. Then its result is put right:
//
//   - xsave is kept to the components that the program was shown. On a processor with more it would overrun its buffer.
//   - The address of the last x87 instruction, which is one in the cache, is cleared, and so are reserved bytes.
//   - MXCSR_MASK is the recording's.
//   - Every requested component is stored, even one that the processor has skipped as unused or unchanged.
//   - XSTATE_BV no longer depends on when the kernel last restored the registers. The x87 and SSE state counts as in
//     use. A wider component does if it is not all zeros: restoring zeros as in use makes SSE code slow on Intel.
//
// It keeps all registers and the flags.
func (t *translator) emitStateSave(s *step, save x86.StateSave) {
	a, options := &t.hot, &t.cache.options
	version1 := options.SaveArea == x86.SaveArea{}
	t.mark(s.pc, atStart)
	a.Store(savedRCX, rcx)
	emitAddress(a, s, s.Mem)
	a.Store(savedRAX, rax)
	if save.Masked {
		a.Store(spare, rdx)
		a.Mov32(rdx, rax)
		a.FlagsToAX()
		a.DoImm32(asm.And, rdx, uint32(options.XCR0))
		a.FlagsFromAX()
		a.Mov32(rax, rdx)
		a.Load(rdx, spare)
	}
	t.mark(s.pc, raxSaved|rcxSaved)
	in := s.Inst
	if save.SkipsUnused && !save.Compact && !version1 {
		in = in.AsXSave()
	}
	a.Redirect(&in, asm.At(rcx, 0))
	t.mark(s.pc, inside)

	a.Store(spare, rdx)
	a.Store(next, rbx)
	a.Mov32(rdx, rax)
	a.FlagsToAX()
	a.Store(target, rax)
	fix := areaFixer{a, save, options.SaveArea}
	switch {
	case version1 || !save.HasVectors:
		fix.asVersion1()
	case save.Masked:
		fix.xsave()
	default:
		fix.x87Padding()
		fix.mxcsr()
	}
	a.Load(rax, target)
	a.FlagsFromAX()
	a.Load(rax, savedRAX)
	a.Load(rbx, next)
	a.Load(rcx, savedRCX)
	a.Load(rdx, spare)
}

// areaFixer emits code that edits the area at rcx, which holds the components in edx. The code loses rax, rbx and the
// flags. Its stores are aligned, as a program may turn alignment checks on.
type areaFixer struct {
	*asm.Asm
	save x86.StateSave
	form x86.SaveArea
}

var inUse = asm.At(rcx, x86.InUseAt)

// asVersion1 does no more than was done when recordings of format 1 were made: their stacks hold the rest as the
// processor stored it. That is also all that fnstenv and fnsave need.
func (f areaFixer) asVersion1() {
	clearPointers := func() { f.clearBytes(f.save.PointersAt, f.save.PointersEnd) }
	if !f.save.Masked {
		clearPointers()
		return
	}
	f.ifRequested(x86.X87State, clearPointers)
	if !f.save.SkipsUnused {
		f.markLegacyInUse()
	}
}

func (f areaFixer) xsave() {
	f.ifRequested(x86.X87State, func() {
		f.ifUnused(x86.X87State, func() {
			f.StoreImm(asm.At(rcx, 0), x86.InitialControl)
			f.clearWords(rcx, x86.X87StackAt, x86.XMMAt)
		})
		f.x87Padding()
	})
	f.ifRequested(x86.SSEState, func() {
		f.ifUnused(x86.SSEState, func() { f.clearWords(rcx, x86.XMMAt, x86.XMMEnd) })
	})
	if f.save.Compact {
		f.ifRequested(x86.SSEState, f.mxcsr)
	} else {
		f.ifRequested(x86.SSEState|x86.AVXState, f.mxcsr)
	}
	f.markLegacyInUse()

	f.Lea(rbx, asm.At(rcx, x86.ExtendedAt)) // the compact form packs the requested components from here
	for c := range f.form.Extended() {
		f.ifRequested(c.Bit, func() {
			if !f.save.Compact {
				f.Lea(rbx, asm.At(rcx, c.Offset))
			}
			f.ifUnused(c.Bit, func() { f.clearWords(rbx, 0, c.Size) })
			f.markUnusedIfZero(c)
			f.Lea(rbx, asm.At(rbx, c.Size))
		})
	}
}

func (f areaFixer) x87Padding() {
	const slot, lowWord = 16, 0xffff // a register has 10 bytes of its slot
	f.clearBytes(x86.X87ReservedAt, f.save.PointersEnd)
	for at := int32(x86.X87StackAt); at < x86.XMMAt; at += slot {
		f.DoMemImm(asm.And, asm.At(rcx, at+8), lowWord)
	}
}

func (f areaFixer) mxcsr() {
	f.StoreMXCSR(asm.At(rcx, x86.MXCSRAt))
	f.StoreImm32(asm.At(rcx, x86.MXCSRMaskAt), f.form.MXCSRMask)
}

func (f areaFixer) markLegacyInUse() {
	f.Mov32(rax, rdx)
	f.DoImm32(asm.And, rax, x86.X87State|x86.SSEState)
	f.DoToMem32(asm.Or, inUse, rax)
}

// markUnusedIfZero looks at the component at rbx.
func (f areaFixer) markUnusedIfZero(c x86.Extended) {
	var used asm.Label
	f.eachWord(rbx, 0, c.Size, func(word x86.Mem) {
		f.DoMemImm(asm.Cmp, word, 0)
		f.GotoIf(x86.NotEqual, &used)
	})
	f.DoMemImm(asm.And, inUse, ^int32(c.Bit))
	f.Bind(&used)
}

func (f areaFixer) ifRequested(components uint32, body func()) {
	var skip asm.Label
	f.TestImm32(rdx, components)
	f.GotoIf(x86.Equal, &skip)
	body()
	f.Bind(&skip)
}

func (f areaFixer) ifUnused(component uint32, body func()) {
	var skip asm.Label
	f.Load32(rax, inUse)
	f.TestImm32(rax, component)
	f.GotoIf(x86.NotEqual, &skip)
	body()
	f.Bind(&skip)
}

func (f areaFixer) clearBytes(from, to int32) {
	f.MovImm(rax, 0)
	for at := from; at < to; at++ {
		f.Store8(asm.At(rcx, at), rax)
	}
}

func (f areaFixer) clearWords(start x86.Reg, from, to int32) {
	f.eachWord(start, from, to, func(word x86.Mem) { f.StoreImm(word, 0) })
}

// eachWord emits a loop over the words between two offsets from a register. It counts in rax.
func (f areaFixer) eachWord(start x86.Reg, from, to int32, body func(word x86.Mem)) {
	f.MovImm(rax, uint64(to-from))
	top := f.Here()
	body(asm.Indexed(start, rax, 0, from-8))
	f.DoImm32(asm.Sub, rax, 8)
	f.JumpIf(x86.NotEqual, top)
}
