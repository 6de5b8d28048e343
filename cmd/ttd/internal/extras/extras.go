// Package extras finds the files that a debugger wants and a recording does not hold: sources and debug files.
package extras

import (
	"cmp"
	"fmt"
	"os"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// Files maps the names by which files are looked for to their paths on this machine.
type Files struct{ Debug, Sources map[string]string }

// Find returns the files that belong to a recording's programs and libraries, as far as they exist here.
func Find(recording *engine.Recording, withSources bool, sourceMap []symbols.PathRule) (Files, error) {
	files, err := recording.Files()
	if err != nil {
		return Files{}, err
	}
	found := Files{map[string]string{}, map[string]string{}}
	trees := symbols.Trees{Map: sourceMap, Near: recording.Directories()}
	existing := func(name string) string {
		if stat, err := os.Stat(recording.Locate(name)); err != nil || !stat.Mode().IsRegular() {
			return ""
		}
		return name
	}
	for _, file := range files {
		for _, name := range symbols.DebugFiles(file.Copy, file.Name) {
			if existing(name) != "" {
				found.Debug[name] = name
			}
		}
		for _, name := range symbols.SourceFiles(file.Copy, file.Name) {
			if !withSources && recording.Locate(name) != name { // packing keeps whatever was packed before
				return Files{}, fmt.Errorf("%s was packed with its sources: for --no-sources, pack the original recording", recording.Path())
			} else if path := cmp.Or(trees.Mapped(name), existing(name), trees.Nearby(name)); withSources && path != "" {
				found.Sources[name] = path
			}
		}
	}
	return found, nil
}
