package debuginfo

import (
	"cmp"
	"slices"
	"sort"

	"github.com/ttd/ttd/symbols/internal/die"
)

// Row is a run of instructions that belong to one line.
type Row struct {
	die.Range
	File      string
	Line      int
	Statement bool
}

type lineTable struct {
	raw  []die.LineRow // by address, without End rows
	rows []Row         // by address, not overlapping
}

func (u *Unit) readLines() *lineTable {
	sequences := slices.DeleteFunc(u.program().Sequences(), func(s []die.LineRow) bool {
		return !u.info.file.IsCode(s[0].Address)
	})
	slices.SortStableFunc(sequences, func(a, b []die.LineRow) int { return cmp.Compare(a[0].Address, b[0].Address) })
	t := &lineTable{}
	var covered uint64
	for _, s := range sequences {
		if s[0].Address < covered {
			continue
		}
		covered = s[len(s)-1].Address
		t.raw = append(t.raw, s[:sort.Search(len(s), func(i int) bool { return s[i].Address == covered })]...)
		t.rows = append(t.rows, u.mergeRows(s)...)
	}
	return t
}

// mergeRows gives each address of a sequence one line, and joins the rows that start nothing new.
func (u *Unit) mergeRows(sequence []die.LineRow) []Row {
	var rows []Row
	split := false // the current line has been divided into blocks
	for len(sequence) > 1 {
		chosen, count := pickRow(sequence)
		if sequence = sequence[count:]; len(sequence) == 0 {
			break
		}
		row := Row{die.Range{Start: chosen.Address, End: sequence[0].Address}, u.fileName(uint64(chosen.File)), int(chosen.Line), chosen.Statement}
		if n := len(rows); n > 0 {
			last := &rows[n-1]
			same := last.Line == row.Line && last.File == row.File
			split = same && split || chosen.Discriminated
			if row.Line == 0 || same && (!row.Statement || split && last.Statement && !u.Tracked) {
				last.End = row.End
				continue
			}
		}
		if row.Line != 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

// pickRow chooses among the leading rows that share an address: the last statement, or else the last.
func pickRow(rows []die.LineRow) (chosen die.LineRow, count int) {
	for chosen = rows[0]; count < len(rows) && rows[count].Address == chosen.Address; count++ {
		if row := rows[count]; row.Line != 0 && (row.Statement || !chosen.Statement || chosen.Line == 0) {
			chosen = row
		}
	}
	return chosen, count
}

// RowAt returns the row that holds an address.
func (in *Info) RowAt(address uint64) (Row, bool) {
	if rows := in.RowsIn(die.Range{Start: address, End: address + 1}); len(rows) > 0 {
		return rows[0], true
	}
	return Row{}, false
}

// RowsIn returns the rows that overlap a range of one unit's code. The caller must not change them.
func (in *Info) RowsIn(r die.Range) []Row {
	u := in.UnitAt(r.Start)
	if u == nil {
		return nil
	}
	rows := u.lines().rows
	rows = rows[sort.Search(len(rows), func(i int) bool { return rows[i].End > r.Start }):]
	return rows[:sort.Search(len(rows), func(i int) bool { return rows[i].Start >= r.End })]
}

// LineWithin returns the line of an address that is in a row and directly in a function. GCC marks a statement for an
// inlined call of which nothing is left, and the instructions that follow the mark are the caller's all the same.
func (f *Function) LineWithin(row Row, address uint64) (file string, line int) {
	if f == nil || !f.Unit.Tracked || address == row.Start {
		return row.File, row.Line
	}
	if raw := f.Unit.lines().rawIn(die.Range{Start: row.Start, End: address + 1}); len(raw) > 0 {
		last := raw[len(raw)-1]
		if name := f.Unit.fileName(uint64(last.File)); name != row.File && last.Line != 0 && name == f.File() {
			return name, int(last.Line)
		}
	}
	return row.File, row.Line
}

// InstructionLine returns the line that the instruction at an address was made for. A row has the statement that begins
// there, and an optimiser may have put another's instruction first.
func (f *Function) InstructionLine(row Row, address uint64) (file string, line int) {
	if raw := f.Unit.lines().rawIn(die.Range{Start: row.Start, End: address + 1}); len(raw) > 0 {
		last := raw[len(raw)-1]
		if name := f.Unit.fileName(uint64(last.File)); last.Line != 0 && (name == row.File || name == f.File()) {
			return name, int(last.Line)
		}
	}
	return f.LineWithin(row, address)
}

func (t *lineTable) rawIn(r die.Range) []die.LineRow {
	rows := t.raw[sort.Search(len(t.raw), func(i int) bool { return t.raw[i].Address >= r.Start }):]
	return rows[:sort.Search(len(rows), func(i int) bool { return rows[i].Address >= r.End })]
}
