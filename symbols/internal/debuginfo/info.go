// Package debuginfo answers questions about one file's DWARF: which function and line an address is in,
// where a name is defined, and where a breakpoint belongs. Addresses are the file's own.
//
// A question about an address reads one unit. The first question about a name indexes all of them.
package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"path"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/object"
)

// Language is the source language of a unit.
type Language uint8

// The languages. Anything unknown is read as C.
const (
	C Language = iota
	CPlusPlus
	Rust
	Go
	Assembly
)

var languages = map[uint64]Language{
	0x04: CPlusPlus, 0x19: CPlusPlus, 0x1a: CPlusPlus, 0x21: CPlusPlus, 0x2a: CPlusPlus, 0x2b: CPlusPlus,
	0x1c: Rust, 0x16: Go, 0x8001: Assembly,
}

// LanguageOf returns the language of the unit that holds an entry.
func LanguageOf(e die.Entry) Language {
	if !e.Valid() {
		return C
	}
	return languages[e.Unit.Root().Attr(dwarf.AttrLanguage).Number]
}

// FirstIndex returns where the arrays of an entry's language begin, unless they say otherwise.
func FirstIndex(e die.Entry) uint64 {
	// Ada, Cobol, Fortran, Julia, Modula, Pascal and PL/I.
	fromOne := []uint64{0x03, 0x05, 0x06, 0x07, 0x08, 0x09, 0x0a, 0x0d, 0x0e, 0x0f, 0x17, 0x1f, 0x22, 0x23, 0x2d, 0x2e, 0x2f}
	if slices.Contains(fromOne, e.Unit.Root().Attr(dwarf.AttrLanguage).Number) {
		return 1
	}
	return 0
}

// Info is the debug information of one file. It is safe for concurrent use.
type Info struct {
	file  *object.File
	data  *die.Data
	units []*Unit
	byRaw map[*die.Unit]*Unit
	code  spans[*Unit]
	index func() *index
	split *splitFiles
	named sync.Map // the source paths in the line tables that have been read
}

// Unit is a compilation unit. Only its line program can be used before it is opened.
type Unit struct {
	Root     die.Entry
	Language Language
	// Tracked means that GCC optimised the unit: locations hold in prologues, and each statement row starts a statement.
	Tracked bool
	// OptimisedGo means that Go's compiler made the unit without -N.
	OptimisedGo bool

	info           *Info
	open           func()
	seemsOptimised func() bool
	program        func() *die.LineProgram
	lines          func() *lineTable
	functions      func() spans[*Function]
}

// Load opens a file's DWARF, wherever it is kept. A file without any gives an Info that knows nothing.
func Load(file *object.File) *Info {
	in := &Info{file: file, data: &die.Data{}, byRaw: map[*die.Unit]*Unit{}, split: newSplitFiles(file)}
	in.index = sync.OnceValue(in.buildIndex)
	debug := cmp.Or(file.Debug(), file)
	var supplement *die.Data
	if other := debug.Supplement(); other != nil {
		supplement = die.Open(other, nil)
	}
	in.data = die.Open(debug, supplement)
	for _, raw := range in.data.Units {
		in.addUnit(raw)
	}
	in.code.sort()
	return in
}

func (in *Info) addUnit(raw *die.Unit) {
	u := &Unit{info: in}
	u.open = sync.OnceFunc(func() { u.readRoot(raw) })
	u.program = sync.OnceValue(func() *die.LineProgram { return in.readProgram(raw) })
	u.seemsOptimised = sync.OnceValue(func() bool { return optimised(u.Root) })
	u.lines = sync.OnceValue(u.readLines)
	u.functions = sync.OnceValue(u.readFunctions)
	in.units, in.byRaw[raw] = append(in.units, u), u
	for _, r := range in.liveRanges(raw.Root()) {
		in.code = append(in.code, span[*Unit]{Range: r, item: u})
	}
}

// readRoot is put off, because for split DWARF it reads another file.
func (u *Unit) readRoot(raw *die.Unit) {
	if raw.SplitName() != "" {
		raw = u.info.split.find(raw)
	}
	u.Root = raw.Root()
	u.Language = LanguageOf(u.Root)
	producer := u.Root.Attr(dwarf.AttrProducer).Text()
	u.Tracked, u.OptimisedGo = optimisedByGCC(producer), u.Language == Go && !slices.Contains(strings.Fields(producer), "-N")
}

func (in *Info) readProgram(raw *die.Unit) *die.LineProgram {
	program := raw.LineProgram()
	for _, f := range program.Files {
		in.named.LoadOrStore(f.Path, true)
	}
	return program
}

// HasNamed reports whether a source path can have been in one of the answers so far. It reads nothing.
func (in *Info) HasNamed(path string) bool {
	_, ok := in.named.Load(path)
	return ok
}

// opened returns a unit, or nil, ready for use.
func (u *Unit) opened() *Unit {
	if u != nil {
		u.open()
	}
	return u
}

// unitOf returns the compilation unit that has some entries, or nil.
func (in *Info) unitOf(raw *die.Unit) *Unit { return in.byRaw[raw.Skeleton()].opened() }

// SeemsOptimised is for the compilers that do not say.
func (u *Unit) SeemsOptimised() bool { return u.seemsOptimised() }

// optimised judges a unit by its first variables, as LLVM does not record its options.
// Unoptimised code keeps nearly all of them in one slot of the frame.
func optimised(unit die.Entry) bool {
	const sample, opFbreg = 256, 0x91
	seen, inFrame := 0, 0
	for e := range unit.Descendants() {
		isVariable := e.Tag() == dwarf.TagFormalParameter || e.Tag() == dwarf.TagVariable
		location := e.Attr(dwarf.AttrLocation)
		if !isVariable || !IsLocal(e) || !location.Present() && !e.Has(dwarf.AttrAbstractOrigin) {
			continue
		}
		if location.Class == die.Block && len(location.Bytes) > 0 && location.Bytes[0] == opFbreg {
			inFrame++
		}
		seen++
		if seen == sample {
			break
		}
	}
	return inFrame*3 <= seen*2
}

func optimisedByGCC(producer string) bool {
	last := strings.LastIndex(producer, " -O")
	return strings.HasPrefix(producer, "GNU ") && last >= 0 && !strings.HasPrefix(producer[last:], " -O0")
}

// liveRanges returns an entry's ranges without those of code that the linker dropped.
func (in *Info) liveRanges(e die.Entry) []die.Range {
	return slices.DeleteFunc(e.Ranges(), func(r die.Range) bool { return !in.file.IsCode(r.Start) })
}

// Empty reports whether the file has no DWARF.
func (in *Info) Empty() bool { return len(in.units) == 0 }

// Holds reports whether an entry is of this file's debug information.
func (in *Info) Holds(e die.Entry) bool {
	return in.byRaw[e.Unit.Skeleton()] != nil || slices.Contains(in.data.TypeUnits, e.Unit) || in.data.Supplement != nil && slices.Contains(in.data.Supplement.Units, e.Unit)
}

// UnitAt returns the unit whose code includes an address, or nil.
func (in *Info) UnitAt(address uint64) *Unit { return in.code.find(address).opened() }

// RelativeUnits returns the sources of some of the units that were compiled in a relative directory, and all of those directories.
func (in *Info) RelativeUnits() (sources, directories []string) {
	const most = 64
	for _, raw := range in.data.Units {
		name, directory := raw.Root().Name(), path.Clean(raw.Root().Attr(dwarf.AttrCompDir).Text())
		if path.IsAbs(directory) || path.IsAbs(name) || name == "" {
			continue
		} else if len(sources) < most {
			sources = append(sources, path.Join(directory, name))
		}
		directories = append(directories, directory)
	}
	slices.Sort(directories)
	return sources, slices.Compact(directories)
}

// Files returns the source files of all units, each once.
func (in *Info) Files() []die.SourceFile {
	var files []die.SourceFile
	seen := map[string]bool{"": true}
	for _, u := range in.units {
		for _, f := range u.program().Files {
			if !seen[f.Path] {
				seen[f.Path], files = true, append(files, f)
			}
		}
	}
	return files
}

func (u *Unit) fileName(index uint64) string {
	if files := u.program().Files; index < uint64(len(files)) {
		return files[index].Path
	}
	return ""
}

// spans finds things by address.
type spans[T any] []span[T]

type span[T any] struct {
	die.Range
	reach uint64 // the highest End of this span and those before it
	item  T
}

func (s spans[T]) sort() {
	slices.SortStableFunc(s, func(a, b span[T]) int { return cmp.Compare(a.Start, b.Start) })
	var reach uint64
	for i := range s {
		reach = max(reach, s[i].End)
		s[i].reach = reach
	}
}

// find returns the first item listed for the nearest range around an address. Several units can describe
// one inline function, and the copy that the linker kept is the first.
func (s spans[T]) find(address uint64) (item T) {
	for i := sort.Search(len(s), func(i int) bool { return s[i].Start > address }) - 1; i >= 0 && s[i].reach > address; i-- {
		if s[i].Contains(address) && (i == 0 || s[i-1].Range != s[i].Range) {
			return s[i].item
		}
	}
	return item
}
