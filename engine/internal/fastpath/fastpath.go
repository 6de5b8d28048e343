// Package fastpath emits the machine code that records and replays common system calls, cpuid and rdtsc inside
// the program, with no ptrace stop. It writes and reads the same records as the recorder does, in a buffer that ttd empties or fills.
//
// Whatever is unusual goes to ttd: before the call as if there were no fast path, or after it with the result.
package fastpath

import (
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// The registers' roles.
const (
	rax    = x86.RAX
	rcx    = x86.RCX
	rdx    = x86.RDX
	rsi    = x86.RSI
	rdi    = x86.RDI
	rsp    = x86.RSP
	record = x86.RBX // the record in hand
	chunk  = x86.RBP // its next chunk
	result = x86.R12
	hash   = x86.R13
	before = x86.R14 // the descriptors' generation before the call
)

var (
	argRegs = [6]x86.Reg{rdi, rsi, rdx, x86.R10, x86.R8, x86.R9}
	kept    = []x86.Reg{rax, rcx, rdx, rsi, rdi, x86.R8, x86.R9, x86.R10, record, chunk, result, hash, before, rsp}
)

// flagsAt is where the program's flags are while the fast path runs. The routine's own stack is below.
const flagsAt = layout.Stack - 8

func saved(reg x86.Reg) x86.Mem { return asm.Abs(layout.SavedRegs + 8*int(reg)) }

func arg(i int) x86.Mem { return saved(argRegs[i]) }

// routine holds what the recording and the replaying routine have in common.
type routine struct {
	*asm.Asm
	links translate.Links
	slow  asm.Label // leaves with the call not made
	crc   asm.Label // extends hash by the rdx bytes at rsi; loses both
}

func (r *routine) emitSave() {
	for _, reg := range kept {
		r.Store(saved(reg), reg)
	}
	r.MovImm(rsp, layout.Stack)
	r.PushFlags()
	r.ClearDirection()
	r.Load32(rcx, asm.Abs(flagsAt))
	r.TestImm32(rcx, x86.AlignmentCheck)
	lenient := r.SkipIf(x86.Equal)
	r.PushImm(0)
	r.PopFlags()
	r.Land(lenient)
}

func (r *routine) emitRestore() {
	r.MovImm(rsp, flagsAt)
	r.PopFlags()
	for _, reg := range kept {
		r.Load(reg, saved(reg))
	}
}

// emitSite puts the address of the calling site's descriptor in rsi, and the start of the cache in rdi.
func (r *routine) emitSite() {
	r.MovImm(rdi, layout.Code)
	r.Load32(rsi, asm.Abs(layout.From))
	r.Do(asm.Add, rsi, rdi)
}

// emitFinish returns to the program with the registers as a syscall instruction leaves them. It follows emitSite.
func (r *routine) emitFinish() {
	r.Load(rax, asm.At(rsi, translate.ExitPCAt))
	r.DoImm(asm.Add, rax, 2)
	r.Store(saved(rcx), rax)
	r.Load(rax, asm.Abs(flagsAt))
	r.Store(asm.Abs(layout.R11), rax)
	r.Store(saved(rax), result)
	r.emitResume()
}

// emitResume returns to the program with the saved registers. It follows emitSite.
func (r *routine) emitResume() {
	r.Load32(rax, asm.At(rsi, translate.ExitSiteAt))
	r.Do(asm.Add, rax, rdi)
	r.Store(asm.Abs(layout.Next), rax)
	r.emitRestore()
	r.JumpMem(asm.Abs(layout.Next))
}

func (r *routine) emitCommon() {
	r.Bind(&r.slow)
	r.Load32(rax, asm.Abs(layout.From))
	r.Store32(asm.Abs(layout.Exit), rax)
	r.emitRestore()
	r.Jump(r.links.Leave)

	r.Bind(&r.crc)
	for _, size := range []int32{8, 1} {
		var again, done asm.Label
		r.Bind(&again)
		r.DoImm(asm.Cmp, rdx, size)
		r.GotoIf(x86.Below, &done)
		r.CRC(hash, asm.At(rsi, 0), int(size))
		r.DoImm(asm.Add, rsi, size)
		r.DoImm(asm.Sub, rdx, size)
		r.Goto(&again)
		r.Bind(&done)
	}
	r.Ret()
}

// emitCopy copies rcx bytes from rsi to rdi, and loses all three and rax.
func (r *routine) emitCopy() {
	const long = 256 // from here on rep movsb makes up for its start
	var words, rest, done asm.Label
	r.DoImm(asm.Cmp, rcx, long)
	r.GotoIf(x86.AboveOrEqual, &rest)
	r.DoImm(asm.Cmp, rcx, 8)
	r.GotoIf(x86.Below, &rest)
	r.Bind(&words)
	r.Load(rax, asm.Indexed(rsi, rcx, 0, -8))
	r.Store(asm.Indexed(rdi, rcx, 0, -8), rax)
	r.DoImm(asm.Sub, rcx, 8)
	r.DoImm(asm.Cmp, rcx, 8)
	r.GotoIf(x86.AboveOrEqual, &words)
	r.Load(rax, asm.At(rsi, 0))
	r.Store(asm.At(rdi, 0), rax)
	r.Goto(&done)
	r.Bind(&rest)
	r.CopyBytes()
	r.Bind(&done)
}
