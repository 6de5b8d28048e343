package fastpath

import (
	"bytes"
	"debug/elf"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/engine/internal/translate"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// The program's vDSO has a system call in place of each function. If that asks the time, the fast path runs the
// kernel's own function, from a copy at layout.ClockCode, and so does not enter the kernel.

type clock struct {
	function string
	number   uint64
	timeArg  int
}

var clocks = []clock{
	{"__vdso_clock_gettime", unix.SYS_CLOCK_GETTIME, 1},
	{"__vdso_gettimeofday", unix.SYS_GETTIMEOFDAY, 0},
}

// clockEntry is where a jump to a clock's function is. It takes the place of the ELF header.
func clockEntry(i int) uint64 { return layout.ClockCode + 8*uint64(i) }

// ClockCode returns what must be at layout.ClockCode, given the kernel's vDSO, or nil if that will not do.
func ClockCode(vdso []byte, text *elf.Section, symbols []elf.Symbol) []byte {
	if text == nil || len(vdso) > layout.ClockCodeSize {
		return nil
	}
	code := bytes.Clone(vdso)
	// A function that cannot read a clock makes the call. Without that instruction it returns the call's number.
	var in x86.Inst
	for rest := code[text.Offset:][:text.Size]; len(rest) > 0; rest = rest[in.Len:] {
		if x86.Decode(rest, &in) != nil {
			return nil
		} else if in.Flow == x86.Syscall {
			copy(rest, bytes.Repeat([]byte{0x90}, int(in.Len)))
		}
	}
	for i, c := range clocks {
		at := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == c.function })
		if at < 0 {
			return nil
		}
		a := asm.Asm{Origin: clockEntry(i)}
		a.Jump(layout.ClockCode + symbols[at].Value)
		copy(code[a.Origin-layout.ClockCode:], a.Buf)
	}
	return code
}

func inClock(rip uint64) bool { return rip-layout.ClockCode < layout.ClockCodeSize }

// emitClock goes to answered, with zero in rax, if the call is a clock's and the kernel's function has answered it.
// A bad pointer faults there, as it would natively. So a call that the program makes itself does not go that way.
func (r *recorder) emitClock(call *syscalls.Fast, answered *asm.Label) {
	const timeSize = 16
	i := slices.IndexFunc(clocks, func(c clock) bool { return c.number == call.Number })
	if i < 0 {
		return
	}
	var usual asm.Label
	r.emitSite()
	r.Load(rax, asm.At(rsi, translate.ExitPCAt))
	r.DoMem(asm.Sub, rax, asm.Abs(layout.VDSO))
	r.DoImm(asm.Cmp, rax, layout.ClockCodeSize)
	r.GotoIf(x86.AboveOrEqual, &usual)
	r.Load(rdi, arg(0))
	r.Load(rsi, arg(1))
	// A fault must come before anything is written: so the time lies in one page, and no time zone is asked for.
	if call.Number == unix.SYS_GETTIMEOFDAY {
		r.Test(rsi, rsi)
		r.GotoIf(x86.NotEqual, &usual)
	}
	r.Mov32(rcx, argRegs[clocks[i].timeArg])
	r.DoImm32(asm.And, rcx, base.PageSize-1)
	r.DoImm32(asm.Cmp, rcx, base.PageSize-timeSize)
	r.GotoIf(x86.Above, &usual)
	r.Call(clockEntry(i))
	r.Mov32(rax, rax)
	r.Test(rax, rax)
	r.GotoIf(x86.Equal, answered)
	r.Bind(&usual)
}
