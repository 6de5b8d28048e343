package engine_test

import (
	"bytes"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/tracee"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/testdata/fixture"
)

var rounds = flag.Uint64("rounds", 1, "multiplies the number of seeds that the engine's random tests try")

// state is what a program can see of itself before an instruction.
type state struct {
	Tick           Tick
	Regs           Registers
	Arena, Vectors uint32 // hashes
}

func newState(tick Tick, regs Registers, vectors []Vector, read func(Addr, []byte) (int, error), arena Addr) state {
	const trapFlag, resumeFlag = 1 << 8, 1 << 16
	regs.OrigRax, regs.Eflags = 0, regs.Eflags&^(trapFlag|resumeFlag)
	data := make([]byte, arenaSize)
	n, _ := read(arena, data) // it may not be mapped yet
	s := state{Tick: tick, Regs: regs, Arena: crc32.ChecksumIEEE(data[:n])}
	for _, v := range vectors {
		s.Vectors = crc32.Update(s.Vectors, crc32.IEEETable, v.Bytes)
	}
	return s
}

func (c *cursor) state(arena Addr) state {
	vectors, err := c.View().Vectors(c.View().Current().TID)
	check(c.t, err)
	return newState(c.at().Tick, c.regs(), vectors, c.View().ReadMemory, arena)
}

// classify applies the definition of a tick to an instruction, without the help of the engine's decoder.
func classify(code []byte) (ticks, repeats, calls bool) {
	const rex = 4
	op := code
	for op[0]>>4 == rex || bytes.IndexByte([]byte{0x2e, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3}, op[0]) >= 0 {
		op = op[1:]
	}
	prefixes := len(code) - len(op)
	switch b := op[0]; {
	case b>>4 == 7, b >= 0xe0 && b <= 0xe3, b == 0xeb:
		ticks = int(int8(op[1])) <= -prefixes-2
	case b == 0xe8, b == 0xe9:
		ticks = op[4] >= 0x80
	case b == 0x0f && op[1]>>4 == 8:
		ticks = op[5] >= 0x80
	case b == 0xff:
		ticks = op[1]>>3&7 == 2 || op[1]>>3&7 == 4
	default:
		ticks = b == 0xc2 || b == 0xc3
	}
	return ticks, op[0] >= 0xa4 && op[0] <= 0xaf, op[0] == 0x0f && op[1] == 5
}

// stepNatively returns the state before each instruction of a program, up to its call of exit_group.
func stepNatively(t *testing.T, program string, arena Addr) (states []state) {
	empty, err := os.Open(os.DevNull)
	check(t, err)
	defer empty.Close()
	done := make(chan error)
	tracee.Go(func() {
		const noRandomise = 0x40000
		_, _, _ = unix.RawSyscall(unix.SYS_PERSONALITY, noRandomise, 0, 0) // the caller notices a refusal
		done <- tracee.Catch(func() {
			thread, err := tracee.Start(tracee.Program{Path: program, Args: []string{program}, Files: []*os.File{empty}})
			tracee.Check(err)
			defer tracee.Kill(thread.ID)
			states = stepToExit(thread, arena)
		})
	})
	check(t, <-done)
	return states
}

func stepToExit(thread *tracee.Thread, arena Addr) (states []state) {
	mem := tracee.OpenMemory(thread.ID)
	defer mem.Close()
	var regs Registers
	thread.Regs(&regs)
	for tick := Tick(0); ; {
		states = append(states, newState(tick, regs, thread.XState().Registers(), mem.ReadMemory, arena))
		pc, number := regs.Rip, regs.Rax
		ticks, repeats, calls := classify(mem.Bytes(Span{Addr: Addr(pc), Len: 15}))
		if calls && number == unix.SYS_EXIT_GROUP {
			return states
		}
		for first := true; first || repeats && regs.Rip == pc; first = false {
			if stop := thread.Run(tracee.OneStep, 0); stop.Signal != unix.SIGTRAP {
				thread.Run(tracee.OneStep, stop.Signal) // into its handler
				ticks = false
			}
			thread.Regs(&regs)
		}
		if ticks {
			tick++
		} else if calls && number != unix.SYS_RT_SIGRETURN {
			regs.R11 &^= 1 << 8 // the copy of the flags shows that it is being stepped
			thread.SetRegs(&regs)
		}
	}
}

func arenaOf(t *testing.T, image Image, copied bool) Addr {
	addr := func(name string) Addr { return findSymbol(t, image.Program, 0, name).Addr }
	if copied {
		return copiedTo + addr("arena") - addr("payload")
	}
	return image.Start.PC + addr("arena") - addr("_start")
}

// compareWithNative checks recordings and replays of a program against the processor itself.
// The program's first instruction must replace its stack pointer.
func compareWithNative(t *testing.T, program string, seed uint64, copied bool) {
	k := recordRun(t, RecordOptions{Reference: seed%3 == 2}, 0, program)
	image := k.Images()[0]
	arena := arenaOf(t, image, copied)
	want := stepNatively(t, program, arena)
	if Addr(want[0].Regs.Rip) != image.Start.PC {
		t.Skip("the kernel does not let address randomisation be turned off")
	}
	want = want[1:]
	if last := want[len(want)-1]; image.End.Tick != last.Tick || image.End.PC != Addr(last.Regs.Rip) {
		t.Errorf("the recording ends at %v, and the native run at tick %d, pc %#x", image.End, last.Tick, last.Regs.Rip)
	}
	inBothModes(t, func(t *testing.T, options ReplayOptions) {
		c, random := newCursor(t, k.Recording, image.ID, options), rand.New(rand.NewPCG(seed, 2))
		expect := func(how string, i int) {
			t.Helper()
			if got := c.state(arena); got != want[i] {
				t.Fatalf("after %s to instruction %d, which follows the one at %#x:\n%x, not\n%x", how, i, want[max(i-1, 0)].Regs.Rip, got, want[i])
			}
		}
		// Steps run one-off blocks, and seeks run the translation proper.
		for i, stride := -1, 1; i+stride < len(want); i, stride = i+stride, 1+random.IntN(2)*random.IntN(12) {
			c.step(Forward, uint64(stride))
			expect("stepping", i+stride)
		}
		for _, reach := range []int{1, 8, 60, 400, int(image.End.Tick)} {
			c.seek(image.Start)
			for tick := Tick(1 + random.IntN(reach)); tick <= image.End.Tick; tick += Tick(1 + random.IntN(reach)) {
				c.seekTick(tick)
				i, _ := slices.BinarySearchFunc(want, tick, func(s state, tick Tick) int { return int(s.Tick) - int(tick) })
				expect("seeking", i)
			}
			c.seek(image.End)
			expect("running", len(want)-1)
		}
		// Conditions are tested in place, where some registers are not the program's.
		for range 4 {
			moment := want[random.IntN(len(want))]
			b := Breakpoint{Addr: Addr(moment.Regs.Rip)}
			for reg := range x86.NoReg {
				b.When = append(b.When, Comparison{Operand: Operand{Register: reg, Size: 8}, Relation: Equal, Constant: *moment.Regs.At(reg)})
			}
			c.seek(image.Start)
			c.run(RunOptions{Probes: Probes{Breakpoints: func([]Mapping) []Breakpoint { return []Breakpoint{b} }}})
			expect("a condition", slices.IndexFunc(want, func(s state) bool {
				s.Regs.Eflags, s.Regs.FSBase = moment.Regs.Eflags, moment.Regs.FSBase
				return s.Regs == moment.Regs
			}))
		}
	})
}

var placements = []struct {
	name, flag string
	copied     bool
}{{"fixed", "-static", false}, {"pie", "-static-pie", false}, {"copied", "-static", true}}

func buildGenerated(t *testing.T, seed uint64, flag string, style style) string {
	source := filepath.Join(t.TempDir(), "generated.s")
	check(t, os.WriteFile(source, []byte(generate(seed, style)), 0o600))
	return fixture.Build(t, source, "-nostdlib", flag)
}

func TestRandomCodeRunsAsItDoesNatively(t *testing.T) {
	for seed := range 12 * *rounds {
		place := placements[seed/4%3]
		t.Run(fmt.Sprint(place.name, seed), func(t *testing.T) {
			compareWithNative(t, buildGenerated(t, seed, place.flag, style{copied: place.copied, large: seed%2 == 1}), seed, place.copied)
		})
	}
}

// A signal's event has a hash of the registers, which a replay compares with those that it has at that position.
func TestSignalsFindRandomCodeInAnExactState(t *testing.T) {
	for seed := range 6 * *rounds {
		place := placements[seed%3]
		t.Run(fmt.Sprint(place.name, seed), func(t *testing.T) {
			program := buildGenerated(t, 200+seed, place.flag, style{copied: place.copied, large: seed%2 == 1, stormy: true})
			k := recordRun(t, RecordOptions{Reference: seed%6 == 4}, 0, program)
			if len(k.calls(t, "rt_sigreturn")) == 0 {
				t.Error("no signal came")
			}
			inBothModes(t, k.verify)
		})
	}
}

func TestCompiledCodeRunsAsItDoesNatively(t *testing.T) {
	for seed, flags := range [][]string{{"-O0", "-static"}, {"-O2", "-static-pie"}, {"-O3", "-march=native", "-static"}, {"-Os", "-static-pie"}} {
		t.Run(flags[0], func(t *testing.T) {
			compareWithNative(t, fixture.Build(t, "engine/compute.c", flags...), uint64(seed), false)
		})
	}
}
