package object

import (
	"cmp"
	"debug/elf"
	"errors"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ttd/ttd/symbols/internal/names"
)

// SymbolKind says what a symbol names.
type SymbolKind uint8

// The kinds of symbol.
const (
	Data        SymbolKind = iota
	ThreadLocal            // Address is an offset in the file's TLS block
	Function
	Indirect // a function that the loader calls to choose an implementation
	Stub     // a PLT entry
)

// Symbol is a named range of the file.
type Symbol struct {
	Raw           string // mangled, with no version
	Address, Size uint64
	Kind          SymbolKind
	Global        bool
	// Obsolete marks an old version that is kept for old programs.
	Obsolete bool
	end      uint64 // Address+Size, or for a label in code wherever the next symbol starts
}

// Name returns the demangled name.
func (s Symbol) Name() string { return names.Demangle(s.Raw) }

// IsCode reports whether the symbol names instructions.
func (s Symbol) IsCode() bool { return s.Kind >= Function }

// End returns the first address that the symbol does not cover.
func (s Symbol) End() uint64 { return s.end }

type symbolTable struct {
	all       []Symbol
	byAddress []Symbol // the best name for each address
	byName    func() map[string][]int
	lookups   atomic.Int64
	matches   sync.Map // by name. Finding those of a common word in C++ demangles thousands of symbols
}

func (f *File) readSymbols() *symbolTable {
	t := new(symbolTable)
	t.byName = sync.OnceValue(t.indexNames)
	t.all = append(f.convert(f.elf, f.elf.Symbols), f.convert(f.elf, f.elf.DynamicSymbols)...)
	if !f.Has(".symtab") {
		if debug := f.debugForSymbols(); debug != nil && debug != f {
			t.all = append(t.all, debug.convert(debug.elf, debug.elf.Symbols)...)
		} else {
			t.all = slices.Concat(t.all, f.miniSymbols(), f.goFunctions())
		}
	}
	t.all = append(t.all, f.stubs(t.all)...)
	slices.SortFunc(t.all, func(a, b Symbol) int {
		if a.Address != b.Address {
			return cmp.Compare(a.Address, b.Address)
		}
		return cmp.Or(cmp.Compare(aliasRank(a), aliasRank(b)), strings.Compare(a.Raw, b.Raw), cmp.Compare(a.Size, b.Size), cmp.Compare(a.Kind, b.Kind))
	})
	t.byAddress = make([]Symbol, 0, len(t.all))
	for _, s := range t.all {
		t.place(s)
	}
	return t
}

func (t *symbolTable) indexNames() map[string][]int {
	byName := make(map[string][]int, len(t.all))
	for i := range t.all {
		byName[t.all[i].Raw] = append(byName[t.all[i].Raw], i)
	}
	return byName
}

// named returns the indexes of the symbols of a name. A backtrace asks for a few, which costs less than an index.
func (t *symbolTable) named(name string) (indexes []int) {
	const scans = 32
	if t.lookups.Add(1) > scans {
		return t.byName()[name]
	}
	for i := range t.all {
		if t.all[i].Raw == name {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// place adds a symbol to byAddress unless it is an alias or a label inside the one before.
func (t *symbolTable) place(s Symbol) {
	if s.Kind == ThreadLocal {
		return
	}
	if n := len(t.byAddress); n > 0 {
		last := &t.byAddress[n-1]
		if last.Address == s.Address || last.Size > 0 && s.end <= last.end || s.Size == 0 && s.Address < last.Address+last.Size {
			return
		}
		last.end = min(last.end, s.Address)
	}
	t.byAddress = append(t.byAddress, s)
}

// aliasRank ranks the aliases of an address: the name that a programmer would have written is lowest.
func aliasRank(s Symbol) int {
	rank := len(s.Raw) + 1000*(len(s.Raw)-len(strings.TrimLeft(s.Raw, "_")))
	for _, worse := range []bool{!s.Global, s.Obsolete, s.Size == 0, s.Size == 0} {
		if worse {
			rank += 100_000
		}
	}
	return rank
}

func (f *File) convert(from *elf.File, read func() ([]elf.Symbol, error)) []Symbol {
	symbols, err := read()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		f.Warn("damaged symbol table: %v", err)
	}
	out := make([]Symbol, 0, len(symbols)+len(symbols)/8) // with room for those that are added
	for _, s := range symbols {
		kind := elf.ST_TYPE(s.Info)
		if s.Name == "" || s.Section == elf.SHN_UNDEF || int(s.Section) >= len(from.Sections) || kind == elf.STT_SECTION {
			continue
		}
		section := from.Sections[s.Section]
		if section.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		name, version, versioned := strings.Cut(s.Name, "@")
		symbol := Symbol{Raw: name, Address: s.Value, Size: s.Size, end: s.Value + s.Size,
			Global:   elf.ST_BIND(s.Info) != elf.STB_LOCAL,
			Obsolete: s.HasVersion && s.VersionIndex.IsHidden() || versioned && !strings.HasPrefix(version, "@")}
		switch {
		case kind == elf.STT_TLS:
			symbol.Kind = ThreadLocal
		case kind == elf.STT_GNU_IFUNC:
			symbol.Kind = Indirect
		case kind != elf.STT_OBJECT && section.Flags&elf.SHF_EXECINSTR != 0:
			symbol.Kind = Function
		}
		if symbol.IsCode() && s.Size == 0 {
			symbol.end = section.Addr + section.Size
		}
		out = append(out, symbol)
	}
	return out
}

// Symbols returns every symbol, by address. The caller must not change them.
func (f *File) Symbols() []Symbol { return f.symbols().all }

// SymbolAt returns the symbol that covers an address.
func (f *File) SymbolAt(address uint64) (Symbol, bool) {
	table := f.symbols().byAddress
	i := sort.Search(len(table), func(i int) bool { return table[i].Address > address })
	if i == 0 || address >= table[i-1].end {
		return Symbol{}, false
	}
	return table[i-1], true
}

// LookupRaw returns the symbols that have a name as the linker spells it.
func (f *File) LookupRaw(name string) []Symbol {
	t := f.symbols()
	var found []Symbol
	for _, i := range t.named(name) {
		if n := len(found); n == 0 || found[n-1].Address != t.all[i].Address {
			found = append(found, t.all[i])
		}
	}
	return found
}

// Lookup returns the symbols with exactly this name, mangled or not: current global ones first.
func (f *File) Lookup(name string) []Symbol {
	found := f.LookupRaw(name)
	if len(found) == 0 {
		found = slices.DeleteFunc(f.Match(name), func(s Symbol) bool { return s.Name() != name })
	}
	slices.SortStableFunc(found, func(a, b Symbol) int { return cmp.Compare(aliasRank(a), aliasRank(b)) })
	return found
}

// Match returns the symbols that a name matches when leading scopes are left out, as names.Matches allows.
func (f *File) Match(name string) []Symbol {
	found, ok := f.symbols().matches.Load(name)
	if !ok {
		found, _ = f.symbols().matches.LoadOrStore(name, f.match(name))
	}
	return slices.Clone(found.([]Symbol))
}

func (f *File) match(name string) []Symbol {
	word := names.Base(name)
	mangled := strconv.Itoa(len(word)) + word // a short word alone is in nearly all of them, and demangling is slow
	if strings.HasPrefix(word, "operator") || strings.HasPrefix(word, "~") {
		word, mangled = "", "" // mangling does not keep these as text
	}
	var found []Symbol
	for _, s := range f.symbols().all {
		mayMatch := strings.Contains(s.Raw, word) && (!strings.HasPrefix(s.Raw, "_Z") || strings.Contains(s.Raw, mangled))
		if s.Raw == name || mayMatch && names.Matches(s.Name(), name) {
			found = append(found, s)
		}
	}
	return found
}

// IsFragment reports whether the symbol is a piece that GCC split from a function, which calls do not arrive at.
func (s Symbol) IsFragment() bool {
	return strings.HasSuffix(s.Raw, ".cold") || strings.Contains(s.Raw, ".cold.") || strings.Contains(s.Raw, ".part.")
}
