package inspect

import (
	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// OwnLineStarts returns where the program's own lines begin, past the prologue, in the stack's innermost few functions
// that have any.
func (k *Stack) OwnLineStarts() (starts []engine.Addr) {
	const most = 4
	seen := map[uint64]bool{}
	hasOwnLine := func(f *symbols.Frame) bool { return f.Line > 0 && f.IsOwn() }
	for n := k.Find(0, hasOwnLine); n >= 0 && n < SearchDepth && len(seen) < most; n = k.Find(n+1, hasOwnLine) {
		function, ok := k.Program.FunctionAt(k.PCOf(n))
		if !ok || seen[function.Entry] {
			continue
		}
		seen[function.Entry] = true
		var previous symbols.Row
		for _, row := range k.Program.Statements(function.Entry) {
			inPrologue := row.Start >= function.Entry && row.Start < function.Body
			begins := row.Line != previous.Line || row.File != previous.File || row.Start == function.Body
			if begins && !inPrologue && row.Line > 0 && k.Program.IsOwn(k.Program.LocationAt(row.Start)) {
				starts = append(starts, engine.Addr(row.Start))
			}
			previous = row
		}
	}
	return starts
}
