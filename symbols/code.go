package symbols

import (
	"cmp"
	"slices"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/spelling"
)

// Range is the addresses from Start up to, but without, End.
type Range struct{ Start, End uint64 }

// Contains reports whether the address is in the range.
func (r Range) Contains(address uint64) bool { return r.Start <= address && address < r.End }

// Row is a run of instructions that the line table gives to one line.
type Row struct {
	Range
	File      string
	Line      int
	Statement bool // Start is a recommended place to stop
	Depth     int  // how many inlined calls enclose Start
}

// RowAt returns the row that holds pc, or false if pc has no line information.
func (p *Program) RowAt(pc uint64) (Row, bool) {
	defer p.cache.guard(nil)
	if m := p.space.At(pc); m != nil {
		if row, ok := m.Info().RowAt(pc - m.Bias); ok {
			return exportRow(m, row), true
		}
	}
	return Row{}, false
}

// Function is a function that has code of its own, as opposed to an inlined call.
type Function struct {
	Name     string
	Entry    uint64
	Body     uint64 // the first address after the prologue
	Ranges   []Range
	HasLines bool
	Go       bool
	// Trampoline marks code that only passes a call on, which a step goes through: a PLT stub or a Go wrapper.
	Trampoline bool
	// Tracked marks code that GCC has optimised, whose statement rows stay where the statements begin when instructions move.
	Tracked bool
}

// IsPlainRust reports whether pc is in Rust that is not optimised, which has no frame pointer to tell by.
func (p *Program) IsPlainRust(pc uint64) bool {
	defer p.cache.guard(nil)
	m := p.space.At(pc)
	if m == nil {
		return false
	}
	f := m.Info().FunctionAt(pc - m.Bias)
	return f != nil && f.Unit.Language == debuginfo.Rust && !f.Unit.SeemsOptimised()
}

// FunctionAt returns the function that holds pc, from DWARF or else from ELF symbols.
func (p *Program) FunctionAt(pc uint64) (Function, bool) {
	defer p.cache.guard(nil)
	m := p.space.At(pc)
	if m == nil {
		return Function{}, false
	}
	_, hasLines := m.Info().RowAt(pc - m.Bias)
	if f := m.Info().FunctionAt(pc - m.Bias); f != nil {
		return Function{Name: spelling.Escape(f.Name()), Entry: f.Entry + m.Bias, Body: f.Body() + m.Bias, Ranges: exportRanges(m, f.Ranges),
			HasLines: hasLines, Go: f.Unit.Language == debuginfo.Go, Trampoline: m.Info().InnermostAt(pc - m.Bias).IsTrampoline(),
			Tracked: f.Unit.Tracked}, true
	}
	symbol, named := m.SymbolAt(pc - m.Bias)
	start, end, stub := m.StubSection(pc - m.Bias)
	found := named && symbol.IsCode()
	if found {
		start, end = symbol.Address, symbol.End()
	} else if stub {
		found = true
	} else {
		start, end, found = m.Frames.Extent(pc - m.Bias)
	}
	if !found {
		return Function{}, false
	}
	return Function{Name: spelling.Escape(symbol.Name()), Entry: start + m.Bias, Body: start + m.Bias, Ranges: []Range{{start + m.Bias, end + m.Bias}},
		HasLines: hasLines, Trampoline: stub}, true
}

// Statements returns the statement rows of the function that holds pc, inlined code included, by address.
func (p *Program) Statements(pc uint64) []Row {
	defer p.cache.guard(nil)
	f, _ := p.FunctionAt(pc)
	m := p.space.At(pc)
	var rows []Row
	for _, r := range f.Ranges {
		for _, row := range m.Info().RowsIn(die.Range{Start: r.Start - m.Bias, End: r.End - m.Bias}) {
			if row.Statement && r.Contains(row.Start+m.Bias) {
				rows = append(rows, exportRow(m, row))
			}
		}
	}
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(a.Start, b.Start) })
	return rows
}

// InlinedCall is one call that the compiler expanded in place.
type InlinedCall struct {
	Function string
	Entry    uint64
	Ranges   []Range
	CallFile string
	CallLine int
}

// InlinedAt returns the inlined calls that enclose pc, outermost first.
func (p *Program) InlinedAt(pc uint64) []InlinedCall {
	defer p.cache.guard(nil)
	m := p.space.At(pc)
	if m == nil {
		return nil
	}
	var calls []InlinedCall
	for f := m.Info().InnermostAt(pc - m.Bias); f != nil && f.Caller != nil; f = f.Caller {
		file, line := f.CallSite()
		calls = append(calls, InlinedCall{spelling.Escape(f.Name()), f.Entry + m.Bias, exportRanges(m, f.Ranges), file, line})
	}
	slices.Reverse(calls)
	return calls
}

func exportRow(m *space.Module, row debuginfo.Row) Row {
	return Row{Range{row.Start + m.Bias, row.End + m.Bias}, row.File, row.Line, row.Statement, m.Info().InnermostAt(row.Start).Depth()}
}

func exportRanges(m *space.Module, ranges []die.Range) []Range {
	out := make([]Range, len(ranges))
	for i, r := range ranges {
		out[i] = Range{r.Start + m.Bias, r.End + m.Bias}
	}
	return out
}
