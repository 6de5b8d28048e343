package translate

import (
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// emitIret does all of an iretq but the jump, whose target it puts in the scratch register. Runtimes such as .NET's use it
// to load rip, rsp and the flags at once. One that leads anywhere but to 64-bit user code leaves as unsupported.
func (t *translator) emitIret(s *step) {
	const ripAt, csAt, flagsAt, rspAt, ssAt = 0, 8, 16, 24, 32
	const userCode, userData, highestHalf = 0x33, 0x2b, layout.UserEnd >> 32
	a := &t.hot
	a.Load(scratch, asm.At(rsp, ripAt)) // if the frame cannot be read, it faults here, with the program's rsp
	a.Load(scratch, asm.At(rsp, ssAt))
	a.Mov(scratch, rsp)
	a.MovImm(rsp, layout.Stack)
	a.PushFlags()
	a.Push(rcx)
	for _, field := range []struct {
		at, size, want int32
		otherwise      x86.Cond
	}{{csAt, 2, userCode, x86.NotEqual}, {ssAt, 2, userData, x86.NotEqual}, {ripAt + 4, 4, highestHalf, x86.Above}} {
		a.LoadSized(rcx, asm.At(scratch, field.at), int(field.size), false)
		a.DoImm(asm.Cmp, rcx, field.want)
		a.JumpIf(field.otherwise, t.cold.Here())
	}
	a.Pop(rcx)
	a.PushMem(asm.At(scratch, flagsAt))
	a.PopFlags()
	a.Load(rsp, asm.At(scratch, rspAt))
	a.Load(scratch, asm.At(scratch, ripAt))

	t.cold.Pop(rcx)
	t.cold.PopFlags()
	t.cold.Mov(rsp, scratch)
	t.leave(Exit{Kind: AtForeign, PC: s.pc})
}
