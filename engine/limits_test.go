package engine_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestWatchesOfAnySize(t *testing.T) {
	const rounds, perRound = 2, 1024
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/churn.c"), "2")
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	heap := c.symbol("heap")
	for _, changes := range []bool{false, true} {
		probes := Probes{Watches: []Watch{{Span: heap, Changes: changes}}}
		c.seek(c.image.End)
		if _, count := c.scan(probes, 0); count != rounds*perRound {
			t.Errorf("changes %t: %d writes", changes, count)
		}
		last := heap.End() - 4096
		final := c.word(last)
		hit := c.run(RunOptions{Direction: Backward, Probes: probes})
		if earlier := c.word(last); hit.Cause != AtWrite || c.step(Forward, 1) != Done || earlier == final || c.word(last) != final {
			t.Errorf("changes %t: %v is not the last write", changes, hitText(hit))
		}
	}

	// The first instruction that writes at all is the same for a watch of the stack and of everything.
	c.seek(c.image.Start)
	first := c.run(RunOptions{Probes: Probes{Watches: []Watch{{Span: Span{Addr: Addr(c.regs().Rsp) - 4096, Len: 8192}}}}})
	for _, size := range []uint64{1 << 47, math.MaxUint64} {
		c.seek(c.image.Start)
		if hit := c.run(RunOptions{Probes: Probes{Watches: []Watch{{Span: Span{Len: size}}}}}); hit.At != first.At || hit.Cause != AtWrite {
			t.Errorf("a watch of %#x bytes finds %v, not %v", size, hitText(hit), hitText(first))
		}
	}
}

func TestScanGivesTheNearestFirst(t *testing.T) {
	const rounds, perRound, limit = 8, 1024, 5000
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/churn.c"), "8")
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	probes, here := Probes{Watches: []Watch{{Span: c.symbol("heap")}}}, c.image.End.Tick/4
	c.seekTick(here)
	distances := func(limit int) (ticks []Tick) {
		count, err := c.Scan(c.ctx, probes, limit, func(_ View, hit Hit) {
			ticks = append(ticks, max(hit.At.Tick, here)-min(hit.At.Tick, here))
		})
		check(t, err)
		if count != rounds*perRound {
			t.Fatalf("%d writes", count)
		}
		return ticks
	}
	some, all := distances(limit), distances(math.MaxInt)
	if early, late := slices.Max(some[:100]), slices.Min(some[limit/2:]); early >= late {
		t.Errorf("a write %d ticks away comes before one %d away", early, late)
	}
	slices.Sort(some)
	slices.Sort(all)
	same(t, "the distances", some, all[:limit])
}

func TestImpossibleProbesAreRefused(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/inputs.c"))
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	c.seekTick(50)
	at, input := c.at(), Span{Addr: c.symbol("input").Addr, Len: 1}
	when := func(comparison Comparison) Condition { return Condition{When: []Comparison{comparison}} }
	for _, test := range []struct {
		watch Watch
		want  string
	}{
		{Watch{Span: Span{Len: 1 << 47}, Changes: true}, "too large"},
		{Watch{Span: input, Condition: when(Comparison{Operand: Operand{Size: 3}})}, "comparison"},
		{Watch{Span: input, Condition: when(Comparison{Operand: Operand{Size: 8}, Relation: 9})}, "comparison"},
		{Watch{Span: input, Condition: when(Comparison{Operand: Operand{Size: 8, Register: 40}})}, "comparison"},
		{Watch{Span: input, Condition: when(Comparison{Operand: Operand{Size: 8, Register: NoRegister}})}, "comparison"},
	} {
		for _, direction := range []Direction{Forward, Backward} {
			_, err := c.Run(c.ctx, RunOptions{Direction: direction, Probes: Probes{Watches: []Watch{test.watch}}})
			if err == nil || !strings.Contains(err.Error(), test.want) || c.at() != at {
				t.Errorf("%+v gives %v, at %v", test.watch, err, c.at())
			}
			c.step(Forward, 1)
			c.seek(c.image.End)
			c.seek(at)
		}
	}
}
