package audit

import (
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/probe"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// This file emits the code that reads and writes the shadow. It works on the span in rsi and rdx.

func (e *emitter) emitShadowRoutines() {
	e.Bind(&e.suspect)
	e.emitSuspect()
	e.Bind(&e.mark)
	e.emitMark()
	e.Bind(&e.unmark)
	e.emitUnmark()
}

// emitLocate puts the span's chunk in rdi and the number of its first granule in rcx.
func (e *emitter) emitLocate() {
	e.Mov(rdi, rsi)
	e.ShiftRight(rdi, layout.RegionBits)
	e.Load(rdi, asm.Indexed(x86.NoReg, rdi, 3, layout.ShadowChunks))
	e.Mov(rcx, rsi)
	e.ShiftRight(rcx, layout.GranuleBits)
	e.Mov32(rcx, rcx)
}

// emitSuspect emits a subroutine that sets the flags to Below if any byte of the span is suspect. It keeps the span and r9.
func (e *emitter) emitSuspect() {
	const left, stride = r8, 8 * granule // the bytes from the start of the granule in hand to the end of the span
	var many, one, found, clean asm.Label
	e.Test(rdx, rdx)
	e.GotoIf(x86.Equal, &clean)
	e.emitLocate()
	e.Do(asm.Add, rdi, rcx)
	e.Mov(left, rsi)
	e.DoImm(asm.And, left, granule-1)
	e.Do(asm.Add, left, rdx)
	// The rest of the region is as far as this chunk can tell.
	e.MovImm(rax, lengthsAt)
	e.Do(asm.Sub, rax, rcx)
	e.Lea(rax, asm.Indexed(x86.NoReg, rax, layout.GranuleBits, 0))
	e.Do(asm.Cmp, left, rax)
	e.MovIf(x86.Above, left, rax)

	e.Bind(&many)
	e.DoImm(asm.Cmp, left, stride)
	e.GotoIf(x86.BelowOrEqual, &one)
	e.DoMemImm(asm.Cmp, asm.At(rdi, 0), 0)
	e.GotoIf(x86.NotEqual, &one)
	e.DoImm(asm.Add, rdi, stride/granule)
	e.DoImm(asm.Sub, left, stride)
	e.Goto(&many)

	e.Bind(&one)
	e.Load8(rax, asm.At(rdi, 0))
	e.Test(rax, rax)
	e.GotoIf(x86.NotEqual, &found)
	e.DoImm(asm.Add, rdi, 1)
	e.DoImm(asm.Sub, left, granule)
	e.GotoIf(x86.Above, &one)
	e.Bind(&clean)
	e.Do(asm.Cmp, rax, rax)
	e.Ret()

	e.Bind(&found)
	e.DoImm(asm.And, rax, granule-1) // how many of its bytes are sound
	e.Do(asm.Cmp, rax, left)
	e.Ret()
}

// emitLocateBlock is emitLocate for a block, and also puts the place of its length in r8. It passes over what cannot be
// a block, and jumps if the region has no chunk.
func (e *emitter) emitLocateBlock(blank *asm.Label) {
	e.Test(rsi, rsi)
	e.GotoIf(x86.Equal, &e.pass)
	e.MovImm(rax, ^uint64(layout.UserEnd|(layout.UserEnd-1))|(granule-1))
	e.Test(rsi, rax)
	e.GotoIf(x86.NotEqual, &e.pass)
	e.emitLocate()
	e.DoMem(asm.Cmp, rdi, asm.Abs(layout.ShadowChunks+blankRegion/regionSize*8))
	e.GotoIf(x86.Equal, blank)
	e.Do(asm.Add, rdi, rcx)
	e.MovImm(r8, lengthsAt)
	e.Do(asm.Add, r8, rdi)
	e.Do(asm.Add, r8, rcx)
}

// emitFill stores rcx bytes from rdi on, and leaves rdi past them. Most blocks are too small to pay for a rep.
func (e *emitter) emitFill(value uint64) {
	const short = 32
	var bytes, done asm.Label
	e.MovImm(rax, value)
	e.DoImm(asm.Cmp, rcx, short)
	e.GotoIf(x86.BelowOrEqual, &bytes)
	e.FillBytes()
	e.Bind(&bytes)
	e.Do(asm.Add, rdi, rcx)
	e.Neg(rcx)
	e.GotoIf(x86.Equal, &done)
	again := e.Here()
	e.Store8(asm.Indexed(rdi, rcx, 0, 0), rax)
	e.DoImm(asm.Add, rcx, 1)
	e.JumpIf(x86.NotEqual, again)
	e.Bind(&done)
}

// emitWant leaves, for ttd to do what the routine cannot.
func (e *emitter) emitWant(kind probe.NoteKind) {
	e.StoreImm(asm.Abs(layout.Wanted), int32(kind))
	e.Store(asm.Abs(layout.WantedAddr), rsi)
	e.Store(asm.Abs(layout.WantedSize), rdx)
	e.Goto(&e.leave)
}

// emitMark ends a routine by making the span a live block.
func (e *emitter) emitMark() {
	var want asm.Label
	e.emitLocateBlock(&want)
	e.DoImm(asm.Cmp, rdx, (large-1)*granule)
	e.GotoIf(x86.Above, &want)
	e.Lea(rax, asm.Indexed(rsi, rdx, 0, 0))
	e.Do(asm.Xor, rax, rsi)
	e.ShiftRight(rax, layout.RegionBits)
	e.GotoIf(x86.NotEqual, &want)
	e.Lea(rax, asm.At(rdx, granule-1))
	e.ShiftRight(rax, layout.GranuleBits)
	e.Store16(asm.At(r8, 0), rax)
	e.Mov(rcx, rdx)
	e.ShiftRight(rcx, layout.GranuleBits)
	e.emitFill(0)
	e.DoImm(asm.And, rdx, granule-1)
	e.GotoIf(x86.Equal, &e.pass)
	e.Store8(asm.At(rdi, 0), rdx)
	e.Goto(&e.pass)
	e.Bind(&want)
	e.emitWant(probe.Allocated)
}

// emitUnmark ends a routine by poisoning the live block at rsi, if there is one.
func (e *emitter) emitUnmark() {
	var want asm.Label
	e.emitLocateBlock(&e.pass)
	e.LoadSized(rcx, asm.At(r8, 0), 2, false)
	e.DoImm(asm.Cmp, rcx, large)
	e.GotoIf(x86.Equal, &want)
	e.MovImm(rax, 0)
	e.Store16(asm.At(r8, 0), rax)
	e.emitFill(poison)
	e.Goto(&e.pass)
	e.Bind(&want)
	e.emitWant(probe.Freed)
}
