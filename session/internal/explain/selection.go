package explain

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// askWhatSelected queues the search for the test behind a conditional move, if a link of a constant's chain is one.
func (t *trail) askWhatSelected(l lead, link engine.Link) {
	if in, ok := instructionAt(t.q.travel.replay.Program(), link.At.PC); !ok || !strings.HasPrefix(in.Op.String(), "CMOV") {
		return
	}
	from := l.besides(toChoice)
	from.aside = l.aside
	t.later(from, link.At, func(from *lead) {
		if !t.q.travel.seek(link.At) {
			return
		}
		if test := t.q.decisions.backToComparison(); test != nil && test.hasOwn() {
			t.addTest(*from, test, test.testStep(Tested, "%smakes the test that chooses the value %s", test.by(), l.shown()))
		}
	})
}

// instructionAt decodes the program's file, and so needs no move of the replay.
func instructionAt(program *symbols.Program, pc engine.Addr) (x86asm.Inst, bool) {
	const longest = 15
	in, err := x86asm.Decode(program.Code(symbols.Range{Start: uint64(pc), End: uint64(pc) + longest}), 64)
	return in, err == nil
}
