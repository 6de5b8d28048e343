package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/testdata/fixture"
)

func breakAt(addrs ...Addr) func([]Mapping) []Breakpoint {
	return func([]Mapping) (all []Breakpoint) {
		for i, addr := range addrs {
			all = append(all, Breakpoint{ID: i + 1, Addr: addr})
		}
		return all
	}
}

// wander makes random moves, and returns the state after each.
func (c *cursor) wander(r *Recording, random *rand.Rand, moves int) (states []sighting) {
	var events []Position
	for e, err := range r.Events(EventRange{Image: c.image.ID, From: c.image.Start.Event}) {
		check(c.t, err)
		events = append(events, e.Position)
	}
	pcs := []Addr{c.image.End.PC}
	direction := func() Direction { return pick(random, Forward, Backward) }
	for range moves {
		switch random.IntN(6) {
		case 0:
			c.seekTick(Tick(random.Uint64N(uint64(c.image.End.Tick) + 1)))
		case 1:
			c.seek(pick(random, events...))
		case 2, 3:
			_, err := c.Step(c.ctx, direction(), pick(random, c.View().Threads()...).TID, pick[uint64](random, 1, 1, 5, 400))
			check(c.t, err)
		case 4:
			c.run(RunOptions{Direction: direction(), Probes: Probes{Breakpoints: breakAt(pick(random, pcs...), pick(random, pcs...))}})
		case 5:
			stack := Span{Addr: Addr(c.regs().Rsp) - Addr(random.IntN(64)), Len: pick[uint64](random, 1, 8, 100)}
			c.run(RunOptions{Direction: direction(), Probes: Probes{Watches: []Watch{{Span: stack}}}, AfterWrite: random.IntN(2) == 0})
		}
		pcs, states = append(pcs, c.at().PC), append(states, sighting{c.at(), snapshot(c.t, c.View())})
	}
	return states
}

// sighting is a snapshot and its position.
type sighting struct {
	at    Position
	state []string
}

// compareWithPlainReplay checks sightings against one pass that only goes forwards.
func compareWithPlainReplay(t *testing.T, r *Recording, seen []sighting) {
	t.Helper()
	slices.SortStableFunc(seen, func(a, b sighting) int { return a.at.Compare(b.at) })
	var want [][]string
	walk(t, r, func(m *replay.Machine) error {
		for _, s := range seen {
			for goal := (replay.Goal{Position: s.at}); !m.Reached(goal); {
				if _, err := m.Advance(goal); err != nil {
					return err
				}
			}
			state, err := describeView(m)
			if err != nil {
				return err
			}
			want = append(want, state)
		}
		return nil
	})
	for i, s := range seen {
		same(t, fmt.Sprint("the state at ", s.at), s.state, want[i])
	}
}

func TestAnyWayThereGivesTheSameState(t *testing.T) {
	for _, test := range []struct {
		source string
		chaos  bool
		args   []string
	}{
		{"engine/arena.c", true, []string{"2000000"}},
		{"programs/thread_queue_order.c", true, nil},
		{"programs/signal_timer_loop.c", false, nil},
		{"programs/signal_nested_altstack.c", false, nil},
		{"programs/code_rewrite_in_place.c", false, nil},
		{"programs/single_memory.c", false, nil},
		{"programs/single_dlopen.c", false, nil},
		{"programs/single_iret.c", false, nil},
	} {
		t.Run(test.source, func(t *testing.T) {
			command := append([]string{fixture.Build(t, test.source)}, test.args...)
			for seed := range *rounds {
				options := RecordOptions{Chaos: test.chaos, Seed: seed}
				for range 2 { // the second time with snapshots
					k := recordRun(t, options, 0, command...)
					c := newCursor(t, k.Recording, 1, ReplayOptions{})
					compareWithPlainReplay(t, k.Recording, c.wander(k.Recording, rand.New(rand.NewPCG(seed, 4)), 20))
					c.Close()
					options = options.WithSnapshots(int(k.Info().Events)/16 + 1)
				}
			}
		})
	}
}

// stops returns all hits on the way to one end of the image.
func (c *cursor) stops(direction Direction, probes Probes) (hits []Hit) {
	for {
		hit := c.run(RunOptions{Direction: direction, Probes: probes, SkipWrite: len(hits) > 0 && hits[len(hits)-1].Cause == AtWrite})
		if hit.Cause == AtStart || hit.Cause == AtEnd {
			return hits
		}
		hits = append(hits, hit)
	}
}

// The run is long enough to have many checkpoints, so the searches are cut into stretches and shared among workers.
func TestBackwardsVisitsTheStopsOfForwards(t *testing.T) {
	k := recordRun(t, RecordOptions{Chaos: true, Seed: 1}, 0, fixture.Build(t, "engine/arena.c"), "4000000")
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	cell := func(n Addr) Span { return Span{Addr: arenaPages.Addr + 8*n, Len: 8} }
	generatedReturn := arenaPages.Addr + 4*4096 + 4
	lowByte := Operand{Register: NoRegister, InMemory: true, Offset: int64(cell(8).Addr), Size: 1}
	for name, probes := range map[string]Probes{
		"counted in the program": {
			Breakpoints: breakAt(c.symbol("work").Addr, c.symbol("on_fault").Addr, generatedReturn),
			Watches: []Watch{
				{ID: 10, Span: cell(8), Condition: Condition{When: []Comparison{{Operand: lowByte, Relation: Less, Constant: 4}}}},
				{ID: 11, Span: cell(5), Changes: true},
			},
		},
		"judged outside": {
			Signals: true, Accept: acceptSome,
			Watches: []Watch{{ID: 10, Span: Span{Addr: cell(512).Addr, Len: 2 * 4096}, Changes: true}, {ID: 11, Span: cell(6), Condition: Condition{Ask: true}}},
		},
	} {
		c.seek(c.image.Start)
		forwards := c.stops(Forward, probes)
		if len(forwards) < 15 {
			t.Fatalf("%s: only %d hits", name, len(forwards))
		}
		backwards := c.stops(Backward, probes)
		slices.Reverse(backwards)
		same(t, name+", backwards", hitText(backwards...), hitText(forwards...))
		c.seek(forwards[len(forwards)/2].At)
		scanned, _ := c.scan(probes, math.MaxInt)
		same(t, name+", scanned", hitText(scanned...), hitText(forwards...))
	}
}

func TestAStepBackFromACrashFindsItsCause(t *testing.T) {
	program := fixture.Build(t, "engine/crash.c")
	const nonCanonical = 0x4141414141414141
	for _, way := range []string{"wild_jump", "wild_call", "wild_return", "overflow"} {
		for _, target := range []Addr{0, 0x1234, findSymbol(t, program, 0, "witness").Addr, 0xffff_8000_0000_0000, nonCanonical} {
			if way == "overflow" && target != 0 {
				continue
			}
			t.Run(fmt.Sprintf("%s %#x", way, uint64(target)), func(t *testing.T) {
				k := recordRun(t, RecordOptions{}, 128+int(syscall.SIGSEGV), program, way, fmt.Sprint(uint64(target)))
				inBothModes(t, func(t *testing.T, options ReplayOptions) {
					k.verify(t, options)
					c := newCursor(t, k.Recording, 1, options)
					culprit := c.symbol(way).Addr
					// These two fault before the instruction has done anything.
					crash, before := target, culprit
					if way == "overflow" {
						crash = culprit
					} else if target == nonCanonical {
						crash, before = culprit, c.symbol("go_"+way).Addr
					}
					if hit := c.run(RunOptions{Direction: Forward, Probes: Probes{Signals: true}}); hit.Cause != AtSignal || hit.At.PC != crash {
						t.Fatalf("the run ends with %v, not a signal at %#x", hitText(hit), uint64(crash))
					}
					atCrash := snapshot(t, c.View())
					c.step(Backward, 1)
					if c.at().PC != before {
						t.Fatalf("a step back leads to %v, not to %#x", c.at(), uint64(before))
					}
					c.step(Forward, 1)
					same(t, "the state at the crash", snapshot(t, c.View()), atCrash)
					if hit := c.run(RunOptions{Direction: Backward, Probes: Probes{Breakpoints: breakAt(before)}}); hit.Cause != AtBreakpoint {
						t.Fatalf("a run back ends with %v", hitText(hit))
					}
					c.step(Forward, 1)
					same(t, "the state one step after the last hit", snapshot(t, c.View()), atCrash)
				})
			})
		}
	}
}

func TestARunBackOverlooksWhatIsBeforeItsTick(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/churn.c"), "6")
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	from := c.image.End.Tick / 2
	c.seekTick(from)
	options := RunOptions{Direction: Backward, Probes: Probes{Watches: []Watch{{Span: c.symbol("rounds")}}}}
	last := c.run(options).At
	for since, want := range map[Tick]Position{1: last, last.Tick: last, last.Tick + 1: c.image.Start, from + 1: c.image.Start} {
		c.seekTick(from)
		options.Since = since
		if got := c.run(options).At; got != want || last == c.image.Start {
			t.Errorf("since tick %d: got %v, want %v", since, got, want)
		}
	}
}

func TestCancellingLeavesTheCursorWhereItWas(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/churn.c"), "60")
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	c.seekTick(c.image.End.Tick / 2)
	before, rounds := snapshot(t, c.View()), c.symbol("rounds")

	// Searches are cancelled from inside, when they are well under way.
	var cancel context.CancelFunc
	cancelling := Probes{Watches: []Watch{{Span: rounds, Condition: Condition{Ask: true}}}, Accept: func(View, Hit) bool {
		cancel()
		return false
	}}
	run := func(direction Direction) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := c.Run(ctx, RunOptions{Direction: direction, Probes: cancelling})
			return err
		}
	}
	step := func(direction Direction) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := c.Step(&impatient{Context: ctx, left: 20}, direction, c.image.PID, 1<<40)
			return err
		}
	}
	for _, test := range []struct {
		name string
		move func(context.Context) error
	}{
		{"seek", func(ctx context.Context) error { return c.Seek(&impatient{Context: ctx}, c.image.End) }},
		{"seek back", func(ctx context.Context) error { return c.SeekTick(&impatient{Context: ctx}, 1, 12345) }},
		{"step", step(Forward)}, {"step back", step(Backward)}, {"run", run(Forward)}, {"run back", run(Backward)},
		{"scan", func(ctx context.Context) error {
			_, err := c.Scan(ctx, cancelling, 1, func(View, Hit) {})
			return err
		}},
	} {
		var ctx context.Context
		ctx, cancel = context.WithCancel(c.ctx)
		if err := test.move(ctx); !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: got %v", test.name, err)
		}
		cancel()
		same(t, "the state after a cancelled "+test.name, snapshot(t, c.View()), before)
	}

	// How long a seek takes depends on how far the index has got, so it is cancelled later and later until it arrives.
	for left := 0; ; left++ {
		err := c.SeekTick(&impatient{Context: c.ctx, left: left}, 1, c.image.End.Tick-12345)
		if err == nil && left > 1 {
			break
		}
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("a seek that was cancelled at its look number %d: got %v", left+1, err)
		}
		same(t, "the state after a cancelled seek", snapshot(t, c.View()), before)
	}
	c.seek(c.image.End)
	if c.word(rounds.Addr) != 60 {
		t.Fatalf("the replay ends after %d rounds", c.word(rounds.Addr))
	}
}

// impatient is a context that is cancelled once it has been asked a number of times.
type impatient struct {
	context.Context
	left int
}

func (c *impatient) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestPositionsThatDoNotExist(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/inputs.c"))
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	call := k.calls(t, "lseek")[0].Position
	c.seekTick(10)
	before := snapshot(t, c.View())
	for _, change := range []func(*Position){
		func(p *Position) { p.Image = 2 }, func(p *Position) { p.PC-- }, func(p *Position) { p.PC += 2 }, func(p *Position) { p.PC = 0 },
		func(p *Position) { p.Tick = 0 }, func(p *Position) { p.Tick += 1 << 40 }, func(p *Position) { p.Event-- }, func(p *Position) { p.Event++ },
		func(p *Position) { p.Event = 0 }, func(p *Position) { p.Event = 1 << 40 },
	} {
		p := call
		change(&p)
		if err := c.Seek(c.ctx, p); err == nil || errors.Is(err, ErrDiverged) || !strings.Contains(err.Error(), p.String()) && p.Image == 1 {
			t.Errorf("a seek to %v gives %v", p, err)
		}
		same(t, fmt.Sprint("the state after a seek to ", p), snapshot(t, c.View()), before)
	}
}

// Each image is opened with none of its relatives at hand, and again after them.
func TestEveryImageOfATree(t *testing.T) {
	for _, source := range []string{"programs/process_vfork_spawn.c", "programs/process_shared_pingpong.c"} {
		k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, source))
		roving, random := newCursor(t, k.Recording, 1, ReplayOptions{}), rand.New(rand.NewPCG(1, 6))
		for _, image := range k.Images() {
			roving.image = image
			roving.seek(image.End)
			seen := append([]sighting{{image.End, snapshot(t, roving.View())}}, roving.wander(k.Recording, random, 6)...)
			slices.SortStableFunc(seen, func(a, b sighting) int { return a.at.Compare(b.at) })
			alone := newCursor(t, k.Recording, image.ID, ReplayOptions{Reference: true})
			for _, s := range seen {
				alone.seek(s.at)
				same(t, fmt.Sprint(source, " at ", s.at), s.state, snapshot(t, alone.View()))
			}
			alone.Close()
		}
	}
}
