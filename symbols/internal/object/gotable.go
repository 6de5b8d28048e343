package object

import (
	"debug/gosym"
	"sync"

	"github.com/ttd/ttd/symbols/internal/pclntab"
)

// goTable is the table that the Go runtime keeps for its own tracebacks. It survives stripping.
type goTable struct {
	mu sync.Mutex // gosym fills caches as it answers
	*gosym.Table
}

// IsGo reports whether the Go linker made part of the file.
func (f *File) IsGo() bool { return f.isGo }

// GoTable returns the runtime's tables, or nil if the file has none of Go 1.20 or later.
func (f *File) GoTable() *pclntab.Table { return f.pclntab() }

// deriveDWARF returns the debug sections that stand in for those of a stripped Go program.
func (f *File) deriveDWARF() map[string][]byte {
	if !f.isGo || f.Debug() != nil || f.GoTable() == nil {
		return nil
	}
	return f.GoTable().DWARF()
}

func (f *File) readGoTable() *goTable {
	data, text := f.Section(".gopclntab"), f.SectionAddress(".text")
	if table := f.GoTable(); table != nil {
		text = table.Text
	} else if data == nil || f.Has(".eh_frame") { // with C code linked in, the Go code may start anywhere
		return nil
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, text))
	if err != nil {
		f.Warn("damaged Go line table: %v", err)
		return nil
	}
	return &goTable{Table: table}
}

func (f *File) goFunctions() []Symbol {
	table := f.goTable()
	if table == nil {
		return nil
	}
	out := make([]Symbol, len(table.Funcs))
	for i, fn := range table.Funcs {
		out[i] = Symbol{Raw: fn.Name, Address: fn.Entry, Size: fn.End - fn.Entry, end: fn.End, Kind: Function}
	}
	return out
}

// GoLine returns the source line of an address in a Go program that has no DWARF, and is too old for GoTable.
func (f *File) GoLine(address uint64) (file string, line int) {
	table := f.goTable()
	if table == nil {
		return "", 0
	}
	table.mu.Lock()
	defer table.mu.Unlock()
	file, line, _ = table.PCToLine(address)
	return file, max(line, 0)
}
