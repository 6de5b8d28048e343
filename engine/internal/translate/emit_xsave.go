package translate

import "github.com/ttd/ttd/engine/internal/x86/asm"

// emitSettleHeader follows xsave, and marks the x87 and SSE state as in use if it was asked for. It keeps the flags.
//
// Whether registers that hold zeros count as in use depends on when the kernel last restored them, which no replay
// repeats. Their bytes are written either way. The wider registers are left alone: code clears those with vzeroupper,
// which settles their bit, and restoring them as in use makes SSE code slow on Intel processors.
func (t *translator) emitSettleHeader(s *step) {
	const headerAt, x87AndSSE = 512, 3
	if s.Op != 0x1ae || s.Digit() != 4 { // xsaveopt and xsavec, which are hidden, skip what is unused
		return
	}
	a := &t.hot
	t.mark(s.pc, inside)
	a.Store(savedRCX, rcx)
	emitAddress(a, s, s.Mem)
	a.Store(savedRAX, rax)
	a.Store(spare, rdx)
	a.Mov32(rdx, rax)
	a.FlagsToAX()
	a.DoImm32(asm.And, rdx, x87AndSSE)
	a.DoToMem32(asm.Or, asm.At(rcx, headerAt), rdx)
	a.FlagsFromAX()
	a.Load(rdx, spare)
	a.Load(rax, savedRAX)
	a.Load(rcx, savedRCX)
}
