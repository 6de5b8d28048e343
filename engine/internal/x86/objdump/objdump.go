// Package objdump gives the tests of the x86 packages an independent reading of machine code, from GNU objdump.
package objdump

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// Syntax is an assembly language, as objdump names it.
type Syntax string

// The syntaxes.
const (
	Intel Syntax = "intel"
	ATT   Syntax = "att"
)

// Line is one instruction.
type Line struct {
	PC   uint64
	Code []byte
	Text string // with single spaces, and without symbols and comments
}

// Valid reports whether objdump took the bytes for a whole instruction.
func (l Line) Valid() bool {
	last := l.Text[strings.LastIndex(l.Text, " ")+1:]
	return !strings.Contains(l.Text, "bad") && !strings.HasPrefix(l.Text, ".byte") && !isPrefix(last)
}

var prefixes = strings.Fields("lock rep repz repnz repe repne repn bnd notrack data16 data32 addr32 " +
	"cs ds es ss fs gs xacquire xrelease {vex} {evex}")

func isPrefix(word string) bool {
	for _, p := range prefixes {
		if word == p {
			return true
		}
	}
	return strings.HasPrefix(word, "rex")
}

// Split returns the mnemonic and operands of an instruction's text, without its prefixes.
func Split(text string) (mnemonic, operands string) {
	for {
		mnemonic, text, _ = strings.Cut(text, " ")
		if !isPrefix(mnemonic) {
			return mnemonic, text
		}
	}
}

// Real returns the distinct instructions of the C library, the maths library and the running Go program.
func Real(t testing.TB, syntax Syntax) (lines []Line) {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, path := range []string{library(t, "libc.so.6"), library(t, "libm.so.6"), self} {
		for _, l := range File(t, path, syntax) {
			if !seen[string(l.Code)] && l.Valid() {
				seen[string(l.Code)] = true
				lines = append(lines, l)
			}
		}
	}
	return lines
}

func library(t testing.TB, name string) string {
	t.Helper()
	return strings.TrimSpace(run(t, "cc", "-print-file-name="+name))
}

// File returns the instructions of an ELF file.
func File(t testing.TB, path string, syntax Syntax) (lines []Line) {
	t.Helper()
	for text := range strings.Lines(run(t, "objdump", "-d", "-z", "--insn-width=16", "-M", string(syntax), path)) {
		if l, ok := parse(text); ok {
			lines = append(lines, l)
		}
	}
	if len(lines) == 0 {
		t.Fatalf("objdump found no code in %s", path)
	}
	return lines
}

// Each returns the first instruction of each piece of code.
func Each(t testing.TB, pieces [][]byte, syntax Syntax) (lines []Line) {
	t.Helper()
	var source strings.Builder
	starts, at := map[uint64]bool{}, 0
	for i, code := range pieces {
		fmt.Fprintf(&source, "p%d: .byte %s\n", i, strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ","))
		starts[uint64(at)] = true
		at += len(code)
	}
	for _, l := range File(t, Assemble(t, source.String()), syntax) {
		if starts[l.PC] {
			lines = append(lines, l)
		}
	}
	return lines
}

// Assemble returns the path of an object file made from the source.
func Assemble(t testing.TB, source string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(path+".s", []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	run(t, "as", "-o", path, path+".s")
	return path
}

func parse(text string) (l Line, ok bool) {
	fields := strings.SplitN(text, "\t", 3)
	if len(fields) < 3 {
		return l, false
	}
	pc, err := strconv.ParseUint(strings.Trim(fields[0], " :"), 16, 64)
	code, err2 := hex.DecodeString(strings.ReplaceAll(fields[1], " ", ""))
	if end := strings.IndexAny(fields[2], "#<"); end >= 0 {
		fields[2] = fields[2][:end]
	}
	return Line{pc, code, strings.Join(strings.Fields(fields[2]), " ")}, err == nil && err2 == nil
}

func run(t testing.TB, program string, args ...string) string {
	t.Helper()
	var errors strings.Builder
	cmd := exec.Command(fixture.Need(t, program), args...)
	cmd.Stderr = &errors
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &errors)
	}
	return string(out)
}
