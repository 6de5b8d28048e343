// Package extras finds the files that a debugger wants and a recording does not hold: sources and debug files.
package extras

import (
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
	options := symbols.Options{Locate: recording.Locate, SourceMap: sourceMap, Dir: recording.Info().Dir}
	for _, file := range files {
		for _, name := range symbols.DebugFiles(file.Copy, file.Name) {
			if stat, err := os.Stat(recording.Locate(name)); err == nil && stat.Mode().IsRegular() {
				found.Debug[name] = name
			}
		}
		for name, path := range symbols.FindSources(file.Copy, file.Name, options) {
			if withSources {
				found.Sources[name] = path
			} else if recording.Locate(name) != name { // packing keeps whatever was packed before
				return Files{}, fmt.Errorf("%s was packed with its sources: for --no-sources, pack the original recording", recording.Path())
			}
		}
	}
	return found, nil
}
