// Package extras finds the files that a debugger wants and a recording does not hold: sources and debug files.
package extras

import (
	"fmt"
	"os"
	"slices"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols"
)

// Files lists paths on this machine.
type Files struct{ Debug, Sources []string }

// Find returns the files that belong to a recording's programs and libraries, as far as they exist here.
func Find(recording *engine.Recording, withSources bool) (found Files, err error) {
	files, err := recording.Files()
	if err != nil {
		return found, err
	}
	for _, file := range files {
		found.Debug = append(found.Debug, symbols.DebugFiles(file.Copy, file.Name)...)
		found.Sources = append(found.Sources, symbols.SourceFiles(file.Copy, file.Name)...)
	}
	if !withSources {
		// Packing keeps whatever was packed before.
		if slices.ContainsFunc(found.Sources, func(path string) bool { return recording.Locate(path) != path }) {
			return Files{}, fmt.Errorf("%s was packed with its sources: for --no-sources, pack the original recording", recording.Path())
		}
		found.Sources = nil
	}
	return Files{existing(recording, found.Debug), existing(recording, found.Sources)}, nil
}

func existing(recording *engine.Recording, paths []string) []string {
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool {
		stat, err := os.Stat(recording.Locate(path))
		return err != nil || !stat.Mode().IsRegular()
	})
}
