package translate

import (
	"bytes"
	"math/bits"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

func counter(i int) x86.Mem { return asm.Abs(layout.Counters + 8*i) }

// pairCounter stands for two ticks a time.
var pairCounter = asm.Abs(layout.PairCounter)

// refunded counts the second ticks of pairs that were not made. It is no counter, as ttd may change those at any instruction.
var refunded = asm.Abs(layout.Refunded)

// emitCountdown decrements one of ttd's variables and starts a jump that is taken at zero. It keeps the flags and loses rcx.
func emitCountdown(a *asm.Asm, word x86.Mem) asm.Short {
	a.Load(rcx, word)
	a.Lea(rcx, asm.At(rcx, -1))
	a.Store(word, rcx)
	return a.SkipIfRCXZero()
}

// emitParkedCountdown counts a tick with rcx in the scratch register, and starts a jump that must lead to where the
// cold code stood. It keeps the flags.
func (t *translator) emitParkedCountdown(counter x86.Mem, ranOut Exit) asm.Short {
	a := &t.hot
	a.Mov(scratch, rcx)
	zero := emitCountdown(a, counter)
	a.Mov(rcx, scratch)
	t.emitRanOutStub(t.cache.routines.ranOutParked, ranOut, a.Here())
	return zero
}

// Share returns what each counter may be given, so that one of them reaches zero no later than after left ticks.
func Share(left uint64) uint64 { return 1 + (left-1)/layout.CounterWeight }

// EmitTick puts the image's tick count in a register. It changes the flags.
func EmitTick(a *asm.Asm, dst x86.Reg) {
	a.Load(dst, asm.Abs(layout.BaseTick))
	for i := range layout.CounterCount {
		a.DoMem(asm.Sub, dst, counter(i))
	}
	a.DoMem(asm.Sub, dst, pairCounter)
	a.DoMem(asm.Sub, dst, refunded)
}

// emitRefill emits the subroutine that shares out the ticks that are left, as Share does, or by the Step word.
// It returns with rcx zero if there are none, and keeps all else.
func emitRefill(a *asm.Asm) uint64 {
	var done asm.Label
	start := a.Here()
	a.Push(rax)
	a.Push(rdx)
	a.FlagsToAX()
	EmitTick(a, rdx)
	a.Load(rcx, asm.Abs(layout.StopTick))
	a.Do(asm.Sub, rcx, rdx)
	some := a.SkipIf(x86.Greater)
	a.MovImm(rcx, 0)
	a.Goto(&done)
	a.Land(some)
	shift := uint8(bits.TrailingZeros(layout.CounterWeight))
	a.DoImm(asm.Add, rcx, layout.CounterWeight-1)
	a.ShiftRight(rcx, shift)
	a.DoMemImm(asm.Cmp, asm.Abs(layout.Step), 0)
	exactly := a.SkipIf(x86.Equal)
	a.Load(rcx, asm.Abs(layout.Step))
	a.Land(exactly)
	for i := range layout.CounterCount {
		a.Store(counter(i), rcx)
	}
	a.Lea(rdx, asm.Indexed(rdx, rcx, shift, 0))
	a.DoMem(asm.Add, rdx, refunded)
	a.Store(asm.Abs(layout.BaseTick), rdx)
	a.Bind(&done)
	a.FlagsFromAX()
	a.Pop(rdx)
	a.Pop(rax)
	a.Ret()
	return start
}

// emitCallRefill refills the counters, and starts a jump that is taken if no ticks are left. It loses rcx.
func emitCallRefill(a *asm.Asm, refill uint64) asm.Short {
	a.Store(savedRSP, rsp)
	a.MovImm(rsp, layout.Stack)
	a.Call(refill)
	a.Load(rsp, savedRSP)
	return a.SkipIfRCXZero()
}

// emitRanOut emits the routine for a counter that has reached zero. It goes on at the site in the From word's
// descriptor if ticks are left, and else leaves by it. The program's rcx is in the scratch register at its first entry.
func emitRanOut(a *asm.Asm, r *routines) {
	r.ranOutParked = a.Here()
	a.Mov(rcx, scratch)
	r.ranOut = a.Here()
	a.Store(savedRCX, rcx)
	none := emitCallRefill(a, r.refill)
	emitNextFromOffset(a, from)
	a.Load(rcx, next)
	emitNextFromOffset(a, asm.At(rcx, ExitSiteAt))
	a.Load(rcx, savedRCX)
	a.JumpMem(next)
	a.Land(none)
	a.Jump(r.LeaveSite)
}

// emitNextFromOffset turns a cache offset into an address in the Next word. It keeps the flags and loses rcx.
func emitNextFromOffset(a *asm.Asm, offset x86.Mem) {
	a.Load32(rcx, offset)
	a.Store32(next, rcx) // the cache's start has a low half of zero
	a.StoreImm32(asm.Abs(layout.Next+4), layout.Code>>32)
}

// nextCounter picks the counter for a site.
func (t *translator) nextCounter() x86.Mem {
	t.sites++
	return counter(t.sites % (layout.CounterCount - 1))
}

// emitRanOutStub emits the cold code that a site jumps to when its counter reaches zero. The site goes on at resume.
func (t *translator) emitRanOutStub(routine uint64, e Exit, resume uint64) {
	e.site = offsetOf(resume)
	t.cold.StoreImm32(from, 0)
	word := len(t.cold.Buf)
	t.cold.Jump(routine)
	t.cold.Patch32(word, uint32(emitDescriptor(&t.cold, e)))
}

// Refilling reports whether a thread stopped at rip may be in the middle of sharing out ticks.
func (c *Cache) Refilling(rip CacheAddr) bool {
	return uint64(rip) >= c.routines.refill && uint64(rip) < c.routines.ranOutParked
}

// CounterInRCX reports whether a thread stopped at rip has a counter in rcx, and if so whether it is decremented.
func (c *Cache) CounterInRCX(rip CacheAddr) (held, decremented bool) {
	var load, whole asm.Asm
	load.Load(rcx, counter(0))
	store := int(emitCountdown(&whole, counter(0))) - 2 - len(load.Buf) // where it begins; it is as long as the load
	within := func(at int) bool {
		for i := range layout.CounterCount {
			a := asm.Asm{Origin: uint64(rip) - uint64(at)}
			if end := emitCountdown(&a, counter(i)) - 2; bytes.HasPrefix(c.bytes[offsetOf(a.Origin):], a.Buf[:end]) {
				return true
			}
		}
		return false
	}
	decremented = within(store)
	return decremented || within(len(load.Buf)), decremented
}
