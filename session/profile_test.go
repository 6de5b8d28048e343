package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

const chartColumns = 100

func (d driver) timeline() *Timeline {
	return must(d.Timeline(d.Context(), must(d.Where(d.Context())).Position.Image))
}

func (d driver) chart(from, to float64) (last Chart) {
	d.Helper()
	if err := d.NewProfile(d.timeline()).Chart(d.Context(), from, to, chartColumns, func(c Chart) { last = c }); err != nil {
		d.Fatal(err)
	}
	return last
}

func ownCalls(calls []Call) []Call {
	return slices.DeleteFunc(slices.Clone(calls), func(c Call) bool { return !c.Own || c.To-c.From < 5 })
}

func functionsOf(calls []Call) string {
	return strings.Join(convert(calls, func(c Call) string { return c.Function }), " ")
}

func TestScrubbing(t *testing.T) {
	d := debug(t, "ui/phases.c")
	d.part("the chart names what ran, and leaves the cursor", func(d driver) {
		before := d.State().Position
		chart := d.chart(0, 1)
		equal(d, "the lead", functionsOf(ownCalls(chart.Lead)), "scan convert scan")
		equal(d, "the second level", functionsOf(ownCalls(chart.Levels[1])), "parse convert report")
		equal(d, "the third, as a recursion counts once", functionsOf(ownCalls(chart.Levels[2])), "scan scan")
		equal(d, "library calls below own code", strings.Contains(functionsOf(chart.Levels[2]), "strtol"), true)
		equal(d, "the cursor", d.ask("where").At.Position, before.String())
		equal(d, "the end, zoomed", functionsOf(d.chart(0.9, 0.901).Lead), "scan")
	})
	d.part("a span leads to the first line of its call", func(d driver) {
		d.ask("break %s", d.location("add"))
		chart := d.chart(0, 1)
		seek := func(level, n int) int { return must(d.SeekCall(d.Context(), ownCalls(chart.Levels[level])[n])).Line }
		equal(d, "parse", seek(1, 0), d.line("parse"))
		d.prints("pass", "7")
		equal(d, "report", seek(1, 2), d.line("report"))
		d.prints("depth", "5")
		equal(d, "the second scan", seek(2, 1), d.line("scan"))
		d.prints("from", "2")
	})
	d.part("a coarse scrub lands on an own line", func(d driver) {
		timeline, convert := d.timeline(), ownCalls(d.chart(0, 1).Levels[1])[1]
		inLibrary := 0
		for column := convert.From + 1; column < convert.To-1; column++ {
			x := (float64(column) + 0.5) / chartColumns
			if must(d.SeekFraction(d.Context(), timeline, x)).Function != "convert" {
				inLibrary++
			}
			state := must(d.Scrub(d.Context(), timeline, x, 0.005))
			if landed := timeline.Fraction(state.Position); state.Function != "convert" || landed < x-0.005 || landed > x+0.005 {
				d.Fatalf("a scrub to %v ended at %v, in %s", x, landed, state.Function)
			}
			if previous := d.ask("reverse-stepi").At; previous.Line == state.Line {
				d.Fatalf("a scrub to %v ended in the middle of line %d", x, state.Line)
			}
		}
		equal(d, "some of those points are in the library", inLibrary > 0, true)
		exact := must(d.SeekFraction(d.Context(), timeline, 0.01)).Position
		equal(d, "with no own line near", must(d.Scrub(d.Context(), timeline, 0.01, 0.005)).Position, exact)
	})
	d.part("the axis has times and the sleep", func(d driver) {
		timeline := d.timeline()
		strip := must(timeline.Strip(d.Context(), 0, 1, chartColumns))
		n := slices.IndexFunc(strip.Waits, func(w Wait) bool { return w.Name == "clock_nanosleep" })
		if n < 0 || !slices.IsSorted(strip.Times) {
			d.Fatalf("waits %v at times %v", strip.Waits, strip.Times)
		}
		sleep := strip.Waits[n]
		equal(d, "the time that passes there", strip.Times[sleep.To+1]-strip.Times[sleep.From] >= 199*time.Millisecond, true)
		for x := 0.025; x < 1; x += 0.05 {
			estimate, at := timeline.Estimate(x), must(d.SeekFraction(d.Context(), timeline, x)).Position
			if estimate.Tick+1 < at.Tick || estimate.Tick > at.Tick+1 {
				d.Errorf("at %v the estimate is %+v and the moment %v", x, estimate, at)
			}
		}
	})
	t.Run("sampling that waits can be cancelled", func(t *testing.T) {
		d := open(t, d.path, d.source) // with the cursor not yet placed
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		err := d.NewProfile(must(d.Timeline(ctx, 1))).Chart(ctx, 0, 1, chartColumns, func(Chart) { time.AfterFunc(20*time.Millisecond, cancel) })
		equal(t, "cancelled", errors.Is(err, context.Canceled), true)
	})
}

func TestGoroutineLanes(t *testing.T) {
	d := debug(t, "ui/workers.go", "-gcflags=-N -l")
	chart := d.chart(0, 1)
	workers := slices.DeleteFunc(chart.Goroutines, func(g GoroutineLane) bool { return !g.Own || g.ID == 1 })
	// Lanes are in order of id, and the runtime gives each processor its own range of ids.
	start := func(g GoroutineLane) int {
		return slices.IndexFunc(g.Seen, func(p Position) bool { return p != Position{} })
	}
	slices.SortFunc(workers, func(a, b GoroutineLane) int { return start(a) - start(b) })
	equal(t, "the lanes", strings.Join(convert(workers, func(g GoroutineLane) string { return g.Function }), " "), "main.first main.second")
	spins := slices.DeleteFunc(ownCalls(chart.Levels[1]), func(c Call) bool { return c.Function != "main.spin" })
	state := must(d.SeekCall(t.Context(), spins[len(spins)-1]))
	equal(t, "the goroutine of the last call", state.Goroutine, workers[1].ID)
	d.prints("rounds", "6000000")
	equal(t, "a scrub", must(d.Scrub(t.Context(), d.timeline(), (float64(spins[0].From+spins[0].To)/2)/chartColumns, 0.01)).Function, "main.spin")
}
