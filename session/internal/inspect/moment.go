// Package inspect looks at the program at one moment: stacks, variables, registers, memory, code and places.
//
// A Moment reads through an engine view, and a Scope adds the thread and frame that the caller chose. Neither knows
// of a cursor or moves the replay, so they serve equally at the cursor, in the middle of a step, and on the worker
// of a scan. They are good until their view moves, and whoever made one sees to that. Only Programs is shared, and
// has a lock of its own.
package inspect

import (
	"slices"
	"sync"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/session/internal/events"
	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/symbols/spelling"
)

// Moment is the program at one position.
type Moment struct {
	Recording *events.Recording
	Programs  *Programs
	View      func() engine.View
}

// In returns the moment that another view shows.
func (m Moment) In(view engine.View) Moment {
	m.View = fixed(view)
	return m
}

// Position returns where the moment is.
func (m Moment) Position() engine.Position { return m.View().Position() }

// Program returns the symbols of the files that are mapped.
func (m Moment) Program() *symbols.Program { return m.Programs.Of(m.View().Mappings()) }

// At is a moment, and where one thread is then. Function, File and Line are zero where unknown.
type At struct {
	Position engine.Position
	PID, TID engine.TID
	PC       engine.Addr
	Function string
	File     string
	Line     int
}

// Location returns the place in the code, without its module.
func (at At) Location() symbols.Location {
	return symbols.Location{PC: uint64(at.PC), Function: at.Function, File: at.File, Line: at.Line}
}

// At describes where a thread is at a position near the moment's.
func (m Moment) At(position engine.Position, tid engine.TID, where symbols.Location) At {
	at := At{
		Position: position, PID: m.Recording.Image(position.Image).PID, TID: tid,
		PC: engine.Addr(where.PC), Function: spelling.Escape(where.Function), File: where.File, Line: where.Line,
	}
	threads := m.View().Threads()
	if n := ThreadIndex(threads, tid); n >= 0 {
		at.PID = threads[n].PID
	}
	return at
}

// Programs gives the symbols of an address space. Equal sets of mapped files get the same Program, so that what
// has been worked out for one can be kept by its pointer.
type Programs struct {
	Cache *symbols.Cache

	mu       sync.Mutex
	mappings []engine.Mapping // of the latest call, whose answer is recent[0]
	recent   []mappedProgram
}

type mappedProgram struct {
	files   []symbols.Mapping
	program *symbols.Program
}

// RecentPrograms is how many sets of mapped files are remembered.
const RecentPrograms = 16

// Of returns the symbols of an address space.
func (p *Programs) Of(mappings []engine.Mapping) *symbols.Program {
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
		found.program = p.Cache.Program(found.files)
	}
	p.recent = slices.Insert(p.recent[:min(len(p.recent), RecentPrograms-1)], 0, found)
	p.mappings = mappings
	return found.program
}

func mappedFiles(mappings []engine.Mapping) []symbols.Mapping {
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

// MappingAt finds the mapping that holds an address.
func MappingAt(mappings []engine.Mapping, addr engine.Addr) (engine.Mapping, bool) {
	n, found := slices.BinarySearchFunc(mappings, addr, func(m engine.Mapping, addr engine.Addr) int {
		switch {
		case m.End <= addr:
			return -1
		case m.Start > addr:
			return 1
		}
		return 0
	})
	if !found {
		return engine.Mapping{}, false
	}
	return mappings[n], true
}
