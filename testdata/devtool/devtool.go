// Package devtool holds what the benchmark and the soak share: building programs, and looking at processes.
package devtool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// Workshop is a temporary folder, and the ttd to try.
type Workshop struct{ Dir, TTD string }

// Main runs a command's work in a workshop, and exits. If ttd is empty, this checkout's is built.
func Main(ttd string, work func(context.Context, Workshop) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := inWorkshop(ctx, ttd, work); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func inWorkshop(ctx context.Context, ttd string, work func(context.Context, Workshop) error) error {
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
	w := Workshop{dir, ttd}
	if err := os.Setenv("TTD_CACHE", w.Cache()); err != nil {
		return err
	}
	return work(ctx, w)
}

// Cache returns where ttd keeps translated code, in place of the user's own folder.
func (w Workshop) Cache() string { return filepath.Join(w.Dir, "cache") }

// Build compiles a program as the tests do.
func (w Workshop) Build(source string) (program string, err error) {
	dir, err := os.MkdirTemp(w.Dir, "build-")
	if err != nil {
		return "", err
	}
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("%v", failure)
		}
	}()
	return fixture.Build(outsideTests{dir: dir}, source), nil
}

// outsideTests is as much of a test as fixture.Build needs.
type outsideTests struct {
	testing.TB
	dir string
}

func (t outsideTests) Helper()                           {}
func (t outsideTests) TempDir() string                   { return t.dir }
func (t outsideTests) Fatal(args ...any)                 { panic(fmt.Sprint(args...)) }
func (t outsideTests) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (t outsideTests) Skipf(format string, args ...any)  { t.Fatalf(format, args...) }

// ErrMissing is wrapped by the error for a program that is not installed.
var ErrMissing = errors.New("is not installed")

// Tool finds a program, preferring the system's build to a version manager's wrapper script.
func Tool(name string) (string, error) {
	for _, candidate := range []string{filepath.Join("/usr/bin", name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s %w", name, ErrMissing)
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
