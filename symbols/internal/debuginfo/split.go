package debuginfo

import (
	"debug/dwarf"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/ttd/ttd/symbols/internal/die"
	"github.com/ttd/ttd/symbols/internal/object"
)

// splitFiles finds the entries that -gsplit-dwarf keeps out of a program.
type splitFiles struct {
	program *object.File
	missing sync.Once

	pack func() *die.Package // nil if there is no .dwp file

	mu    sync.Mutex
	paths []string // of the files that have been used
	types []*die.Unit
}

func newSplitFiles(program *object.File) *splitFiles {
	s := &splitFiles{program: program}
	s.pack = sync.OnceValue(func() *die.Package {
		file, ok := program.Package()
		if !ok {
			return nil
		}
		s.note(file.Path, nil)
		return die.OpenPackage(file)
	})
	return s
}

// find returns the unit that a skeleton stands for. Failing that it returns the skeleton, which has the lines.
func (s *splitFiles) find(skeleton *die.Unit) *die.Unit {
	if pack := s.pack(); pack != nil {
		if u := pack.Split(skeleton); u != nil {
			return u
		}
	}
	paths := s.program.SplitPaths(skeleton.Root().Attr(dwarf.AttrCompDir).Text(), skeleton.SplitName())
	problem := paths[0] + " is missing"
	for _, path := range paths {
		file, err := s.program.ReadSplit(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			problem = path + " cannot be read: " + err.Error()
			continue
		}
		if u := skeleton.SplitIn(file); u != nil {
			s.note(path, u.Data.TypesApart())
			return u
		}
		problem = path + " is from another build"
	}
	s.missing.Do(func() { s.program.Warn("some code has lines but no variables: %s", problem) })
	return skeleton
}

func (s *splitFiles) note(path string, types []*die.Unit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paths, s.types = append(s.paths, path), append(s.types, types...)
}

// typeUnits returns those of the files that have been used.
func (s *splitFiles) typeUnits() []*die.Unit {
	s.mu.Lock()
	units, used := slices.Clone(s.types), len(s.paths) > 0
	s.mu.Unlock()
	if used && s.pack() != nil {
		units = append(units, s.pack().TypeUnits()...)
	}
	return units
}

// SplitFiles returns the paths of the .dwo and .dwp files that belong to the file.
func (in *Info) SplitFiles() []string {
	for _, u := range in.units {
		u.open()
	}
	in.split.mu.Lock()
	defer in.split.mu.Unlock()
	return slices.Clone(in.split.paths)
}
