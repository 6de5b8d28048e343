// Package demo builds a small program whose crash comes from an earlier stray write.
package demo

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/ttd/ttd/cmd/ttd/internal/capture"
	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/engine"
)

//go:embed programs
var programs embed.FS

// A toolchain builds the program from its source in one language.
type toolchain struct {
	source string
	build  []string // to be followed by -o PROGRAM SOURCE
}

var toolchains = []toolchain{
	{"weather.c", []string{"cc", "-std=c99", "-g", "-O0"}},
	{"weather.go", []string{"go", "build", "-gcflags=-N -l"}},
}

// Prepare builds the program and returns how to record it. Its source stays in the store, for the debugger to show.
func Prepare(say capture.Say) (options engine.RecordOptions, err error) {
	if options.Dir, err = store.NewPath("demo"); err != nil {
		return options, err
	}
	dir := filepath.Join(filepath.Dir(options.Dir), "demo-source")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return options, err
	}
	for _, tools := range toolchains {
		program, err := tools.buildIn(dir)
		if err == nil {
			options.Command = []string{program}
			return options, nil
		}
		if !errors.Is(err, exec.ErrNotFound) {
			say("%v", err)
		}
	}
	return options, errors.New("the demo needs a working cc or go to build its program")
}

func (t toolchain) buildIn(dir string) (program string, err error) {
	if _, err := exec.LookPath(t.build[0]); err != nil {
		return "", err
	}
	// Each file is made aside and then renamed, since another demo may be using the one before.
	scratch, err := os.MkdirTemp(dir, "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	source := filepath.Join(dir, t.source)
	if err := t.writeSource(source, scratch); err != nil {
		return "", err
	}
	program, built := filepath.Join(dir, "weather"), filepath.Join(scratch, "weather")
	compiler := exec.Command(t.build[0], append(t.build[1:], "-o", built, source)...)
	compiler.Dir = dir
	// The user's own settings could aim at another machine, or strip the program.
	compiler.Env = append(os.Environ(), "GOOS=linux", "GOARCH=amd64", "GOFLAGS=-buildvcs=false", "GOWORK=off")
	if out, err := compiler.CombinedOutput(); err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
		return "", fmt.Errorf("%s cannot build the demo: %w: %s", t.build[0], err, first)
	}
	return program, os.Rename(built, program)
}

// writeSource leaves a file that is already right alone, or older recordings would report it as changed.
func (t toolchain) writeSource(path, scratch string) error {
	text, err := programs.ReadFile("programs/" + t.source)
	if old, _ := os.ReadFile(path); err != nil || bytes.Equal(old, text) {
		return err
	}
	aside := filepath.Join(scratch, t.source)
	if err := os.WriteFile(aside, text, 0o600); err != nil {
		return err
	}
	return os.Rename(aside, path)
}
