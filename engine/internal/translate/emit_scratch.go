package translate

import (
	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/engine/internal/x86/asm"
)

// scratch belongs to translated code, which would otherwise spill a register round each call and tick.
// Compilers use this one least. The program's value is in the context between any two instructions: one that names
// the register is preceded by a load, and followed by a store. Probes leave the register alone, as they come in between.
const scratch = x86.R11

var programScratch = asm.Abs(layout.R11)

// scratchCost is the most that the load and the store add to an instruction's length.
const scratchCost = 2 * 7

// emitFetchScratch comes before all else that is emitted for an instruction, but its guard.
func (t *translator) emitFetchScratch(s *step) {
	if !t.fetched && s.MayName(scratch) && !s.Replaces(scratch) {
		t.mark(s.pc, atStart)
		t.hot.Load(scratch, programScratch)
		t.fetched = true
	}
}

// emitKeepScratch follows a plain instruction.
func (t *translator) emitKeepScratch(a *asm.Asm, s *step) {
	if !s.MayChange(scratch) {
		return
	}
	if a == &t.hot {
		t.mark(s.pc, inside)
	}
	a.Store(programScratch, scratch)
	t.fetched = true
}
