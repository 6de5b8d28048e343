package engine_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
)

// patience turns a hang into a failure that names its test.
const patience = 2 * time.Minute

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// take is a recording, with what the program printed while it was made.
type take struct {
	*Recording
	stdout, stderr []byte
}

// recordRun records a command in an empty folder, and expects an exit status.
func recordRun(t *testing.T, options RecordOptions, status int, command ...string) *take {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(t.TempDir())
	create := func(name string) *os.File {
		f, err := os.Create(filepath.Join(dir, name))
		check(t, err)
		t.Cleanup(func() { f.Close() })
		return f
	}
	options.Dir, options.Command = filepath.Join(dir, "recording"), command
	options.Stdin, options.Stdout, options.Stderr = create("in"), create("out"), create("err")
	got, err := Record(patient(t), options)
	check(t, err)
	k := &take{Recording: openRecording(t, options.Dir)}
	k.stdout, _ = os.ReadFile(options.Stdout.Name())
	k.stderr, _ = os.ReadFile(options.Stderr.Name())
	if got != status {
		t.Fatalf("the program ended with status %d, not %d\n%s", got, status, k.stderr)
	}
	return k
}

func openRecording(t *testing.T, path string) *Recording {
	t.Helper()
	r, err := Open(path)
	check(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

// verify replays the whole recording, and compares the output.
func (k *take) verify(t *testing.T, options ReplayOptions) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	var warnings bytes.Buffer
	options.Warnings = log.New(&warnings, "", 0)
	check(t, k.Verify(patient(t), &stdout, &stderr, options))
	if warnings.Len() > 0 {
		t.Fatal(&warnings)
	}
	if !bytes.Equal(stdout.Bytes(), k.stdout) || !bytes.Equal(stderr.Bytes(), k.stderr) {
		t.Fatalf("the replay printed %q and %q, not %q and %q", &stdout, &stderr, k.stdout, k.stderr)
	}
}

// cursor is a Replayer whose failures end the test.
type cursor struct {
	*Replayer
	t     *testing.T
	ctx   context.Context
	image Image
}

// newCursor returns a cursor at the start of an image.
func newCursor(t *testing.T, r *Recording, id ImageID, options ReplayOptions) *cursor {
	t.Helper()
	image, ok := r.Image(id)
	if !ok {
		t.Fatalf("there is no image %d", id)
	}
	c := &cursor{r.Replay(options), t, patient(t), image}
	t.Cleanup(c.Close)
	c.seek(image.Start)
	return c
}

// inBothModes runs a test with the optimised and with the reference translation.
func inBothModes(t *testing.T, test func(*testing.T, ReplayOptions)) {
	t.Run("optimised", func(t *testing.T) { test(t, ReplayOptions{}) })
	t.Run("reference", func(t *testing.T) { test(t, ReplayOptions{Reference: true}) })
}

func (c *cursor) at() Position { return c.View().Position() }

func (c *cursor) seek(to Position) {
	c.t.Helper()
	if err := c.Seek(c.ctx, to); err != nil || c.at() != to {
		c.t.Fatalf("seek to %v: %v", to, err)
	}
}

func (c *cursor) seekTick(tick Tick) {
	c.t.Helper()
	check(c.t, c.SeekTick(c.ctx, c.image.ID, tick))
}

// step moves the current thread.
func (c *cursor) step(direction Direction, count uint64) Cause {
	c.t.Helper()
	cause, err := c.Step(c.ctx, direction, c.View().Current().TID, count)
	check(c.t, err)
	return cause
}

func (c *cursor) run(options RunOptions) Hit {
	c.t.Helper()
	hit, err := c.Run(c.ctx, options)
	check(c.t, err)
	return hit
}

func (c *cursor) regs() Registers {
	c.t.Helper()
	regs, err := c.View().Registers(c.View().Current().TID)
	check(c.t, err)
	return regs
}

func (c *cursor) read(span Span) []byte {
	c.t.Helper()
	data := make([]byte, span.Len)
	_, err := c.View().ReadMemory(span.Addr, data)
	check(c.t, err)
	return data
}

func (c *cursor) word(addr Addr) uint64 {
	c.t.Helper()
	return binary.LittleEndian.Uint64(c.read(Span{Addr: addr, Len: 8}))
}

// symbol finds one of the given names in the image's program, which must be mapped.
func (c *cursor) symbol(names ...string) Span {
	c.t.Helper()
	mappings := c.View().Mappings()
	first := slices.IndexFunc(mappings, func(m Mapping) bool { return filepath.Base(m.Name) == filepath.Base(c.image.Program) })
	if first < 0 {
		c.t.Fatalf("%s is not among the mappings %v", c.image.Program, mappings)
	}
	return findSymbol(c.t, mappings[first].Copy, mappings[first].Start, names...)
}

// findSymbol finds one of the given names in a program that is loaded at start.
func findSymbol(t *testing.T, program string, start Addr, names ...string) Span {
	t.Helper()
	f, err := elf.Open(program)
	check(t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	check(t, err)
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return slices.Contains(names, s.Name) })
	if i < 0 {
		t.Fatalf("%s has no symbol %v", program, names)
	}
	if f.Type != elf.ET_DYN {
		start = 0
	}
	return Span{Addr: start + Addr(symbols[i].Value), Len: symbols[i].Size}
}

// describeView gives all that a view shows, a line for each thread and each page that is not zero. Pages of zeros are
// left out because how far a stack has been extended is the replay's own business.
func describeView(view View) ([]string, error) {
	lines := []string{fmt.Sprint(view.Position(), view.Current())}
	for _, thread := range view.Threads() {
		regs, _ := view.Registers(thread.TID) // Vectors fails too if there is no such thread
		vectors, err := view.Vectors(thread.TID)
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Sprintf("thread %d: %x", thread.TID, regs))
		for _, v := range vectors {
			lines = append(lines, fmt.Sprintf("thread %d: %s %x", thread.TID, v.Name, v.Bytes))
		}
	}
	const page, largest = 4096, 32 << 20 // anything larger is a sparse reservation
	zeros := make([]byte, page)
	for _, m := range view.Mappings() {
		if !m.Write || m.End-m.Start > largest {
			continue
		}
		data := make([]byte, m.End-m.Start)
		if _, err := view.ReadMemory(m.Start, data); err != nil {
			return nil, err
		}
		for at := 0; at < len(data); at += page {
			if part := data[at : at+page]; !bytes.Equal(part, zeros) {
				lines = append(lines, fmt.Sprintf("page %#x: %08x", uint64(m.Start)+uint64(at), crc32.ChecksumIEEE(part)))
			}
		}
	}
	return lines, nil
}

func snapshot(t *testing.T, view View) []string {
	t.Helper()
	lines, err := describeView(view)
	check(t, err)
	return lines
}

// same ends the test at the first difference between two lists.
func same[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("%s: item %d of %d is\n%+v, not\n%+v", what, i, len(want), got[i], want[i])
		}
	}
	if len(got) > len(want) {
		t.Fatalf("%s: %d items, not %d; the first extra is %+v", what, len(got), len(want), got[len(want)])
	} else if len(got) < len(want) {
		t.Fatalf("%s: %d items, not %d; the first missing is %+v", what, len(got), len(want), want[len(got)])
	}
}
