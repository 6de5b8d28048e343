package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// answer is a part of what query prints as JSON.
type answer struct {
	OK    bool
	Value string
	Count int
	At    struct{ Function string }
}

func (u *user) ask(status int, commands ...string) []answer {
	u.Helper()
	args := []string{"query", "--json"}
	for _, command := range commands {
		args = append(args, "-e", command)
	}
	answers := jsonLines[answer](u, u.ttd(status, args...).out)
	if len(answers) != len(commands) {
		u.Fatalf("%d answers to %q", len(answers), commands)
	}
	return answers
}

func TestQueryGoesOnAfterAFailure(t *testing.T) {
	u := newUser(t)
	u.ttd(139, "record", fixture.Build(t, "bugs/account.c"))
	answers := u.ask(statusFailed, "nonsense", "goto failure")
	u.equal("nonsense", answers[0].OK, false)
	u.equal("function", answers[1].At.Function, "total")
	u.refused(statusFailed, "nonsense", "query", "-e", "nonsense")
}

func TestQueryAnswersEachLineAtOnce(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "true")
	reader, writer, err := os.Pipe()
	u.check(err)
	defer reader.Close()
	u.stdin = reader
	j := u.start("query")
	_, err = writer.WriteString("print 6 * 7\n")
	u.check(err)
	j.out.await(u, "42")
	writer.Close()
	j.wait(0)
}

func TestQueryOnATerminalSurvivesCtrlC(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "true")
	screen := u.onTerminal(binary, "query")
	screen.press("", `\(ttd\) `)
	screen.press("\x03", `\(ttd\) `) // a fresh prompt says that the signal has been taken
	screen.press("print 6 * 7\n", "42")
	screen.press("quit\n", "")
	screen.wait(0)
}

func TestClosedOutputEndsQuietly(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", "seq", "100000")
	u.wrapper = []string{"sh", "-c", `{ "$@"; echo status $? >&2; } | head -1`, "sh"}
	u.equal("replay", u.ttd(0, "replay", "-a"), result{"1\n", "status 141\n"})
}

func TestDemo(t *testing.T) {
	for _, language := range []struct{ compiler, store string }{{"cc", "store"}, {"go", "main.store"}} {
		t.Run(language.compiler, func(t *testing.T) {
			u := newUser(t)
			compiler, err := exec.LookPath(language.compiler)
			if err != nil {
				fixture.Need(t, language.compiler)
			}
			if language.compiler == "go" {
				u.prepareForGo()
				u.check(os.Symlink(compiler, u.path("go")))
				u.env = append(u.env, "PATH="+u.dir)
			}
			u.contains(u.ttd(0, "demo", "--record-only").out, "day 4")
			answers := u.ask(0, "goto failure", "last-write station.unit", "print hour", "origin reading",
				"log "+language.store+", hour, reading", "history station.latest")
			u.equal("the writer", answers[1].At.Function, language.store)
			u.equal("hour", answers[2].Value, "24")
			u.equal("calls", answers[4].Count, 58)
			u.equal("writes", answers[5].Count >= 58, true)
			u.equal("recordings", len(u.list()), 1)
		})
	}
}

func TestRunOpensTheScreen(t *testing.T) {
	u := newUser(t)
	screen := u.onTerminal(binary, "run", fixture.Build(t, "bugs/account.c"))
	screen.press("", `(?s)opened account 99.*SIGSEGV`)
	screen.press("q", "")
	screen.wait(0)
}

func TestGDBOverAPipe(t *testing.T) {
	u := newUser(t)
	fixture.Need(t, "gdb")
	u.ttd(139, "record", fixture.Build(t, "bugs/account.c"))
	r := u.ttd(6, "gdb", "--", "-nx", "-batch", "-ex", "seek failure", "-ex", "set var sum = 1", "-ex", "when", "-ex", "quit 6")
	u.contains(r.out+r.err, "in total", "ttd: a recording cannot be changed", "Position 1:")
	u.refused(statusFailed, "no-such-gdb", "gdb", "--debugger", "no-such-gdb")
}

func TestServe(t *testing.T) {
	u := newUser(t)
	fixture.Need(t, "gdb")
	u.ttd(139, "record", fixture.Build(t, "bugs/account.c"))
	for flags, address := range map[string]string{"": "/socket", "--listen 0": " 127.0.0.1:"} {
		server := u.start(append([]string{"serve", "--gdb"}, strings.Fields(flags)...)...)
		connect := server.err.await(u, "connect with: (.*)\n")
		u.contains(connect, address)
		// The second client finds the cursor where the first left it.
		for _, command := range []string{"continue", "frame"} {
			out, _ := u.program("sh", "-c", connect+" -nx -batch -ex "+command).CombinedOutput()
			u.contains(string(out), "in total")
		}
		server.signalGroup(syscall.SIGINT)
		server.wait(130)
	}
	left, _ := os.ReadDir(u.path("../tmp"))
	u.equal("temporary files left", len(left), 0)
}

func TestReplayOpensWhereItIsTold(t *testing.T) {
	u := newUser(t)
	u.ttd(0, "record", fixture.Build(t, "session/prints.c"))
	for pattern, flags := range map[string][]string{"Output that waits": nil, "_exit": {"--at", "end"}} {
		screen := u.onTerminal(append([]string{binary, "replay"}, flags...)...)
		screen.press("", pattern)
		screen.press("q", "")
		screen.wait(0)
	}
	screen := u.onTerminal(binary, "replay", "--at", "nowhere")
	screen.press("", `--at: cannot go to "nowhere"`)
	screen.wait(statusFailed)
}

func TestOwnCodeFollowsTheConfigFileAndThenFlags(t *testing.T) {
	u := newUser(t)
	u.ttd(139, "record", fixture.Build(t, "bugs/account.c"))
	u.check(os.MkdirAll(u.path("../ttd"), 0o700))
	u.write("../ttd/config.toml", `own = ["!total"]`, 0o600)
	u.contains(u.ttd(0, "query", "-e", "goto failure", "-e", "frame").out, "#1  main")
	u.contains(u.ttd(0, "query", "--own", "tot*", "-e", "goto failure", "-e", "frame").out, "#0  total")
}
