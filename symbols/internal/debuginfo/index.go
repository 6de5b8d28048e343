package debuginfo

import (
	"debug/dwarf"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/wire"
)

// Kind is a class of things that can be found by name.
type Kind uint8

// The kinds.
const (
	Functions Kind = iota // with code: inlined calls too
	Variables             // with static or thread storage, and constants
	Externs               // variables that are declared but defined elsewhere
	Enumerators
	Types
	kinds
)

// index maps the last part of a name to its entries.
type index [kinds]map[string][]die.Entry

func (in *Info) buildIndex() *index {
	var x index
	for kind := range x {
		x[kind] = map[string][]die.Entry{}
	}
	var units []*die.Unit
	for _, u := range in.units {
		units = append(units, u.opened().Root.Unit)
	}
	units = slices.Concat(units, in.data.TypeUnits, in.split.typeUnits())
	if in.data.Supplement != nil {
		units = append(units, in.data.Supplement.Units...)
	}
	for _, u := range units {
		for e := range u.Root().Descendants() {
			if kind, ok := classify(e); ok {
				if name := names.Base(e.Name()); name != "" {
					x[kind][name] = append(x[kind][name], e)
				}
			}
		}
	}
	return &x
}

func classify(e die.Entry) (Kind, bool) {
	switch e.Tag() {
	case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
		return Functions, hasCode(e)
	case dwarf.TagEnumerator:
		return Enumerators, true
	case dwarf.TagMember:
		return Variables, e.Has(dwarf.AttrConstValue)
	case dwarf.TagConstant:
		return Variables, true
	case dwarf.TagVariable:
		if e.Has(dwarf.AttrDeclaration) && !e.Has(dwarf.AttrConstValue) {
			return Externs, true
		}
		return Variables, !IsLocal(e) || isStatic(e)
	case dwarf.TagBaseType, dwarf.TagTypedef, dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
		return Types, !e.Has(dwarf.AttrDeclaration)
	}
	return 0, false
}

// IsLocal reports whether an entry is directly inside a function or one of its blocks.
func IsLocal(e die.Entry) bool {
	tag := e.Parent().Tag()
	return tag == dwarf.TagSubprogram || tag == dwarf.TagLexDwarfBlock || tag == dwarf.TagInlinedSubroutine
}

func isStatic(e die.Entry) bool {
	const opAddr, opAddrx, opOldAddrx = 0x03, 0xa1, 0xfb
	c := wire.At(e.Attr(dwarf.AttrLocation).Bytes, 0)
	switch c.Byte() {
	case opAddr:
		c.Uint(8)
	case opAddrx, opOldAddrx:
		c.ULEB()
	default:
		return false
	}
	return !c.More() && !c.Bad
}

// Index does now the work that the first lookup by name would do.
func (in *Info) Index() { in.index() }

// Lookup returns the entries that a name matches, with leading scopes allowed to be left out.
func (in *Info) Lookup(kind Kind, name string) []die.Entry {
	var found []die.Entry
	base := names.Base(name)
	for _, e := range in.index()[kind][base] {
		if name == base || names.Matches(QualifiedName(e), name) ||
			kind == Functions && names.Matches(functionName(e), name) ||
			kind == Enumerators && names.Matches(QualifiedName(e.Parent())+"::"+e.Name(), name) {
			found = append(found, e)
		}
	}
	return found
}

// BaseNames yields the last part of each name of a kind.
func (in *Info) BaseNames(kind Kind) iter.Seq[string] { return maps.Keys(in.index()[kind]) }

// Definition returns the complete type for a declaration, if some unit has it.
func (in *Info) Definition(declaration die.Entry) die.Entry {
	name := QualifiedName(declaration)
	for _, e := range in.index()[Types][names.Base(declaration.Name())] {
		if e.Tag() != dwarf.TagTypedef && QualifiedName(e) == name {
			return e
		}
	}
	return die.Entry{}
}

// QualifiedName returns an entry's name under its namespaces, classes and, for a static local, function.
func QualifiedName(e die.Entry) string {
	parts := []string{e.Name()}
	if parts[0] == "" {
		return ""
	}
	wantsFunction := e.Tag() == dwarf.TagVariable || e.Tag() == dwarf.TagSubprogram || e.Tag() == dwarf.TagInlinedSubroutine
	for depth := 0; e.Valid() && depth < maxNesting; depth++ {
		e = e.Declaration().Parent()
		switch e.Tag() {
		case dwarf.TagNamespace:
			if name := e.Name(); name != "" {
				parts = append(parts, name)
			}
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
			if LanguageOf(e) != C || e.Unit.Root().Tag() == dwarf.TagPartialUnit {
				parts = append(parts, scopeName(e))
			}
		case dwarf.TagEnumerationType:
			if e.Attr(dwarf.AttrEnumClass).True() {
				parts = append(parts, e.Name())
			}
		case dwarf.TagSubprogram:
			if wantsFunction && LanguageOf(e) != Go { // a Go name is whole
				parts = append(parts, e.Name())
			}
		}
	}
	slices.Reverse(parts)
	return strings.Join(parts, "::")
}

func scopeName(e die.Entry) string {
	if name := e.Name(); name != "" {
		return name
	}
	if name := e.Attr(dwarf.AttrSignature).Entry().Name(); name != "" {
		return name
	}
	return "{unnamed}"
}

// Names yields the qualified names of a kind, some more than once.
func (in *Info) Names(kind Kind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, entries := range in.index()[kind] {
			seen := map[die.Entry]bool{}
			for _, e := range entries {
				if declaration := e.Declaration(); !seen[declaration] {
					seen[declaration] = true
					if !yield(functionName(e)) {
						return
					}
				}
			}
		}
	}
}
