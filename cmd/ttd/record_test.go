package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/testdata/fixture"
)

// roundTrip records a run that no other would match, and expects its replay to print the same.
func (u *user) roundTrip(flags ...string) {
	u.Helper()
	recorded := u.ttd(0, append(append([]string{"record"}, flags...), "sh", "-c", "echo $$; date +%N")...).out
	u.equal("words printed", len(strings.Fields(recorded)), 2)
	u.equal("replay", u.ttd(0, "replay", "-a").out, recorded)
}

func TestRecordKeepsStatusAndOutput(t *testing.T) {
	u := newUser(t)
	u.write("input", "from a file\n", 0o600)
	u.stdin, _ = os.Open(u.path("input"))
	defer u.stdin.Close()
	want := result{"from a file\n--chaos\n", "to errors\n"}
	u.equal("recording", u.ttd(3, "record", "-o", "t", "sh", "-c", "cat; echo $0; echo to errors >&2; exit 3", "--chaos"), want)
	u.equal("replay", u.ttd(0, "replay", "-a", "t"), want)
	u.equal("reference replay", u.ttd(0, "replay", "-a", "--reference", "t"), want)
	u.ttd(128+int(syscall.SIGUSR1), "record", "-o", "killed", "sh", "-c", "kill -USR1 $$")

	u.refused(statusRecordFailed, "exists", "record", "-o", "t", "true")
	u.equal("replay after a refusal", u.ttd(0, "replay", "-a", "t"), want)
	stat, err := os.Stat(u.path("t"))
	u.check(err)
	u.equal("mode", stat.Mode().Perm(), os.FileMode(0o700))
}

func TestRecordFlags(t *testing.T) {
	u := newUser(t)
	for _, flags := range []string{"--checksum", "--reference", "--cpu x86-64-v2", "--max-size 1G", "--seed 12"} {
		u.roundTrip(strings.Fields(flags)...)
	}
	all := u.list()
	u.equal("a seed without chaos", all[0].Seed == nil, true)
	u.equal("seed", *all[len(all)-1].Seed, uint64(12))
}

func TestProgramsThatCannotBeRecorded(t *testing.T) {
	u := newUser(t)
	u.write("text", "not a program", 0o600)
	u.refused(statusNotFound, "missing", "record", "./missing")
	u.refused(statusNotFound, "no-such-command", "record", "--until-fail", "no-such-command")
	u.refused(statusCannotRun, "text", "record", "./text")
	u.refused(statusCannotRun, u.dir, "record", u.dir)
	u.refused(statusRecordFailed, "no/such", "record", "-o", "no/such/folder", "true")
	build := u.program(fixture.Need(t, "cc"), "-m32", "-nostdlib", "-static", "-o", "old", fixture.Path("cli/i386.c"))
	u.check(build.Run())
	u.refused(statusCannotRun, "32-bit", "record", "./old")
	left, _ := os.ReadDir(u.store)
	u.equal("recordings left", len(left), 0)
}

func TestUnprivilegedUser(t *testing.T) {
	u := newUser(t)
	u.dropPrivileges()
	u.roundTrip()
	u.contains(u.ttd(0, "doctor").out, "same output")
}

func (u *user) refusing(call int) {
	u.wrapper = []string{fixture.Build(u.T, "cli/refuse.c"), strconv.Itoa(call)}
}

func TestForbiddenPtrace(t *testing.T) {
	u := newUser(t)
	u.refusing(unix.SYS_PTRACE)
	u.refused(statusRecordFailed, "ptrace", "record", "-o", "t", "touch", "ran")
	u.equal("the program ran", u.exists("ran"), false)
	u.equal("a recording is left", u.exists("t"), false)
	u.contains(u.ttd(statusFailed, "doctor").out, "FAIL  ptrace", "SYS_PTRACE")
}

func TestForbiddenPersonality(t *testing.T) {
	u := newUser(t)
	u.refusing(unix.SYS_PERSONALITY)
	for range 3 {
		u.roundTrip()
	}
	u.contains(u.ttd(0, "doctor").out, "note  personality")
	u.wrapper = nil
	u.ttd(0, "replay", "-a")
}

func TestRecordersAtOnce(t *testing.T) {
	u := newUser(t)
	var jobs []*job
	for n := range 4 {
		jobs = append(jobs, u.start("record", "echo", strconv.Itoa(n)))
	}
	for n, j := range jobs {
		path := strings.TrimSpace(strings.TrimPrefix(j.wait(0).err, "ttd: recorded in "))
		u.equal("replay", u.ttd(0, "replay", "-a", path).out, fmt.Sprintln(n))
	}
}

func TestMaxSize(t *testing.T) {
	u := newUser(t)
	j := u.start("record", "-o", "t", "--max-size", "8M", "sh", "-c", "echo $$; exec dd if=/dev/urandom of=/dev/null bs=64k")
	pid := j.out.await(u, `\d+`)
	u.contains(j.wait(statusRecordFailed).err, "ttd: ", "size")
	u.awaitDeath(pid)
	u.equal("replay", u.ttd(statusCutShort, "replay", "-a", "t").out, pid+"\n")
}
