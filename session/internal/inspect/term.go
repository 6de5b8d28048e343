package inspect

import (
	"encoding/binary"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

var termKinds = map[symbols.FormulaKind]engine.TermKind{
	symbols.FormulaConstant: engine.TermConstant, symbols.FormulaRegister: engine.TermRegister, symbols.FormulaVector: engine.TermVector,
	symbols.FormulaThreadBase: engine.TermThreadBase, symbols.FormulaLoad: engine.TermLoad, symbols.FormulaExtend: engine.TermExtend,
	symbols.FormulaBinary: engine.TermBinary,
}

// TermOf returns a formula as the engine takes it, or nil if there is none or it is too large.
func TermOf(f *symbols.Formula) *engine.Term {
	return Substitute(f, func(*symbols.Formula) *engine.Term { return nil })
}

// Substitute is TermOf, with other terms for those parts for which replace returns one. It is shown outer parts first.
func Substitute(f *symbols.Formula, replace func(*symbols.Formula) *engine.Term) *engine.Term {
	made := map[*symbols.Formula]*engine.Term{nil: nil}
	var convert func(f *symbols.Formula) *engine.Term
	convert = func(f *symbols.Formula) *engine.Term {
		t, known := made[f]
		if !known {
			t = replace(f)
		}
		if t == nil && !known {
			t = &engine.Term{Kind: termKinds[f.Kind], Number: f.Number, Size: f.Size, Signed: f.Signed, Op: f.Op, X: convert(f.X), Y: convert(f.Y)}
		}
		made[f] = t
		return t
	}
	if t := convert(f); t.Check() == nil {
		return t
	}
	return nil
}

// Uses reports whether any part of a formula passes a test.
func Uses(f *symbols.Formula, test func(*symbols.Formula) bool) bool {
	seen := map[*symbols.Formula]bool{nil: true}
	var uses func(f *symbols.Formula) bool
	uses = func(f *symbols.Formula) bool {
		if seen[f] {
			return false
		}
		seen[f] = true
		return test(f) || uses(f.X) || uses(f.Y)
	}
	return uses(f)
}

// IsRegister reports whether a formula is a register of any kind.
func IsRegister(f *symbols.Formula) bool {
	return f.Kind == symbols.FormulaRegister || f.Kind == symbols.FormulaVector || f.Kind == symbols.FormulaThreadBase
}

// TermState returns a thread as terms read it.
func (m Moment) TermState(tid engine.TID) engine.TermState {
	return termState{stoppedThread{m.View, tid}}
}

type termState struct{ symbols.Thread }

func (s termState) Leaf(t *engine.Term) (uint64, bool) {
	if t.Kind == engine.TermVector {
		floats, err := s.FloatRegisters()
		return binary.LittleEndian.Uint64(floats.XMM[t.Number][:]), err == nil
	}
	registers, err := s.Registers()
	if t.Kind == engine.TermThreadBase {
		return registers.FSBase, err == nil
	}
	return registers.General[t.Number], err == nil
}

func (s termState) Load(addr engine.Addr, size int) (uint64, bool) {
	var word [8]byte
	_, err := s.ReadMemory(uint64(addr), word[:size])
	return binary.LittleEndian.Uint64(word[:]), err == nil
}

// FramesAt returns the frames that a thread at pc has within its machine frame: the inlined calls, innermost first,
// and then the function that holds them.
func FramesAt(program *symbols.Program, pc uint64) []symbols.Location {
	frames, calls := []symbols.Location{program.LocationAt(pc)}, program.InlinedAt(pc)
	for n := len(calls) - 1; n >= 0; n-- {
		caller := frames[0]
		caller.File, caller.Line = calls[n].CallFile, calls[n].CallLine
		if n > 0 {
			caller.Function = calls[n-1].Function
		} else if outermost, ok := program.FunctionAt(pc); ok {
			caller.Function = outermost.Name
		}
		frames = append(frames, caller)
	}
	return frames
}
