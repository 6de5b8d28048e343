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
	borrower       // moves to the system stack for a while, so only its frame pointer leads back
	leaver         // moves to the system stack for good, having saved its caller
	injected       // a signal handler made it look as if the interrupted instruction had called it
	callsC         // a borrower that notes how deep the goroutine's stack was
	callback       // moves from the system stack to the goroutine's, for C to call Go
	crosscall      // is called by C
)

var roles = map[string]role{
	"runtime.goexit": outermost, "runtime.mstart": outermost, "runtime.rt0_go": outermost,
	"_rt0_amd64_linux": outermost, "_rt0_amd64": outermost,
	"runtime.systemstack": borrower, "runtime.asmcgocall": callsC,
	"runtime.cgocallback": callback, "crosscall2": crosscall,
	"runtime.mcall": leaver, "runtime.morestack": leaver,
	"runtime.nanotime1": borrower, "time.now": borrower, "runtime.vgetrandom1": borrower,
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
	left := role == leaver && !s.G.Owns(f.Registers.SP())
	if role == callsC && row != nil {
		if sp, ok := s.leftForC(f); ok {
			return s.byCallToC(f, row, sp)
		}
	}
	switch {
	case role == callback && row != nil && s.G != nil:
		return s.byCallback(f, row)
	case role == crosscall && row != nil && (!f.Exact || s.followsCall(f.PC())):
		return s.byCrosscall(f, row)
	case role == outermost || left && s.G == nil:
		f.CFA = f.Registers.SP() + 8
		return nil, nil
	case left:
		f.CFA = f.Registers.SP() + 8
		return resume(s.G.Saved), nil
	case (role == borrower || role == callsC) && s.hasFramePointer(f, row):
		return s.byFramePointer(f)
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

// hasFramePointer reports whether a Go function is past the start of its prologue, and before the end of its epilogue.
func (s *Stack) hasFramePointer(f *Frame, row *cfi.Row) bool {
	const setFramePointer = 0xe58948 // mov %rsp, %rbp
	next, _ := machine.Uint(s.Thread, f.PC(), 3)
	return row != nil && row.CFA.Offset >= 16 && next != setFramePointer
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
