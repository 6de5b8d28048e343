package symbols

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/names"
	"github.com/ttd/ttd/symbols/internal/object"
	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/spelling"
)

// Resolve returns every address at which a breakpoint on "function", "file:line" or "*0xADDR" belongs:
// after the prologue, in each overload and inlined instance, and on the next line with code if need be.
func (p *Program) Resolve(location string) (found []Location, err error) {
	defer p.cache.guard(&err)
	if text, ok := strings.CutPrefix(strings.TrimSpace(location), "*"); ok {
		address, err := p.addressOf(strings.TrimSpace(text))
		if err != nil {
			return nil, err
		}
		return []Location{p.LocationAt(address)}, nil
	}
	return p.cache.resolve(p.space.Modules(), location)
}

// ResolveFile is Program.Resolve for one file, mapped or not. Each PC in the result is an offset in the file.
func (c *Cache) ResolveFile(copy, path, location string) (found []Location, err error) {
	defer c.guard(&err)
	f := c.library.Open(copy, path)
	if f == nil || strings.HasPrefix(strings.TrimSpace(location), "*") {
		return nil, notFound(func() string { return fmt.Sprintf("%s is not in %s", location, path) })
	}
	found, err = c.resolve([]*space.Module{space.Unplaced(f)}, location)
	for i := range found {
		found[i].PC, _ = f.Offset(found[i].PC)
	}
	return found, err
}

// notFound is an ErrNotFound whose text, which may take a search for near names, is made only if it is wanted.
type notFound func() string

func (n notFound) Error() string { return spelling.Escape(n()) }
func (n notFound) Unwrap() error { return ErrNotFound }

// addressOf reads what follows "*": a number, or a symbol with an offset.
func (p *Program) addressOf(text string) (uint64, error) {
	if address, err := strconv.ParseUint(text, 0, 64); err == nil {
		return address, nil
	}
	name, offsetText, _ := strings.Cut(text, "+")
	offset, err := strconv.ParseUint(cmp.Or(strings.TrimSpace(offsetText), "0"), 0, 64)
	if symbol, ok := p.LookupSymbol(strings.TrimSpace(name)); ok && err == nil {
		return symbol.Address + offset, nil
	}
	return 0, fmt.Errorf("%q is not an address: write *0x401136 or *function+12", text)
}

var (
	linePattern   = regexp.MustCompile(`^(.*[^:]):\s*(-?\d+)$`)
	inFilePattern = regexp.MustCompile(`^([^:<(]+\.\w+):([^:].*)$`)
)

func (c *Cache) resolve(modules []*space.Module, location string) (found []Location, err error) {
	location = strings.Trim(strings.TrimSpace(location), `'"`)
	if _, err := strconv.ParseUint(location, 0, 64); err == nil || location == "" || strings.HasSuffix(location, ":") {
		return nil, errors.New("a location is a function, file:line or *0xADDRESS")
	}
	if m := linePattern.FindStringSubmatch(location); m != nil {
		line, bad := strconv.Atoi(m[2])
		if bad != nil || line < 1 {
			return nil, fmt.Errorf("%s is not a line number", m[2])
		}
		found, err = resolveLine(modules, m[1], line)
	} else if m := inFilePattern.FindStringSubmatch(location); m != nil {
		found, err = c.resolveFunction(modules, m[1], m[2])
	} else {
		found, err = c.resolveFunction(modules, "", location)
	}
	slices.SortStableFunc(found, func(a, b Location) int { return cmp.Compare(a.PC, b.PC) })
	return slices.CompactFunc(found, func(a, b Location) bool { return a.PC == b.PC }), err
}

func describe(m *space.Module, address uint64) Location {
	position, _ := m.Describe(address + m.Bias)
	return locationOf(address+m.Bias, position, m.Path)
}

func resolveLine(modules []*space.Module, file string, line int) ([]Location, error) {
	var found []Location
	known, best := false, 0
	for _, m := range modules {
		if known && own.IsSystemModule(m.Path) {
			continue
		}
		match := m.Info().MatchLine(file, line)
		known = known || match.KnownFile
		if len(match.Sites) > 0 && (best == 0 || match.Line <= best) {
			if match.Line != best {
				best, found = match.Line, nil
			}
			for _, site := range match.Sites {
				l := describe(m, site.Address)
				l.File, l.Line = site.File, match.Line
				if site.In != nil && site.In.Name() != "" {
					l.Function = spelling.Escape(site.In.Name())
				}
				found = append(found, l)
			}
		}
	}
	switch {
	case len(found) > 0:
		return found, nil
	case known:
		return nil, notFound(func() string { return fmt.Sprintf("%s has no code at or after line %d", file, line) })
	}
	return nil, notFound(func() string {
		var files []string
		for _, m := range modules[:min(len(modules), 1)] {
			for _, f := range m.Info().Files() {
				files = append(files, path.Base(f.Path))
			}
		}
		return fmt.Sprintf("no source file %q is in the debug information%s", file, names.Suggest(path.Base(file), files))
	})
}

// resolveFunction prefers the user's own functions to whatever in the system shares their name.
func (c *Cache) resolveFunction(modules []*space.Module, file, name string) ([]Location, error) {
	var owned, found []Location
	for _, m := range modules {
		if len(owned) > 0 && own.IsSystemModule(m.Path) {
			continue
		}
		for _, site := range functionSites(m, name) {
			l := site.describe(m)
			if file != "" && !debuginfo.FileMatches(site.file, file) {
				continue
			}
			found = append(found, l)
			if c.isOwn(m, l) {
				owned = append(owned, l)
			}
		}
	}
	if len(owned) > 0 {
		return owned, nil
	}
	if len(found) > 0 {
		return found, nil
	}
	return nil, notFound(func() string {
		var known []string
		for _, m := range modules {
			for _, symbol := range m.Symbols() {
				if symbol.IsCode() && (symbol.Global || m.Main()) {
					known = append(known, names.Base(symbol.Name()))
				}
			}
		}
		return fmt.Sprintf("there is no function %q%s", name, names.Suggest(names.Base(name), known))
	})
}

// site is where calls to a function arrive, in its module's own addresses.
type site struct {
	address uint64
	file    string              // in which the function is written, if that is known
	in      *debuginfo.Function // or nil
}

// describe names the function itself, even if it begins with the code of an inlined call.
func (s site) describe(m *space.Module) Location {
	position, f := m.Describe(s.address + m.Bias)
	for ; s.in != nil && f != nil && f != s.in && f.Caller != nil; f = f.Caller {
		position.File, position.Line = f.CallSite()
		position.Function = f.Caller.Name()
	}
	return locationOf(s.address+m.Bias, position, m.Path)
}

func functionSites(m *space.Module, name string) (sites []site) {
	add := func(f *debuginfo.Function) {
		if !f.IsTrampoline() {
			sites = append(sites, site{f.Body(), f.File(), f})
		}
	}
	if m.IsGo() && len(m.Lookup("main."+name)) > 0 {
		name = "::main." + name // not every function and method of that name in the standard library
	}
	for _, f := range m.Info().FunctionsNamed(name) {
		add(f)
	}
	if name == "main" && len(sites) > 0 {
		return sites // Rust has a C main too, which only starts its runtime
	}
	for _, symbol := range m.Match(name) {
		switch f := m.Info().FunctionAt(symbol.Address); {
		case symbol.Kind == object.Indirect:
			for _, address := range m.Implementations(symbol) {
				sites = append(sites, site{address: address})
			}
		case !symbol.IsCode() || symbol.IsFragment():
		case f == nil || f.Entry != symbol.Address:
			sites = append(sites, site{address: symbol.Address})
		default:
			add(f)
		}
	}
	return sites
}
