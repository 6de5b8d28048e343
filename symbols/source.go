package symbols

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/ttd/ttd/symbols/internal/space"
	"github.com/ttd/ttd/symbols/spelling"
)

// Source is the text of a source file.
type Source struct {
	Path    string   // where it was found
	Lines   []string // Lines[0] is line 1; control characters are not escaped
	Warning string   // set if the file seems to have changed since the build
}

// Source finds the text of a file named by a Location.
func (p *Program) Source(file string) (source *Source, err error) {
	defer p.cache.guard(&err)
	const maxSize = 64 << 20
	found, info := p.findSource(file, true)
	path := found.path
	if info == nil {
		return nil, notFound(func() string { return file + " is not on this machine; if it has moved, use --source-map" })
	} else if info.Size() > maxSize {
		return nil, fmt.Errorf("%s is too large to be a source file", spelling.Escape(path))
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	source = &Source{Path: path, Lines: strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), "\n")}
	recorded := p.cache.options.Recorded
	changed := !found.isCopy && !recorded.IsZero() && info.ModTime().After(recorded)
	if built, now := p.checksumOf(file), md5.Sum(text); built != nil {
		changed = !bytes.Equal(built, now[:])
		slices.Reverse(now[:]) // the GNU assembler stores the sum backwards
		changed = changed && !bytes.Equal(built, now[:])
	}
	if changed {
		source.Warning = spelling.Escape(path) + " has changed since the program was built"
	}
	return source, nil
}

// HasSource reports whether Source would find the file, without reading it.
// Of the files that only a server has, it downloads the program's own, and denies the others until Source has.
func (p *Program) HasSource(file string) bool {
	defer p.cache.guard(nil)
	_, info := p.findSource(file, false)
	return info != nil
}

// DebugFiles names the separate debug files on this machine that belong to an ELF file.
// These are the paths that Options.Locate will be asked for.
func DebugFiles(copy, path string) []string {
	c := NewCache(Options{})
	defer c.Close()
	defer c.guard(nil)
	f := c.library.Open(copy, path)
	if f == nil || f.Debug() == nil {
		return nil
	}
	var paths []string
	if f.Debug() != f.File {
		paths = append(paths, f.Debug().Path)
	}
	if shared := f.Debug().Supplement(); shared != nil {
		paths = append(paths, shared.Path)
	}
	return append(paths, f.Info().SplitFiles()...)
}

// SourceFiles lists the source paths in an ELF file's debug information, whether they exist or not.
func SourceFiles(copy, path string) []string {
	c := NewCache(Options{})
	defer c.Close()
	defer c.guard(nil)
	f := c.library.Open(copy, path)
	if f == nil {
		return nil
	}
	var paths []string
	for _, source := range f.Info().Files() {
		paths = append(paths, source.Path)
	}
	slices.Sort(paths)
	return paths
}

// FindSources maps those of an ELF file's SourceFiles that are on this machine to their paths.
func FindSources(copy, path string, options Options) (paths map[string]string) {
	c := NewCache(options)
	defer c.Close()
	defer c.guard(nil)
	paths = map[string]string{}
	if f := c.library.Open(copy, path); f != nil {
		for _, source := range f.Info().Files() {
			if found := c.findLocalSource(source.Path, f); found.path != "" {
				paths[source.Path] = found.path
			}
		}
	}
	return paths
}

func (p *Program) findSource(file string, wanted bool) (localSource, os.FileInfo) {
	var in *space.File
	if modules, n := p.naming(file); n >= 0 {
		in = modules[n].File
	}
	found := p.cache.findLocalSource(file, in)
	if found.path == "" {
		found = localSource{p.servedSource(file, wanted), true}
	}
	info, _ := os.Stat(found.path) // nil if there is none
	return found, info
}

// naming returns the modules, and the index of the first that is known to name a source file, or -1.
func (p *Program) naming(file string) ([]*space.Module, int) {
	modules := p.space.Modules()
	return modules, slices.IndexFunc(modules, func(m *space.Module) bool { return m.InfoIfRead() != nil && m.Info().HasNamed(file) })
}

// checksumOf returns the MD5 that the compiler noted for a source file, or nil.
func (p *Program) checksumOf(file string) []byte {
	modules, named := p.naming(file)
	for _, m := range modules[max(named, 0):] {
		for _, f := range m.Info().Files() {
			if f.Path == file && len(bytes.Trim(f.MD5, "\x00")) > 0 {
				return f.MD5
			} else if f.Path == file {
				return nil
			}
		}
	}
	return nil
}
