package object

import (
	"debug/gosym"
	"sync"
)

// goTable is the table that the Go runtime keeps for its own tracebacks. It survives stripping.
type goTable struct {
	mu sync.Mutex // gosym fills caches as it answers
	*gosym.Table
}

// IsGo reports whether the Go linker made part of the file.
func (f *File) IsGo() bool { return f.isGo }

func (f *File) readGoTable() *goTable {
	data := f.Section(".gopclntab")
	// With C code linked in, only the stripped symbol table said where the Go code starts.
	if data == nil || f.Has(".eh_frame") {
		return nil
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, f.SectionAddress(".text")))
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

// GoLine returns the source line of an address in a Go program that has no DWARF.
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
