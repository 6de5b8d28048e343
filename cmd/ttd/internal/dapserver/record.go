package dapserver

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ttd/ttd/cmd/ttd/internal/store"
	"github.com/ttd/ttd/engine"
)

const (
	maxOutput = 1 << 20 // of each stream; an editor chokes long before the recorder does
	maxLine   = 8 << 10
)

// record runs "ttd record" in a process of its own, since the recorder takes over the signals, folder and standard
// streams of the one that it is in. A pause ends the program, and returns what there is.
func record(ctx context.Context, args launchArguments, to *link) (path string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if path, err = store.NewPath(args.Program); err != nil {
		return "", err
	}
	if args.Cwd != "" && !exists(args.Cwd) {
		return "", fmt.Errorf("cwd: there is no folder %s", args.Cwd)
	}
	out, errs := &relay{to: to, as: stdout}, &relay{to: to, as: stderr}
	recorder := exec.Command(self, slices.Concat([]string{"record"}, args.RecordArgs, []string{"-o", path, "--", args.Program}, args.Args)...)
	recorder.Dir, recorder.Stdout, recorder.Stderr = args.Cwd, out, errs
	recorder.Env = environment(recorder.Environ(), args.Env)
	recorder.WaitDelay = time.Second
	err = runUntil(ctx, recorder)
	out.flush()
	errs.flush()
	switch {
	case recorder.ProcessState == nil:
		return "", fmt.Errorf("cannot record %s: %w", args.Program, err)
	case engine.IsRecording(path):
		to.print(console, "recorded in "+path)
		return path, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	}
	return "", errors.New(cmp.Or(strings.TrimPrefix(errs.last, "ttd: "), "no recording of "+args.Program+" was kept"))
}

func runUntil(ctx context.Context, recorder *exec.Cmd) error {
	// The kernel sends Pdeathsig when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	recorder.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if err := recorder.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		// The first SIGTERM goes to the program, and the next ends it.
		for recorder.Process.Signal(syscall.SIGTERM) == nil {
			time.Sleep(300 * time.Millisecond)
		}
	})()
	return recorder.Wait()
}

func environment(inherited []string, changes map[string]*string) []string {
	for name, value := range changes {
		inherited = slices.DeleteFunc(inherited, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if value != nil {
			inherited = append(inherited, name+"="+*value)
		}
	}
	return inherited
}

// relay shows one of the program's streams in the debug console, in whole lines so that no character is cut in two.
type relay struct {
	to      *link
	as      category
	partial []byte
	shown   int
	last    string // the latest line
}

func (r *relay) Write(data []byte) (int, error) {
	r.partial = append(r.partial, data...)
	if end := bytes.LastIndexByte(r.partial, '\n'); end >= 0 {
		r.show(r.partial[:end])
		r.partial = r.partial[end+1:]
	}
	if len(r.partial) > maxLine {
		r.flush()
	}
	return len(data), nil
}

func (r *relay) flush() {
	if len(r.partial) > 0 {
		r.show(r.partial)
	}
	r.partial = nil
}

func (r *relay) show(lines []byte) {
	r.last = string(lines[bytes.LastIndexByte(lines, '\n')+1:])
	if r.shown > maxOutput {
		return
	}
	r.to.print(r.as, string(lines))
	r.shown += len(lines) + 1
	if r.shown > maxOutput {
		r.to.print(console, fmt.Sprintf(`the rest of %s is not shown; "ttd replay -a" prints it`, r.as))
	}
}
