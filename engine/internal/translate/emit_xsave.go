package translate

import (
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// emitStateSave emits an instruction that saves floating-point state, so that it writes the same in every replay:
//
//   - xsave is kept to the components that the program was shown. On a processor with more it would overrun its buffer.
//   - The address of the last x87 instruction, which is one in the cache, is cleared.
//   - The x87 and SSE state is marked as in use. Whether registers that hold zeros count as that depends on when the
//     kernel last restored them. The wider registers are left alone: code clears those with vzeroupper, which settles
//     their bit, and restoring them as in use makes SSE code slow on Intel processors.
//
// It keeps the flags.
func (t *translator) emitStateSave(s *step, save x86.StateSave) {
	const headerAt, x87, x87AndSSE = 512, 1, 3
	a := &t.hot
	t.mark(s.pc, atStart)
	a.Store(savedRCX, rcx)
	emitAddress(a, s, s.Mem)
	a.Store(savedRAX, rax)
	if save.Masked {
		emitWithMaskInRDX(a, func() { a.DoImm32(asm.And, rdx, uint32(t.cache.options.XCR0)) })
	}
	t.mark(s.pc, raxSaved|rcxSaved)
	a.Redirect(&s.Inst, asm.At(rcx, 0))
	t.mark(s.pc, inside)

	clearPointers := func(free x86.Reg) {
		a.MovImm(free, 0)
		for at := save.PointersAt; at < save.PointersEnd; at++ {
			a.Store8(asm.At(rcx, at), free)
		}
	}
	if !save.Masked {
		clearPointers(rax)
	} else {
		emitWithMaskInRDX(a, func() {
			if a.DoImm32(asm.And, rdx, x87AndSSE); !save.SkipsUnused {
				a.DoToMem32(asm.Or, asm.At(rcx, headerAt), rdx)
			}
			a.TestImm32(rdx, x87)
			unwanted := a.SkipIf(x86.Equal)
			clearPointers(rdx)
			a.Land(unwanted)
		})
	}
	a.Load(rax, savedRAX)
	a.Load(rcx, savedRCX)
}

// emitWithMaskInRDX lets body work on eax's value in edx, and use the flags. It keeps all but rax, which gets the result.
func emitWithMaskInRDX(a *asm.Asm, body func()) {
	a.Store(spare, rdx)
	a.Mov32(rdx, rax)
	a.FlagsToAX()
	body()
	a.FlagsFromAX()
	a.Mov32(rax, rdx)
	a.Load(rdx, spare)
}
