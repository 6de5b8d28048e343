package engine_test

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/engine/internal/trace/tracetest"
	"github.com/ttd/ttd/engine/internal/x86"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestSavedStateDependsOnlyOnTheRegisters(t *testing.T) {
	program := fixture.Build(t, "engine/xsave.c")
	for cpu, mxcsrMask := range map[string]uint32{"native": x86.CPU{}.SaveArea().MXCSRMask, "x86-64-v3": 0xffff} {
		t.Run(cpu, func(t *testing.T) {
			k := recordRun(t, RecordOptions{CPU: cpu}, 0, program, fmt.Sprint(mxcsrMask))
			inBothModes(t, k.verify)
		})
	}
}

func TestSavedStateHasOnlyWhatTheProgramWasShown(t *testing.T) {
	const size, afterHeader = 4096, 576
	k := recordRun(t, RecordOptions{CPU: "x86-64-v2"}, 0, fixture.Build(t, "engine/saved_state.c"))
	fnstenv, fxsave, xsave := k.stdout[:size], k.stdout[size:2*size], k.stdout[2*size:]
	if pointers := slices.Concat(fnstenv[12:26], fxsave[6:24], xsave[6:24]); slices.Max(pointers) != 0 {
		t.Errorf("the last x87 instruction is given as %x", pointers)
	}
	if rest := slices.Compact(slices.Clone(xsave[afterHeader:])); !slices.Equal(rest, []byte{0xee}) {
		t.Errorf("xsave wrote components that were hidden: %x", rest)
	}
	inBothModes(t, k.verify)
}

func TestTheFastPathHidesWhatTheRecorderDoes(t *testing.T) {
	program, answers := fixture.Build(t, "engine/leaves.c"), map[string]bool{}
	for _, cpu := range []string{"", "x86-64-v2"} {
		fast, slow := recordRun(t, RecordOptions{CPU: cpu}, 0, program), recordRun(t, RecordOptions{CPU: cpu, Reference: true}, 0, program)
		if string(fast.stdout) != string(slow.stdout) {
			t.Errorf("with --cpu %q the fast path shows\n%s\nand the recorder\n%s", cpu, fast.stdout, slow.stdout)
		}
		answers[string(fast.stdout)] = true
		inBothModes(t, fast.verify)
		inBothModes(t, slow.verify)
	}
	if len(answers) != 2 {
		t.Error("--cpu hides nothing")
	}
}

func TestReplayTakesTheSaveAreaFromTheRecording(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/saved_state.c"))
	replayWith := func(change func(*x86.SaveArea)) error {
		dir := filepath.Join(t.TempDir(), "altered")
		check(t, tracetest.RewriteHeader(k.Path(), dir, func(h *trace.Header) { change(&h.SaveArea) }))
		return openRecording(t, dir).Verify(patient(t), io.Discard, io.Discard, ReplayOptions{})
	}
	if err := replayWith(func(a *x86.SaveArea) { a.Offsets[7] += 256 }); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), "lays out") {
		t.Errorf("with another layout: %v", err)
	}
	if err := replayWith(func(a *x86.SaveArea) { a.MXCSRMask ^= 1 << 17 }); !errors.Is(err, ErrDiverged) {
		t.Errorf("with another MXCSR_MASK, which the program writes out: %v", err)
	}
}

// The writer is a scatter if the processor has one, and otherwise the kernel, with a signal frame that does not fit.
func TestPartialStoresAreSeenByWatchesAndOrigin(t *testing.T) {
	source, variable, offset, before := "programs/signal_frame_overflow.c", "stack", Addr(4*4096+64), byte(0xee)
	if len(x86.Missing([]string{"avx512f"})) == 0 {
		source, variable, offset, before = "programs/signal_part_way.c", "pages", 4096-8, 5
	}
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, source))
	c := newCursor(t, k.Recording, 1, ReplayOptions{})
	word := Span{Addr: c.symbol(variable).Addr + offset, Len: 8}
	options := RunOptions{Probes: Probes{Watches: []Watch{{Span: word, Changes: true}}}, AfterWrite: true}
	if hit := c.run(options); hit.ByEvent || len(hit.New) == 0 || hit.New[0] != before {
		t.Fatalf("the first write is %+v", hit)
	}
	hit := c.run(options)
	if !hit.ByEvent || hit.Old[0] != before || !slices.Equal(hit.New, c.read(word)) {
		t.Fatalf("the second write is %+v", hit)
	}
	word.Len = 1
	if origin := c.origin(Place{Memory: word}); origin.Chain[0].At != hit.At || !strings.Contains(origin.Chain[0].Text, "SIGSEGV") {
		t.Errorf("the write is at %v, but the origin is\n%s", hit.At, chainText(origin))
	}
}

func TestStraightLineCodeIsReplayedInFewRuns(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 128+int(syscall.SIGILL), fixture.Build(t, "engine/straight_line.c"))
	runs := 0
	walk(t, k.Recording, func(m *replay.Machine) error {
		for ; !m.AtEnd(); runs++ {
			if _, err := m.Advance(replay.Goal{Position: m.Image().End}); err != nil {
				return err
			}
		}
		return nil
	})
	if runs > 100 {
		t.Errorf("100,000 instructions took %d runs", runs)
	}
	inBothModes(t, k.verify)
}

// A snapshot at a fault must be of the moment before the instruction, which a replay compares it with.
func TestSnapshotsAtFaults(t *testing.T) {
	for _, name := range []string{"signal_part_way.c", "signal_fault_address.c", "signal_frame_overflow.c", "signal_segv_context.c"} {
		t.Run(name, func(t *testing.T) {
			const onlyAtFaults = 1 << 30
			recordRun(t, RecordOptions{}.WithSnapshots(onlyAtFaults), 0, fixture.Build(t, "programs/"+name)).verify(t, ReplayOptions{})
		})
	}
}
