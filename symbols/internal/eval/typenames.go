package eval

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/syntax"
	"github.com/ttd/ttd/symbols/internal/types"
)

// IsType reports whether a name means a type here, rather than a variable.
func (s *Scope) IsType(name string) bool {
	if s.local(name).Valid() {
		return false
	}
	for _, m := range s.nearModules() {
		if !s.isPrivate(m, name) && (s.best(m.Info().Lookup(debuginfo.Variables, name), name).Valid() || len(m.Lookup(name)) > 0) {
			return false
		}
	}
	return s.namedType(name, false) != nil
}

func (s *Scope) namedType(name string, tagged bool) *types.Type {
	if t := types.Builtin(name); t != nil && !tagged {
		return t
	}
	for _, m := range s.modules() {
		entries := m.Info().Lookup(debuginfo.Types, name)
		if len(entries) == 0 && strings.Contains(name, "<") {
			entries = slices.DeleteFunc(m.Info().Lookup(debuginfo.Types, names.Base(name)), func(e die.Entry) bool {
				return !names.Matches(names.Canonical(debuginfo.QualifiedName(e)), names.Canonical(name))
			})
		}
		// In C a bare name is a typedef, and a name after "struct" never is.
		preferred := slices.DeleteFunc(slices.Clone(entries), func(e die.Entry) bool { return (e.Tag() == dwarf.TagTypedef) == tagged })
		if e := cmp.Or(s.best(preferred, name), s.best(entries, name), onlyName(entries)); e.Valid() {
			return m.Types().Read(e)
		}
	}
	return nil
}

// onlyName returns the first entry if all have one qualified name.
func onlyName(entries []die.Entry) (first die.Entry) {
	for _, e := range entries {
		if first = entries[0]; debuginfo.QualifiedName(e) != debuginfo.QualifiedName(first) {
			return die.Entry{}
		}
	}
	return first
}

// NamedType returns the type of a name, or nil.
func (s *Scope) NamedType(name string) *types.Type { return s.namedType(name, false) }

// GoType returns the type that Go spells so, or nil.
func (s *Scope) GoType(name string) *types.Type {
	if rest, ok := strings.CutPrefix(name, "*"); ok {
		target := s.GoType(rest)
		if target == nil {
			return nil
		}
		pointer := types.PointerTo(target)
		pointer.Name = name
		return pointer
	}
	if m := s.Space.Go(); m != nil {
		for _, e := range m.Info().Lookup(debuginfo.Types, names.Base(name)) {
			if e.Name() == name && debuginfo.LanguageOf(e) == debuginfo.Go {
				return m.Types().Read(e)
			}
		}
	}
	return nil
}

// ResolveType finds a type as written.
func (s *Scope) ResolveType(name *syntax.TypeName) (*types.Type, error) {
	t := s.namedType(name.Base, name.Tagged)
	if t == nil {
		var known []string
		for _, m := range s.nearModules() {
			known = slices.AppendSeq(known, m.Info().BaseNames(debuginfo.Types))
		}
		return nil, fmt.Errorf("there is no type %q%s", name.Base, names.Suggest(name.Base, known))
	}
	for _, layer := range name.Layers {
		switch layer {
		case syntax.PointerLayer:
			t = types.PointerTo(t)
		case syntax.ReferenceLayer:
			t = types.ReferenceTo(t)
		default:
			t = types.ArrayOf(t, int64(layer))
		}
	}
	return t, nil
}
