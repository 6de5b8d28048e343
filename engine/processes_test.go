package engine_test

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// process is a folder under /proc.
type process string

func (p process) status(field string) string {
	text, _ := os.ReadFile(filepath.Join(string(p), "status")) // it may have gone
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// replaysOf returns the replay processes that a process has made, even those that are dead and not reaped.
func replaysOf(parent int) (found []process) {
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		if p := process(dir); p.status("PPid") == fmt.Sprint(parent) && p.status("Name") == "ttd-replay" {
			found = append(found, p)
		}
	}
	return found
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := patient(t); !holds(); time.Sleep(5 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func descriptorsOf(p process) (targets []string) {
	entries, _ := os.ReadDir(filepath.Join(string(p), "fd"))
	for _, entry := range entries {
		target, _ := os.Readlink(filepath.Join(string(p), "fd", entry.Name()))
		targets = append(targets, target)
	}
	return targets
}

func TestReplayProcessesAreConfinedAndEndOnClose(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/arena.c"), "1000000")
	before := len(descriptorsOf("/proc/self"))
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	check(t, c.Index(c.ctx))
	c.seek(c.image.End)
	c.run(RunOptions{Direction: Backward, Probes: Probes{Breakpoints: breakAt(c.symbol("main").Addr)}})
	living := 0
	for _, p := range replaysOf(os.Getpid()) {
		open, filtered := descriptorsOf(p), p.status("Seccomp") == "2" && p.status("NoNewPrivs") == "1"
		if len(open) == 0 || open[0] == "" || p.status("VmSize") == "" {
			continue // it is dying
		}
		living++
		if len(open) != 1 || !strings.HasPrefix(open[0], "pipe:") || !filtered {
			t.Errorf("%s has the descriptors %q; filtered: %t", p, open, filtered)
		}
	}
	if living < 3 {
		t.Fatalf("found only %d replay processes", living)
	}
	c.Close()
	k.verify(t, ReplayOptions{})
	if left := replaysOf(os.Getpid()); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	k.Close()
	if after := descriptorsOf("/proc/self"); len(after) > before {
		t.Errorf("%d descriptors were open, and now these: %q", before, after)
	}
}

func TestReplayProcessesEndOnSIGKILL(t *testing.T) {
	const variable = "TTD_TEST_HOLD_OPEN"
	if path := os.Getenv(variable); path != "" {
		c := newCursor(t, openRecording(t, path), 1, ReplayOptions{})
		c.seekTick(c.image.End.Tick / 4) // the background pass has the rest to do
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	self, err := os.Executable()
	check(t, err)
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/churn.c"), "200")
	holder := exec.CommandContext(patient(t), self, "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), variable+"="+k.Path())
	_, err = holder.StdinPipe()
	check(t, err)
	out, err := holder.StdoutPipe()
	check(t, err)
	check(t, holder.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	made := replaysOf(holder.Process.Pid)
	check(t, holder.Process.Kill())
	_ = holder.Wait()
	if line != "ready\n" || len(made) < 3 {
		t.Fatalf("the replay said %q, and had the processes %v", line, made)
	}
	for _, p := range made {
		eventually(t, string(p)+" ends", func() bool { return p.status("Name") != "ttd-replay" || p.status("State") == "Z (zombie)" })
	}
}

func TestASmallBudgetThinsCheckpoints(t *testing.T) {
	const rounds, heap = 300, 4 << 20
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/churn.c"), fmt.Sprint(rounds))
	var seen []sighting
	for _, budget := range []uint64{1, 3 * heap} {
		c, random := newCursor(t, k.Recording, 1, ReplayOptions{Memory: budget}), rand.New(rand.NewPCG(budget, 5))
		check(t, c.Index(c.ctx))
		for range 2 {
			c.seekTick(Tick(random.Uint64N(uint64(c.image.End.Tick))))
			c.step(Backward, 3)
			seen = append(seen, sighting{c.at(), snapshot(t, c.View())})
		}
		counter := c.symbol("rounds")
		c.seek(c.image.End)
		c.run(RunOptions{Direction: Backward, Probes: Probes{Watches: []Watch{{Span: counter}}}})
		if c.word(counter.Addr) != rounds-1 {
			t.Errorf("the last write of the count finds it at %d", c.word(counter.Addr))
		}
		// Besides those within the budget there are the first and the newest, the cursor, and the blank process.
		most := int(budget/heap) + 4
		eventually(t, fmt.Sprint("there are only ", most, " processes"), func() bool { return len(replaysOf(os.Getpid())) <= most })
		c.Close()
	}
	compareWithPlainReplay(t, k.Recording, seen)
}
