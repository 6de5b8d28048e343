package symbols

import (
	"debug/dwarf"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/spelling"
)

// NameKind selects what Complete offers.
type NameKind int

// The kinds of name.
const (
	FunctionNames NameKind = iota
	VariableNames
	FileNames
)

// Complete returns up to limit sorted global names that start with prefix. A file also matches by its base name.
// A limit of 0 means all of them.
func (p *Program) Complete(kind NameKind, prefix string, limit int) []string {
	defer p.cache.guard(nil)
	found := map[string]bool{}
	offer := func(name string) {
		if name != "" && strings.HasPrefix(name, prefix) && spelling.Escape(name) == name {
			found[name] = true
		}
	}
	for _, m := range p.space.Modules() {
		if kind == FileNames {
			offerFiles(m, prefix, offer)
		} else {
			offerSymbols(m, kind == FunctionNames, prefix, offer)
		}
	}
	sorted := slices.Sorted(maps.Keys(found))
	if limit > 0 && len(sorted) > limit {
		return sorted[:limit]
	}
	return sorted
}

func offerFiles(m *space.Module, prefix string, offer func(string)) {
	for _, f := range m.Info().Files() {
		offer(f.Path)
		if prefix != "" {
			offer(path.Base(f.Path))
		}
	}
}

// offerSymbols offers all the names of the program, but only the public ones of a library.
func offerSymbols(m *space.Module, code bool, prefix string, offer func(string)) {
	for _, symbol := range m.Symbols() {
		if !code && !isUsableVariable(m, symbol, prefix) {
			continue
		}
		if symbol.IsCode() == code && (symbol.Global || m.Main()) && !symbol.IsFragment() && !strings.HasSuffix(symbol.Raw, "@plt") {
			offer(names.Demangle(symbol.Raw))
		}
	}
	if !m.Main() {
		return
	}
	kind := debuginfo.Variables
	if code {
		kind = debuginfo.Functions
	}
	for name := range m.Info().Names(kind) {
		if code || strings.HasPrefix(name, prefix) && slices.ContainsFunc(m.Info().Lookup(kind, name), hasValue) {
			offer(name)
		}
	}
}

// isUsableVariable leaves out the linker's marks, which have no size, and what the compiler has named with a dot.
// Names that are reserved for those two and the C library are offered only once their first letter has been typed.
func isUsableVariable(m *space.Module, symbol object.Symbol, prefix string) bool {
	reserved := strings.HasPrefix(symbol.Raw, "_") && !strings.HasPrefix(symbol.Raw, "_Z") && !strings.HasPrefix(symbol.Raw, "_R")
	return symbol.Size > 0 && (!reserved || prefix != "") && (m.IsGo() || !strings.Contains(symbol.Raw, "."))
}

func hasValue(variable die.Entry) bool {
	return variable.Has(dwarf.AttrLocation) || variable.Find(dwarf.AttrConstValue).Present()
}
