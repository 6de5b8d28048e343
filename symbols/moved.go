package symbols

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// Trees says where to look for a source file that is not at its recorded path.
type Trees struct {
	Map []PathRule
	// Near has directories that may lie in the tree from whose root a build has made its paths relative.
	Near []string
}

// Mapped returns the path that the first fitting rule gives a file, if that exists, or else "".
func (t Trees) Mapped(file string) string {
	for _, rule := range t.Map {
		old, path := strings.TrimSuffix(filepath.Clean(rule.Old), "/"), ""
		if rest, ok := strings.CutPrefix(file, old); ok && (rest == "" || rest[0] == '/') {
			path = regular(filepath.Join(rule.New, rest))
		} else if old == "." && !filepath.IsAbs(file) {
			path = under(rule.New, file)
		}
		if path != "" {
			return path
		}
	}
	return ""
}

// Nearby looks for a relative path in and above the directories that are near. It may return "".
func (t Trees) Nearby(file string) string {
	if !filepath.IsLocal(file) {
		return ""
	}
	for _, root := range t.Near {
		for ; filepath.IsAbs(root) && root != "/"; root = filepath.Dir(root) {
			if path := inModule(root, file); path != "" {
				return path
			} else if filepath.Ext(file) == ".go" { // the others are of the standard library or of dependencies
				continue
			} else if path := under(root, file); path != "" {
				return path
			}
		}
	}
	return ""
}

// under finds a relative path below a root. If -ffile-prefix-map has made both the directory of the build and the file's
// name relative to that, the path has the one before the other.
func under(root, file string) string {
	for build, rest := root, file; ; {
		if path := regular(filepath.Join(root, rest)); path != "" {
			return path
		}
		first, others, ok := strings.Cut(rest, "/")
		build, rest = filepath.Join(build, first), others
		if info, err := os.Stat(build); !ok || err != nil || !info.IsDir() {
			return ""
		}
	}
}

// inModule finds a path that -trimpath has left with the name of a Go module in place of its root.
func inModule(root, file string) string {
	text, _ := os.ReadFile(regular(filepath.Join(root, "go.mod"))) // without one no path fits
	if rest, ok := strings.CutPrefix(file, modfile.ModulePath(text)+"/"); ok {
		return regular(filepath.Join(root, rest))
	}
	return ""
}

// regular returns a path if it is that of a regular file, and else "".
func regular(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}
