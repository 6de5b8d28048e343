// Package pclntab reads the tables that the Go runtime keeps for its own tracebacks, which survive stripping, and
// rewrites them as DWARF. The rest of symbols then finds lines, inlined calls and frames there as it does anywhere.
//
// It knows the layout of Go 1.20 and later. debug/gosym has neither the inlined calls nor the sizes of frames.
package pclntab

import (
	"bytes"
	"sort"

	"github.com/ttd/ttd/symbols/internal/wire"
)

// File is the program that holds the tables.
type File interface {
	Section(name string) []byte
	SectionAddress(name string) uint64
	Read(address, size uint64) []byte
}

// Table is the tables of one file.
type Table struct {
	Text                 uint64 // where the Go code starts
	TypesStart, TypesEnd uint64 // the descriptors of types

	file                                   File
	count                                  uint64 // of functions
	names, units, files, values, functions []byte
	functionData                           uint64
}

const magic = "\xf1\xff\xff\xff\x00\x00\x01\x08"

// The words of runtime.moduledata that are needed.
const (
	moduleText         = 22
	moduleTypes        = 37
	moduleTypesEnd     = 38
	moduleFunctionData = 40
)

// Open returns nil if the file has no table in a known layout.
func Open(file File) *Table {
	data, address := file.Section(".gopclntab"), file.SectionAddress(".gopclntab")
	if !bytes.HasPrefix(data, []byte(magic)) {
		return nil
	}
	header := func(n uint64) uint64 { return number(data, 8*n, 8) }
	part := func(n uint64) []byte { return data[min(header(n), uint64(len(data))):] }
	module := findModule(file, append(wire.Word(address), wire.Word(address+header(4))...))
	word := func(n uint64) uint64 { return number(module, 8*n, 8) }
	t := &Table{
		Text: word(moduleText), TypesStart: word(moduleTypes), TypesEnd: word(moduleTypesEnd), functionData: word(moduleFunctionData),
		file: file, count: header(1), names: part(4), units: part(5), files: part(6), values: part(7), functions: part(8),
	}
	if module == nil || t.count >= uint64(len(t.functions)/8) {
		return nil
	}
	return t
}

// findModule finds runtime.moduledata by its first words, which point into the table.
func findModule(file File, start []byte) []byte {
	for _, name := range []string{".go.module", ".noptrdata"} {
		data := file.Section(name)
		if at := bytes.Index(data, start); at >= 0 {
			return data[at:]
		}
	}
	return nil
}

// number is 0 past the end of the data.
func number(data []byte, offset uint64, size int) uint64 {
	c := wire.At(data, offset)
	return c.Uint(size)
}

// function is a runtime._func.
type function struct {
	table      *Table
	record     []byte
	start, end uint64
}

// Offsets in a runtime._func.
const (
	fieldName              = 4
	fieldFrameSizes        = 16
	fieldFiles             = 20
	fieldLines             = 24
	fieldTableCount        = 28
	fieldUnit              = 32
	fieldFunctionDataCount = 43
	fieldTables            = 44
)

func (t *Table) function(n uint64) function {
	record := min(number(t.functions, 8*n+4, 4), uint64(len(t.functions)))
	return function{t, t.functions[record:], t.Text + number(t.functions, 8*n, 4), t.Text + number(t.functions, 8*n+8, 4)}
}

func (f function) field(offset uint64) uint64 { return number(f.record, offset, 4) }

func (f function) name() string { return wire.String(f.table.names, f.field(fieldName)) }

func (f function) fileName(index int64) string {
	return wire.String(f.table.files, number(f.table.units, 4*(f.field(fieldUnit)+uint64(index)), 4))
}

// run is a range of instructions for which a table has one value.
type run struct {
	start, end uint64
	value      int64
}

type runs []run

// runs decodes the table whose offset is in a field.
func (f function) runs(field uint64) (all runs) {
	if f.field(field) == 0 {
		return nil
	}
	r := run{end: f.start, value: -1}
	for c := wire.At(f.table.values, f.field(field)); c.More() && r.end < f.end; {
		delta := c.ULEB()
		if delta == 0 && len(all) > 0 {
			break
		}
		r = run{r.end, min(r.end+c.ULEB(), f.end), r.value + (int64(delta>>1) ^ -int64(delta&1))}
		all = append(all, r)
	}
	return all
}

// at returns -1 for an address that has no value.
func (all runs) at(address uint64) int64 {
	if n := sort.Search(len(all), func(n int) bool { return all[n].end > address }); n < len(all) {
		return all[n].value
	}
	return -1
}

// call is a function, or a call that was inlined in it.
type call struct {
	name    string
	site    uint64 // an instruction that has the line of the call
	code    runs
	callees []*call
}

// inlinedCalls returns the calls that are inlined directly in the function.
func (f function) inlinedCalls() []*call {
	const tableIndex, dataIndex, entrySize, maxDepth = 2, 3, 16, 256
	tables := f.field(fieldTableCount)
	if tables <= tableIndex || number(f.record, fieldFunctionDataCount, 1) <= dataIndex {
		return nil
	}
	innermost, tree := f.runs(fieldTables+4*tableIndex), f.table.functionData+f.field(fieldTables+4*(tables+dataIndex))
	var last int64
	for _, r := range innermost {
		last = max(last, r.value)
	}
	entries := f.table.file.Read(tree, uint64(last+1)*entrySize)
	calls := map[int64]*call{-1: {}}
	for _, r := range innermost {
		var orphan *call // a callee that has just been met for the first time
		for index, depth := r.value, 0; depth < maxDepth; depth++ {
			c, known := calls[index]
			if !known {
				entry := uint64(index) * entrySize
				c = &call{name: wire.String(f.table.names, number(entries, entry+4, 4)), site: f.start + number(entries, entry+8, 4)}
				calls[index] = c
			}
			if orphan != nil {
				c.callees = append(c.callees, orphan)
			}
			if index == -1 {
				break
			}
			c.cover(r)
			orphan, index = nil, innermost.at(c.site)
			if !known {
				orphan = c
			}
		}
	}
	return calls[-1].callees
}

func (c *call) cover(r run) {
	if n := len(c.code); n > 0 && c.code[n-1].end >= r.start {
		c.code[n-1].end = r.end
	} else {
		c.code = append(c.code, r)
	}
}
