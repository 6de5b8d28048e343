package symbols_test

import (
	"debug/elf"
	"slices"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestOwnCodeOfAFile(t *testing.T) {
	for source, functions := range map[string]map[string]bool{
		"races/races.c":  {"main": true, "move": true, "_init": false},
		"races/races.go": {"main.main": true, "main.closeTwice.func1": true, "runtime.main": false, "sync.(*WaitGroup).Wait": false},
	} {
		program := fixture.Build(t, source)
		file, err := elf.Open(program)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		table, _ := file.Symbols()
		ranges := symbols.OwnCode(program)
		for name, want := range functions {
			i := slices.IndexFunc(table, func(s elf.Symbol) bool { return s.Name == name })
			if i < 0 {
				t.Fatalf("%s has no %s", source, name)
			}
			section := file.Sections[table[i].Section]
			offset := table[i].Value - section.Addr + section.Offset
			if got := slices.ContainsFunc(ranges, func(r symbols.Range) bool { return r.Contains(offset) }); got != want {
				t.Errorf("%s: that %s is own is %v", source, name, got)
			}
		}
	}
	for _, path := range []string{"/usr/lib/x86_64-linux-gnu/libc.so.6", fixture.Path("races/races.c"), "/no/such/file"} {
		if ranges := symbols.OwnCode(path); ranges != nil {
			t.Errorf("%s has own code: %v", path, ranges)
		}
	}
}
