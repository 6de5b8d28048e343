package fastpath

import (
	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// A call that changes private memory is logged with only its result. The recorder adds the change when it empties the
// buffer, which is soon enough unless ttd relies on the range: as code, as writable, or because it is pinned.

// SetPinned tells the fast path of up to layout.MaxPinned ranges that only the recorder may change.
func SetPinned(mem *tracee.Memory, ranges []base.Span) { mem.Store(layout.Pinned, rangeList(ranges)) }

// remapChecks has the code that comes before each such call. It leaves for the slow path if ttd has to know first.
var remapChecks = map[syscalls.Policy]func(*recorder){
	syscalls.Mmap:     (*recorder).emitMmapCheck,
	syscalls.Munmap:   (*recorder).emitRangeCheck,
	syscalls.Mprotect: (*recorder).emitRangeCheck,
	syscalls.Brk:      (*recorder).emitBreakCheck,
}

func (r *recorder) emitMmapCheck() {
	const flagsArg, fdArg = 3, 4
	var known, done asm.Label
	r.Load(rcx, arg(flagsArg))
	r.TestImm32(rcx, unix.MAP_ANONYMOUS)
	r.GotoIf(x86.NotEqual, &known)
	r.Load32(rax, arg(fdArg))
	r.DoImm(asm.Add, rax, 1)
	r.DoMem(asm.Cmp, rax, asm.Abs(layout.Mappable))
	r.GotoIf(x86.NotEqual, &r.slow)
	r.Bind(&known)
	r.TestImm32(rcx, unix.MAP_FIXED|unix.MAP_FIXED_NOREPLACE)
	r.GotoIf(x86.Equal, &done)
	r.emitRangeCheck()
	r.Bind(&done)
}

// emitRangeCheck is for the first two arguments. The kernel refuses a range that wraps round.
func (r *recorder) emitRangeCheck() {
	r.Load(rsi, arg(0))
	r.Load(rdx, arg(1))
	r.Do(asm.Add, rdx, rsi)
	r.Gosub(&r.unneeded)
}

func (r *recorder) emitBreakCheck() {
	var done asm.Label
	r.Load(rsi, arg(0))
	r.Test(rsi, rsi)
	r.GotoIf(x86.Equal, &done)
	r.Load(rdx, asm.Abs(layout.Break))
	r.Test(rdx, rdx)
	r.GotoIf(x86.Equal, &r.slow)
	r.Do(asm.Cmp, rsi, rdx)
	r.GotoIf(x86.AboveOrEqual, &done)
	r.Gosub(&r.unneeded)
	r.Bind(&done)
}

// emitRemapped follows such a call. One that fails may have done part of its work.
func (r *recorder) emitRemapped(call *syscalls.Fast) {
	r.Test(result, result)
	r.GotoIf(x86.Sign, &r.made)
	if call.Row.Policy == syscalls.Brk {
		r.Store(asm.Abs(layout.Break), result)
	}
	r.StoreImm(asm.Abs(layout.Remapped), 1)
	r.Goto(&r.commit)
}

// emitUnneeded emits the search of the three lists. It loses rax and rcx.
func (r *recorder) emitUnneeded() {
	r.Bind(&r.unneeded)
	for _, list := range []struct {
		first  uint64
		stride int32
	}{{layout.Pinned, rangeSize}, {layout.Writable, rangeSize}, {layout.Modules + layout.ModuleReachAt, layout.ModuleSize}} {
		var next, done asm.Label
		r.MovImm(rcx, list.first-uint64(list.stride))
		r.Bind(&next)
		r.DoImm(asm.Add, rcx, list.stride)
		r.Load(rax, asm.At(rcx, 8))
		r.Test(rax, rax)
		r.GotoIf(x86.Equal, &done)
		r.Do(asm.Cmp, rsi, rax)
		r.GotoIf(x86.AboveOrEqual, &next)
		r.DoMem(asm.Cmp, rdx, asm.At(rcx, 0))
		r.GotoIf(x86.BelowOrEqual, &next)
		r.Goto(&r.slow)
		r.Bind(&done)
	}
	r.Ret()
}
