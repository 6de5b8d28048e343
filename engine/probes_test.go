package engine_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/testdata/fixture"
)

// The pages of testdata/engine/arena.c.
var (
	arenaPages = Span{Addr: 0x5000_0000, Len: 5 * 4096}
	arenaViews = [2]Span{{Addr: 0x5000_2000, Len: 4096}, {Addr: 0x5000_3000, Len: 4096}}
)

// trial compares a cursor with a history, on random probes and moves.
type trial struct {
	*rand.Rand
	*history
	c       *cursor
	writers []int // the moments that write a few bytes of the span
}

func newTrial(c *cursor, h *history, seed uint64) *trial {
	tr := &trial{Rand: rand.New(rand.NewPCG(seed, 3)), history: h, c: c}
	for i, m := range h.moments[:len(h.moments)-1] {
		if slices.ContainsFunc(m.written, func(s Span) bool { return s.Overlaps(h.span) && s.Len < 4096 }) {
			tr.writers = append(tr.writers, i)
		}
	}
	return tr
}

// interesting returns the index of a moment, as often as not one next to a write or an event.
func (tr *trial) interesting() int {
	i := tr.IntN(len(tr.moments))
	switch tr.IntN(3) {
	case 0:
		i = pick(tr.Rand, tr.writers...)
	case 1:
		for i < len(tr.moments)-1 && !tr.moments[i].isEvent {
			i++
		}
	}
	return min(max(i+pick(tr.Rand, 0, 0, 1, -1), 0), len(tr.moments)-1)
}

// condition returns one that is on the edge of holding at a moment.
func (tr *trial) condition(m *moment, rarity int) (c Condition) {
	if tr.IntN(3*rarity) == 0 {
		c.Thread = m.tid
	}
	c.Ask = tr.IntN(6*rarity) == 0
	if tr.IntN(3*rarity) == 0 {
		c.If = tr.term(3)
	}
	for tr.IntN(rarity+1) == 0 && len(c.When) < 2 {
		o := pick(tr.Rand,
			Operand{Register: Register(tr.IntN(16))}, Operand{Register: Register(tr.IntN(5))}, Operand{Register: x86.RSP, InMemory: true},
			Operand{Register: NoRegister, InMemory: true, Offset: int64(tr.span.Addr) + tr.Int64N(128)},
			Operand{Register: NoRegister, InMemory: true, Offset: pick(tr.Rand, 8, int64(tr.span.Addr), int64(tr.span.Addr))})
		o.Size, o.Signed = 1<<tr.IntN(4), tr.IntN(2) == 0
		value, _ := tr.operand(m, o)
		c.When = append(c.When, Comparison{Operand: o, Relation: Relation(tr.IntN(6)), Constant: uint64(value)})
	}
	return c
}

func (tr *trial) probes() (probes Probes, text string) {
	probes = Probes{Signals: tr.IntN(2) == 0, Accept: acceptSome}
	rarity := pick(tr.Rand, 1, 2, 1000)
	var breakpoints []Breakpoint
	for id := range pick(tr.Rand, 0, 0, 1, 3, 40) {
		m := &tr.moments[tr.interesting()]
		breakpoints = append(breakpoints, Breakpoint{ID: id + 1, Addr: m.at.PC, Condition: tr.condition(m, rarity)})
	}
	if breakpoints != nil {
		probes.Breakpoints = func([]Mapping) []Breakpoint { return breakpoints }
	}
	for id := range pick(tr.Rand, 0, 1, 1, 1, 2, 4, 40) {
		i := pick(tr.Rand, tr.writers...)
		written := tr.moments[i].written
		near := written[slices.IndexFunc(written, tr.span.Overlaps)]
		size := pick[uint64](tr.Rand, 1, 2, 4, 8, 8, 3, 24, 100, 5000)
		span := Span{Addr: near.Addr - Addr(size) + Addr(tr.Uint64N(size+near.Len+1)), Len: size}.Intersect(tr.span)
		if span.Len > 0 {
			probes.Watches = append(probes.Watches, Watch{ID: 100 + id, Span: span, Changes: tr.IntN(3) == 0, Condition: tr.condition(&tr.moments[i+1], rarity)})
		}
	}
	return probes, fmt.Sprintf("signals %t, breakpoints %.700s, watches %.700s", probes.Signals, fmt.Sprint(breakpoints), fmt.Sprint(probes.Watches))
}

// expect checks that the cursor is at a position, and has the state that single-stepping found there.
func (tr *trial) expect(what string, at Position) {
	t, m := tr.c.t, &tr.moments[tr.index(tr.c.t, at)]
	t.Helper()
	memory := make([]byte, tr.span.Len)
	n, _ := tr.c.View().ReadMemory(tr.span.Addr, memory)
	switch {
	case tr.c.at() != at:
		t.Fatalf("%s: the cursor is at %v, not %v", what, tr.c.at(), at)
	case tr.c.View().Current().TID != m.tid || tr.c.regs() != m.regs:
		t.Fatalf("%s: at %v the registers are\n%x, not\n%x", what, at, tr.c.regs(), m.regs)
	case !bytes.Equal(memory[:n], m.memory):
		t.Fatalf("%s: at %v memory differs", what, at)
	}
}

// scan returns the visited hits in order, and the count of all.
func (c *cursor) scan(probes Probes, limit int) (hits []Hit, count uint64) {
	c.t.Helper()
	from := c.at()
	count, err := c.Scan(c.ctx, probes, limit, func(view View, hit Hit) {
		if at := view.Position(); at != cmp.Or(hit.After, hit.At) {
			c.t.Errorf("the view for %v is at %v", hitText(hit), at)
		}
		hits = append(hits, hit)
	})
	check(c.t, err)
	if c.at() != from {
		c.t.Fatalf("a scan moved the cursor from %v to %v", from, c.at())
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(a.At.Compare(b.At), a.After.Compare(b.After)) })
	return hits, count
}

func (tr *trial) tryScan(probes Probes, text string, all []Hit) {
	t, here := tr.c.t, tr.c.at()
	got, _ := tr.c.scan(probes, math.MaxInt)
	same(t, "a scan with "+text, hitText(got...), hitText(all...))

	limit := tr.IntN(5)
	got, count := tr.c.scan(probes, limit)
	if count != uint64(len(all)) {
		t.Fatalf("a scan with %s counts %d hits, not %d", text, count, len(all))
	}
	distances := func(hits []Hit) (ticks []Tick) {
		for _, hit := range hits {
			ticks = append(ticks, max(hit.At.Tick, here.Tick)-min(hit.At.Tick, here.Tick))
		}
		slices.Sort(ticks)
		return ticks
	}
	same(t, "the distances of the nearest hits of "+text, distances(got), distances(all)[:min(limit, len(all))])
	for _, line := range hitText(got...) {
		if !slices.Contains(hitText(all...), line) {
			t.Fatalf("a scan with %s makes up %s", text, line)
		}
	}
}

func (tr *trial) tryRun(probes Probes, text string, all []Hit) {
	here := tr.c.at()
	options := RunOptions{Direction: pick(tr.Rand, Forward, Backward), Probes: probes, AfterWrite: tr.IntN(2) == 0, SkipWrite: tr.IntN(2) == 0}
	want := Hit{Cause: AtEnd, At: tr.c.image.End}
	if options.Direction == Backward {
		want = Hit{Cause: AtStart, At: tr.c.image.Start}
	}
	for _, hit := range all {
		if order := hit.At.Compare(here); options.Direction == Backward && order < 0 {
			want = hit
		} else if options.Direction == Forward && (order > 0 || order == 0 && hit.Cause == AtWrite && !options.SkipWrite) {
			want = hit
			break
		}
	}
	what := fmt.Sprintf("a run from %v in direction %d (after %t, skip %t) with %s", here, options.Direction, options.AfterWrite, options.SkipWrite, text)
	same(tr.c.t, what, hitText(tr.c.run(options)), hitText(want))
	if want.Cause == AtWrite && options.Direction == Forward && options.AfterWrite {
		want.At = want.After
	}
	tr.expect(what, want.At)
}

func (tr *trial) tryStep() {
	t, here := tr.c.t, tr.index(tr.c.t, tr.c.at())
	tid := pick(tr.Rand, tr.c.View().Current(), pick(tr.Rand, tr.c.View().Threads()...)).TID
	var steps []int
	for i, m := range tr.moments {
		if m.tid == tid && m.isStep {
			steps = append(steps, i)
		}
	}
	direction, count := pick(tr.Rand, Forward, Backward), pick(tr.Rand, 1, 1, 1, 2, 7, 300)
	what := fmt.Sprintf("%d steps of thread %d from %v in direction %d", count, tid, tr.c.at(), direction)
	cause, err := tr.c.Step(tr.c.ctx, direction, tid, uint64(count))
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
	done, _ := slices.BinarySearch(steps, here)
	at, want := tr.c.at(), Done
	switch goal := done + int(direction)*count; {
	case goal >= len(steps):
		want = AtEnd
	case goal < 0:
		at, want = tr.moments[min(here, append(steps, here)[0])].at, AtStart
	default:
		at = tr.moments[steps[goal]].at
	}
	tr.expect(what, at)
	if cause != want {
		t.Fatalf("%s: the cause is %d, not %d", what, cause, want)
	}
}

func (tr *trial) trySeek() {
	i := tr.interesting()
	if tr.IntN(4) > 0 {
		tr.c.seek(tr.moments[i].at)
	} else {
		tr.c.seekTick(tr.moments[i].at.Tick)
		for i > 0 && tr.moments[i-1].at.Tick == tr.moments[i].at.Tick {
			i--
		}
	}
	tr.expect("a seek", tr.moments[i].at)
}

// tryAll makes random moves with a number of random sets of probes.
func (h *history) tryAll(t *testing.T, r *Recording, seed uint64, sets int) {
	h.fill(t, r)
	inBothModes(t, func(t *testing.T, options ReplayOptions) {
		seed += 1000
		tr := newTrial(newCursor(t, r, r.Images()[0].ID, options), h, seed)
		for range sets {
			probes, text := tr.probes()
			all := h.hits(probes)
			tr.trySeek()
			tr.tryScan(probes, text, all)
			tr.tryLog()
			for range 10 {
				run := func() { tr.tryRun(probes, text, all) }
				pick(tr.Rand, run, run, run, tr.tryStep, tr.tryStep, tr.trySeek)()
			}
		}
	})
}

// tryEdges scans testdata/engine/arena.c for what random probes seldom come upon.
func (h *history) tryEdges(t *testing.T, r *Recording) {
	page := func(n Addr, size uint64) Span { return Span{Addr: arenaPages.Addr + n*4096, Len: size} }
	returnSlot := Span{Addr: arenaPages.Addr + 15*8, Len: 8}
	justPushed := Comparison{Operand: Operand{Register: x86.RSP, Size: 8}, Relation: Equal, Constant: uint64(returnSlot.Addr)}
	tr := newTrial(newCursor(t, r, 1, ReplayOptions{}), h, 0)
	for name, watch := range map[string]Watch{
		"rsp after a call":       {Span: returnSlot, Condition: Condition{When: []Comparison{justPushed}}},
		"another process":        {Span: page(1, 16)},
		"the other view":         {Span: page(2, 8)},
		"code that is remapped":  {Span: page(4, 24), Changes: true},
		"half of a faulting rep": {Span: Span{Addr: arenaPages.End() - 4, Len: 4}},
		"everything":             {Span: arenaPages},
	} {
		probes := Probes{Watches: []Watch{watch}}
		if all := h.hits(probes); len(all) < 3 {
			t.Errorf("%s: only %d hits", name, len(all))
		} else {
			t.Run(name, func(t *testing.T) {
				tr.c.t = t
				tr.tryScan(probes, name, all)
			})
		}
	}
}

func TestEveryKindOfWriterAgainstSingleStepping(t *testing.T) {
	program := fixture.Build(t, "engine/arena.c")
	for seed := range 2 * *rounds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			k := recordRun(t, RecordOptions{Chaos: seed%2 == 1, Seed: seed}, 0, program, "3")
			h := &history{span: arenaPages, views: arenaViews}
			h.tryAll(t, k.Recording, seed, 4)
			h.tryEdges(t, k.Recording)
		})
	}
}

func TestRandomCodeAgainstSingleStepping(t *testing.T) {
	for seed := range 3 * *rounds {
		place := placements[seed%3]
		t.Run(fmt.Sprint(place.name, seed), func(t *testing.T) {
			program := buildGenerated(t, 100+seed, place.flag, style{copied: place.copied, large: seed%2 == 1})
			k := recordRun(t, RecordOptions{}, 0, program)
			h := &history{span: Span{Addr: arenaOf(t, k.Images()[0], place.copied), Len: arenaSize}}
			h.tryAll(t, k.Recording, seed, 8)
		})
	}
}
