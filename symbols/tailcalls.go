package symbols

import (
	"slices"

	"github.com/ttd/ttd/symbols/internal/eval"
	"github.com/ttd/ttd/symbols/internal/machine"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/unwind"
)

// callEdge is a frame's site and its caller's.
type callEdge struct{ callee, caller uint64 }

// addTailCalls adds the calls that have come and gone between two machine frames.
func (s *Stack) addTailCalls(callee, caller *unwind.Frame) {
	for _, call := range slices.Backward(s.tailCalls(callee, caller)) {
		// With no registers and no CFA, nothing is read from a stack that is now another call's.
		gone := &unwind.Frame{Index: callee.Index, Module: s.program.space.At(call.Site), Return: callee.Return}
		gone.Registers.Set(machine.RIP, call.Site+1)
		first := len(s.frames)
		if call.Unknown {
			name := gone.Module.Info().FunctionAt(call.Site - gone.Module.Bias).Name()
			s.add(gone, space.Position{Function: name}, nil)
		} else {
			s.addCalls(gone)
		}
		for _, f := range s.frames[first:] {
			f.Tail, f.CFA = true, callee.CFA
		}
	}
}

func (s *Stack) tailCalls(callee, caller *unwind.Frame) []eval.TailCall {
	if caller.Exact {
		return nil
	}
	edge := callEdge{callee.Site(), caller.Site()}
	chain, known := s.program.tailCalls.Load(edge)
	if !known {
		chain = eval.TailCalls(s.unwound, callee, caller)
		s.program.tailCalls.Store(edge, chain)
	}
	return chain.([]eval.TailCall)
}
