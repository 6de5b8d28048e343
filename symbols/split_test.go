package symbols_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

func run(t testing.TB, dir, program string, arguments ...string) {
	t.Helper()
	command := exec.Command(fixture.Need(t, program), arguments...)
	command.Dir = dir
	if text, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", program, err, text)
	}
}

// buildSplit links a C source after another unit, so that its part of each table is not the first.
// It returns the program and its .dwo files.
func buildSplit(t testing.TB, source, compiler string, flags ...string) (program string, parts []string) {
	dir := t.TempDir()
	flags = append(flags, "-g", "-O2", "-gsplit-dwarf", "-c")
	run(t, dir, compiler, append(flags, "-o", "first.o", fixture.Path("symbols/first_unit.c"))...)
	run(t, dir, compiler, append(flags, "-o", "second.o", fixture.Path(source))...)
	run(t, dir, compiler, "-pthread", "-o", "program", "first.o", "second.o")
	return filepath.Join(dir, "program"), []string{filepath.Join(dir, "first.dwo"), filepath.Join(dir, "second.dwo")}
}

// with returns the view of a stopped program through a cache of its own.
func (d *debuggee) with(options symbols.Options) (*symbols.Cache, *symbols.Stack) {
	cache := symbols.NewCache(options)
	d.t.Cleanup(cache.Close)
	return cache, cache.Program(d.mappings).Stack(d.threads[0])
}

func describeStack(s *symbols.Stack) string {
	var text strings.Builder
	frames, _ := s.Frames(20)
	for _, f := range frames {
		text.WriteString(f.Function + ":")
		for _, v := range f.Locals() {
			text.WriteString(" " + v.Type + " " + v.Name + " = " + v.Text())
		}
		if f.Function == "main" {
			break
		}
	}
	return text.String()
}

func TestSplitDWARF(t *testing.T) {
	for _, c := range []struct{ compiler, flags, packer string }{
		{"cc", "-gdwarf-5 -gz", ""}, // no packer reads all of GCC's DWARF 5
		{"cc", "-gdwarf-5 -fdebug-types-section", ""},
		{"cc", "-gdwarf-4 -fdebug-types-section", "dwp"},
		{"clang", "-gdwarf-5", "llvm-dwp"},
		{"clang", "-gdwarf-4", "dwp"},
	} {
		t.Run(c.compiler+c.flags, func(t *testing.T) {
			t.Parallel()
			program, parts := buildSplit(t, optimisedSource, c.compiler, strings.Fields(c.flags)...)
			if got := symbols.DebugFiles(program, program); !slices.Equal(got, parts) {
				t.Errorf("the debug files are %q", got)
			}
			d := launchBlind(t, program)
			d.runTo("pointed")
			expect(t, d.top(), `
				truth.truncated => -13
				count + first_unit::calls => -2
				sizeof(struct pair) + sizeof(struct other) => 32`)
			expectStack(t, d.stack, "pointed < pointing < main < …")
			expect(t, d.stack.Frame(1), `local.left + n => 10`)
			d.runTo("split")
			want := describeStack(d.stack)
			if !matches(want, "split: … size_t n = 4 …main: …") {
				t.Errorf("the stack is %s", want)
			}

			// A unit's file is not read for another unit's sake.
			moved := filepath.Join(t.TempDir(), "moved")
			check(t, os.Rename(parts[0], moved))
			cache, stack := d.with(symbols.Options{})
			if got := describeStack(stack); got != want || len(cache.Warnings()) > 0 {
				t.Errorf("without the other unit's file: %s", got)
			}
			check(t, os.Rename(moved, parts[0]))

			if c.packer != "" {
				run(t, "", c.packer, "-o", moved+".dwp", parts[0], parts[1])
			}
			check(t, os.Rename(parts[1], moved))
			check(t, os.Rename(parts[0], parts[1]))
			cache, stack = d.with(symbols.Options{})
			if f := stack.Frame(0); f.Line != d.top().Line || len(f.Locals()) > 0 || !matches(strings.Join(cache.Warnings(), ""), "…second.dwo is from another build") {
				t.Errorf("with another build's file: %+v", f.Location)
			}
			standIns := map[string]string{parts[1]: moved}
			if c.packer != "" {
				standIns = map[string]string{program + ".dwp": moved + ".dwp"}
			}
			cache, stack = d.with(symbols.Options{Locate: func(path string) string { return standIns[path] }})
			if got := describeStack(stack); got != want || len(cache.Warnings()) > 0 {
				t.Errorf("from %q: %s, want %s", standIns, got, want)
			}
			expect(t, stack.Frame(0), `sizeof(struct pair) => 8`)
		})
	}
}

// launchBlind keeps gdb from the debug information, some of which it misreads.
func launchBlind(t testing.TB, program string) *debuggee {
	d := launch(t, optimisedSource, "/dev/null")
	d.do("exec-file "+program, "set auto-solib-add off", "starti")
	return d
}

// runTo continues to where ttd, not gdb, puts a marked line.
func (d *debuggee) runTo(mark string) {
	d.t.Helper()
	found, err := d.Resolve(d.at(mark))
	check(d.t, err)
	for _, l := range found {
		d.do(fmt.Sprintf("break *%#x", l.PC))
	}
	d.do("continue", "delete")
}

func TestComputedVariablesInSplitDWARF(t *testing.T) {
	t.Parallel()
	program, _ := buildSplit(t, optimisedSource, "cc", "-gdwarf-4")
	d := launch(t, optimisedSource, program)
	d.do("tbreak "+d.at("typed"), "run")
	expectComputed(t, d, false)
}

func TestSupplementOfDWARF5(t *testing.T) {
	t.Parallel()
	program, twin, shared := fixture.Build(t, optimisedSource), fixture.Build(t, optimisedSource), filepath.Join(t.TempDir(), "shared")
	run(t, "", "dwz", "--dwarf-5", "-m", shared, program, twin)
	if got := symbols.DebugFiles(program, program); !slices.Equal(got, []string{shared}) {
		t.Errorf("the debug files are %q", got)
	}
	d := launchBlind(t, program)
	d.runTo("pointed")
	expect(t, d.stack.Frame(1), `local => {left = 5, right = 99}`)
	check(t, os.Rename(twin, shared))
	if _, warnings := lineOfMain(t, program, program, symbols.Options{}); !strings.Contains(warnings, "another build") {
		t.Errorf("with another file in its place: warnings %q", warnings)
	}
}

// withMiniDebugInfo strips a program as Fedora does.
func withMiniDebugInfo(t testing.TB, program string) string {
	dir := t.TempDir()
	run(t, dir, "objcopy", "--only-keep-debug", program, "whole")
	run(t, dir, "objcopy", "--strip-debug", "whole", "mini")
	run(t, dir, "xz", "-0", "mini")
	run(t, dir, "objcopy", "--strip-all", "--add-section", ".gnu_debugdata=mini.xz", program, "stripped")
	return filepath.Join(dir, "stripped")
}

func TestMiniDebugInfo(t *testing.T) {
	t.Parallel()
	program := fixture.Build(t, optimisedSource)
	stripped := withMiniDebugInfo(t, program)
	cache := symbols.NewCache(symbols.Options{})
	defer cache.Close()
	want, _ := cache.Program(wholeFile(t, program)).LookupSymbol("pointing")
	if got := cache.Program(wholeFile(t, stripped)).LocationAt(want.Address + 1); got.Function != "pointing" || got.Line != 0 {
		t.Errorf("%+v is at %+v; warnings %q", want, got, cache.Warnings())
	}
}
