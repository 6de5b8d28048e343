package symbols_test

import (
	"bytes"
	"crypto/md5"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

func objcopy(t *testing.T, arguments ...string) {
	t.Helper()
	if text, err := exec.Command(fixture.Need(t, "objcopy"), arguments...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, text)
	}
}

func lineOfMain(t *testing.T, copy, path string, options symbols.Options) (line int, warnings string) {
	cache := symbols.NewCache(options)
	defer cache.Close()
	if found, _ := cache.ResolveFile(copy, path, "main"); len(found) > 0 {
		line = found[0].Line
	}
	return line, strings.Join(cache.Warnings(), "\n")
}

func TestSeparateDebugFiles(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"-Wl,--build-id", "-Wl,--build-id=none"} {
		program := fixture.Build(t, "bugs/account.c", id)
		debug, moved := program+".debug", filepath.Join(t.TempDir(), "packed")
		objcopy(t, "--only-keep-debug", "--compress-debug-sections", program, debug)
		objcopy(t, "-S", "--add-gnu-debuglink="+debug, program)
		copy := filepath.Join(t.TempDir(), "copy")
		check(t, os.Rename(program, copy))
		if line, warnings := lineOfMain(t, copy, program, symbols.Options{}); line == 0 || warnings != "" {
			t.Errorf("beside the program: line %d, warnings %q", line, warnings)
		}
		if got := symbols.DebugFiles(copy, program); !slices.Equal(got, []string{debug}) {
			t.Errorf("the debug files are %q", got)
		}
		if got := symbols.SourceFiles(copy, program); !slices.Contains(got, fixture.Path("bugs/account.c")) {
			t.Errorf("the sources are %q", got)
		}

		check(t, os.Rename(debug, moved))
		objcopy(t, "--only-keep-debug", fixture.Build(t, "bugs/values.c", id), debug)
		if line, warnings := lineOfMain(t, copy, program, symbols.Options{}); line != 0 || !strings.Contains(warnings, "another build") {
			t.Errorf("after a rebuild: line %d, warnings %q", line, warnings)
		}
		locate := func(path string) string { return map[string]string{debug: moved}[path] }
		if line, _ := lineOfMain(t, copy, program, symbols.Options{Locate: locate}); line == 0 {
			t.Error("the stand-in was not used")
		}
	}
}

// wholeFile maps a program as a loader would.
func wholeFile(t *testing.T, path string) (mappings []symbols.Mapping) {
	f, err := elf.Open(path)
	check(t, err)
	defer f.Close()
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			mappings = append(mappings, symbols.Mapping{Start: p.Vaddr, End: p.Vaddr + p.Filesz, Offset: p.Off, Path: path, Copy: path})
		}
	}
	return mappings
}

// withChecksum is a program whose line table has the MD5 of its source, as clang's do.
const withChecksum = `.file 0 %[1]q "a.c" md5 0x%[2]x
.file 1 %[1]q "a.c" md5 0x%[2]x
.globl main
main: .loc 1 1
ret
.section .note.GNU-stack,"",@progbits
`

func TestSourceText(t *testing.T) {
	t.Parallel()
	text := []byte("int main(void) {\n}\n")
	for _, checksum := range []bool{false, true} {
		old, fresh := t.TempDir(), t.TempDir()
		path := filepath.Join(old, "a.c")
		check(t, os.WriteFile(path, text, 0o600))
		input := path
		if checksum {
			input = filepath.Join(old, "a.s")
			check(t, os.WriteFile(input, fmt.Appendf(nil, withChecksum, old, md5.Sum(text)), 0o600))
		}
		cache := symbols.NewCache(symbols.Options{Recorded: time.Now().Add(time.Minute), SourceMap: []symbols.PathRule{{Old: old, New: fresh}}})
		defer cache.Close()
		program := cache.Program(wholeFile(t, fixture.Build(t, input, "-gdwarf-5")))
		expectChanged := func(when string, want bool) {
			source, err := program.Source(path)
			check(t, err)
			if len(source.Lines) != 2 || source.Lines[1] != "}" || (source.Warning != "") != want {
				t.Errorf("%s, with checksum %v: %+v", when, checksum, source)
			}
		}
		expectChanged("untouched", false)
		check(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
		expectChanged("touched", !checksum)
		check(t, os.Remove(path))
		if program.HasSource(path) {
			t.Error("the file was found after it was removed")
		}
		check(t, os.WriteFile(filepath.Join(fresh, "a.c"), append([]byte(" "), text...), 0o600))
		expectChanged("moved and edited", checksum)
	}
}

func TestDebugInformationSharedByDwz(t *testing.T) {
	t.Parallel()
	dwz := fixture.Need(t, "dwz")
	const source = "bugs/values.cc"
	program, twin, shared := fixture.Build(t, source), fixture.Build(t, source), filepath.Join(t.TempDir(), "shared.dwz")
	check(t, exec.Command(dwz, "-m", shared, program, twin).Run())
	if got := symbols.DebugFiles(program, program); !slices.Equal(got, []string{shared}) {
		t.Errorf("the debug files are %q", got)
	}
	d := launch(t, source, program)
	d.do("tbreak "+d.at("stop"), "run")
	expect(t, d.top(), `
		squares => {[7] = 49, [9] = 81}
		same.price + shop::stock => 42
		((shop::Item *)&same)->price => 30`)
	d.do("tbreak "+d.at("weight"), "continue")
	expectStack(t, d.stack, "shop::Book::weight < main < …_start")

	check(t, os.Remove(shared))
	if _, warnings := lineOfMain(t, twin, twin, symbols.Options{}); !strings.Contains(warnings, shared+", which is missing") {
		t.Errorf("without the shared file, the warnings are %q", warnings)
	}
	objcopy(t, "--strip-debug", "--keep-section=.gnu_debugaltlink", twin) // as Debian's programs are
	if _, warnings := lineOfMain(t, twin, twin, symbols.Options{}); warnings != "" {
		t.Errorf("a stripped program gives the warnings %q", warnings)
	}
}

func TestMappingsThatAreNotCode(t *testing.T) {
	t.Parallel()
	path, text := fixture.Build(t, "bugs/values.c"), fixture.Path("bugs/values.c")
	cache := symbols.NewCache(symbols.Options{})
	defer cache.Close()
	program := cache.Program(append(wholeFile(t, path),
		symbols.Mapping{Start: 1 << 30, End: 1<<30 + 1<<20, Path: path, Copy: path},
		symbols.Mapping{Start: 1 << 31, End: 1<<31 + 4096, Path: text, Copy: text}))
	if found, err := program.Resolve("main"); len(found) != 1 || found[0].PC >= 1<<30 {
		t.Errorf("main is at %#x (%v)", addresses(found), err)
	}
	if got := program.LocationAt(1 << 31); got != (symbols.Location{PC: 1 << 31, Module: text}) || len(cache.Warnings()) > 0 {
		t.Errorf("in a text file: %+v", got)
	}
}

// exercise asks for everything. It reports whether the symbol table still names the current function, and returns the
// errors and texts, where a panic shows once the package has caught it.
func exercise(d *debuggee, program *symbols.Program) (named bool, answers []any) {
	frames, err := program.Stack(d.threads[0]).Frames(100)
	answers = append(answers, err)
	for _, f := range frames[:min(len(frames), 5)] {
		for _, v := range f.Locals() {
			for _, part := range append(v.Children(0, 3), v) {
				answers = append(answers, part.Text())
			}
		}
		_, err := evaluate(f, "sink + sizeof(struct span)")
		answers = append(answers, err)
		_, err = f.DescribeType("struct span")
		answers = append(answers, err)
		program.Statements(f.PC)
	}
	for _, location := range []string{"square", "walk.c:25"} {
		_, err := program.Resolve(location)
		answers = append(answers, err)
	}
	symbol, _ := program.SymbolAt(frames[0].PC)
	return symbol.Name == "measure", answers
}

// caughtPanic matches what becomes of a panic.
var caughtPanic = regexp.MustCompile(`.*(the symbols cannot be read|runtime error).*`)

func TestDamagedGoProgram(t *testing.T) {
	t.Parallel()
	d := stopped(t, goSource, "stop", unoptimised)
	path, copy := d.mappings[0].Path, filepath.Join(t.TempDir(), "damaged")
	content, err := os.ReadFile(path)
	check(t, err)
	f, err := elf.NewFile(bytes.NewReader(content))
	check(t, err)
	for i := range d.mappings {
		d.mappings[i].Copy = copy
	}
	for _, name := range []string{".debug_frame", ".debug_line", ".debug_info"} {
		s := f.Section(name)
		content[s.Offset+s.FileSize/2] ^= 0x55
		check(t, os.WriteFile(copy, content, 0o600))
		cache := symbols.NewCache(symbols.Options{})
		expect(t, cache.Program(d.mappings).Stack(d.threads[0]).Frame(0), `main.witness => 48`)
		if warnings := strings.Join(cache.Warnings(), "\n"); !strings.Contains(warnings, name) {
			t.Errorf("with %s damaged: warnings %q", name, warnings)
		}
		cache.Close()
	}
}

func TestDamagedFiles(t *testing.T) {
	t.Parallel()
	t.Run("cc", func(t *testing.T) { damageFiles(t, "-O2", "-g3") })
	// In an unrolled loop gdb breaks at only one copy of the line, which this run does not reach.
	t.Run("clang", func(t *testing.T) { damageFiles(t, "-O2", "-fno-unroll-loops", fixture.Clang) })
}

func damageFiles(t *testing.T, flags ...string) {
	t.Parallel()
	d := stopped(t, "symbols/walk.c", "square", flags...)
	path, copy := d.mappings[0].Path, filepath.Join(t.TempDir(), "damaged")
	original, err := os.ReadFile(path)
	check(t, err)
	f, err := elf.NewFile(bytes.NewReader(original))
	check(t, err)
	mappings := slices.DeleteFunc(slices.Clone(d.mappings), func(m symbols.Mapping) bool { return m.Path != path })
	for i := range mappings {
		mappings[i].Copy = copy
	}
	try := func(what string, content []byte) (named bool, warnings string) {
		check(t, os.WriteFile(copy, content, 0o600))
		cache := symbols.NewCache(symbols.Options{})
		defer cache.Close()
		named, answers := exercise(d, cache.Program(mappings))
		warnings = strings.Join(cache.Warnings(), "\n")
		if panicked := caughtPanic.FindString(fmt.Sprintln(append(answers, warnings)...)); panicked != "" {
			t.Errorf("%s: a panic: %s", what, panicked)
		}
		return named, warnings
	}

	random := rand.New(rand.NewPCG(1, 2))
	for _, s := range f.Sections {
		for round := 0; round < 60 && s.Size > 0 && (strings.HasPrefix(s.Name, ".debug_") || s.Name == ".eh_frame"); round++ {
			content := slices.Clone(original)
			for range 1 + round%4 {
				content[s.Offset+random.Uint64N(s.Size)] = byte(random.Uint32())
			}
			what := fmt.Sprintf("round %d in %s", round, s.Name)
			if named, warnings := try(what, content); !named {
				t.Fatalf("%s: the function has no name; warnings %q", what, warnings)
			}
		}
	}
	ruined := slices.Clone(original)
	info := f.Section(".debug_info")
	for i := range info.Size {
		ruined[info.Offset+i] = 0xfe
	}
	if named, warnings := try("no sound DWARF", ruined); !named || !strings.Contains(warnings, "damaged debug information") {
		t.Errorf("with no sound DWARF: named %v, warnings %q", named, warnings)
	}
	for _, size := range []int{100, len(original) / 2} {
		if _, warnings := try("cut short", original[:size]); !strings.Contains(warnings, "damaged") {
			t.Errorf("cut to %d bytes: warnings %q", size, warnings)
		}
	}
}
