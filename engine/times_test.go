package engine_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/trace/tracetest"
	"github.com/ttd/ttd/testdata/fixture"
)

func eventStarting(t *testing.T, r *Recording, text string) Event {
	t.Helper()
	for e, err := range r.Events(EventRange{}) {
		check(t, err)
		if strings.HasPrefix(e.Text(nil), text) {
			return e
		}
	}
	t.Fatalf("there is no event %s", text)
	return Event{}
}

// The oracle is the program's own clock, so a busy machine only makes the bounds wider.
func TestTimesAgreeWithTheProgramsClock(t *testing.T) {
	const slack = time.Millisecond
	program := fixture.Build(t, "engine/times.c")
	for name, run := range map[string]struct {
		options RecordOptions
		command []string
	}{
		"fast path": {command: []string{program}},
		"reference": {RecordOptions{Reference: true}, []string{program}},
		"threads":   {command: []string{program, "threads"}},
	} {
		t.Run(name, func(t *testing.T) {
			k := recordRun(t, run.options, 0, run.command...)
			k.verify(t, ReplayOptions{})
			lines := strings.Split(strings.TrimSpace(string(k.stdout)), "\n")
			if len(lines) != 7 {
				t.Fatalf("the program printed %q", lines)
			}
			for _, line := range lines {
				var call string
				var before, earliestEnd, after time.Duration
				_, err := fmt.Sscanf(line, "%s %d %d %d", &call, &before, &earliestEnd, &after)
				check(t, err)
				e := eventStarting(t, k.Recording, call)
				began := time.Duration(k.Info().Started.UnixNano()) + e.Time()
				if ended := began + e.Duration(); began < before-slack || ended < earliestEnd-slack || ended > after+slack {
					t.Errorf("%s: the event is from %d to %d", line, began, ended)
				}
			}
			if e := eventStarting(t, k.Recording, "poll("); e.Duration() < 40*time.Millisecond-slack {
				t.Errorf("a wait of 40 ms took %v", e.Duration())
			}
		})
	}
}

func TestMomentAtATime(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/times.c"))
	expect := func(at time.Duration, want Position) {
		t.Helper()
		if got, byTick, err := k.MomentAt(1, at); got != want || byTick || err != nil {
			t.Errorf("at %v: %v (by tick: %v, error: %v), not %v", at, got, byTick, err, want)
		}
	}
	image, wait := k.Images()[0], eventStarting(t, k.Recording, "poll(")
	expect(0, image.Start)
	expect(wait.Time()+wait.Duration()/2, wait.Position)
	expect(k.Info().Duration+time.Second, image.End)

	// The event after an lseek reads the clock, and the loop follows that.
	before, err := k.Event(eventStarting(t, k.Recording, "lseek(503").Position.Event + 1)
	check(t, err)
	var after Event
	for after, err = range k.Events(EventRange{From: before.Position.Event + 1}) {
		break
	}
	check(t, err)
	middle := (before.Time() + before.Duration() + after.Time()) / 2
	got, byTick, err := k.MomentAt(1, middle)
	if !byTick || err != nil || got.Tick <= before.Position.Tick || got.Tick >= after.Position.Tick {
		t.Errorf("between %v and %v: %v (by tick: %v, error: %v)", before.Position, after.Position, got, byTick, err)
	}
}

func TestMomentDuringACallThatNeverReturns(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/killed_waiting.c"))
	child := k.Images()[1]
	_, killed, err := k.Lifetime(child.ID)
	check(t, err)
	for e, err := range k.Events(EventRange{Image: child.ID, Unfinished: true}) {
		check(t, err)
		if e.Name() != "pause" {
			continue
		}
		got, byTick, err := k.MomentAt(child.ID, (e.Time()+killed)/2)
		if got != child.End || byTick || err != nil {
			t.Errorf("got %v (by tick: %v, error: %v), not %v", got, byTick, err, child.End)
		}
		return
	}
	t.Error("the call is not listed")
}

func TestReplayPassesOverUnknownChunks(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/times.c"))
	dir := filepath.Join(t.TempDir(), "later")
	check(t, tracetest.Rewrite(k.Path(), dir, func(_ ImageID, r trace.Record) trace.Record { return r.Add(200, 1, []byte("new")) }))
	k.Recording = openRecording(t, dir)
	inBothModes(t, k.verify)
}

func TestVersion1HasEstimatedTimes(t *testing.T) {
	r := openRecording(t, fixture.Path("recordings/version1.ttd"))
	var last time.Duration
	for e, err := range r.Events(EventRange{}) {
		check(t, err)
		ended := e.Time() + e.Duration()
		if ended <= last || ended > r.Info().Duration {
			t.Errorf("event %d ends at %v, after one at %v, in a run of %v", e.Position.Event, ended, last, r.Info().Duration)
		}
		last = ended
	}
}

func TestAClockWithABadPointerFails(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/clock_fault.c"))
	k.verify(t, ReplayOptions{})
	if calls := k.calls(t, "clock_gettime"); len(calls) != 2 {
		t.Errorf("%d calls are logged, not 2", len(calls))
	}
}
