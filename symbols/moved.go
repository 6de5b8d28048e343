package symbols

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/ttd/ttd/symbols/internal/own"
	"github.com/ttd/ttd/symbols/internal/space"
)

// localSource is where a source file is on this machine. Its path is empty if nowhere.
type localSource struct {
	path   string
	isCopy bool // so its date says nothing
}

// findLocalSource tries the source map, the stand-in, the recorded path, and then the tree that the ELF file, which may be nil, lies in.
func (c *Cache) findLocalSource(file string, in *space.File) localSource {
	var t tree
	if in != nil && filepath.IsLocal(file) && !own.IsSystemModule(in.Path) {
		t = c.treeOf(in)
	}
	for _, rule := range c.options.SourceMap {
		old, path := strings.TrimSuffix(filepath.Clean(rule.Old), "/"), ""
		if rest, ok := strings.CutPrefix(file, old); ok && (rest == "" || rest[0] == '/') {
			path = regular(filepath.Join(rule.New, rest))
		} else if old == "." && !filepath.IsAbs(file) {
			path = t.under(rule.New, file)
		}
		if path != "" {
			return localSource{path, true}
		}
	}
	if path := cmp.Or(regular(c.locate(file)), regular(file)); path != "" {
		return localSource{path, path != file}
	} else if rest, ok := strings.CutPrefix(file, t.module+"/"); ok && t.module != "" {
		return localSource{path: regular(filepath.Join(t.root, rest))}
	} else if t.root != "" && t.module == "" {
		return localSource{path: t.under(t.root, file)}
	}
	return localSource{}
}

// tree is the sources of a build that has made its paths relative.
type tree struct {
	root   string   // or "" if it was not found
	module string   // Go's, whose name stands for the root
	builds []string // the directories that the compiler ran in
}

// treeOf looks in and above the file's directory and that of the run, for a root that has most of the file's units.
func (c *Cache) treeOf(in *space.File) tree {
	if known, ok := c.trees.Load(in); ok {
		return known.(tree)
	}
	units, builds := in.Info().RelativeUnits()
	t := tree{builds: builds}
	for _, root := range []string{filepath.Dir(in.Path), c.options.Dir} {
		for ; t.root == "" && filepath.IsAbs(root) && root != "/"; root = filepath.Dir(root) {
			if in.Runtime() != nil {
				text, _ := os.ReadFile(regular(filepath.Join(root, "go.mod"))) // without one there is no name
				t.module = modfile.ModulePath(text)
			}
			if t.module != "" || in.Runtime() == nil && t.holds(root, units) {
				t.root = root
			}
		}
	}
	c.trees.Store(in, t)
	return t
}

func (t tree) holds(root string, units []string) bool {
	found := 0
	for _, file := range units {
		if t.under(root, file) != "" {
			found++
		}
	}
	return 2*found > len(units)
}

// under finds a relative path below a root. If -ffile-prefix-map has made both the directory of the build and the file's
// name relative to that, the path has the one before the other.
func (t tree) under(root, file string) string {
	path := regular(filepath.Join(root, file))
	for _, build := range t.builds {
		if rest, ok := strings.CutPrefix(file, build+"/"); ok && path == "" {
			path = regular(filepath.Join(root, rest))
		}
	}
	return path
}

// regular returns a path if it is that of a regular file, and else "".
func regular(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}
