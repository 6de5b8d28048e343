package profile

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/engine"
)

// Call is a run of columns in which one function was on the stack, under the same callers. It may be several calls.
type Call struct {
	Function string
	Own      bool
	From, To int // To is the column after its last
	// At the first sample of it, it is this frame of the running thread.
	During engine.Position
	Frame  int
}

// Goroutine shows when a goroutine was seen running.
type Goroutine struct {
	ID       int64
	Function string            // its outermost, of the program's own if it has any
	Own      bool              // that function is
	Seen     []engine.Position // for each column, or zero
}

// Chart is what ran in a part of a timeline.
type Chart struct {
	// Lead sums it up in one row: the innermost own function that lasts for long enough to be named.
	Lead       []Call
	Levels     [][]Call // a flame chart, the outermost calls first
	Goroutines []Goroutine
}

const (
	nameWidth = 7 // the fewest columns in which a name can be told
	brief     = 2 // the most columns that the lead row passes over
)

func newChart(columns []*sample) Chart {
	var c Chart
	whole := Call{To: len(columns)}
	for calls := callees(columns, whole, 0); len(calls) > 0; {
		c.Levels = append(c.Levels, calls)
		var deeper []Call
		for _, call := range calls {
			deeper = append(deeper, callees(columns, call, len(c.Levels))...)
		}
		calls = deeper
	}
	for _, call := range bridged(callees(columns, whole, 0)) {
		c.Lead = append(c.Lead, lead(columns, call, 0)...)
	}
	c.Goroutines = goroutines(columns)
	return c
}

// callees returns the calls at a depth, within the columns of their caller.
func callees(columns []*sample, caller Call, depth int) (calls []Call) {
	for column := caller.From; column < caller.To; column++ {
		s := columns[column]
		if s == nil || depth >= len(s.path) {
			continue
		}
		f, last := s.path[depth], len(calls)-1
		if last >= 0 && calls[last].To == column && calls[last].Function == f.function {
			calls[last].To++
		} else {
			calls = append(calls, Call{Function: f.function, Own: f.own, From: column, To: column + 1, During: s.at, Frame: f.number})
		}
	}
	return calls
}

// bridged lets a function go on through a brief interruption, such as a collection or another thread's turn.
func bridged(calls []Call) (row []Call) {
	for _, call := range calls {
		n := slices.IndexFunc(row, func(c Call) bool { return c.Function == call.Function && call.From-c.To <= brief })
		if n < 0 {
			row = append(row, call)
			continue
		}
		row = row[:n+1]
		row[n].To = call.To
	}
	return row
}

// lead divides a call's columns between it and those of its callees that deserve to be named instead.
func lead(columns []*sample, call Call, depth int) (row []Call) {
	within := slices.Clone(columns)
	for column, s := range within {
		if s != nil && (depth >= len(s.path) || s.path[depth].function != call.Function) {
			within[column] = nil // an interruption
		}
	}
	rest := call
	for _, callee := range bridged(callees(within, call, depth+1)) {
		if callee.To-callee.From < nameWidth || call.Own && !callee.Own {
			continue
		}
		if callee.From-rest.From > brief {
			row = append(row, rest)
			row[len(row)-1].To = callee.From
		} else {
			callee.From = rest.From
		}
		row, rest.From = append(row, lead(within, callee, depth+1)...), callee.To
	}
	if len(row) == 0 || rest.To-rest.From > brief {
		return append(row, rest)
	}
	row[len(row)-1].To = rest.To
	return row
}

func goroutines(columns []*sample) (all []Goroutine) {
	for column, s := range columns {
		if s == nil || s.goroutine == 0 || len(s.path) == 0 {
			continue
		}
		n, found := slices.BinarySearchFunc(all, s.goroutine, func(g Goroutine, id int64) int { return cmp.Compare(g.ID, id) })
		if !found {
			all = slices.Insert(all, n, Goroutine{ID: s.goroutine, Seen: make([]engine.Position, len(columns))})
		}
		g := &all[n]
		g.Seen[column] = s.at
		if !g.Own && (s.path[0].own || s.inGo) {
			g.Function, g.Own = s.path[0].function, s.path[0].own
		}
	}
	return all
}
