package main

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func (u *user) limit(flag, value string) {
	u.wrapper = []string{fixture.Need(u.T, "bash"), "-c", "ulimit " + flag + " " + value + ` && exec "$@"`, "bash"}
}

// needed expects a command to be refused under a limit, and returns the value that it asks for.
func (u *user) needed(flag, low string, status int, args ...string) string {
	u.Helper()
	u.limit(flag, low)
	r := u.ttd(status, args...)
	match := regexp.MustCompile(`^ttd: .*\(ulimit ` + flag + `\) is ` + low + `.*needs (\d+).*\n$`).FindStringSubmatch(r.err)
	if match == nil {
		u.Fatalf("%q under ulimit %s %s: %q", args, flag, low, r.err)
	}
	return match[1]
}

// becomeStranger makes the user one who has no processes. Only root can.
func (u *user) becomeStranger(id uint32) {
	u.dropPrivileges()
	u.as = &syscall.Credential{Uid: id, Gid: id}
	for _, dir := range []string{"..", ".", "../tmp"} {
		u.check(os.Chown(u.path(dir), int(id), int(id)))
	}
}

func TestLowLimitsSayWhatIsNeeded(t *testing.T) {
	lows := map[string]string{"-n": "6", "-f": "100", "-v": "1900000"}
	if os.Geteuid() == 0 { // another user's count of processes varies
		lows["-u"] = "12"
		t.Run("the program takes every process", programTakesEveryProcess)
	}
	for flag, low := range lows {
		t.Run(flag, func(t *testing.T) {
			u := newUser(t)
			u.env = append(u.env, "GOMAXPROCS=2")
			if flag == "-u" {
				u.becomeStranger(54321)
			}
			record := []string{"record", "-o", "t", "bash", "-c", "ulimit -S " + flag + "; ulimit -H " + flag}
			enough := u.needed(flag, low, statusRecordFailed, record...)
			u.equal("a folder is left", u.exists("t"), false)
			u.limit(flag, enough)
			seen := strings.Repeat(enough+"\n", 2)
			u.equal("the program's limits", u.ttd(0, record...).out, seen)

			u.limit(flag, u.needed(flag, low, statusFailed, "replay", "-a", "t"))
			u.equal("replay", u.ttd(0, "replay", "-a", "t").out, seen)
			u.ttd(0, "query", "-e", "goto end", "-e", "backtrace", "-e", "goto start", "t")
		})
	}
}

func TestFewDescriptorsGiveNoDump(t *testing.T) {
	u := newUser(t)
	for low := 4; low <= 10; low++ {
		u.limit("-n", u.needed("-n", strconv.Itoa(low), statusRecordFailed, "record", "true"))
		u.ttd(0, "record", "true")
	}
}

func TestProgramKeepsItsSoftLimitOnFiles(t *testing.T) {
	u := newUser(t)
	u.limit("-Sn", "10")
	u.equal("limit", u.ttd(0, "record", "sh", "-c", "ulimit -n").out, "10\n")
}

func programTakesEveryProcess(t *testing.T) {
	u := newUser(t)
	program, err := os.ReadFile(fixture.Build(t, "cli/forks.c"))
	u.check(err)
	u.write("forks", string(program), 0o755)
	u.becomeStranger(54322)
	u.limit("-u", "60")
	u.equal("output", u.ttd(0, "record", "./forks").out, "Resource temporarily unavailable\n")
}
