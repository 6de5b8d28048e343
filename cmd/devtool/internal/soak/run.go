package soak

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/cmd/devtool/internal/workspace"
)

// dyingTime is how long a process may take to go once its ttd has.
const dyingTime = 2 * time.Second

// A runner adopts orphans, so any child that it did not start itself is one that a ttd has left behind.
type runner struct {
	ttdPath string
	timeout time.Duration
	keep    string // where rounds run, and failed ones stay

	mu      sync.Mutex
	started map[int]bool
}

func newRunner(ttd string, options Options) (*runner, error) {
	return &runner{ttdPath: ttd, timeout: options.Timeout, keep: options.Keep, started: map[int]bool{}}, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// try records and replays once. The folder of a failure is kept.
func (r *runner) try(ctx context.Context, p *program, flags []string) error {
	dir, err := os.MkdirTemp(r.keep, "ttd-soak-")
	if err != nil {
		return err
	}
	if err := r.roundTrip(ctx, dir, p, flags); err != nil && ctx.Err() == nil {
		note := fmt.Appendf(nil, "%s %v: %v\n", p, flags, err)
		return errors.Join(fmt.Errorf("%w (kept in %s)", err, dir), os.WriteFile(filepath.Join(dir, "failure"), note, 0o600))
	}
	return os.RemoveAll(dir)
}

func (r *runner) roundTrip(ctx context.Context, dir string, p *program, flags []string) error {
	work, trace := filepath.Join(dir, "work"), filepath.Join(dir, "trace")
	if err := os.Mkdir(work, 0o700); err != nil {
		return err
	}
	args := slices.Concat([]string{"record", "-o", trace}, flags, []string{p.path})
	if p.outside != "" {
		defer r.beside(ctx, p.path, p.outside, work)()
		args = append(args, p.inside, work)
	}
	recorded, err := r.ttd(ctx, work, args)
	if err != nil {
		return err
	}
	replayed, err := r.ttd(ctx, work, []string{"replay", "-a", trace})
	if err == nil && !bytes.Equal(replayed, recorded) {
		err = fmt.Errorf("the replay printed %.200q, not %.200q", replayed, recorded)
	}
	return err
}

// beside runs a program unrecorded, until stop at the latest. If it fails, so does the recorded one that waits for it.
func (r *runner) beside(ctx context.Context, program string, args ...string) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { _ = r.run(exec.CommandContext(ctx, program, args...)) })
	return func() {
		cancel()
		running.Wait()
	}
}

// ttd runs a command that should succeed, and returns its standard output.
func (r *runner) ttd(ctx context.Context, dir string, args []string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, r.ttdPath, args...)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = dir, &stdout, &stderr, dyingTime
	command.SysProcAttr = &unix.SysProcAttr{Setsid: true} // some programs signal their whole group
	err := r.run(command)
	if ctx.Err() != nil {
		err = fmt.Errorf("no end in %v", r.timeout)
	}
	if err = errors.Join(err, r.endStrays()); err != nil {
		return nil, fmt.Errorf("%s: %w: %.1000q", args[0], err, stderr.Bytes())
	}
	return stdout.Bytes(), nil
}

func (r *runner) run(command *exec.Cmd) error {
	r.mu.Lock()
	err := command.Start()
	if err == nil {
		r.started[command.Process.Pid] = true
	}
	r.mu.Unlock()
	if err != nil {
		return err
	}
	err = command.Wait()
	r.mu.Lock()
	delete(r.started, command.Process.Pid)
	r.mu.Unlock()
	return err
}

// endStrays reaps orphans, and kills and reports those that do not go of themselves. With several jobs, the run
// that reports one may be the neighbour of the run that left it.
func (r *runner) endStrays() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	deadline := time.Now().Add(dyingTime)
	for _, p := range workspace.Processes() {
		if p.Parent != os.Getpid() || r.started[p.PID] {
			continue
		}
		for killed := false; !reap(p.PID); time.Sleep(5 * time.Millisecond) {
			if !killed && time.Now().After(deadline) {
				err, killed = errors.Join(err, fmt.Errorf("stray process %d (%s)", p.PID, p.Name)), true
				_ = unix.Kill(p.PID, unix.SIGKILL)
			}
		}
	}
	return err
}

func reap(pid int) bool {
	got, err := unix.Wait4(pid, nil, unix.WNOHANG|unix.WALL, nil)
	return got == pid || err == unix.ECHILD
}
