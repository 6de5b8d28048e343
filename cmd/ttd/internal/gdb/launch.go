// Package gdb joins stock gdb to the remote-protocol server: by starting it on a pipe, or by listening for it.
package gdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ttd/ttd/cmd/ttd/internal/text"
	"github.com/ttd/ttd/session"
	"github.com/ttd/ttd/session/gdbserver"
)

// Launch says how to start gdb.
type Launch struct {
	Debugger  string
	Arguments []string // the user's own
	Server    []string // the command that serves the recording on its standard input and output
	SourceMap []session.PathRule
}

// serverVariable carries the server's command to the shell that gdb starts, so that no name passes through gdb's parser.
const serverVariable = "TTD_GDB_SERVER"

// Run returns gdb's exit status.
func (l Launch) Run(ctx context.Context, s *session.Session) (int, error) {
	debugger, err := exec.LookPath(l.Debugger)
	if err != nil {
		return 0, fmt.Errorf("cannot start %s: %w; install it, or name another with --debugger", l.Debugger, errors.Unwrap(err))
	}
	dir, err := os.MkdirTemp("", "ttd-gdb-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	script, err := writeScript(dir, s, l.SourceMap)
	if err != nil {
		return 0, err
	}
	connect := fmt.Sprintf(`target extended-remote | sh -c "$%s"`, serverVariable)
	gdb := exec.CommandContext(ctx, debugger, append([]string{"-q", "-x", script, "-ex", connect}, l.Arguments...)...)
	gdb.Env = append(os.Environ(), serverVariable+"=exec "+text.ShellWords(l.Server...))
	gdb.Stdin, gdb.Stdout, gdb.Stderr = os.Stdin, os.Stdout, os.Stderr
	gdb.Cancel = func() error { return gdb.Process.Signal(syscall.SIGTERM) }
	gdb.WaitDelay = 5 * time.Second
	err = gdb.Run()
	if gdb.ProcessState == nil {
		return 0, fmt.Errorf("cannot start %s: %w", l.Debugger, err)
	}
	if status := gdb.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal()), nil
	}
	return gdb.ProcessState.ExitCode(), nil
}

// writeScript writes, in dir, the gdb script for one recording and the files that it refers to.
func writeScript(dir string, s *session.Session, sourceMap []session.PathRule) (path string, err error) {
	packed := filepath.Join(dir, "packed")
	roots, err := layOutExtras(packed, s)
	if err != nil {
		return "", err
	}
	script := gdbserver.Commands + "\n"
	for _, root := range roots {
		sourceMap = append(slices.Clip(sourceMap), session.PathRule{Old: root, New: packed + root})
	}
	for _, rule := range sourceMap {
		script += fmt.Sprintf("set substitute-path %s %s\n", strconv.Quote(rule.Old), strconv.Quote(rule.New))
	}
	if len(roots) > 0 {
		const debugDir = "/usr/lib/debug"
		script += fmt.Sprintf("set debug-file-directory %s:%s\n", packed+debugDir, debugDir)
	}
	path = filepath.Join(dir, "commands.gdb")
	return path, os.WriteFile(path, []byte(script), 0o600)
}

// layOutExtras links a packed recording's source and debug files under dir, each at its original path. It returns
// the first components of those paths.
func layOutExtras(dir string, s *session.Session) (roots []string, err error) {
	files, err := s.Extras()
	if err != nil || len(files) == 0 {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	// The names come from the recording: a Root keeps them inside dir.
	tree, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	for _, file := range files {
		name, absolute := strings.CutPrefix(filepath.Clean(file.Name), "/")
		target, err := filepath.Abs(file.Copy)
		if absolute && err == nil && tree.MkdirAll(filepath.Dir(name), 0o700) == nil && tree.Symlink(target, name) == nil {
			first, _, _ := strings.Cut(name, "/")
			roots = append(roots, "/"+first)
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots), nil
}
