package unwind

import (
	"errors"
	"fmt"

	"github.com/ttd/ttd/symbols/internal/cfi"
	"github.com/ttd/ttd/symbols/internal/dwarfexpr"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// unwind sets a frame's CFA and returns its caller, which is nil at the start of the stack.
func (s *Stack) unwind(f *Frame) (*Frame, error) {
	var row *cfi.Row
	if f.Module != nil {
		row = f.Module.Frames.At(f.Site() - f.Module.Bias)
	}
	inGo := f.Module != nil && f.Module.IsGo()
	if (row == nil || row.Signal || inGo) && s.isSignalReturn(f) {
		return s.bySignalContext(f)
	}
	if inGo {
		return s.unwindGo(f, row)
	}
	// makecontext begins a stack with a return to the start of a function.
	if row == nil && f.Module != nil && !f.Exact && f.Module.Frames.At(f.PC()-f.Module.Bias) != nil && !s.followsCall(f.PC()) {
		f.CFA = f.Registers.SP() + 8
		return nil, nil
	}
	return s.byRow(f, row)
}

var calleeSaved = [machine.RIP + 1]bool{
	machine.RBX: true, machine.RBP: true, machine.R12: true, machine.R13: true, machine.R14: true, machine.R15: true,
}

func (s *Stack) byRow(f *Frame, row *cfi.Row) (*Frame, error) {
	if row == nil {
		return s.byGuess(f)
	}
	context := &dwarfexpr.Context{Memory: s.Thread, Registers: &f.Registers, Bias: f.Module.Bias}
	cfa, err := apply(row.CFA, context)
	if err != nil {
		return nil, fmt.Errorf("this frame cannot be found: %w", err)
	}
	f.CFA, f.Signal, context.CFA = cfa, row.Signal, cfa
	if row.Registers[machine.RIP].How == cfi.Undefined {
		return nil, nil
	}
	caller := &Frame{Exact: row.Signal}
	caller.Registers.Set(machine.RSP, cfa)
	for n, rule := range row.Registers {
		register := machine.Register(n)
		if rule.How == cfi.Same || rule.How == cfi.Unsaid && calleeSaved[n] {
			rule = cfi.Rule{How: cfi.FromRegister, Register: register}
		}
		if value, err := apply(rule, context); err == nil {
			caller.Registers.Set(register, value)
		} else if register == machine.RIP {
			return nil, fmt.Errorf("the return address is lost: %w", err)
		}
	}
	return caller, nil
}

var errNotSaved = errors.New("a register was not saved")

func apply(rule cfi.Rule, c *dwarfexpr.Context) (uint64, error) {
	switch rule.How {
	case cfi.AtOffset:
		return machine.Word(c.Memory, c.CFA+uint64(rule.Offset))
	case cfi.IsOffset:
		return c.CFA + uint64(rule.Offset), nil
	case cfi.FromRegister:
		if value, ok := c.Registers.Get(rule.Register); ok {
			return value + uint64(rule.Offset), nil
		}
	case cfi.IsExpression:
		return c.Number(rule.Expression, c.CFA)
	case cfi.AtExpression:
		address, err := c.Number(rule.Expression, c.CFA)
		if err != nil {
			return 0, err
		}
		return machine.Word(c.Memory, address)
	}
	return 0, errNotSaved
}

// byGuess unwinds code that has no frame table.
func (s *Stack) byGuess(f *Frame) (*Frame, error) {
	sp := f.Registers.SP()
	if f.Exact && s.hasNoFrameYet(f) {
		return s.returnFrom(f, sp+8, f.Registers)
	}
	if rbp, _ := f.Registers.Get(machine.RBP); rbp == 0 && f.Module != nil && f.Site()-f.Module.Bias-f.Module.Entry < 64 {
		return nil, nil // the loader's entry point has no table, and no caller
	}
	return s.byFramePointer(f)
}

func (s *Stack) byFramePointer(f *Frame) (*Frame, error) {
	rbp, _ := f.Registers.Get(machine.RBP)
	saved, err := machine.Word(s.Thread, rbp)
	if err != nil || rbp%8 != 0 || rbp < f.Registers.SP() && !s.G.Owns(rbp) {
		return nil, fmt.Errorf("there is no frame information for %#x", f.PC())
	}
	var kept machine.Registers
	kept.Set(machine.RBP, saved)
	return s.returnFrom(f, rbp+16, kept)
}

// hasNoFrameYet reports whether the return address is on top of the stack:
// after a call to a bad address, at the start or end of a function, or in a PLT stub.
func (s *Stack) hasNoFrameYet(f *Frame) bool {
	const ret = 0xc3
	if f.Module == nil || !f.Module.IsCode(f.PC()-f.Module.Bias) {
		top, _ := machine.Word(s.Thread, f.Registers.SP())
		return s.followsCall(top)
	}
	_, start, _ := s.Space.SymbolAt(f.PC())
	_, _, stub := f.Module.StubSection(f.PC() - f.Module.Bias)
	opcode, _ := machine.Uint(s.Thread, f.PC(), 1)
	return start == f.PC() && start != f.Module.Bias+f.Module.Entry || stub || opcode == ret
}

// followsCall reports whether the bytes before an address in a file can be a call instruction.
func (s *Stack) followsCall(address uint64) bool {
	const direct, indirect, callExtension = 0xe8, 0xff, 2
	var code [7]byte
	if s.Space.At(address) == nil || !s.isCode(address) || machine.Read(s.Thread, address-7, code[:]) != nil {
		return false
	}
	for at := range 6 {
		if code[at] == indirect && code[at+1]>>3&7 == callExtension {
			return true
		}
	}
	return code[2] == direct
}

func (s *Stack) returnFrom(f *Frame, cfa uint64, kept machine.Registers) (*Frame, error) {
	pc, err := machine.Word(s.Thread, cfa-8)
	if err != nil {
		return nil, fmt.Errorf("the return address is lost: %w", err)
	}
	f.CFA = cfa
	caller := &Frame{}
	for n, saved := range calleeSaved {
		if value, ok := kept.Get(machine.Register(n)); ok && saved {
			caller.Registers.Set(machine.Register(n), value)
		}
	}
	caller.Registers.Set(machine.RSP, cfa)
	caller.Registers.Set(machine.RIP, pc)
	return caller, nil
}

// isSignalReturn recognises the code that a handler returns to, at either of its instructions.
func (s *Stack) isSignalReturn(f *Frame) bool {
	const sigreturn, firstLength = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 7 // mov $15, %rax; syscall
	at := func(address uint64) bool {
		var code [len(sigreturn)]byte
		return machine.Read(s.Thread, address, code[:]) == nil && string(code[:]) == sigreturn
	}
	return at(f.PC()) || f.Exact && at(f.PC()-firstLength)
}

// contextOrder is the order of the registers in the kernel's struct sigcontext.
var contextOrder = []machine.Register{
	machine.R8, machine.R9, machine.R10, machine.R11, machine.R12, machine.R13, machine.R14, machine.R15, machine.RDI,
	machine.RSI, machine.RBP, machine.RBX, machine.RDX, machine.RAX, machine.RCX, machine.RSP, machine.RIP,
}

func (s *Stack) bySignalContext(f *Frame) (*Frame, error) {
	const contextOffset = 40 // in struct ucontext
	f.Signal, f.Exact = true, true
	saved := make([]byte, len(contextOrder)*8)
	if err := machine.Read(s.Thread, f.Registers.SP()+contextOffset, saved); err != nil {
		return nil, fmt.Errorf("the signal's context is lost: %w", err)
	}
	caller := &Frame{Exact: true}
	for i, register := range contextOrder {
		caller.Registers.Set(register, wire.Uint(saved[i*8:]))
	}
	f.CFA = caller.Registers.SP()
	return caller, nil
}
