package session

import (
	"slices"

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
	ret     Addr                  // where the call returns to; zero if unknown
	handler bool                  // the kernel made the call, for a signal
	inlined []symbols.InlinedCall // that the step is inside, outermost first
	line    line

	// While a deeper call is being skipped, floor is the stack pointer at that call, and resume is where it returns to.
	floor  int64
	resume Addr
	// unwinding is set once an exception or a longjmp may leave the call without a return.
	unwinding []trap
}

// trap is an address at which to stop, at or above a floor.
type trap struct {
	pc    Addr
	floor int64
}

// pcOf returns an address inside the instruction that frame n is executing, which for a caller is the call.
func (k *stack) pcOf(n int) uint64 {
	if callee := k.calleeOf(n); callee != nil && !callee.Signal {
		return k.frame(n).PC - 1
	}
	return k.frame(n).PC
}

// calleeOf returns the nearest frame within frame n that is not inlined into it, or nil.
func (k *stack) calleeOf(n int) *symbols.Frame {
	for n--; n >= 0; n-- {
		if f := k.frame(n); !f.Inlined {
			return f
		}
	}
	return nil
}

// scopeOf returns the scope of frame n.
func (s *Session) scopeOf(k *stack, n int) *scope {
	f, pc := k.frame(n), k.pcOf(n)
	sc := &scope{
		code: s.codeAt(pc), program: k.program, id: f.ID(), ret: Addr(f.ReturnAddress),
		line: line{f.File, f.Line}, floor: anyDepth,
	}
	holder := n
	for k.frame(holder).Inlined && k.frame(holder+1) != nil {
		holder++
	}
	if holder > n {
		calls := k.program.InlinedAt(pc)
		sc.inlined = calls[:min(holder-n, len(calls))]
	}
	if caller := k.frame(holder + 1); caller != nil {
		sc.handler = caller.Signal
	}
	if callee := k.calleeOf(n); callee != nil {
		sc.skip(callee, f)
	}
	return sc
}

// skip makes the scope ignore all that happens within a call that its frame has made.
func (sc *scope) skip(callee, frame *symbols.Frame) {
	sc.resume = Addr(frame.PC)
	if id := callee.ID(); id.Goroutine == sc.id.Goroutine {
		sc.floor = id.Base
	}
}

// sight is how an address of the scope's function looks from the scope.
type sight struct {
	line  line                  // within an inlined call, that of the call
	left  bool                  // it is outside an inlined call that the scope is in
	calls []symbols.InlinedCall // that hold it and not the scope, outermost first
}

func (sc *scope) look(row symbols.Row, pc uint64) sight {
	var calls []symbols.InlinedCall
	if row.Depth > 0 || row.Start != pc {
		calls = sc.program.InlinedAt(pc)
	}
	shared := 0
	for shared < min(len(calls), len(sc.inlined)) && sameCall(calls[shared], sc.inlined[shared]) {
		shared++
	}
	v := sight{line: line{row.File, row.Line}, left: shared < len(sc.inlined), calls: calls[shared:]}
	if len(v.calls) > 0 {
		v.line = line{v.calls[0].CallFile, v.calls[0].CallLine}
	}
	return v
}

func (sc *scope) lookAt(pc uint64) sight {
	row, _ := sc.program.RowAt(pc)
	return sc.look(row, pc)
}

// elsewhere reports whether something seen from the scope is not part of its line.
func (sc *scope) elsewhere(v sight) bool { return v.left || v.line != sc.line }

func sameCall(a, b symbols.InlinedCall) bool {
	return a.Entry == b.Entry && a.Function == b.Function && a.CallLine == b.CallLine && slices.Equal(a.Ranges, b.Ranges)
}
