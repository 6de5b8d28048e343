package engine_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

const (
	heapSize, heapStride = 64 << 20, 256
	segfault             = 128 + int(syscall.SIGSEGV)
)

func recordHeap(t *testing.T, options RecordOptions, passes int) *take {
	t.Helper()
	return recordRun(t, options, segfault, fixture.Build(t, "engine/heap.c"), fmt.Sprint(passes))
}

// checkHeap seeks to some way through a recording of heap.c, and checks all of its memory. It returns the pass.
func (c *cursor) checkHeap(share float64) uint64 {
	c.t.Helper()
	c.seekTick(c.image.Start.Tick + Tick(share*float64(c.image.End.Tick-c.image.Start.Tick)))
	pass, done := c.word(c.symbol("pass").Addr), c.word(c.symbol("done").Addr)
	if done == 0 || done == heapSize { // between passes
		return pass
	}
	data := c.read(Span{Addr: Addr(c.word(c.symbol("heap").Addr)), Len: heapSize})
	for at := uint64(0); at < heapSize; at += heapStride {
		want := pass
		if at >= done && at < heapSize/4 {
			want = 0
		} else if at >= done {
			want--
		}
		if got := binary.LittleEndian.Uint64(data[at:]); got != want && at != done {
			c.t.Fatalf("at %v, %#x bytes into pass %d, the word at %#x is %d", c.at(), done, pass, at, got)
		}
	}
	return pass
}

func filesIn(t *testing.T, pattern ...string) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(pattern...))
	check(t, err)
	return names
}

const (
	snapshotFiles = "*-*-*-*"
	pieceFiles    = "????????????????????????????????"
)

func TestARewrittenHeapIsRightHoweverItIsCopied(t *testing.T) {
	for name, test := range map[string]struct {
		RecordOptions
		ReplayOptions
	}{
		"from the start":     {},
		"from snapshots":     {RecordOptions: RecordOptions{}.WithSnapshots(23)},
		"with little memory": {RecordOptions{}.WithSnapshots(23), ReplayOptions{Memory: 100 << 20}},
	} {
		t.Run(name, func(t *testing.T) {
			k := recordHeap(t, test.RecordOptions, 12)
			c, random := newCursor(t, k.Recording, 1, test.ReplayOptions), rand.New(rand.NewPCG(1, 2))
			for i := range 6 {
				c.checkHeap(0.1 + 0.9*random.Float64())
				if i == 2 {
					check(t, c.Index(c.ctx))
				}
			}
			c.seek(c.image.End)
			hit := c.run(RunOptions{Direction: Backward, Probes: Probes{Watches: []Watch{{Span: c.symbol("pass")}}}})
			if before := c.word(c.symbol("pass").Addr); hit.Cause != AtWrite || before != 11 || c.Progress().Indexed != 1 {
				t.Errorf("the last write is %v, over the value %d, with %v indexed", hitText(hit), before, c.Progress().Indexed)
			}
		})
	}
}

func TestAShortRunHasNoSnapshots(t *testing.T) {
	if found := filesIn(t, recordHeap(t, RecordOptions{}, 1).Path(), "snapshots", "*"); len(found) > 0 {
		t.Errorf("it has %v", found)
	}
}

func TestARunThatTimesOutHasASnapshotNearItsEnd(t *testing.T) {
	program := fixture.Build(t, "engine/churn.c")
	// On a crowded machine a run may not compute for long enough to need one.
	for limit := 1500 * time.Millisecond; limit < 5*time.Second; limit *= 2 {
		k := recordRun(t, RecordOptions{Timeout: limit}, StatusTimedOut, program, "2000000000")
		if len(filesIn(t, k.Path(), "snapshots", snapshotFiles)) > 0 {
			k.verify(t, ReplayOptions{})
			return
		}
	}
	t.Error("it has none")
}

func flipByte(t *testing.T, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	data[len(data)/2] ^= 1
	check(t, os.WriteFile(path, data, 0o600))
}

func TestADamagedSnapshotIsReportedAndDoneWithout(t *testing.T) {
	for name, test := range map[string]struct {
		files, says string
		harm        func(*testing.T, string)
	}{
		"flipped memory":    {pieceFiles, "does not match its name", flipByte},
		"flipped registers": {snapshotFiles, "checksum does not match", flipByte},
		"cut memory":        {pieceFiles, "should have", func(t *testing.T, path string) { check(t, os.Truncate(path, 4096)) }},
		"missing memory":    {pieceFiles, "snapshots", func(t *testing.T, path string) { check(t, os.Remove(path)) }},
		"half written":      {snapshotFiles, "not finished", func(t *testing.T, path string) { check(t, os.Rename(path, path+".draft")) }},
	} {
		t.Run(name, func(t *testing.T) {
			path := recordHeap(t, RecordOptions{}.WithSnapshots(1000), 2).Path() // only the failure gets one
			for _, file := range filesIn(t, path, "snapshots", test.files) {
				test.harm(t, file)
			}
			r := openRecording(t, path)
			var warnings, output bytes.Buffer
			options := ReplayOptions{Warnings: log.New(&warnings, "", 0)}
			check(t, r.Verify(patient(t), &output, io.Discard, options))
			if output.String() != "1\n2\n" || strings.Count(warnings.String(), "\n") != 1 || !strings.Contains(warnings.String(), test.says) {
				t.Errorf("the replay printed %q and warned %q", &output, &warnings)
			}
			c := newCursor(t, r, 1, options)
			c.seek(c.image.End)
			if pass := c.word(c.symbol("pass").Addr); pass != 2 {
				t.Errorf("it ends in pass %d", pass)
			}
		})
	}
}

func TestIndexingPassesSnapshotsThatCannotBeUsed(t *testing.T) {
	path := recordRun(t, RecordOptions{}.WithSnapshots(7), 0, "sh", "-c", "echo 1; echo 2; echo 3; echo 4").Path()
	for _, file := range filesIn(t, path, "snapshots", snapshotFiles) {
		flipByte(t, file)
	}
	var warnings bytes.Buffer
	c := newCursor(t, openRecording(t, path), 1, ReplayOptions{Warnings: log.New(&warnings, "", 0)})
	check(t, c.Index(c.ctx))
	c.Close()
	if !strings.Contains(warnings.String(), "checksum does not match") {
		t.Errorf("the warnings are %q", &warnings)
	}
}

func TestASizeLimitDropsSnapshotsBeforeEvents(t *testing.T) {
	const limit = 16 << 20
	k := recordRun(t, RecordOptions{MaxSize: limit}.WithSnapshots(5), 0, "sh", "-c", "dd if=/dev/urandom of=/dev/null bs=1M count=10 2>&1")
	k.verify(t, ReplayOptions{})
	if found := filesIn(t, k.Path(), "snapshots", snapshotFiles); !k.Info().Complete || k.Info().Size > limit || len(found) == 0 {
		t.Errorf("the recording has %d bytes and %d snapshots; complete: %v", k.Info().Size, len(found), k.Info().Complete)
	}
}

func TestTheIndexIsKeptForTheNextOpening(t *testing.T) {
	k, cache := recordHeap(t, RecordOptions{}, 12), t.TempDir()
	options := ReplayOptions{CacheDir: cache}.WithCacheGap(time.Millisecond)
	first := newCursor(t, k.Recording, 1, options)
	check(t, first.Index(first.ctx))
	first.Close()
	kept := filesIn(t, cache, "snapshots", "*", snapshotFiles)
	if len(kept) == 0 {
		t.Fatal("nothing is kept")
	}
	reopen := func() {
		c := newCursor(t, k.Recording, 1, options.WithCacheGap(time.Hour))
		for _, share := range []float64{0.99, 0.3, 0.6} {
			c.checkHeap(share)
		}
		check(t, c.Index(c.ctx))
		c.Close()
	}
	reopen()
	// A snapshot that is used and found damaged is removed, which shows that they are used.
	for _, path := range kept {
		flipByte(t, path)
	}
	reopen()
	if left := filesIn(t, cache, "snapshots", "*", snapshotFiles); len(left) == len(kept) {
		t.Errorf("all %d damaged snapshots are left", len(left))
	}
}
