package engine_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

// keeping returns options under which even a short program loses its start, again and again.
func keeping(last time.Duration) RecordOptions {
	return RecordOptions{Last: last}.WithSnapshots(math.MaxInt)
}

// verifyEnd replays a recording of the end of a run, and returns how many bytes of output it has lost.
func (k *take) verifyEnd(t *testing.T, r *Recording) (lost int) {
	t.Helper()
	var stdout bytes.Buffer
	check(t, r.Verify(patient(t), &stdout, io.Discard, ReplayOptions{}))
	if !bytes.HasSuffix(k.stdout, stdout.Bytes()) {
		t.Fatalf("the replay printed %q, which is not the end of %q", &stdout, k.stdout)
	}
	return len(k.stdout) - stdout.Len()
}

func eventsOf(t *testing.T, r *Recording, from EventNumber) (all []Position) {
	t.Helper()
	for e, err := range r.Events(EventRange{From: from}) {
		check(t, err)
		all = append(all, e.Position)
	}
	return all
}

func TestAFlightRecorderDropsOldEventsFilesAndProcesses(t *testing.T) {
	// One process waits throughout, and the first to run is the only user of a program.
	// No process starts after the last output, since on a busy machine that can outlast the time that is kept.
	const script = `sqrt=$(factor 49); sleep 1000 & i=0; while [ $i -lt 60 ]; do head -c 200000 /dev/urandom | wc -c; sleep 0.01; echo $i; i=$((i+1)); done; kill $!`
	k := recordRun(t, keeping(100*time.Millisecond), 0, "sh", "-c", script)
	if lost := k.verifyEnd(t, k.Recording); lost == 0 || lost == len(k.stdout) {
		t.Errorf("%d of %d bytes of output are dropped", lost, len(k.stdout))
	}
	files, err := k.Files()
	check(t, err)
	isFactor := func(f File) bool { return filepath.Base(f.Name) == "factor" }
	waits := func(image Image) bool { return slices.Equal(image.Command, []string{"sleep", "1000"}) }
	if images := k.Images(); len(images) > 200 || !slices.ContainsFunc(images, waits) || slices.ContainsFunc(files, isFactor) {
		t.Errorf("it has %d images of over 360, and the files %v", len(images), files)
	}
	var logged int64
	for _, path := range filesIn(t, k.Path(), "events*") {
		info, err := os.Stat(path)
		check(t, err)
		logged += info.Size()
	}
	if logged > 12_000_000 {
		t.Errorf("%d bytes of over 24 million are kept", logged)
	}
	packed := filepath.Join(t.TempDir(), "packed")
	check(t, k.Pack(packed, nil))
	k.verifyEnd(t, openRecording(t, packed))
}

// Freeing the heap takes longer than the time that is kept, as dumping core may.
func TestAFlightRecorderKeepsACrashHoweverLongTheDeathTakes(t *testing.T) {
	k := recordHeap(t, keeping(time.Microsecond), 1)
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	c.seek(c.image.End)
	if pass := c.word(c.symbol("pass").Addr); pass != 1 {
		t.Errorf("it ends in pass %d", pass)
	}
}

func TestACopyOfAFlightRecordingReplays(t *testing.T) {
	dir := t.TempDir()
	live, stop := filepath.Join(dir, "live"), filepath.Join(dir, "stop")
	options := keeping(20 * time.Millisecond)
	options.Dir, options.Command = live, []string{"sh", "-c", `until [ -e "$0" ]; do head -c 100000 /dev/urandom >/dev/null; done`, stop}
	ctx, ended := patient(t), make(chan error)
	go func() {
		_, err := Record(ctx, options)
		ended <- err
	}()
	defer func() { check(t, errors.Join(os.WriteFile(stop, nil, 0o600), <-ended)) }()
	for copies := 0; copies < 5; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(live, "events")); !InProgress(live) || err == nil || !IsRecording(live) {
			check(t, ctx.Err())
			continue
		}
		out := filepath.Join(t.TempDir(), "copy")
		check(t, Save(live, out))
		r := openRecording(t, out)
		if err := r.Verify(ctx, io.Discard, io.Discard, ReplayOptions{}); !errors.Is(err, ErrCutShort) {
			t.Fatalf("the replay of a copy gives %v", err)
		}
		if len(r.Images()) > 0 && r.Images()[0].Start.Tick > 0 {
			copies++
		}
	}
}

func TestTrimmingKeepsPositionsAndStates(t *testing.T) {
	for _, command := range [][]string{
		{fixture.Build(t, "programs/thread_queue_order.c")},
		{fixture.Build(t, "programs/signal_nested_altstack.c")},
		{fixture.Build(t, "programs/single_dlopen.c")},
		{"sh", "-c", "echo a; (echo b; seq 3 | cat; echo c) | cat; echo d"},
	} {
		t.Run(filepath.Base(command[0]), func(t *testing.T) {
			k, random := recordRun(t, RecordOptions{}.WithSnapshots(40), 0, command...), rand.New(rand.NewPCG(5, 6))
			original := k.Recording
			for range 2 { // a trimmed recording can be trimmed again
				events := eventsOf(t, original, 0)
				c := newCursor(t, original, original.Images()[0].ID, ReplayOptions{})
				c.seek(events[len(events)/3+random.IntN(len(events)/3)])
				c.step(Backward, 3)
				from, out := c.at(), filepath.Join(t.TempDir(), "trimmed")
				check(t, c.Trim(c.ctx, from, out))

				trimmed := openRecording(t, out)
				k.verifyEnd(t, trimmed)
				kept := eventsOf(t, trimmed, 0)
				if image, _ := trimmed.Image(from.Image); image.Start != from || len(kept) >= len(events) {
					t.Fatalf("it starts at %v, not %v, and has %d events of %d", image.Start, from, len(kept), len(events))
				}
				same(t, "the events", kept, events[len(events)-len(kept):])
				other := newCursor(t, trimmed, from.Image, ReplayOptions{})
				for _, at := range []Position{from, pick(random, kept...), pick(random, kept...), kept[len(kept)-1]} {
					c.seek(at)
					other.seek(at)
					same(t, "the state at "+at.String(), snapshot(t, other.View()), snapshot(t, c.View()))
				}
				original = trimmed
			}
		})
	}
}
