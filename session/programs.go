package session

import (
	"slices"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// programs gives the symbols of an address space. Equal sets of mapped files get the same Program, so that what
// has been worked out for one can be kept by its pointer.
type programs struct {
	cache *symbols.Cache

	mu       sync.Mutex
	mappings []Mapping // of the latest call, whose answer is recent[0]
	recent   []mappedProgram
}

type mappedProgram struct {
	files   []symbols.Mapping
	program *symbols.Program
}

const recentPrograms = 16

func (p *programs) of(mappings []Mapping) *symbols.Program {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(mappings) > 0 && len(mappings) == len(p.mappings) && &mappings[0] == &p.mappings[0] {
		return p.recent[0].program
	}
	found := mappedProgram{files: mappedFiles(mappings)}
	if n := slices.IndexFunc(p.recent, func(m mappedProgram) bool { return slices.Equal(m.files, found.files) }); n >= 0 {
		found = p.recent[n]
		p.recent = slices.Delete(p.recent, n, n+1)
	} else {
		found.program = p.cache.Program(found.files)
	}
	p.recent = slices.Insert(p.recent[:min(len(p.recent), recentPrograms-1)], 0, found)
	p.mappings = mappings
	return found.program
}

func mappedFiles(mappings []Mapping) []symbols.Mapping {
	var files []symbols.Mapping
	for _, m := range mappings {
		if m.Copy != "" {
			files = append(files, symbols.Mapping{
				Start: uint64(m.Start), End: uint64(m.End), Offset: m.Offset, Path: m.Name, Copy: m.Copy,
			})
		}
	}
	return files
}

func (s *Session) programOf(view engine.View) *symbols.Program { return s.programs.of(view.Mappings()) }

// programHere returns the symbols at the replay's position.
func (s *Session) programHere() *symbols.Program { return s.programOf(s.replay.View()) }

func mappingAt(mappings []Mapping, addr Addr) (Mapping, bool) {
	n, found := slices.BinarySearchFunc(mappings, addr, func(m Mapping, addr Addr) int {
		switch {
		case m.End <= addr:
			return -1
		case m.Start > addr:
			return 1
		}
		return 0
	})
	if !found {
		return Mapping{}, false
	}
	return mappings[n], true
}
