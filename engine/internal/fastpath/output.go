package fastpath

import (
	"math/bits"
	"sync/atomic"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// OutputLock is held from before a write to an output file until that has its event number, so that the numbers are
// in the order of the bytes. The low half of its word is the thread that holds it in the fast path. The high half is
// set while the recorder holds or wants it, and keeps the fast path out.
type OutputLock struct{ word atomic.Uint64 }

const claimed = 1 << 32

// Claim keeps the fast path from taking the lock, and reports whether it is out now.
func (l *OutputLock) Claim() bool { return uint32(l.word.Or(claimed)) == 0 }

// Disclaim undoes Claim.
func (l *OutputLock) Disclaim() { l.word.And(claimed - 1) }

// Adopt reports whether a thread that has stopped, or died, holds the lock. If so, the recorder does now.
func (l *OutputLock) Adopt(tid base.TID) bool {
	held := uint32(l.word.Load()) == uint32(tid)
	if held {
		l.word.Store(claimed)
	}
	return held
}

var printing = asm.Abs(layout.Printing)

// emitLockAddress turns a descriptor's bits in rcx into the address of its lock.
func (r *recorder) emitLockAddress() x86.Mem {
	r.DoImm32(asm.And, rcx, secondFile)
	r.ShiftRight(rcx, uint8(bits.TrailingZeros(secondFile/8)))
	return asm.At(rcx, layout.OutputLocks)
}

// emitLockOutput takes the lock if the bits in eax are those of output, or leaves for the slow path.
// It tries for a moment, since another process's write is over sooner than a stop would be.
func (r *recorder) emitLockOutput() {
	const tries = 200
	var done, again asm.Label
	r.TestImm32(rax, output)
	r.GotoIf(x86.Equal, &done)
	r.Store32(printing, rax)
	r.Mov32(rcx, rax)
	lock := r.emitLockAddress()
	r.Load32(rdx, asm.Abs(layout.Thread))
	r.MovImm(rsi, tries)
	r.Bind(&again)
	r.MovImm(rax, 0)
	r.CompareAndSwap(lock, rdx)
	r.GotoIf(x86.Equal, &done)
	r.Bytes(0xf3, 0x90) // pause
	r.DoImm(asm.Sub, rsi, 1)
	r.GotoIf(x86.NotEqual, &again)
	r.Goto(&r.slow)
	r.Bind(&done)
}

// emitOutput logs the bytes of a call that has written output. If the recorder waits for the lock, it logs the call.
func (r *recorder) emitOutput(call *syscalls.Fast) {
	var done asm.Label
	r.Load32(rcx, printing)
	r.Test(rcx, rcx)
	r.GotoIf(x86.Equal, &done)
	lock := r.emitLockAddress()
	lock.Disp += 4
	r.Load32(rax, lock)
	r.Test(rax, rax)
	r.GotoIf(x86.NotEqual, &r.made)
	r.Test(result, result)
	r.GotoIf(x86.Equal, &done)
	r.Push(chunk)
	r.Load(rsi, arg(call.SentArg))
	r.Mov(rdx, result)
	r.MovImm(rax, uint64(trace.Output))
	r.Gosub(&r.addChunk)
	r.Pop(rcx)
	r.Load32(rax, printing) // in place of an address the chunk has the stream
	r.DoImm32(asm.And, rax, standardError)
	r.ShiftRight(rax, uint8(bits.TrailingZeros(standardError)))
	r.DoImm(asm.Add, rax, 1)
	r.Store(asm.At(rcx, trace.ChunkAddrAt), rax)
	r.Bind(&done)
}

// emitUnlockOutput loses rcx.
func (r *recorder) emitUnlockOutput() {
	var done asm.Label
	r.Load32(rcx, printing)
	r.Test(rcx, rcx)
	r.GotoIf(x86.Equal, &done)
	r.StoreImm32(r.emitLockAddress(), 0)
	r.Bind(&done)
}
