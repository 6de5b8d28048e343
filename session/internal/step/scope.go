package step

import (
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/lazy"
	"github.com/ttd/ttd/symbols"
)

// line is a line of source.
type line struct {
	file   string
	number int
}

// scope is the call that a step is in.
type scope struct {
	*code
	program *symbols.Program
	id      symbols.FrameID
	ret     engine.Addr           // where the call returns to; zero if unknown
	top     uint64                // of its stack. A fiber's may lie below another's
	handler bool                  // the kernel made the call, for a signal
	inlined []symbols.InlinedCall // that the step is inside, outermost first
	line    line

	// While a deeper call is being skipped, floor is the stack pointer at that call, and resume is where it returns to.
	floor  int64
	resume engine.Addr
	// unwinding is set once an exception or a longjmp may leave the call without a return.
	unwinding []trap
	// open says that veiled code may call own code, in which the step is to end.
	open   bool
	guests guests // of the current run
}

// trap is an address at which to stop, at or above a floor.
type trap struct {
	pc    engine.Addr
	floor int64
}

// inside reports whether the owner is executing the scope's own code, not that of a call.
func (sc *scope) inside() bool { return sc.resume == 0 }

// skip makes the scope ignore all that happens within a call that its frame has made.
func (sc *scope) skip(callee, frame *symbols.Frame) {
	sc.resume = engine.Addr(frame.PC)
	if id := callee.ID(); id.Goroutine == sc.id.Goroutine && !frame.Tail {
		sc.floor = id.Base
	}
}

// relation is where an address of the scope's function lies in the source, relative to the scope.
type relation struct {
	line  line                  // within an inlined call, that of the call
	left  bool                  // it is outside an inlined call that the scope is in
	calls []symbols.InlinedCall // that hold it and not the scope, outermost first
	shown int                   // how many of those lead to code that is not veiled
	body  int                   // how many of them lead to the body of a loop of the scope's
	// iterator says that the scope is the inlined body of a loop, and the address is in the function that calls it.
	iterator bool
}

// function returns the name of the function, inlined or not, that the scope is in.
func (sc *scope) function() string {
	if len(sc.inlined) > 0 {
		return sc.inlined[len(sc.inlined)-1].Function
	}
	return sc.Name
}

func (sc *scope) relate(row symbols.Row, pc uint64) relation {
	var calls []symbols.InlinedCall
	if row.Depth > 0 || row.Start != pc {
		calls = sc.program.InlinedAt(pc)
	}
	shared := 0
	for shared < min(len(calls), len(sc.inlined)) && sameCall(calls[shared], sc.inlined[shared]) {
		shared++
	}
	v := relation{line: line{row.File, row.Line}, left: shared < len(sc.inlined), calls: calls[shared:]}
	shown, _ := sc.unveiled(sc.program, row.File, v.calls)
	v.shown, v.body = len(shown), sc.throughLoops(v.calls)
	v.iterator = v.left && v.body == 0 && sc.inIterator(calls[:shared])
	if len(v.calls) > 0 {
		v.line = line{v.calls[0].CallFile, v.calls[0].CallLine}
	}
	return v
}

func (sc *scope) relateAt(pc uint64) relation {
	row, _ := sc.program.RowAt(pc)
	return sc.relate(row, pc)
}

// elsewhere reports whether something seen from the scope is not part of its line.
func (sc *scope) elsewhere(v relation) bool { return v.left || v.line != sc.line }

func sameCall(a, b symbols.InlinedCall) bool {
	return a.Entry == b.Entry && a.Function == b.Function && a.CallLine == b.CallLine && slices.Equal(a.Ranges, b.Ranges)
}

// mayLeadToSource rules out the direct calls that a step would not go into, so that they cost no stop.
func (sc *scope) mayLeadToSource(in engine.Instruction) bool {
	if in.Target == 0 {
		return true
	}
	if sc.callsVeiled && sc.leadsToVeiled(sc.program, in) {
		return false // the guests see to that
	}
	function, _ := sc.program.FunctionAt(uint64(in.Target))
	return function.Trampoline || function.HasLines && !goInternals().MatchString(function.Name)
}

// goInternals matches the functions that the Go compiler calls behind the programmer's back.
var goInternals = lazy.Regexp(`^(runtime\.[^A-Z]|internal/runtime/|type:|gcWriteBarrier|gogo$|_cgo_topofstack$)`)
