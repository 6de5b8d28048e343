package engine_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// server is a running program from testdata/attach.
type server struct {
	t      *testing.T
	cmd    *exec.Cmd
	pid    int
	input  io.WriteCloser
	output *bufio.Reader
	rounds int
}

func startServer(t *testing.T, program string, args ...string) *server {
	t.Helper()
	s := &server{t: t, cmd: exec.Command(program, args...)}
	output, theirs, err := os.Pipe()
	check(t, err)
	defer theirs.Close()
	check(t, output.SetDeadline(time.Now().Add(patience)))
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = t.TempDir(), theirs, theirs
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s.input, err = s.cmd.StdinPipe()
	check(t, err)
	check(t, s.cmd.Start())
	s.pid, s.output = s.cmd.Process.Pid, bufio.NewReader(output)
	t.Cleanup(func() {
		if s.cmd.ProcessState == nil {
			_ = syscall.Kill(-s.pid, syscall.SIGKILL)
			_ = s.cmd.Wait()
		}
		output.Close()
	})
	s.awaitRound()
	return s
}

func (s *server) awaitRound() {
	s.t.Helper()
	if line, err := s.output.ReadString('\n'); line != fmt.Sprintf("round %d\n", s.rounds) {
		s.t.Fatalf("in round %d the program printed %q (%v)", s.rounds, line, err)
	}
	s.rounds++
}

func (s *server) beginRound() {
	s.t.Helper()
	_, err := s.input.Write([]byte{0})
	check(s.t, err)
}

func (s *server) round() {
	s.t.Helper()
	s.beginRound()
	s.awaitRound()
}

// finish expects the program to do one more round natively, and to end well.
func (s *server) finish() {
	s.t.Helper()
	s.round()
	s.input.Close()
	if err := s.cmd.Wait(); err != nil {
		rest, _ := io.ReadAll(s.output)
		s.t.Fatalf("%v: %s", err, rest)
	}
}

func (s *server) proc(name string) string {
	s.t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.pid, name))
	check(s.t, err)
	return string(text)
}

func (s *server) status(field string) string {
	return regexp.MustCompile(field + `:\s*(\S*)`).FindStringSubmatch(s.proc("status"))[1]
}

func (s *server) await(field, value string) {
	for ctx := patient(s.t); s.status(field) != value; time.Sleep(time.Millisecond) {
		check(s.t, ctx.Err())
	}
}

// footprint is all that a refusal must leave as it was.
func (s *server) footprint() string {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", s.pid))
	return fmt.Sprint(s.proc("maps"), s.proc("limits"), descriptors,
		s.status("TracerPid"), s.status("NoNewPrivs"), s.status("Seccomp_filters"), s.status("SigBlk"))
}

// visit is a recording of a server that is under way.
type visit struct {
	dir    string
	letGo  context.CancelFunc
	done   chan struct{}
	status int
	err    error
}

// attach returns once the recording has begun, or has failed to.
func (s *server) attach(options RecordOptions) *visit {
	ctx, cancel := context.WithCancel(patient(s.t))
	v, begun := &visit{dir: filepath.Join(s.t.TempDir(), "recording"), letGo: cancel, done: make(chan struct{})}, make(chan struct{})
	options.Dir, options.PID, options.Attached = v.dir, s.pid, func() { close(begun) }
	go func() {
		defer close(v.done)
		v.status, v.err = Record(ctx, options)
	}()
	select {
	case <-begun:
	case <-v.done:
	}
	return v
}

func (v *visit) end() error {
	v.letGo()
	<-v.done
	return v.err
}

// replay returns the output of a recording that must be complete.
func (v *visit) replay(t *testing.T) string {
	t.Helper()
	r := openRecording(t, v.dir)
	if info := r.Info(); !info.Complete || !info.Attached || info.Status != v.status || len(info.Warnings) > 0 && v.err == nil {
		t.Fatalf("the recording is %+v", info)
	}
	var output bytes.Buffer
	check(t, r.Verify(patient(t), &output, &output, ReplayOptions{}))
	return output.String()
}

func (s *server) expectFree() {
	s.t.Helper()
	if maps := s.proc("maps"); s.status("TracerPid") != "0" || strings.Contains(maps, "ttd-code") || strings.Contains("\n"+maps, "\n70000000-") {
		s.t.Fatalf("ttd is still in the process:\n%s%s", s.proc("status"), maps)
	}
}

// recordRound attaches for one round. The program is back at its read when ttd lets go, so that its line is in the log.
func (s *server) recordRound(options RecordOptions) *visit {
	s.t.Helper()
	v := s.attach(options)
	s.round()
	s.await("State", "S")
	return v
}

func TestAttachAndLetGo(t *testing.T) {
	visits := []RecordOptions{{}, RecordOptions{}.WithSnapshots(40), {Chaos: true, Seed: 1}, {Reference: true}}
	for _, name := range []string{"blocked", "clocks", "rseq", "memory"} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, fixture.Build(t, "attach/"+name+".c"))
			filters := ""
			for i, options := range visits {
				if i > 0 {
					s.round()
				}
				v := s.recordRound(options)
				check(t, v.end())
				s.expectFree()
				if got, want := v.replay(t), fmt.Sprintf("round %d\n", s.rounds-1); got != want || v.status != 0 {
					t.Fatalf("visit %d ended with %d, and its replay printed %q, not %q", i, v.status, got, want)
				}
				if i > 0 && s.status("Seccomp_filters") != filters {
					t.Fatalf("there were %s filters, and now there are %s", filters, s.status("Seccomp_filters"))
				}
				filters = s.status("Seccomp_filters")
			}
			s.finish()
		})
	}
}

// A call that spans several recordings is restart_syscall from the second on.
func TestAttachAgainDuringOneCall(t *testing.T) {
	s := startServer(t, fixture.Build(t, "attach/blocked.c"))
	s.round()
	for range 2 {
		v := s.attach(RecordOptions{For: time.Millisecond})
		<-v.done
		check(t, v.err)
		if output := v.replay(t); output != "" {
			t.Fatalf("the replay printed %q", output)
		}
	}
	v := s.attach(RecordOptions{Checksum: true})
	s.round()
	s.round()
	check(t, v.end())
	v.replay(t)
	s.finish()
}

// Short visits come and go at any point of the program's work.
func TestAttachAtAnyMoment(t *testing.T) {
	s := startServer(t, fixture.Build(t, "attach/busy.c"))
	for i := range 6 * *rounds {
		v := s.attach(RecordOptions{For: time.Duration(1+i%6*8) * time.Millisecond})
		<-v.done
		check(t, v.err)
		s.round()
		v.replay(t)
	}
	s.finish()
}

func TestAttachedRecordingKeepsItsEnd(t *testing.T) {
	s := startServer(t, fixture.Build(t, "attach/memory.c"))
	v := s.recordRound(RecordOptions{Last: 4 * time.Millisecond}.WithSnapshots(1000))
	for ctx, dropped := patient(t), false; !dropped; time.Sleep(10 * time.Millisecond) {
		check(t, ctx.Err())
		if r, err := Open(v.dir); err == nil {
			dropped = len(r.Images()) > 0 && r.Images()[0].Start.Tick > 0
			r.Close()
		}
	}
	check(t, v.end())
	v.replay(t)
	s.finish()
}

func TestChildrenAreRecordedAndLetGo(t *testing.T) {
	s := startServer(t, fixture.Build(t, "attach/family.c"))
	for i := range 2 {
		v := s.recordRound(RecordOptions{})
		v.letGo()
		if i == 0 { // past its grace, ttd lets go of all but the thread that waits in vfork
			s.await("TracerPid", "0")
		}
		s.round()
		check(t, v.end())
		s.expectFree()
		v.replay(t)
		if r := openRecording(t, v.dir); r.Info().Processes != 4 || len(r.Images()) != 4 {
			t.Fatalf("%d processes were recorded, in the images %+v", r.Info().Processes, r.Images())
		}
	}
	s.round()
	s.finish()
}

func TestLettingGoOfAProcessInTrouble(t *testing.T) {
	program := fixture.Build(t, "attach/cases.c")
	t.Run("its main thread has exited", func(t *testing.T) {
		s := startServer(t, program, "main-exits")
		v := s.attach(RecordOptions{})
		s.round()
		check(t, v.end())
		v.replay(t)
		s.await("TracerPid", "0")
		s.finish()
	})
	t.Run("it is stopped", func(t *testing.T) {
		s := startServer(t, program, "")
		v := s.recordRound(RecordOptions{})
		check(t, syscall.Kill(s.pid, syscall.SIGSTOP))
		s.await("State", "t")
		check(t, v.end())
		s.await("State", "T")
		v.replay(t)
		check(t, syscall.Kill(s.pid, syscall.SIGCONT))
		s.finish()
	})
	t.Run("it crashes", func(t *testing.T) {
		s := startServer(t, program, "crashes")
		v := s.attach(RecordOptions{})
		s.beginRound()
		<-v.done
		if v.err != nil || v.status != 128+int(syscall.SIGSEGV) {
			t.Fatalf("status %d, %v", v.status, v.err)
		}
		v.replay(t)
	})
	t.Run("it makes a call that cannot be recorded", func(t *testing.T) {
		s := startServer(t, program, "sandboxes")
		v := s.recordRound(RecordOptions{})
		if err := v.end(); err == nil || !strings.Contains(err.Error(), "prctl") {
			t.Fatal(err)
		}
		v.replay(t)
		s.finish()
	})
	t.Run("its memory does not fit in the recording", func(t *testing.T) {
		s := startServer(t, program, "large")
		if err := s.attach(RecordOptions{MaxSize: 6 << 20}).end(); err == nil || !strings.Contains(err.Error(), "a snapshot of") {
			t.Fatal(err)
		}
		s.expectFree()
		s.finish()
	})
	t.Run("the recording grows too large", func(t *testing.T) {
		s := startServer(t, program, "maps-much")
		v := s.recordRound(RecordOptions{MaxSize: 20 << 20})
		if err := v.end(); err == nil || !strings.Contains(err.Error(), "size limit") {
			t.Fatal(err)
		}
		s.expectFree()
		s.finish()
	})
}

func expectRefusal(t *testing.T, pid int, reason string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "recording")
	_, err := Record(patient(t), RecordOptions{Dir: dir, PID: pid, For: time.Millisecond})
	if !errors.Is(err, ErrCannotRun) || !strings.Contains(err.Error(), reason) {
		t.Fatalf("got %v, and not a refusal with %q", err, reason)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Fatal("a recording was left")
	}
}

func TestARefusalLeavesTheProcessAlone(t *testing.T) {
	program := fixture.Build(t, "attach/cases.c")
	for name, reason := range map[string]string{
		"sandboxed": "seccomp filter of its own", "collides": "0x70001000", "aio": "asynchronous I/O",
		"main-gone": "main thread has exited", "no-descriptors": "too many open files",
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, program, name)
			before := s.footprint()
			expectRefusal(t, s.pid, reason)
			if after := s.footprint(); after != before {
				t.Fatalf("the process was\n%s\nand is now\n%s", before, after)
			}
			s.finish()
		})
	}
	s := startServer(t, program, "")
	expectRefusal(t, os.Getpid(), "ttd itself")

	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", s.pid))
	for _, thread := range threads {
		var tid int
		_, _ = fmt.Sscan(thread.Name(), &tid)
		if tid != s.pid {
			expectRefusal(t, tid, fmt.Sprint("thread of process ", s.pid))
		}
	}

	check(t, syscall.Kill(s.pid, syscall.SIGSTOP))
	s.await("State", "T")
	expectRefusal(t, s.pid, "it is stopped")
	check(t, syscall.Kill(s.pid, syscall.SIGCONT))
	s.round()

	v := s.attach(RecordOptions{})
	expectRefusal(t, s.pid, fmt.Sprint("already traced by process ", os.Getpid()))
	check(t, v.end())

	s.input.Close()
	s.await("State", "Z")
	s.await("Threads", "1")
	expectRefusal(t, s.pid, "zombie")
	check(t, s.cmd.Wait())
	expectRefusal(t, s.pid, "no such process")
}
