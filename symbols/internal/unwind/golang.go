package unwind

import (
	"strings"

	"github.com/ttd/ttd/symbols/internal/cfi"
	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/goruntime"
	"github.com/ttd/ttd/symbols/internal/machine"
)

// role is what is unusual about a function of the Go runtime.
type role uint8

const (
	ordinary  role = iota
	outermost      // nothing called it
	borrower       // runs its callee on the system stack, having saved its own stack pointer
	leaver         // moves to the system stack for good, having saved its caller
	clock          // moves to the system stack to read the time
	injected       // a signal handler made it look as if the interrupted instruction had called it
)

var roles = map[string]role{
	"runtime.goexit": outermost, "runtime.mstart": outermost, "runtime.rt0_go": outermost,
	"_rt0_amd64_linux": outermost, "_rt0_amd64": outermost,
	"runtime.systemstack": borrower, "runtime.asmcgocall": borrower,
	"runtime.mcall": leaver, "runtime.morestack": leaver,
	"runtime.nanotime1": clock, "time.now": clock, "runtime.vgetrandom1": clock,
	"runtime.sigpanic": injected, "runtime.sigpanic0": injected, "runtime.asyncPreempt": injected,
}

func resume(c goruntime.Context) *Frame {
	f := &Frame{}
	f.Registers.Set(machine.RIP, c.PC)
	f.Registers.Set(machine.RSP, c.SP)
	return f
}

// unwindGo unwinds a frame in a file that has Go code, and perhaps C code too.
func (s *Stack) unwindGo(f *Frame, row *cfi.Row) (*Frame, error) {
	symbol, _, _ := s.Space.SymbolAt(f.Site())
	role := roles[strings.TrimSuffix(symbol.Raw, ".abi0")]
	away := !s.G.Owns(f.Registers.SP())
	switch {
	case role == outermost, away && s.G == nil && (role == leaver || role == borrower && !f.Exact && s.Space.Go().Runtime() == nil):
		f.CFA = f.Registers.SP() + 8
		return nil, nil
	case away && role == leaver:
		f.CFA = f.Registers.SP() + 8
		return resume(s.G.Saved), nil
	case away && s.G != nil && role == clock:
		if c := f.Module.Runtime().ClockCaller(s.Thread, s.G); s.G.Owns(c.SP) {
			f.CFA = c.SP
			return resume(c), nil
		}
	case away && s.G != nil && role == borrower && !s.onSignalStack(f):
		// A nested call finds itself on the system stack already, and neither saves nor switches.
		if saved, _, _ := s.Space.SymbolAt(s.G.Saved.PC); strings.HasPrefix(saved.Raw, "runtime.systemstack_switch") {
			return s.returnFrom(f, s.G.Saved.SP+16, machine.Registers{})
		}
	}
	caller, err := s.byRow(f, row)
	if u := f.Module.Info().UnitAt(f.Site() - f.Module.Bias); caller != nil && row != nil && u != nil && u.Language == debuginfo.Go {
		caller.Registers = s.goCaller(f, caller)
	}
	if caller != nil && role == injected {
		caller.Exact = true
	}
	return caller, err
}

// onSignalStack reports whether a frame may be a signal handler's, which never leaves its stack.
func (s *Stack) onSignalStack(f *Frame) bool {
	for rbp, known := f.Registers.Get(machine.RBP); known && rbp >= f.Registers.SP() && !s.G.Owns(rbp); {
		pc, _ := machine.Word(s.Thread, rbp+8)
		if symbol, _, _ := s.Space.SymbolAt(pc); strings.HasPrefix(symbol.Raw, "runtime.sigtramp") {
			return true
		}
		next, err := machine.Word(s.Thread, rbp)
		rbp, known = next, err == nil && next > rbp
	}
	return false
}

// goCaller returns what survives a call to Go code: no register but the frame pointer, which the tables leave out.
func (s *Stack) goCaller(f, caller *Frame) machine.Registers {
	kept := resume(goruntime.Context{PC: caller.PC(), SP: caller.Registers.SP()}).Registers
	if f.CFA-f.Registers.SP() < 16 {
		if rbp, ok := f.Registers.Get(machine.RBP); ok {
			kept.Set(machine.RBP, rbp)
		}
	} else if rbp, err := machine.Word(s.Thread, f.CFA-16); err == nil {
		kept.Set(machine.RBP, rbp)
	}
	return kept
}
