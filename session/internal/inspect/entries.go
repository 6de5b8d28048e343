package inspect

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// EntriesOf returns breakpoints at the start of those of some functions that a program has.
func EntriesOf(program *symbols.Program, when engine.Condition, functions ...string) (entries []engine.Breakpoint) {
	for _, name := range functions {
		if symbol, ok := program.LookupSymbol(name); ok {
			entries = append(entries, engine.Breakpoint{Addr: engine.Addr(symbol.Address), Condition: when})
		}
	}
	return entries
}
