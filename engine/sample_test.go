package engine_test

import (
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestSamples(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "ui/phases.c"))
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	var samples []Sample
	for _, tenths := range []Tick{0, 5, 2, 2, 9, 10} {
		samples = append(samples, Sample{At: Position{Image: 1, Tick: c.image.End.Tick * tenths / 10}, ByTick: true})
	}

	t.Run("are the moments that seeks reach, and may be taken meanwhile", func(t *testing.T) {
		seen, done := make([][]string, len(samples)), make(chan error)
		go func() {
			done <- c.Sample(c.ctx, samples, func(n int, view View) { seen[n], _ = describeView(view) })
		}()
		var want [][]string
		for _, s := range samples {
			c.seekTick(s.At.Tick)
			want = append(want, snapshot(t, c.View()))
		}
		check(t, <-done)
		for n := range samples {
			same(t, "a sample", seen[n], want[n])
		}
		same(t, "the cursor", snapshot(t, c.View()), want[len(want)-1])
	})
	t.Run("with ample slack are only checkpoints", func(t *testing.T) {
		const slack = 1 << 30
		var seen []int
		asked := []Sample{{At: Position{Image: 1, Tick: 1}, ByTick: true, Slack: slack}, {At: Position{Image: 1, Tick: 4 * slack}, ByTick: true, Slack: slack}}
		asked = append(asked, Sample{At: asked[1].At, ByTick: true, Slack: slack, Needed: true})
		check(t, c.Sample(c.ctx, asked, func(n int, _ View) { seen = append(seen, n) }))
		same(t, "the samples that have one near or are needed", seen, []int{0, 2})
	})
	t.Run("of no image fail", func(t *testing.T) {
		if c.Sample(c.ctx, []Sample{{At: Position{Image: 9}}}, func(int, View) {}) == nil {
			t.Error("there is no error")
		}
	})
}

func TestRunNearby(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "ui/phases.c"))
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	once := c.symbol("convert").Addr
	hit := c.run(RunOptions{Direction: Forward, Probes: Probes{Breakpoints: breakAt(once)}}).At
	for _, trial := range []struct {
		from, reach Tick
		found       bool
	}{{hit.Tick - 50, 100, true}, {hit.Tick + 50, 100, true}, {hit.Tick - 50, 20, false}, {hit.Tick + 50, 20, false}, {c.image.End.Tick, 20, false}} {
		c.seekTick(trial.from)
		want := c.at()
		if trial.found {
			want = hit
		}
		found, err := c.RunNearby(c.ctx, []Breakpoint{{Addr: once}}, trial.from-trial.reach, trial.from+trial.reach)
		if err != nil || found != trial.found || c.at() != want {
			t.Errorf("%+v: found %v at %v, not %v: %v", trial, found, c.at(), want, err)
		}
	}
}
