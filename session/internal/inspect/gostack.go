package inspect

import (
	"slices"
	"strings"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// StackMoved is the id of the watches that tell when a goroutine's stack moves, begins or ends.
const StackMoved = -1

// WatchGoStack returns those watches.
func WatchGoStack(stack *symbols.GoStack) (watches []engine.Watch) {
	for _, addr := range []uint64{stack.GoroutineAt, stack.StartAt, stack.EndAt} {
		watches = append(watches, engine.Watch{ID: StackMoved, Span: engine.Span{Addr: engine.Addr(addr), Len: 8}, Changes: true})
	}
	return watches
}

// GoStackNow returns where a goroutine's stack is at another moment, if it has one then.
func GoStackNow(view engine.View, stack *symbols.GoStack) (now symbols.Range, live bool) {
	// What cannot be read is zero, as it is before the runtime has filled it in.
	id, _ := ReadWord(view, engine.Addr(stack.GoroutineAt))
	now.Start, _ = ReadWord(view, engine.Addr(stack.StartAt))
	now.End, _ = ReadWord(view, engine.Addr(stack.EndAt))
	return now, int64(id) == stack.Goroutine && now.End != 0
}

// WordIs compares the word at a fixed address.
func WordIs(addr uint64, relation engine.Relation, value uint64) engine.Comparison {
	operand := engine.Operand{Register: engine.NoRegister, InMemory: true, Offset: int64(addr), Size: 8}
	return engine.Comparison{Operand: operand, Relation: relation, Constant: value}
}

// MovesStack reports whether a write is Go's runtime making a pointer follow a stack that it has moved.
func (m Moment) MovesStack(hit engine.Hit) bool {
	if !m.Program().IsGo() {
		return false
	}
	function, _ := m.Program().FunctionAt(uint64(hit.At.PC))
	return strings.HasPrefix(function.Name, "runtime.adjust") && !strings.HasPrefix(function.Name, "runtime.adjustSignal") ||
		function.Name == "runtime.copystack"
}

// SpanAt returns the place's bytes at another moment. On a goroutine's stack they may be elsewhere, or nowhere.
func (p *Place) SpanAt(view engine.View) (engine.Span, bool) {
	if p.Stack == nil {
		return p.Span, p.Span.Len > 0
	}
	now, live := GoStackNow(view, p.Stack)
	span := engine.Span{Addr: p.Span.Addr + engine.Addr(now.End-p.Stack.End), Len: p.Span.Len}
	return span, live && uint64(span.Addr) >= now.Start
}

// Watches gives a watch the place's span. The result is good from a moment until one of id StackMoved is hit.
func (p *Place) Watches(view engine.View, watch engine.Watch) (watches []engine.Watch) {
	if span, ok := p.SpanAt(view); ok {
		watch.Span = span
		watches = append(watches, watch)
	}
	if p.Stack != nil {
		watches = append(watches, WatchGoStack(p.Stack)...)
	}
	return watches
}

// StackGrowth returns the start of the code that a Go prologue branches to, which ends the function, or 0.
func StackGrowth(f symbols.Function, instructions []engine.Instruction) uint64 {
	restarts := func(in engine.Instruction) bool { return in.Jump && in.Target == engine.Addr(f.Entry) }
	for _, in := range instructions {
		if !f.Go || uint64(in.PC) >= f.Body {
			break
		}
		if target := uint64(in.Target); in.Jump && target > f.Body && slices.ContainsFunc(instructions, restarts) {
			return target
		}
	}
	return 0
}
