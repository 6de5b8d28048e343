package explain

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// storesGoZero reports whether a link stores from xmm15, in which compiled Go keeps zero.
func storesGoZero(program *symbols.Program, link engine.Link) bool {
	if !program.IsGo() || link.Stored.Len == 0 {
		return false
	}
	in, ok := instructionAt(program, link.At.PC)
	return ok && in.Args[1] == x86asm.X15
}

// inGoAllocator reports whether the instruction is part of an allocation by Go's runtime.
func (s *scene) inGoAllocator() bool {
	allocates := func(f *symbols.Frame) bool { return strings.HasPrefix(f.Function, "runtime.mallocgc") }
	return s.stack.Program.IsGo() && s.stack.Find(0, allocates) >= 0
}

// neverSetInGo proves a load of a zero that is still as the runtime handed the memory out.
func neverSetInGo(q *inquiry, a *access) *finding {
	if a.stores || a.writer == nil || word(a.lead.Input) != 0 || !q.travel.replay.Program().IsGo() {
		return nil
	}
	if s := q.travel.visit(a.at); s == nil || a.lead.aside && s.inLibrary() {
		return nil
	}
	if s := q.travel.visit(a.writer.At); s == nil || a.writer.Syscall != "mmap" && !s.inGoAllocator() {
		return nil
	}
	return q.whyUnset(q.stillZero(a, nil, "since it was allocated"), a, a.writer.At)
}

// goZeroValue is what Go's runtime points to when it has no value to give.
const goZeroValue = "runtime.zeroVal"

// zeroValue ends a lead at a load from there. Nothing is meant to set it, so that is no cause.
func zeroValue(s *scene, a *access) *finding {
	use := s.step(Began, "%sgets %s from the runtime's zero value, which is what a map gives for a missing key", s.by(), a.lead.shown())
	return &finding{steps: []Step{use.ending("there is no store to go back to")}, doubtful: true}
}
