package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
)

// binary is the ttd under test. Every user may run it.
var binary string

// patience only turns a hang into a failure.
const patience = time.Minute

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "ttd-test-")
	if err == nil {
		err = os.Chmod(dir, 0o755)
	}
	if err == nil {
		binary = filepath.Join(dir, "ttd")
		build := exec.Command("go", "build", "-o", binary, ".")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "cannot build ttd:", err)
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

// A user has a working folder, a store and a home of their own.
type user struct {
	*testing.T
	dir, store string
	env        []string
	wrapper    []string // a command that ttd is run under
	stdin      *os.File
	as         *syscall.Credential
	patience   time.Duration // if not the usual
}

func newUser(t *testing.T) *user {
	t.Parallel()
	home := t.TempDir()
	u := &user{T: t, dir: filepath.Join(home, "work"), store: filepath.Join(home, "store")}
	u.env = append(os.Environ(), "TTD_DIR="+u.store, "XDG_STATE_HOME="+home, "XDG_CACHE_HOME="+home, "XDG_CONFIG_HOME="+home,
		"TMPDIR="+filepath.Join(home, "tmp"), "DEBUGINFOD_URLS=", "TERM=xterm", "HISTFILE=")
	u.check(os.Mkdir(u.dir, 0o700))
	u.check(os.Mkdir(filepath.Join(home, "tmp"), 0o700))
	return u
}

// dropPrivileges makes the user one whom file modes bind, even if the tests run as root.
func (u *user) dropPrivileges() {
	if os.Geteuid() != 0 {
		return
	}
	const nobody = 65534
	u.as = &syscall.Credential{Uid: nobody, Gid: nobody}
	u.check(os.Chmod(u.path("../.."), 0o755))
	for _, dir := range []string{"..", ".", "../tmp"} {
		u.check(os.Chown(u.path(dir), nobody, nobody))
	}
}

func (u *user) check(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, content string, mode os.FileMode) {
	u.Helper()
	// A file that is open for writing in a child forked just now could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	u.check(os.WriteFile(u.path(name), []byte(content), mode))
}

func (u *user) exists(name string) bool {
	_, err := os.Lstat(u.path(name))
	return err == nil
}

func (u *user) program(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.Context(), cmp.Or(u.patience, patience))
	u.Cleanup(cancel)
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env, command.WaitDelay = u.dir, u.env, 5*time.Second
	command.SysProcAttr = &syscall.SysProcAttr{Credential: u.as, Setsid: true}
	return command
}

// A job is a ttd command that has been started.
type job struct {
	*user
	command  *exec.Cmd
	out, err output
}

func (u *user) start(args ...string) *job {
	u.Helper()
	j := &job{user: u, command: u.program(append(append(u.wrapper, binary), args...)...)}
	j.command.Stdout, j.command.Stderr = &j.out, &j.err
	if u.stdin != nil {
		j.command.Stdin = u.stdin
	}
	u.check(j.command.Start())
	return j
}

type result struct{ out, err string }

// wait expects the job to end with a status; -1 is death by a signal.
func (j *job) wait(status int) result {
	j.Helper()
	_ = j.command.Wait()
	r := result{j.out.String(), j.err.String()}
	if got := j.command.ProcessState.ExitCode(); got != status {
		j.Fatalf("%q: status %d, want %d\n%.2000s\n%.2000s", j.command.Args[1:], got, status, r.out, r.err)
	}
	return r
}

// signalGroup does what a terminal would.
func (j *job) signalGroup(signal syscall.Signal) {
	j.check(syscall.Kill(-j.command.Process.Pid, signal))
}

// ttd runs a command to its end.
func (u *user) ttd(status int, args ...string) result {
	u.Helper()
	return u.start(args...).wait(status)
}

// refused expects a command to print nothing but one message, with a word in it.
func (u *user) refused(status int, word string, args ...string) {
	u.Helper()
	r := u.ttd(status, args...)
	if r.out != "" || !strings.HasPrefix(r.err, "ttd: ") || strings.Count(r.err, "\n") != 1 || !strings.Contains(r.err, word) {
		u.Errorf("%q: want one message about %q, got %q and %q", args, word, r.out, r.err)
	}
}

func (u *user) equal(what string, got, want any) {
	u.Helper()
	if got != want {
		u.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func (u *user) contains(text string, wanted ...string) {
	u.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			u.Errorf("no %q in:\n%s", want, text)
		}
	}
}

// summary is a part of what info and ls print as JSON.
type summary struct {
	Name, Path string
	Command    []string
	Status     *int
	Processes  int
	Seed       *uint64
	Error      string
}

func jsonLines[T any](u *user, text string) (values []T) {
	u.Helper()
	for line := range strings.Lines(text) {
		var value T
		u.check(json.Unmarshal([]byte(line), &value))
		values = append(values, value)
	}
	return values
}

func (u *user) list() []summary { return jsonLines[summary](u, u.ttd(0, "ls", "--json").out) }

func (u *user) info(trace string) summary {
	return jsonLines[summary](u, u.ttd(0, "info", "--json", trace).out)[0]
}

// output collects what a running program prints.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
	seen int
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await waits for a match after the one before, and returns its last group.
func (o *output) await(u *user, pattern string) (group string) {
	u.Helper()
	re := regexp.MustCompile(pattern)
	u.eventually(func() bool {
		text := o.String()[o.seen:]
		at := re.FindStringSubmatchIndex(text)
		if at != nil {
			group, o.seen = text[at[len(at)-2]:at[len(at)-1]], o.seen+at[1]
		}
		return at != nil
	}, "no %q in:\n%s", pattern, o)
	return group
}

func (u *user) eventually(holds func() bool, format string, args ...any) {
	u.Helper()
	for end := time.Now().Add(patience / 2); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			u.Fatalf(format, args...)
		}
	}
}

func (u *user) awaitDeath(pid string) {
	u.Helper()
	u.eventually(func() bool {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		return err != nil || bytes.Contains(stat, []byte(") Z"))
	}, "process %s lives on", pid)
}

// A terminal is a job on a pseudo-terminal. All that it prints goes to out.
type terminal struct {
	*job
	pty *os.File
}

func (u *user) onTerminal(argv ...string) terminal {
	u.Helper()
	j := &job{user: u, command: u.program(argv...)}
	master, err := pty.StartWithSize(j.command, &pty.Winsize{Cols: 120, Rows: 40})
	u.check(err)
	u.Cleanup(func() { master.Close() })
	go master.WriteTo(&j.out)
	return terminal{j, master}
}

// press types keys, and waits for what they should bring.
func (t terminal) press(keys, pattern string) string {
	t.Helper()
	_, err := t.pty.WriteString(keys)
	t.check(err)
	return t.out.await(t.user, pattern)
}
