package object

import (
	"path/filepath"
	"slices"
	"strings"
)

// Split is a .dwo or .dwp file. Its sections go by the names that they would have in a program.
type Split struct{ *File }

// Package returns the .dwp file that is beside the file or its debug file.
func (f *File) Package() (Split, bool) {
	paths := []string{f.Path + ".dwp", filepath.Join(debugRoot, f.Path+".dwp")}
	if debug := f.Debug(); debug != nil && debug != f {
		paths = append(paths, debug.Path+".dwp", strings.TrimSuffix(debug.Path, ".debug")+".dwp")
	}
	found := f.openHelper(paths, func(other *File) bool { return other.Has(".debug_cu_index") })
	return Split{found}, found != nil
}

// SplitPaths returns where a .dwo file may be: where the compiler put it, or moved along with the program.
func (f *File) SplitPaths(home, name string) []string {
	beside := filepath.Dir(f.Path)
	under := func(directory, name string) string {
		if filepath.IsAbs(name) {
			return filepath.Clean(name)
		}
		return filepath.Join(directory, name)
	}
	return slices.Compact([]string{under(under(beside, home), name), under(beside, name), filepath.Join(beside, filepath.Base(name))})
}

// ReadSplit reads a whole .dwo file, and leaves it closed: a program can have thousands.
func (f *File) ReadSplit(path string) (Split, error) {
	other, err := Open(f.host.Locate(path), path, f.host)
	if err != nil {
		return Split{}, err
	}
	defer other.Close()
	for _, s := range other.elf.Sections {
		if strings.HasSuffix(s.Name, ".dwo") {
			other.Section(strings.Replace(s.Name, ".zdebug_", ".debug_", 1))
		}
	}
	return Split{other}, nil
}

// Section returns a section's bytes, or nil.
func (s Split) Section(name string) []byte {
	if strings.HasSuffix(name, "_index") {
		return s.File.Section(name)
	}
	return s.File.Section(name + ".dwo")
}

// SectionPart returns some bytes of a section, and reads no others unless it is compressed.
func (s Split) SectionPart(name string, offset, size uint64) []byte {
	header := s.header(name + ".dwo")
	if header == nil || size == 0 {
		return nil
	}
	if header.ReaderAt == nil || strings.HasPrefix(header.Name, ".zdebug_") {
		if whole := s.Section(name); offset+size <= uint64(len(whole)) {
			return whole[offset : offset+size]
		}
	} else if offset+size <= min(header.Size, s.size) {
		part := make([]byte, size)
		if _, err := header.ReadAt(part, int64(offset)); err == nil {
			return part
		}
	}
	s.Warn("damaged debug information: the index points outside %s", header.Name)
	return nil
}
