package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// A listener is a recording of a program that prints each signal that it gets.
type listener struct {
	*job
	input *os.File
	want  string
}

func (u *user) listen(program, mode string) *listener {
	reader, writer, err := os.Pipe()
	u.check(err)
	defer reader.Close()
	u.stdin = reader
	l := &listener{job: u.start("record", "-o", "t", program, mode), input: writer}
	u.stdin = nil
	l.expect("ready")
	return l
}

func (l *listener) expect(line any) {
	l.Helper()
	l.want += fmt.Sprintln(line)
	l.eventually(func() bool { return len(l.out.String()) >= len(l.want) }, "no %v in:\n%s\n%s", line, &l.out, &l.err)
}

// finish sends a last signal, which would come after any second copy of another, and checks the output and the replay.
func (l *listener) finish() {
	l.Helper()
	l.signal(syscall.SIGPWR)
	l.expect(int(syscall.SIGPWR))
	l.input.Close()
	l.equal("result", l.wait(0), result{out: l.want})
	l.wrapper = nil
	l.equal("replay", l.ttd(0, "replay", "-a", "t").out, l.want)
}

func (j *job) signal(signal syscall.Signal) { j.check(j.command.Process.Signal(signal)) }

func TestEverySignalArrivesOnce(t *testing.T) {
	program := fixture.Build(t, "cli/signals.c")
	ways := map[string]func(*listener, syscall.Signal){
		"ttd":   (*listener).signal,
		"group": (*listener).signalGroup,
		"self":  func(l *listener, signal syscall.Signal) { fmt.Fprintln(l.input, int(signal)) },
	}
	for _, mode := range []string{"handler", "signalfd", "apart"} {
		for way, send := range ways {
			t.Run(mode+"/"+way, func(t *testing.T) {
				l := newUser(t).listen(program, mode)
				for signal := syscall.Signal(1); signal <= 64; signal++ {
					libcOwn := mode != "signalfd" && (signal == 32 || signal == 33)
					if signal != syscall.SIGKILL && signal != syscall.SIGSTOP && !libcOwn {
						send(l, signal)
						l.expect(int(signal))
					}
				}
				l.finish()
			})
		}
	}
}

func TestQueuedSignalsKeepTheirValues(t *testing.T) {
	u := newUser(t)
	sender := fixture.Build(t, "cli/sigqueue.c")
	l := u.listen(fixture.Build(t, "cli/signals.c"), "handler")
	for _, signal := range []syscall.Signal{syscall.SIGSEGV, 40} {
		u.check(u.program(sender, strconv.Itoa(l.command.Process.Pid), strconv.Itoa(int(signal)), "77").Run())
		l.expect(fmt.Sprintf("%d=77", signal))
	}
	for range 20 {
		l.signal(41)
		l.signalGroup(41)
	}
	for range 40 {
		l.expect(41)
	}
	l.finish()
}

// timeout signals its child and then its group, which is neither two signals nor a second SIGTERM.
func TestTimeoutLetsTheProgramTidyUp(t *testing.T) {
	u := newUser(t)
	u.wrapper = []string{fixture.Need(t, "timeout"), "--preserve-status", "1000"}
	// The last sleep leaves time for a second copy of the signal to show.
	j := u.start("record", "sh", "-c", `trap 'echo saving; : >told' TERM
		(trap '' TERM; echo up; until test -e told; do sleep 0.05; done; sleep 1) & wait; wait; echo saved; exit 7`)
	j.out.await(u, "up")
	j.signal(syscall.SIGALRM) // its time is up
	u.equal("output", j.wait(7).out, "up\nsaving\nsaved\n")
}

func TestSecondTermEndsTheProgram(t *testing.T) {
	program := fixture.Build(t, "cli/signals.c")
	for way, send := range map[string]func(*job, syscall.Signal){"ttd": (*job).signal, "group": (*job).signalGroup} {
		t.Run(way, func(t *testing.T) {
			l := newUser(t).listen(program, "handler")
			defer l.input.Close()
			for range 2 { // the program's own do not count
				fmt.Fprintln(l.input, 15)
				l.expect(15)
			}
			send(l.job, syscall.SIGTERM)
			l.expect(15)
			send(l.job, syscall.SIGTERM)
			live := l.wait(143)
			l.contains(live.err, "recording kept")
			replayed := l.ttd(0, "replay", "-a", "t").out
			// The kernel hands the program its own copy of a group's signal, which it may print before ttd ends it.
			if way == "group" && live.out == l.want+"15\n" && replayed == live.out {
				return
			}
			l.equal("replay", replayed, l.want)
		})
	}
}

func TestHandlerUnderNohup(t *testing.T) {
	u := newUser(t)
	u.wrapper = []string{"sh", "-c", `trap '' HUP; exec "$@"`, "sh"}
	l := u.listen(fixture.Build(t, "cli/signals.c"), "handler")
	l.signal(syscall.SIGHUP)
	l.expect(1)
	l.finish()
}

func TestTermReachesADaemon(t *testing.T) {
	u := newUser(t)
	j := u.start("record", "sh", "-c", `(trap 'echo saved; exit' TERM; echo up; while :; do sleep 0.05; done) & exit 4`)
	j.out.await(u, "up")
	j.err.await(u, "live on")
	j.signal(syscall.SIGTERM)
	u.equal("output", j.wait(4).out, "up\nsaved\n")
}

func TestTermEndsAHuntGently(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "--until-fail", "--max-runs", "2", "sh", "-c", "trap '' TERM; kill 0")
	j := u.start("record", "-o", "t", "--until-fail", "sh", "-c", `trap ': >saved; exit 0' TERM; : >up; while :; do sleep 0.05; done`)
	u.eventually(func() bool { return u.exists("up") }, "the program has not started")
	j.signal(syscall.SIGTERM)
	j.wait(143)
	u.equal("the program has saved", u.exists("saved"), true)
	u.equal("a recording is left", u.exists("t"), false)
}

func TestEarlySignalClaimsNoRecording(t *testing.T) {
	u := newUser(t)
	for round := range 12 {
		name := fmt.Sprint("t", round)
		j := u.start("record", "-o", name, "sleep", "1000")
		for !u.exists(name) && j.err.String() == "" {
		}
		[]func(syscall.Signal){j.signal, j.signalGroup}[round%2](syscall.SIGTERM)
		message := j.wait(143).err
		if u.exists(name) {
			u.ttd(0, "replay", "-a", name)
		} else if strings.Contains(message, "kept") {
			t.Errorf("there is no recording, and ttd says %q", message)
		}
	}
}

func TestBackgroundReadStopsTheJob(t *testing.T) {
	u := newUser(t)
	shell := u.onTerminal(fixture.Need(t, "bash"), "--norc", "--noediting", "-i")
	shell.press("set -b; "+binary+" record -o t head -1 | tr a-z A-Z &\n", "Stopped")
	shell.press("fg\n", `head -1 \| tr a-z A-Z\s`)
	shell.press("hello\n", "HELLO")
	shell.press("exit 0\n", "")
	shell.wait(0)
}
