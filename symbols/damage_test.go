package symbols_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

// specimen is a stopped program, and a section of one of its files to be damaged.
type specimen struct {
	*debuggee
	path    string
	content []byte
	section *elf.Section
}

func specimensOf(d *debuggee, path string) (all []specimen) {
	content, err := os.ReadFile(path)
	check(d.t, err)
	f, err := elf.NewFile(bytes.NewReader(content))
	check(d.t, err)
	for _, s := range f.Sections {
		if strings.Contains(s.Name, "debug") && s.FileSize > 0 {
			all = append(all, specimen{d, path, content, s})
		}
	}
	return all
}

func specimens(t testing.TB) (all []specimen) {
	add := func(program string, others ...string) {
		d := launchBlind(t, program)
		d.runTo("typed")
		for _, path := range append(others, program) {
			all = append(all, specimensOf(d, path)...)
		}
	}
	program, parts := buildSplit(t, optimisedSource, "cc", "-gdwarf-5", "-fdebug-types-section")
	add(program, parts[1])

	program, parts = buildSplit(t, optimisedSource, "cc", "-gdwarf-4", "-fdebug-types-section")
	run(t, "", "dwp", "-o", program+".dwp", parts[0], parts[1])
	add(program, program+".dwp")

	program, shared := fixture.Build(t, optimisedSource), filepath.Join(t.TempDir(), "shared")
	stripped := withMiniDebugInfo(t, program)
	run(t, "", "dwz", "--dwarf-5", "-m", shared, program, fixture.Build(t, optimisedSource))
	add(program, shared)

	d := launchBlind(t, stripped)
	return append(all, specimensOf(d, stripped)...)
}

// FuzzDebugInformation overwrites some bytes of one section, in each kind of file that debug information is kept in.
func FuzzDebugInformation(f *testing.F) {
	all, copy := specimens(f), filepath.Join(f.TempDir(), "damaged")
	random := rand.New(rand.NewPCG(3, 4))
	for i := range all {
		f.Add(uint(i), uint(0), bytes.Repeat([]byte{0xff}, 24))
		for _, near := range []uint{24, 1 << 20, 1 << 20, 1 << 20} { // headers are few bytes, and decide much
			f.Add(uint(i), random.UintN(near), []byte{byte(random.Uint32())})
		}
	}
	f.Fuzz(func(t *testing.T, which, offset uint, patch []byte) {
		s := all[which%uint(len(all))]
		content := slices.Clone(s.content)
		at := s.section.Offset + uint64(offset)%s.section.FileSize
		for i := range min(uint64(len(patch)), uint64(len(content))-at) {
			content[at+i] = patch[i]
		}
		check(t, os.WriteFile(copy, content, 0o600))
		locate := func(path string) string { return map[string]string{s.path: copy}[path] }
		cache := symbols.NewCache(symbols.Options{Locate: locate})
		defer cache.Close()
		var mappings []symbols.Mapping
		for _, m := range s.mappings {
			if m.Path == s.path {
				m.Copy = copy
			}
			if m.Path == s.mappings[0].Path {
				mappings = append(mappings, m)
			}
		}
		program := cache.Program(mappings)
		_, answers := exercise(s.debuggee, program)
		_, err := program.Resolve("pointed")
		if panicked := caughtPanic.FindString(fmt.Sprintln(answers, err, cache.Warnings())); panicked != "" {
			t.Errorf("with %s of %s damaged: %s", s.section.Name, s.path, panicked)
		}
	})
}
