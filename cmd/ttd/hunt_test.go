package main

import (
	"io"
	"os"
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
	u.equal("output", r.out, strings.Repeat("wanted\n", 3))
	u.contains(r.err, "1 run passed", "run 3 failed", "seed is 102")
	kept := u.list()
	u.equal("recordings", len(kept), 1)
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
	u.equal("output", u.ttd(9, "record", "--until-fail", "sh", "-c", failsThirdTime).out, strings.Repeat("first\n", 3))
}

func TestHuntWithNoFailure(t *testing.T) {
	u := newUser(t)
	r := u.ttd(0, "record", "-o", "t", "--until-fail", "--max-runs", "3", "echo", "fine")
	u.equal("output", r.out, strings.Repeat("fine\n", 3))
	u.contains(r.err, "no failure in 3 runs")
	u.equal("a recording is left", u.exists("t"), false)
}

func TestCtrlCIsNoFailure(t *testing.T) {
	u := newUser(t)
	j := u.start("record", "-o", "t", "--until-fail", "sh", "-c", "echo $$; exec sleep 1000")
	pid := j.out.await(u, `\d+`)
	j.signalGroup(syscall.SIGINT)
	u.contains(j.wait(130).err, "stopped by SIGINT")
	u.awaitDeath(pid)
	u.equal("a recording is left", u.exists("t"), false)
}

func TestHuntFindsARace(t *testing.T) {
	u := newUser(t)
	u.ttd(134, "record", "--until-fail", "--seed", "1", "--max-runs", "200", fixture.Build(t, "bugs/lost_update.c"))
	u.ttd(0, "replay", "-a")
}
