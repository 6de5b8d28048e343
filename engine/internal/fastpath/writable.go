package fastpath

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// SetWritable tells the fast path of up to layout.MaxWritable ranges that the program can write throughout.
func SetWritable(mem *tracee.Memory, ranges []base.Span) {
	mem.Store(layout.Writable, rangeList(ranges))
}

const rangeSize = 16

func rangeList(ranges []base.Span) (list []byte) {
	for _, r := range ranges {
		list = binary.LittleEndian.AppendUint64(list, uint64(r.Addr))
		list = binary.LittleEndian.AppendUint64(list, uint64(r.End()))
	}
	return append(list, make([]byte, rangeSize)...)
}

// emitShortCountCheck hands a call to ttd if it has filled part of a buffer, and may have written more than it counts.
// The kernel leaves out the piece that it was copying when it met a bad page, and the padding of a direct read.
func (r *recorder) emitShortCountCheck(call *syscalls.Fast, out syscalls.FastOut) {
	var exact asm.Label
	r.Test(result, result)
	r.GotoIf(x86.Equal, &exact)
	r.DoMem(asm.Cmp, result, arg(out.CapArg))
	r.GotoIf(x86.AboveOrEqual, &exact)
	if call.Row.Flow == syscalls.Reads {
		r.Load32(rdi, arg(call.FDArg))
		r.Gosub(&r.classify)
		r.TestImm32(rax, countsExactly)
		r.GotoIf(x86.NotEqual, &exact)
		r.TestImm32(rax, buffered)
		r.GotoIf(x86.Equal, &r.made)
	}
	r.Load(rsi, arg(out.Arg))
	r.Load32(rdx, arg(out.CapArg))
	r.MulImm32(rdx, rdx, out.Size)
	r.Do(asm.Add, rdx, rsi)
	r.Gosub(&r.writable)
	r.Bind(&exact)
}

// emitWritable emits the search of layout.Writable. It loses rax and rcx.
func (r *recorder) emitWritable() {
	var next asm.Label
	r.Bind(&r.writable)
	r.MovImm(rcx, layout.Writable-rangeSize)
	r.Bind(&next)
	r.DoImm(asm.Add, rcx, rangeSize)
	r.Load(rax, asm.At(rcx, 0))
	r.Test(rax, rax)
	r.GotoIf(x86.Equal, &r.made)
	r.Do(asm.Cmp, rsi, rax)
	r.GotoIf(x86.Below, &next)
	r.DoMem(asm.Cmp, rdx, asm.At(rcx, 8))
	r.GotoIf(x86.Above, &next)
	r.Ret()
}
