package session

import (
	"slices"
	"strings"
	"testing"
)

// stopsUntil repeats a step up to a marked line, and returns where it was before and after each.
func (d driver) stopsUntil(command, mark string) []replyAt {
	d.Helper()
	stops := []replyAt{d.ask("where").At}
	for stops[len(stops)-1].Line != d.line(mark) {
		if len(stops) > 100 {
			d.Fatalf("%s does not reach @%s: %+v", command, mark, stops)
		}
		stops = append(stops, d.ask("%s", command).At)
	}
	return stops
}

// retraces checks that a step back ends at each of some stops in turn, from the last.
func (d driver) retraces(command string, stops []replyAt) {
	d.Helper()
	for n, want := range slices.Backward(stops[:len(stops)-1]) {
		if got := d.ask("reverse-%s", command).At; got != want {
			d.Fatalf("back from %+v:\n got %+v\nwant %+v", stops[n+1], got, want)
		}
	}
}

// visits checks that all stops are in the program's source, and how many of them are on a marked line.
func (d driver) visits(stops []replyAt, mark string, want int) {
	d.Helper()
	count := 0
	for _, at := range stops {
		if !strings.HasSuffix(at.File, d.source) {
			d.Fatalf("a step ended at %+v", at)
		}
		if at.Line == d.line(mark) {
			count++
		}
	}
	equal(d, "stops at @"+mark, count, want)
}

func TestStepsBackFromAWildReturnAndOutOfInlinedCalls(t *testing.T) {
	d := debug(t, "session/astray.c")
	d.reach("first")
	stops := d.stopsUntil("step", "last")
	d.visits(stops, "call", 1)
	d.retraces("step", stops)
	for _, command := range []string{"reverse-step", "reverse-next"} {
		equal(d, "pc", d.ask("goto failure").At.PC, "0x1234")
		equal(d, command, d.ask("%s", command).At.Function, "spoil")
	}
}

func TestNextGoesThroughALoopOverAFunction(t *testing.T) {
	for _, flags := range []string{"-gcflags=-N -l", "-gcflags="} {
		d := debug(t, "session/loops.go", flags)
		d.reach("first")
		stops := d.stopsUntil("next", "last")
		d.visits(stops, "body", 2)
		d.visits(stops, "nested", 4)
		d.visits(stops, "yield", 0)
		d.retraces("next", stops)
	}
}

func TestGoThatCCalls(t *testing.T) {
	t.Setenv("CGO_ENABLED", "1")
	d := debug(t, "session/callback.go", "-gcflags=-N -l")
	d.part("steps", func(d driver) {
		d.reach("first")
		stops := d.stopsUntil("step", "back")
		d.visits(stops, "call", 1)
		d.retraces("step", stops)
		d.reach("deepest")
		d.visits(d.stopsUntil("next", "last"), "first", 0)
	})
	d.part("frames", func(d driver) {
		d.reach("deepest")
		var own []string
		for _, f := range d.ask("backtrace 100").Frames {
			if strings.HasSuffix(f.File, d.source) && !strings.HasPrefix(f.Function, "_cgo") {
				own = append(own, f.Function)
			}
		}
		equal(d, "frames", strings.Join(own, " "), "main.back relay main.back relay main.main")
		for range 30 {
			r := d.ask("finish")
			equal(d, "stop in "+r.At.Function, r.Stop, "done")
			if r.At.Function == "main.main" {
				return
			}
		}
		d.Error("finish does not reach main")
	})
}

func TestStepsPassThroughRustsLibrary(t *testing.T) {
	d := debug(t, "session/closures.rs", "--edition=2021")
	d.part("steps", func(d driver) {
		d.ask("goto main")
		d.ask("next")
		stops := d.stopsUntil("step", "last")
		d.visits(stops, "map", 3)
		d.visits(stops, "show", 2)
		d.visits(stops, "print", 2)
		d.retraces("step", stops)
	})
	d.part("a closure's line", func(d driver) {
		equal(d, "note", d.reach("map", "item.count * scale == 30").Note, "")
		d.prints("item.count", "3")
		equal(d, "note", d.reach("limit", "n == item.count").Note, "")
		d.prints("n", "7")
	})
}
