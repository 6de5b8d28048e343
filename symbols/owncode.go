package symbols

import (
	"bytes"
	"debug/elf"
	"strings"

	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/internal/pclntab"
)

// OwnCode returns the offsets in a file at which the program's own code may be, in order. It reads no DWARF, so that it
// takes milliseconds. In Go that is exact to a function. Any other file but a system library counts nearly whole, as own code
// is inlined into the instances of library templates. A file that cannot be read has none.
func OwnCode(path string) (ranges []Range) {
	if own.IsSystemModule(path) {
		return nil
	}
	defer func() { _ = recover() }() // the ELF reader can panic on damage
	file, err := object.Open(path, path, object.Host{Locate: func(path string) string { return path }, Warn: func(string) {}})
	if err != nil {
		return nil
	}
	defer file.Close()
	if table := file.GoTable(); table != nil {
		return ownGoFunctions(file, table)
	}
	if start, size := file.SectionInFile(".text"); size > 0 { // without the PLT, which is the way out
		return withoutRustRuntime(file, Range{start, start + size})
	}
	for _, s := range file.Segments {
		if s.Flags&elf.PF_X != 0 {
			ranges = append(ranges, Range{s.Off, s.Off + s.Filesz})
		}
	}
	return ranges
}

// withoutRustRuntime leaves out what every Rust thread runs first.
func withoutRustRuntime(file *object.File, text Range) (ranges []Range) {
	if !bytes.Contains(file.Section(".comment"), []byte("rustc")) {
		return []Range{text}
	}
	for _, s := range file.Symbols() {
		start, _ := file.Offset(s.Address)
		if !s.IsCode() || !text.Contains(start) || !own.IsRustPlatform(s.Raw) {
			continue
		}
		if start > text.Start {
			ranges = append(ranges, Range{text.Start, start})
		}
		text.Start = min(start+s.Size, text.End)
	}
	return append(ranges, text)
}

func ownGoFunctions(file *object.File, table *pclntab.Table) (ranges []Range) {
	code := own.Code{Module: file.Path}
	for f := range table.Functions() {
		if f.Name == "runtime.main" {
			code.GoRoot = strings.TrimSuffix(f.File, "runtime/proc.go")
			break
		}
	}
	ownFiles := map[string]bool{"": false}
	for f := range table.Functions() {
		if _, judged := ownFiles[f.File]; !judged {
			code.File = f.File
			ownFiles[f.File] = own.Rules{}.Owns(code)
		}
		start, mapped := file.Offset(f.Start)
		if !ownFiles[f.File] || !mapped {
			continue
		}
		if n := len(ranges); n == 0 || ranges[n-1].End != start {
			ranges = append(ranges, Range{Start: start})
		}
		ranges[len(ranges)-1].End = start + f.End - f.Start
	}
	return ranges
}
