package unwind

import (
	"fmt"

	"github.com/ttd/ttd/symbols/internal/cfi"
	"github.com/ttd/ttd/symbols/internal/machine"
)

// byCallback unwinds runtime.cgocallback, which has one frame on the system stack and its twin on the goroutine's.
// The twin leads to the Go code that called C. The other leads to the C code, and starts with the address of the
// frame of the next callback further out.
func (s *Stack) byCallback(f *Frame, row *cfi.Row) (*Frame, error) {
	if s.callback == 0 {
		s.callback = s.G.SystemSP(s.Thread)
	}
	sp := f.Registers.SP()
	if s.G.Owns(sp) {
		sp = s.callback
	}
	if sp == s.callback {
		var err error
		if s.callback, err = machine.Word(s.Thread, sp); err != nil {
			return nil, fmt.Errorf("the C code that made this call cannot be found: %w", err)
		}
	}
	return s.returnFrom(f, sp+uint64(row.CFA.Offset), machine.Registers{})
}

// keptForC is the registers that crosscall2 saves, from the lowest address.
var keptForC = []machine.Register{machine.RBX, machine.R12, machine.R13, machine.R14, machine.R15, machine.RBP}

// byCrosscall unwinds crosscall2 while it makes its call. Go's tables do not say where it keeps C's registers.
func (s *Stack) byCrosscall(f *Frame, row *cfi.Row) (*Frame, error) {
	const arguments = 24
	var kept machine.Registers
	for i, register := range keptForC {
		if value, err := machine.Word(s.Thread, f.Registers.SP()+arguments+8*uint64(i)); err == nil {
			kept.Set(register, value)
		}
	}
	cfa := f.Registers.SP() + uint64(row.CFA.Offset)
	// If the assembler has given it a frame pointer of its own, C's is in the usual place either way.
	if rbp, err := machine.Word(s.Thread, cfa-16); err == nil {
		kept.Set(machine.RBP, rbp)
	}
	return s.returnFrom(f, cfa, kept)
}

// leftForC returns where runtime.asmcgocall left the goroutine's stack, if it is calling C or has just done so.
// Its frame pointer will not do, since a callback may have moved that stack.
func (s *Stack) leftForC(f *Frame) (sp uint64, ok bool) {
	if s.G == nil || s.G.Owns(f.Registers.SP()) || f.Exact && !s.followsCall(f.PC()) {
		return 0, false
	}
	depth, _ := machine.Word(s.Thread, f.Registers.SP())
	record, _ := machine.Word(s.Thread, f.Registers.SP()+8)
	return s.G.High - depth, record == s.G.Address && s.G.Owns(s.G.High-depth)
}

func (s *Stack) byCallToC(f *Frame, row *cfi.Row, sp uint64) (*Frame, error) {
	cfa := sp + uint64(row.CFA.Offset)
	var kept machine.Registers
	if rbp, err := machine.Word(s.Thread, cfa-16); err == nil {
		kept.Set(machine.RBP, rbp)
	}
	return s.returnFrom(f, cfa, kept)
}
