package fastpath

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine/internal/layout"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
)

// Landmarks tell the recorder where in the recording routine the kernel has stopped a thread.
type Landmarks struct {
	start, end          uint64
	perform, performEnd uint64
	made, slow          uint64
}

// callDepth is rsp during the program's own call, as opposed to those that ttd makes for itself.
const callDepth = flagsAt - 8

// Inside reports whether the thread is in the routine, or in a call of ttd's own.
func (m *Landmarks) Inside(raw *x86.Regs) bool {
	return raw.Rip >= m.start && raw.Rip < m.end || raw.Rip == layout.FreeGate || raw.Rip == layout.FreeGate+2 || inClock(raw.Rip)
}

// Returning reports whether the program's call has just ended, or been interrupted. Its result is then in rax.
func (m *Landmarks) Returning(raw *x86.Regs) bool {
	return raw.Rip == layout.FreeGate+2 && raw.Rsp == callDepth
}

// Recheck makes a thread that is past its last look at the Mode word, but has not made its call, look again.
func (m *Landmarks) Recheck(raw *x86.Regs) {
	if raw.Rsp == callDepth && (raw.Rip == layout.FreeGate || raw.Rip >= m.perform && raw.Rip < m.performEnd) {
		raw.Rip = m.perform
	}
}

// HandOver makes a thread that faulted while reading a clock or logging a call leave that to ttd.
// A call can succeed with a bad pointer: a write to /dev/null does.
func (m *Landmarks) HandOver(raw *x86.Regs) {
	if inClock(raw.Rip) {
		raw.Rip = m.slow
	} else {
		raw.Rip = m.made
	}
}

// ProgramRegs changes the registers of a Returning thread to the program's before the call, all but rip.
func ProgramRegs(mem *tracee.Memory, regs *x86.Regs) {
	var words [8 * x86.NoReg]byte
	mem.Load(layout.SavedRegs, words[:])
	for _, reg := range kept {
		*regs.At(reg) = binary.LittleEndian.Uint64(words[8*reg:])
	}
	regs.R11, _ = mem.Word(layout.R11)
	regs.Eflags, _ = mem.Word(flagsAt)
	regs.OrigRax = tracee.NoCall
}
