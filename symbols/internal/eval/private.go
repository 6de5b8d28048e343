package eval

import (
	"debug/dwarf"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/internal/value"
)

// isPrivate reports whether a bare name must not reach into a module. The C library has statics called b, buf and
// state, and one of those is not what someone means who is in the wrong frame.
func (s *Scope) isPrivate(m *space.Module, name string) bool {
	if strings.Contains(name, "::") || m.IsGo() {
		return false
	}
	system := own.IsSystemModule(m.Path) && !m.Main()
	if !system && !m.Main() && m == s.module {
		return false
	}
	symbols := m.Lookup(name)
	switch {
	case slices.ContainsFunc(symbols, func(symbol object.Symbol) bool { return symbol.Global || symbol.IsCode() }):
		return false
	case m.Main(): // it may have the C library linked in
		return len(symbols) > 0 && m.Mixed() && !m.Info().Empty() && len(m.Info().Lookup(debuginfo.Variables, name)) == 0 && name != "errno"
	}
	return system || len(symbols) > 0
}

// stem returns "libm" for /lib/libm.so.6.
func stem(m *space.Module) string {
	name, _, _ := strings.Cut(path.Base(m.Path), ".")
	return name
}

// suggestPrivate says how to name a library's private variable.
func (s *Scope) suggestPrivate(name string) string {
	for _, m := range s.modules() {
		if len(m.Lookup(name)) > 0 && s.isPrivate(m, name) {
			qualifier := stem(m)
			if strings.ContainsAny(qualifier, "-+ ") {
				qualifier = "'" + path.Base(m.Path) + "'"
			}
			return fmt.Sprintf("; a library's private one is %s::%s", qualifier, name)
		}
	}
	return ""
}

// inFile finds "libm::b", and 'libm.so.6'::b or 'parse.c'::count, whose quotes the parser has taken off.
func (s *Scope) inFile(qualified string) (value.Value, bool) {
	file, name, ok := strings.Cut(qualified, "::")
	if !ok || file == "" {
		return value.Value{}, false
	}
	for _, m := range s.modules() {
		if file == stem(m) || file == path.Base(m.Path) {
			if v, ok := s.exactly(m, name); ok {
				return v, true
			}
		}
	}
	if !strings.Contains(file, ".") {
		return value.Value{}, false
	}
	for _, m := range s.modules() {
		for _, e := range m.Info().Lookup(debuginfo.Variables, name) {
			source := "/" + e.Unit.Root().Attr(dwarf.AttrName).Text()
			if strings.HasSuffix(source, "/"+file) && names.Matches(debuginfo.QualifiedName(e), "::"+name) {
				return s.global(m, e), true
			}
		}
	}
	return value.Value{}, false
}
