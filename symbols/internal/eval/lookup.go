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
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/types"
	"github.com/ttd/ttd/symbols/internal/value"
)

// Undefined is the error for a name that means nothing in a scope.
type Undefined struct {
	Name  string
	scope *Scope
}

// Error looks for near names only now, since most Undefined errors just lead to another attempt.
func (u *Undefined) Error() string {
	return fmt.Sprintf("there is no variable or symbol %q here%s", u.Name, u.scope.suggest(u.Name))
}

func (s *Scope) suggest(name string) string {
	var known []string
	for _, e := range s.variables() {
		known = append(known, strings.TrimPrefix(e.Name(), "&"))
	}
	if this, ok := s.this(); ok {
		known = append(known, this.MemberNames()...)
	}
	if private := s.suggestPrivate(name); private != "" {
		return private
	}
	for _, m := range s.nearModules() {
		for _, e := range m.Info().Lookup(debuginfo.Variables, name) {
			if debuginfo.IsLocal(e) {
				return "; did you mean " + debuginfo.QualifiedName(e) + "?"
			}
		}
		known = slices.AppendSeq(known, m.Info().BaseNames(debuginfo.Variables))
	}
	return names.Suggest(names.Base(name), known)
}

// nearModules returns the main program and the scope's own module.
func (s *Scope) nearModules() []*space.Module {
	all := s.Space.Modules()
	near := slices.Clone(all[:min(len(all), 1)])
	if s.module != nil && !slices.Contains(near, s.module) {
		near = append(near, s.module)
	}
	return near
}

func (s *Scope) modules() []*space.Module {
	all := s.nearModules()
	for _, m := range s.Space.Modules() {
		if !slices.Contains(all, m) {
			all = append(all, m)
		}
	}
	return all
}

func (s *Scope) hidden(e die.Entry) bool { return s.SkipGo && debuginfo.LanguageOf(e) == debuginfo.Go }

func (s *Scope) this() (value.Value, bool) {
	if e := s.local("this"); e.Valid() && s.Language() == debuginfo.CPlusPlus {
		return s.variable(s.module, e).Target(), true
	}
	return value.Value{}, false
}

// lookup finds a name as the compiler would have, and failing that anywhere in the process.
func (s *Scope) lookup(name string) (value.Value, error) {
	if e := s.local(name); e.Valid() && !s.hidden(e) {
		return s.variable(s.module, e), nil
	}
	if this, ok := s.this(); ok {
		if member, ok := this.Member(name); ok {
			return member, nil
		} else if e := this.Static(name); e.Valid() {
			name = "::" + debuginfo.QualifiedName(e)
		}
	}
	switch name {
	case "true", "false":
		return s.Bool(name == "true"), nil
	case "NULL", "nullptr", "nil":
		return s.Word(types.PointerTo(types.VoidType), 0), nil
	}
	if v, ok := s.inLibraryUnit(name); ok {
		return v, nil
	}
	near := len(s.nearModules())
	for i, m := range s.modules() {
		if s.isPrivate(m, name) {
			continue
		}
		if v, ok := s.exactly(m, name); ok {
			return v, nil
		}
		if i < near {
			if v, ok, err := s.lookupUnqualified(m, name); ok || err != nil {
				return v, err
			}
		}
	}
	if v, ok := s.inFile(name); ok {
		return v, nil
	}
	return value.Value{}, &Undefined{name, s}
}

// inLibraryUnit finds a variable of the source file that a library's frame is in, without indexing the library.
func (s *Scope) inLibraryUnit(name string) (value.Value, bool) {
	if s.Function == nil || s.module.Main() {
		return value.Value{}, false
	}
	for e := range s.Function.Unit.Root.Children() {
		if e.Tag() == dwarf.TagVariable && e.Has(dwarf.AttrLocation) && e.Name() == name && s.rank(e, name) > 0 {
			return s.global(s.module, e), true
		}
	}
	return value.Value{}, false
}

// rank says how near the scope an entry is if the name as typed reaches it, and is otherwise 0.
func (s *Scope) rank(e die.Entry, name string) int {
	full := debuginfo.QualifiedName(e)
	if e.Tag() == dwarf.TagEnumerator && !names.Matches(full, name) {
		full = debuginfo.QualifiedName(e.Parent()) + "::" + e.Name()
	}
	bare, rooted := strings.CutPrefix(name, "::")
	outer, ok := strings.CutSuffix(names.Compact(full), names.Compact(bare))
	if !ok {
		outer, ok = strings.CutSuffix(names.Plain(full), bare)
	}
	if !ok || s.hidden(e) || outer != "" && (rooted || s.Function == nil || !strings.HasPrefix(names.Compact(s.Function.Name()), outer)) {
		return 0
	}
	rank := 1 + len(outer)*8
	for weight, better := range map[int]bool{
		4: s.Function != nil && e.Unit == s.Function.DIE.Unit,
		2: e.Find(dwarf.AttrExternal).True(),
		1: e.Has(dwarf.AttrLocation),
	} {
		if better {
			rank += weight
		}
	}
	return rank
}

func (s *Scope) best(entries []die.Entry, name string) (best die.Entry) {
	highest := 0
	for _, e := range entries {
		if rank := s.rank(e, name); rank > highest {
			best, highest = e, rank
		}
	}
	return best
}

// exactly finds a name that needs no scope added but those around the code.
func (s *Scope) exactly(m *space.Module, name string) (value.Value, bool) {
	info := m.Info()
	if e := s.best(slices.Concat(info.Lookup(debuginfo.Variables, name), info.Lookup(debuginfo.Enumerators, name)), name); e.Valid() {
		return s.global(m, e), true
	}
	if e := s.best(info.Lookup(debuginfo.Externs, name), name); e.Valid() {
		if v, ok := s.linked(e, m.Types().Of(e), s.Space.Modules()); ok && !v.Type.Incomplete() && v.Size() > 0 {
			return v, true
		}
	}
	found := m.Lookup(strings.TrimPrefix(name, "::"))
	if len(found) == 0 || s.hiddenSymbol(m, found[0]) {
		return value.Value{}, false
	}
	return s.symbol(m, found[0], nil), true
}

func (s *Scope) hiddenSymbol(m *space.Module, symbol object.Symbol) bool {
	return s.SkipGo && m.IsGo() && strings.Contains(symbol.Raw, ".")
}

// lookupUnqualified finds a variable or function whose namespace was left out, if only one fits.
func (s *Scope) lookupUnqualified(m *space.Module, name string) (v value.Value, found bool, err error) {
	choices := map[string]value.Value{}
	for _, symbol := range m.Match(name) {
		if !s.hiddenSymbol(m, symbol) && (!symbol.IsCode() || strings.Contains(name, "::")) && !strings.HasPrefix(symbol.Raw, "_ZZ") {
			choices[symbol.Name()] = s.symbol(m, symbol, nil)
		}
	}
	entries := slices.Concat(m.Info().Lookup(debuginfo.Variables, name), m.Info().Lookup(debuginfo.Enumerators, name))
	entries = slices.DeleteFunc(entries, func(e die.Entry) bool {
		return s.hidden(e) || !strings.Contains(name, "::") && (debuginfo.IsLocal(e) || !e.Has(dwarf.AttrLocation))
	})
	if len(entries) > 0 {
		clear(choices)
	}
	for _, e := range entries {
		choices[debuginfo.QualifiedName(e)] = s.global(m, e)
	}
	for _, pkg := range []string{s.GoPackage(), "main"} {
		if choice, ok := choices[pkg+"."+name]; ok {
			return choice, true, nil
		}
	}
	var all []string
	for full, choice := range choices {
		v, all = choice, append(all, full)
	}
	slices.Sort(all)
	if len(all) > 1 {
		return v, false, fmt.Errorf("%q could be %s", name, strings.Join(all[:min(len(all), 4)], " or "))
	}
	return v, len(all) == 1, nil
}

// GoPackage returns the Go package in which a bare name is tried first.
// That is main unless the frame is in another of the user's packages.
func (s *Scope) GoPackage() string {
	if s.Language() != debuginfo.Go {
		return "main"
	}
	pkg := names.GoPackage(s.Function.Name())
	if names.IsGoRuntime(pkg) {
		return "main"
	}
	return pkg
}

func (s *Scope) global(m *space.Module, e die.Entry) value.Value {
	if e.Tag() == dwarf.TagEnumerator {
		t := m.Types().Read(e.Parent())
		if t.Language == debuginfo.C && !t.Signed && fitsInt(t) { // it is an int there, whatever its enum is
			t = new(*t)
			t.Signed = true
		}
		return s.constant(t, e.Attr(dwarf.AttrConstValue))
	}
	// A program that uses a library's variable may have the copy of it that everyone uses,
	// and an alias has no location but its symbol's.
	var owners []*space.Module
	if !e.Has(dwarf.AttrLocation) && !e.Find(dwarf.AttrConstValue).Present() {
		owners = s.Space.Modules()
	} else if !m.Main() {
		owners = s.Space.Modules()[:1]
	}
	if e.Find(dwarf.AttrExternal).True() {
		if v, ok := s.linked(e, m.Types().Of(e), owners); ok {
			return v
		}
	}
	return s.variable(m, e)
}

// linked finds the storage of a declared variable as the linker did.
func (s *Scope) linked(e die.Entry, t *types.Type, modules []*space.Module) (value.Value, bool) {
	name := cmp.Or(e.Find(dwarf.AttrLinkageName).Text(), e.Name())
	for _, m := range modules {
		if found := m.Lookup(name); len(found) > 0 && found[0].Global {
			return s.symbol(m, found[0], t), true
		}
	}
	return value.Value{}, false
}

// symbol returns what an ELF symbol names, as a type if one is known.
func (s *Scope) symbol(m *space.Module, symbol object.Symbol, t *types.Type) value.Value {
	switch {
	case t != nil:
	case symbol.IsCode():
		t = types.Code
		if f := m.Info().FunctionAt(symbol.Address); f != nil {
			t = m.Types().Read(f.DIE)
		}
	case symbol.Raw == "errno":
		t = types.Int
	default:
		t = types.Raw(max(symbol.Size, 1))
	}
	if symbol.Kind != object.ThreadLocal {
		return s.At(t, symbol.Address+m.Bias)
	}
	address, err := s.threadLocal(m, symbol.Address)
	v := s.At(t, address)
	v.Err = err
	return v
}

// Undefined returns the error for a name that means nothing here.
func (s *Scope) Undefined(name string) error { return &Undefined{name, s} }
