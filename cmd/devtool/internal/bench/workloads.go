package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/ttd/ttd/testdata/fixture"
)

type workload struct {
	name    string
	compute bool // it counts towards the geometric mean
	command []string
	prepare func(b bench, dir string) error
}

var workloads = []workload{
	{"gzip", true, []string{"gzip", "-kf", "input"}, writeBinaryInput},
	{"bzip2", true, []string{"bzip2", "-kf", "input"}, writeBinaryInput},
	{"python3", true, []string{"python3", fixture.Path("workloads/interpreter.py")}, nil},
	{"sqlite3", true, []string{"sqlite3", ":memory:", ".read '" + fixture.Path("workloads/index.sql") + "'"}, nil},
	{"g++", true, []string{"g++", "-S", "r.cc"}, writeRegexProgram},
	{"cp", false, []string{"sh", "-c", "cp -a tree copy && rm -r copy"}, writeTree},
	{"dd", false, []string{"dd", "if=/dev/zero", "of=/dev/null", "bs=64", "count=2000000"}, nil},
	{"lines", false, []string{"./program"}, build("workloads/lines.c")},
	{"processes", false, []string{"sh", "-c", "for i in $(seq 1000); do /bin/true; done"}, nil},
	{"make", false, []string{"make", "-sB", "-j2"}, writeProject},
	{"go-server", false, []string{"./program"}, build("workloads/server.go")},
	{"node", false, []string{"node", fixture.Path("workloads/loop.js")}, nil},
	{"javac", false, []string{"taskset", "-c", "0", "javac", "A.java"}, writeJavaClass},
}

func write(dir, name, text string) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// writeBinaryInput takes up to 12 MB of gdb, as data that is neither random nor regular.
func writeBinaryInput(_ bench, dir string) error {
	path, err := fixture.Find("gdb")
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return write(dir, "input", string(data[:min(len(data), 12<<20)]))
}

func writeRegexProgram(_ bench, dir string) error {
	return write(dir, "r.cc", "#include <regex>\nint main() { std::regex r(\"a+\"); }\n")
}

func writeJavaClass(_ bench, dir string) error {
	var methods strings.Builder
	for n := range 300 {
		fmt.Fprintf(&methods, "static List<String> f%d(Map<Integer, String> m) { return m.values().stream().map(s -> s + %[1]d).toList(); }\n", n)
	}
	return write(dir, "A.java", "import java.util.*;\nclass A {\n"+methods.String()+"}\n")
}

func writeTree(_ bench, dir string) error {
	source := rand.NewChaCha8([32]byte{})
	for n := range 8000 {
		data := make([]byte, source.Uint64()%16000)
		_, _ = source.Read(data)
		if err := write(dir, fmt.Sprintf("tree/%d/%d", n%80, n), string(data)); err != nil {
			return err
		}
	}
	return nil
}

func writeProject(_ bench, dir string) error {
	for n := range 60 {
		var text strings.Builder
		text.WriteString("#include <stdio.h>\n#include <stdlib.h>\n")
		for k := range 20 {
			fmt.Fprintf(&text, "int f%d_%d(int x) { for (int i = 0; i < x; i++) printf(\"%%d\", i * %[2]d); return x; }\n", n, k)
		}
		if err := write(dir, fmt.Sprintf("f%d.c", n), text.String()); err != nil {
			return err
		}
	}
	return write(dir, "Makefile", "CFLAGS=-O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")
}

func build(source string) func(bench, string) error {
	return func(b bench, dir string) error {
		program, err := b.Build(source)
		if err != nil {
			return err
		}
		return os.Rename(program, filepath.Join(dir, "program"))
	}
}
