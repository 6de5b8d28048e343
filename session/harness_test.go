package session

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/symbols/spelling"
	"github.com/ttd/ttd/testdata/fixture"
)

// reply is the JSON form of an answer, as a script would read it.
type reply struct {
	OK                               bool
	Error, Stop, Old, New, Syscall   string
	Value, Type, Bytes, Note         string
	At                               replyAt
	ID                               int
	Count                            uint64
	Frame                            replyAt
	Frames, Threads, Processes       []replyAt
	Goroutines                       []struct{ ID, TID int }
	Registers                        map[string]string
	Variables                        []reply
	MayBeStale                       bool `json:"may_be_stale"`
	Instructions                     []struct{ PC, Text string }
	Writes, Chain, Operands          []reply
	Own                              replyAt
	Goroutine                        int
	More, Hop                        bool
	Text, End, Name, Place, Leftover string
	Hits                             []struct {
		At     replyAt
		Values []string
	}
}

type replyAt struct {
	Position, PC, Function, File string
	Image, PID, TID, Line        int
	Event, Tick                  uint64
}

// driver gives commands to a session on a fresh recording.
type driver struct {
	*testing.T
	*Session
	path, source string
}

func record(t *testing.T, input string, command ...string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in"), []byte(input), 0o600); err != nil {
		t.Fatal(err)
	}
	in, out := must(os.Open(filepath.Join(dir, "in"))), must(os.Create(filepath.Join(dir, "out")))
	errs := must(os.Create(filepath.Join(dir, "err")))
	defer in.Close()
	defer out.Close()
	defer errs.Close()
	options := engine.RecordOptions{Dir: filepath.Join(dir, "t"), Command: command, Stdin: in, Stdout: out, Stderr: errs}
	if _, err := engine.Record(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	return options.Dir
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, path, source string) driver {
	t.Helper()
	s, err := Open(path, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return driver{t, s, path, source}
}

// debug builds, records and opens a program in testdata.
func debug(t *testing.T, source string, flags ...string) driver {
	t.Helper()
	return open(t, record(t, "", fixture.Build(t, source, flags...)), source)
}

// followingSource opens the recording again, as the screen does.
func (d driver) followingSource() driver {
	d.Session = must(Open(d.path, Options{FollowSource: true}))
	d.Cleanup(func() { d.Close() })
	return d
}

// part runs a subtest on the same recording, with no breakpoints.
func (d driver) part(name string, test func(driver)) {
	d.Run(name, func(t *testing.T) {
		d.T = t
		d.ask("delete")
		d.ask("goto start")
		test(d)
	})
}

func (d driver) try(command string) (r reply) {
	d.Helper()
	answer := d.Execute(d.Context(), command)
	if err := json.Unmarshal(answer.JSON(), &r); err != nil {
		d.Fatalf("%s: %v in %s", command, err, answer.JSON())
	}
	if text := answer.Text(); spelling.EscapeExcept(text, "\n\t") != text || strings.Contains(text, "%!") {
		d.Errorf("%s: the text is not fit to show: %q", command, text)
	}
	return r
}

func (d driver) ask(format string, args ...any) reply {
	d.Helper()
	command := fmt.Sprintf(format, args...)
	r := d.try(command)
	if !r.OK {
		d.Fatalf("%s: %s", command, r.Error)
	}
	return r
}

func (d driver) refuses(command, cause string) {
	d.Helper()
	before := d.ask("where").At
	if r := d.try(command); r.OK || !strings.Contains(r.Error, cause) {
		d.Errorf("%s: ok %v, error %q; want an error with %q", command, r.OK, r.Error, cause)
	}
	equal(d, "the cursor after "+command, d.ask("where").At, before)
}

func (d driver) line(mark string) int { return fixture.Line(d.T, d.source, mark) }

func (d driver) location(mark string) string {
	return fmt.Sprintf("%s:%d", filepath.Base(d.source), d.line(mark))
}

// reach continues to a marked line, and leaves no breakpoint there.
func (d driver) reach(mark string, condition ...string) reply {
	d.Helper()
	id := d.ask("break %s", strings.Join(append([]string{d.location(mark)}, condition...), " if ")).ID
	r := d.ask("continue")
	d.ask("delete %d", id)
	if r.Stop != "breakpoint" || r.At.Line != d.line(mark) {
		d.Fatalf("continue to @%s: stop %s at %+v", mark, r.Stop, r.At)
	}
	return r
}

// walk takes pairs of a command and the mark of the line on which it must end.
func (d driver) walk(pairs ...string) (last reply) {
	d.Helper()
	for n := 0; n < len(pairs); n += 2 {
		if last = d.ask("%s", pairs[n]); last.At.Line != d.line(pairs[n+1]) {
			d.Fatalf("move %d, %s: stop %s at %+v, want line %d (@%s)", n/2+1, pairs[n], last.Stop, last.At, d.line(pairs[n+1]), pairs[n+1])
		}
	}
	return last
}

func (d driver) prints(expression, want string) {
	d.Helper()
	equal(d, expression, d.ask("print %s", expression).Value, want)
}

type reporter interface {
	Helper()
	Errorf(format string, args ...any)
}

func equal[T comparable](t reporter, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// strippedLibc returns the setting for a C library whose debug information cannot be found, as on most machines.
func strippedLibc(t *testing.T) string {
	dir, libc := t.TempDir(), must(exec.Command(fixture.Need(t, "cc"), "-print-file-name=libc.so.6").Output())
	must(exec.Command(fixture.Need(t, "objcopy"), "-R", ".note.gnu.build-id", "-R", ".gnu_debuglink", strings.TrimSpace(string(libc)), dir+"/libc.so.6").Output())
	return "LD_LIBRARY_PATH=" + dir
}
