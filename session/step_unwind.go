package session

import "github.com/ttd/ttd/symbols"

// unwinderNames are the functions by which a call can be left without returning.
var unwinderNames = []string{
	"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk", "setcontext",
	"_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_ForcedUnwind", "runtime.gopanic",
}

// unwinders is the addresses of those functions in one program.
type unwinders struct {
	program *symbols.Program
	entries []Addr
}

func (s *Session) unwinders() []Addr {
	if program := s.programHere(); s.unwinding.program != program {
		s.unwinding = unwinders{program: program}
		for _, name := range unwinderNames {
			if symbol, ok := program.LookupSymbol(name); ok && symbol.Code {
				s.unwinding.entries = append(s.unwinding.entries, Addr(symbol.Address))
			}
		}
	}
	return s.unwinding.entries
}

// outerTraps returns the statements and return addresses of every caller of a scope, where an unwinding may land.
func (t *stepper) outerTraps(sc *scope) []trap {
	k, all, seen := t.stackHere(), []trap{}, map[uint64]bool{}
	for n := 1; n < maxBacktrace && k.frame(n) != nil; n++ {
		f := k.frame(n)
		if id := f.ID(); f.Inlined || id.Goroutine != sc.id.Goroutine || id.Base <= sc.id.Base || seen[f.PC] {
			continue
		}
		seen[f.PC] = true
		all = append(all, trap{Addr(f.PC), sc.id.Base})
		if c := t.codeAt(k.pcOf(n)); !seen[c.Entry] && t.worthEntering(c, sc) {
			seen[c.Entry] = true
			for _, row := range c.statements {
				all = append(all, trap{Addr(row.Start), sc.id.Base})
			}
		}
	}
	return all
}
