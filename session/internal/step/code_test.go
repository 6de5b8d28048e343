package step

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func row(start uint64, line int) symbols.Row {
	return symbols.Row{Range: symbols.Range{Start: start}, Line: line}
}

// function has a prologue from 0x100 to 0x110, and ends at 0x200.
func function(rows ...symbols.Row) *code {
	c := &code{
		Function: symbols.Function{Entry: 0x100, Body: 0x110, Ranges: []symbols.Range{{Start: 0x100, End: 0x200}}},
		exits:    map[engine.Addr]engine.Instruction{}, returns: map[engine.Addr]engine.Instruction{},
	}
	c.setStatements(rows)
	return c
}

func TestStatementsLeaveOutThePrologueAndEmptyRows(t *testing.T) {
	c := function(row(0x100, 1), row(0x110, 2), row(0x120, 0), row(0x130, 3), row(0x130, 4))
	equal(t, "statements", c.statements, []symbols.Row{row(0x110, 2), row(0x130, 4)})
	for pc, want := range map[engine.Addr]int{0x100: 0, 0x110: 2, 0x111: 0, 0x130: 4, 0x140: 0} {
		got, found := c.statementAt(pc)
		equal(t, "line", got.Line, want)
		equal(t, "found", found, want != 0)
	}
}

func TestExitsAreCallsAndJumpsThatMayLeave(t *testing.T) {
	c := function()
	c.addExits([]engine.Instruction{
		{PC: 0x110, Len: 5, Call: true, Target: 0x100}, // recursion
		{PC: 0x120, Len: 2, Jump: true, Target: 0x110}, // a loop
		{PC: 0x130, Len: 5, Jump: true, Target: 0x200}, // a tail call
		{PC: 0x140, Len: 2, Jump: true},                // indirect
		{PC: 0x150, Len: 1, Return: true},
	})
	equal(t, "exits", slices.Sorted(maps.Keys(c.exits)), []engine.Addr{0x110, 0x130, 0x140})
	equal(t, "returns", slices.Sorted(maps.Keys(c.returns)), []engine.Addr{0x115})
}

func TestOnlyGoHasStackGrowthAfterItsBody(t *testing.T) {
	for isGo, want := range map[bool]int{true: 1, false: 2} {
		c := function(row(0x110, 2), row(0x1f0, 1))
		c.Go = isGo
		c.dropStackGrowth([]engine.Instruction{{PC: 0x104, Jump: true, Target: 0x1f0}, {PC: 0x1f5, Jump: true, Target: 0x100}})
		equal(t, "statements", len(c.statements), want)
	}
}

func TestAThreadsBreakpointsPassOtherThreadsAndDeeperCalls(t *testing.T) {
	o := owner{tid: 7}
	equal(t, "at any depth", o.breakpoints(nil, 0x110, anyDepth), []engine.Breakpoint{{Addr: 0x110, Condition: engine.Condition{Thread: 7}}})
	rsp := engine.Operand{Register: engine.Register(symbols.RSP), Size: 8}
	above := engine.Condition{Thread: 7, When: []engine.Comparison{{Operand: rsp, Relation: engine.GreaterOrEqual, Constant: 0x7000}}}
	equal(t, "above a floor", o.breakpoints(nil, 0x110, 0x7000), []engine.Breakpoint{{Addr: 0x110, Condition: above}})
}
