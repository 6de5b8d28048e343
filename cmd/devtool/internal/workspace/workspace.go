// Package workspace holds what the benchmark and the soak share: building programs, and looking at processes.
package workspace

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/ttd/ttd/testdata/fixture"
)

// Workspace is a temporary folder, and the ttd to try.
type Workspace struct{ Dir, TTD string }

// With runs work in a new workspace, and removes it. If ttd is empty, this checkout's is built.
func With(ctx context.Context, ttd string, work func(Workspace) error) error {
	dir, err := os.MkdirTemp("", "ttd-dev-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if ttd == "" {
		ttd = filepath.Join(dir, "ttd")
		build := exec.CommandContext(ctx, "go", "build", "-o", ttd, "./cmd/ttd")
		build.Dir, build.Stderr = fixture.Path(".."), os.Stderr
		if err := build.Run(); err != nil {
			return fmt.Errorf("cannot build ttd: %w", err)
		}
	}
	if ttd, err = filepath.Abs(ttd); err != nil {
		return err
	}
	w := Workspace{dir, ttd}
	if err := os.Setenv("TTD_CACHE", w.Cache()); err != nil {
		return err
	}
	return work(w)
}

// Cache returns where ttd keeps translated code, in place of the user's own folder.
func (w Workspace) Cache() string { return filepath.Join(w.Dir, "cache") }

// Build compiles a program as the tests do.
func (w Workspace) Build(source string) (program string, err error) {
	dir, err := os.MkdirTemp(w.Dir, "build-")
	if err != nil {
		return "", err
	}
	return fixture.Compile(dir, source)
}

// Process is a line of the process table.
type Process struct {
	PID, Parent int
	Name        string
}

// Processes lists all that /proc shows.
func Processes() (list []Process) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		start, end := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		if start < 0 || end < start {
			continue // it has just gone
		}
		p, state := Process{Name: string(stat[start+1 : end])}, ""
		fmt.Sscan(string(stat[:start])+string(stat[end+1:]), &p.PID, &state, &p.Parent)
		list = append(list, p)
	}
	return list
}

// Field returns the value of a "name: value" line in a file under /proc.
func Field(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Memory returns, in bytes, a field of one of a process's files, or zero if the process has gone.
func Memory(pid int, file, name string) uint64 {
	kilobytes, _ := strconv.ParseUint(strings.TrimSuffix(Field(fmt.Sprintf("/proc/%d/%s", pid, file), name), " kB"), 10, 64)
	return kilobytes << 10
}
