package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/ttd/ttd/testdata/fixture"
)

const counter = `echo $$; n=0; while :; do n=$((n+1)); echo line $n; sleep 0.05; done`

func TestKilledRecorder(t *testing.T) {
	u := newUser(t)
	j := u.start("record", "-o", "t", "sh", "-c", counter)
	pid := j.out.await(u, `\d+`)
	j.out.await(u, "line 40\n")
	u.check(j.command.Process.Kill())
	printed := j.wait(-1).out
	u.awaitDeath(pid)
	replayed := u.ttd(statusCutShort, "replay", "-a", "t").out
	u.contains(replayed, "line 1\n")
	u.equal("the replay is a prefix", strings.HasPrefix(printed, replayed), true)
	u.equal("no status", u.info("t").Status == nil, true)
	u.contains(u.ttd(0, "events", "t").err, "cut short")
}

func TestTerminatedRecorder(t *testing.T) {
	u := newUser(t)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		j := u.start("record", "sh", "-c", "echo $$; while :; do :; done")
		pid := j.out.await(u, `\d+`)
		u.check(j.command.Process.Signal(signal))
		u.contains(j.wait(128+int(signal)).err, "recorded in")
		u.awaitDeath(pid)
		u.equal("replay", u.ttd(0, "replay", "-a").out, pid+"\n")
	}
}

func TestSignalsAreInheritedAsTheyCame(t *testing.T) {
	u := newUser(t)
	const probe = "kill -INT $$; kill -HUP $$; echo survived"
	u.ttd(128+int(syscall.SIGINT), "record", "sh", "-c", probe)
	u.wrapper = []string{"sh", "-c", `trap '' INT HUP; exec "$@"`, "sh"}
	u.equal("output", u.ttd(0, "record", "sh", "-c", probe).out, "survived\n")
}

func TestCtrlCEndsWhatOutlivesTheProgram(t *testing.T) {
	u := newUser(t)
	j := u.start("record", "-o", "t", "sh", "-c", "sleep 1000 & echo $!; exit 4") // sh makes sleep ignore Ctrl-C
	pid := j.out.await(u, `\d+`)
	j.err.await(u, "live on")
	j.signalGroup(syscall.SIGINT)
	j.wait(4)
	u.awaitDeath(pid)
	u.equal("replay", u.ttd(0, "replay", "-a", "t").out, pid+"\n")
}

func TestTerminalBelongsToTheProgram(t *testing.T) {
	u := newUser(t)
	program := fixture.Build(t, "cli/terminal.c")
	shell := u.onTerminal(fixture.Need(t, "bash"), "--norc", "--noediting", "-i")
	pid := shell.press(binary+" record -o t "+program+"\n", `ready as (\d+)\.`)
	shell.press("\x03", "caught INT")
	shell.press("\x1c", "caught QUIT")
	u.check(pty.Setsize(shell.pty, &pty.Winsize{Cols: 91, Rows: 33}))
	shell.press("", "resized to 91x33")
	shell.press("\x1a", "Stopped")
	stat, err := os.ReadFile("/proc/" + pid + "/stat")
	u.check(err)
	u.contains(strings.ToLower(string(stat)), ") t ")
	shell.press("fg; echo status $?.\n", "caught CONT")
	shell.press("hello\n", `(?s)read hello.*status 7\.`)
	shell.press("exit 0\n", "")
	shell.wait(0)
	u.equal("replay", u.ttd(0, "replay", "-a", "t").out,
		"ready as "+pid+".\ncaught INT\ncaught QUIT\nresized to 91x33\ncaught CONT\nread hello\n")
}
