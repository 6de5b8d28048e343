package space

import (
	"debug/elf"
	"slices"
	"sync"

	"github.com/ttd/ttd/symbols/internal/debuginfo"
	"github.com/ttd/ttd/symbols/internal/object"
)

// Mapping is a range of addresses backed by a file.
type Mapping struct {
	Start, End, Offset uint64
	Path, Copy         string
}

// Module is a file as loaded.
type Module struct {
	*File
	Bias       uint64 // added to the file's addresses
	Start, End uint64
}

// Space is the modules of one address space. It is safe for concurrent use.
type Space struct {
	// Modules has the main program first.
	Modules func() []*Module
	// Go is the module with the Go runtime, or nil.
	Go func() *Module
}

// New returns the view of some mappings. The files are opened when it is first used.
func (l *Library) New(mappings []Mapping) *Space {
	s := &Space{Modules: sync.OnceValue(func() []*Module { return l.findModules(mappings) })}
	s.Go = sync.OnceValue(func() *Module {
		for _, m := range s.Modules() {
			if m.IsGo() {
				return m
			}
		}
		return nil
	})
	return s
}

// Unplaced returns a file as a module at its own addresses.
func Unplaced(f *File) *Module { return place(f, 0) }

func place(f *File, bias uint64) *Module {
	m := &Module{File: f, Bias: bias, Start: ^uint64(0)}
	for _, s := range f.Segments {
		m.Start, m.End = min(m.Start, s.Vaddr+bias), max(m.End, s.Vaddr+s.Memsz+bias)
	}
	return m
}

func (l *Library) findModules(mappings []Mapping) []*Module {
	byFile := map[*File][]Mapping{}
	var files []*File
	for _, m := range mappings {
		if f := l.Open(m.Copy, m.Path); f != nil {
			if byFile[f] == nil {
				files = append(files, f)
			}
			byFile[f] = append(byFile[f], m)
		}
	}
	var programs, libraries []*Module
	for _, f := range files {
		if f.Main() {
			programs = append(programs, loadsOf(f, byFile[f])...)
		} else {
			libraries = append(libraries, loadsOf(f, byFile[f])...)
		}
	}
	return append(programs, libraries...)
}

// loadsOf finds where a file is loaded. Each mapping of its code suggests a bias, and those at which the most
// segments are in place win: the rest are plain reads of the file, or pages that two segments share.
func loadsOf(f *File, mappings []Mapping) []*Module {
	code := slices.IndexFunc(f.Segments, func(s elf.ProgHeader) bool { return s.Flags&elf.PF_X != 0 })
	if code < 0 {
		code = 0
	}
	var loads []*Module
	best := 1
	for _, m := range mappings {
		if code >= len(f.Segments) || f.Segments[code].Off-m.Offset >= m.End-m.Start {
			continue
		}
		bias := m.Start + f.Segments[code].Off - m.Offset - f.Segments[code].Vaddr
		score := segmentsInPlace(f, bias, mappings)
		if score < best || f.Fixed && bias != 0 {
			continue
		}
		if score > best {
			best, loads = score, nil
		}
		loads = append(loads, place(f, bias))
	}
	return loads
}

func segmentsInPlace(f *File, bias uint64, mappings []Mapping) (count int) {
	for _, s := range f.Segments {
		at := s.Vaddr + bias
		if slices.ContainsFunc(mappings, func(m Mapping) bool { return m.Start <= at && at < m.End && at-m.Start+m.Offset == s.Off }) {
			count++
		}
	}
	return count
}

// At returns the module that holds an address, or nil.
func (s *Space) At(address uint64) *Module {
	for _, m := range s.Modules() {
		if m.Start <= address && address < m.End {
			return m
		}
	}
	return nil
}

// SymbolAt returns the ELF symbol that covers an address, and the address at which it starts.
func (s *Space) SymbolAt(address uint64) (symbol object.Symbol, start uint64, ok bool) {
	if m := s.At(address); m != nil {
		symbol, ok = m.SymbolAt(address - m.Bias)
		start = symbol.Address + m.Bias
	}
	return symbol, start, ok
}

// Position is a place in the source. What is unknown is zero.
type Position struct {
	Function, File string
	Line           int
}

// Describe returns the position of an address and the innermost function around it, which may be nil.
func (m *Module) Describe(address uint64) (p Position, f *debuginfo.Function) {
	if m == nil {
		return p, nil
	}
	address -= m.Bias
	if f = m.Info().InnermostAt(address); f != nil {
		p.Function = f.Name()
	}
	if p.Function == "" {
		symbol, _ := m.SymbolAt(address)
		p.Function = symbol.Name()
	}
	if row, ok := m.Info().RowAt(address); ok {
		p.File, p.Line = f.LineWithin(row, address)
	} else if m.Info().Empty() && m.IsGo() {
		p.File, p.Line = m.GoLine(address)
	}
	return p, f
}
