package debuginfo

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/symbols/internal/die"
)

// IsOwnPart reports whether an inlined call is only the part of its caller that GCC split off and then put back.
func (f *Function) IsOwnPart() bool {
	if f.Caller == nil || f.DIE.Origin() != f.Caller.DIE.Origin() {
		return false
	}
	_, line := f.CallSite()
	return line == f.declarationLine()
}

// Inlines returns the calls that are inlined directly in the function, or in one of its own parts.
func (f *Function) Inlines() (all []*Function) {
	seen := map[*Function]bool{}
	for _, s := range f.inlined() {
		switch {
		case seen[s.item]:
		case s.item.IsOwnPart():
			all = append(all, s.item.Inlines()...)
		default:
			all = append(all, s.item)
		}
		seen[s.item] = true
	}
	return all
}

// Statements returns an empty row for each start of a statement of the function's own, in order. Unlike RowsIn it has
// those that share an address, of which an optimiser leaves many.
func (f *Function) Statements() []Row {
	file, first := f.File(), f.declarationLine()
	inlines := f.Inlines()
	var own, calls []Row
	for _, call := range inlines {
		file, line := call.CallSite()
		starts, isCopy := []uint64{call.Entry}, f.copiesOf(call.Entry)
		for _, row := range call.beginnings() {
			if !f.Unit.Tracked && row.Address != call.Entry && isCopy(row.Address) {
				starts = append(starts, row.Address)
			}
		}
		for _, start := range starts {
			calls = append(calls, Row{die.Range{Start: start}, file, line, true})
		}
	}
	var rows []Row
	for _, r := range f.Ranges {
		for _, raw := range f.Unit.lines().rawIn(r) {
			if raw.Statement && raw.Line != 0 {
				rows = append(rows, Row{die.Range{Start: raw.Address}, f.Unit.fileName(uint64(raw.File)), int(raw.Line), true})
			}
		}
	}
	within := func(row Row) *Function {
		if i := slices.IndexFunc(inlines, func(call *Function) bool { return call.Covers(row.Start) }); i >= 0 {
			return inlines[i]
		}
		return nil
	}
	// Rows do not say whose they are. Those of other functions are told by their lines, which lie outside this one's.
	last := first
	for i, row := range slices.Concat(rows, calls) {
		hasCode := i+1 >= len(rows) || rows[i+1].Start != row.Start
		if row.File == file && (i >= len(rows) || hasCode && within(row) == nil) {
			last = max(last, row.Line)
		}
	}
	for _, row := range rows {
		call := within(row)
		if row.File == file && first <= row.Line && row.Line <= last && (call == nil || call.DIE.Origin() != f.DIE.Origin()) {
			own = append(own, row)
		}
	}
	own = append(own, calls...)
	slices.SortStableFunc(own, func(a, b Row) int { return cmp.Compare(a.Start, b.Start) })
	return slices.Compact(own)
}
