package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// failsThirdTime prints a line of its input, and counts its runs in a file.
const failsThirdTime = `read line; echo "$line"; echo >>runs; test $(wc -l <runs) -lt 3 || exit 9`

func TestHuntKeepsOnlyTheFailure(t *testing.T) {
	u := newUser(t)
	u.write("input", "skipped\nwanted\nunread\n", 0o600)
	u.stdin, _ = os.Open(u.path("input"))
	defer u.stdin.Close()
	_, err := u.stdin.Seek(int64(len("skipped\n")), io.SeekStart)
	u.check(err)
	r := u.ttd(9, "record", "--until-fail", "--seed", "100", "sh", "-c", failsThirdTime)
	u.equal("output", r.out, "wanted\n")
	u.contains(r.err, "run 3 failed", "seed is 102")
	kept := u.list()
	u.contains(r.err, "ttd explain "+kept[0].Path+"\n")
	u.equal("recordings", len(kept), 1)
	u.equal("the last line", strings.HasSuffix(r.err, "ttd replay "+kept[0].Path+"\n"), true)
	u.equal("seed", *kept[0].Seed, uint64(102))
	u.equal("replay", u.ttd(0, "replay", "-a").out, "wanted\n")
}

func TestHuntRepeatsAPipeThatNeverEnds(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	u.check(err)
	defer reader.Close()
	defer writer.Close()
	_, err = writer.WriteString("first\nsecond\n")
	u.check(err)
	u.stdin = reader
	u.equal("output", u.ttd(9, "record", "--until-fail", "sh", "-c", failsThirdTime).out, "first\n")
}

func TestHuntWithNoFailure(t *testing.T) {
	u := newUser(t)
	r := u.ttd(0, "record", "-o", "t", "--until-fail", "--max-runs", "3", "echo", "fine")
	u.equal("output", r.out, "")
	u.contains(r.err, "no failure in 3 runs")
	u.equal("a recording is left", u.exists("t"), false)
}

// awaitPIDs waits until some runs have added their ids to a file.
func (u *user) awaitPIDs(count int) (pids []string) {
	u.eventually(func() bool {
		list, _ := os.ReadFile(u.path("pids"))
		pids = strings.Fields(string(list))
		return len(pids) >= count
	}, "%d runs have not started", count)
	return pids
}

func (u *user) leftBehind() string {
	paths, err := filepath.Glob(u.path("t*"))
	u.check(err)
	temporary, err := filepath.Glob(u.path("../tmp/*"))
	u.check(err)
	return strings.ReplaceAll(strings.Join(append(paths, temporary...), " "), u.dir+"/", "")
}

func TestCtrlCIsNoFailure(t *testing.T) {
	for _, jobs := range []int{1, 3} {
		t.Run(strconv.Itoa(jobs), func(t *testing.T) {
			u := newUser(t)
			j := u.start("record", "-o", "t", "--until-fail", "--jobs", strconv.Itoa(jobs), "sh", "-c", "echo $$ >>pids; exec sleep 1000")
			pids := u.awaitPIDs(jobs)
			j.signalGroup(syscall.SIGINT)
			u.contains(j.wait(130).err, "stopped by SIGINT")
			for _, pid := range pids {
				u.awaitDeath(pid)
			}
			u.equal("what is left", u.leftBehind(), "")
		})
	}
}

// The third run to start fails, which it can only if the other two are still running.
func TestJobsRunSideBySide(t *testing.T) {
	u := newUser(t)
	u.write("input", "wanted\n", 0o600)
	u.stdin, _ = os.Open(u.path("input"))
	defer u.stdin.Close()
	const script = `echo $$ >>pids; cat; echo "said $$" >&2; test "$(sed -n 3p pids)" = $$ && exit 7; exec sleep 1000`
	r := u.ttd(7, "record", "-o", "t", "--until-fail", "--jobs", "3", "sh", "-c", script)
	pids := u.awaitPIDs(3)
	u.equal("output", r.out, "wanted\n")
	u.equal("errors", regexp.MustCompile(`(?m)^ttd: .*\n`).ReplaceAllString(r.err, ""), "said "+pids[2]+"\n")
	for _, pid := range pids {
		u.awaitDeath(pid)
	}
	u.equal("what is left", u.leftBehind(), "t")
	u.equal("replay", u.ttd(0, "replay", "-a", "t").out, "wanted\n")
}

func TestTimeoutEndsATree(t *testing.T) {
	u := newUser(t)
	const script = `trap '' TERM; setsid sh -c 'echo $$ >>pids; while :; do :; done' & echo $$ >>pids; sleep 1000 | cat`
	r := u.ttd(124, "record", "-o", "t", "--timeout", "2s", "--last", "500ms", "sh", "-c", script)
	u.contains(r.err, "timed out after 2s", "ttd replay t")
	list, _ := os.ReadFile(u.path("pids")) // on a busy machine they may not have got that far
	for pid := range strings.FieldsSeq(string(list)) {
		u.awaitDeath(pid)
	}
	u.ttd(0, "replay", "-a", "t")
	u.contains(u.ttd(0, "query", "t", "-e", "goto failure").out, "timed out after 2s")
	u.ttd(3, "record", "--timeout", "1h", "sh", "-c", "exit 3")
}

func TestOnlyFailure(t *testing.T) {
	u := newUser(t)
	u.equal("messages", u.ttd(0, "record", "--only-failure", "true").err, "")
	u.contains(u.ttd(1, "record", "--only-failure", "false").err, "ttd replay ")
	u.equal("recordings", len(u.list()), 1)
}

func TestHuntFindsARace(t *testing.T) {
	u := newUser(t)
	u.ttd(134, "record", "--until-fail", "--seed", "1", "--max-runs", "200", fixture.Build(t, "bugs/lost_update.c"))
	u.ttd(0, "replay", "-a")
}
