package syscalls_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/syscalls"
	"github.com/ttd/ttd/testdata/fixture"
)

var (
	seed = flag.Uint64("seed", 1, "chooses the differential test's lengths, and where its buffers go bad")
	only = flag.String("cases", "", "limits the differential test to the cases that match this expression")
)

func TestEveryRowHasACase(t *testing.T) {
	lines, excluded := readCases(t)
	covered, used := map[*syscalls.Row]bool{}, map[string]bool{}
	for _, l := range append(lines, refusedLines()...) {
		for _, c := range (trial{line: &l}).encode().calls {
			covered[syscalls.Lookup(c)] = true
		}
	}
	for _, row := range syscalls.AllRows() {
		i := slices.IndexFunc(excluded, func(pattern string) bool {
			matched, _ := path.Match(pattern, row.Label()) // a bad pattern is reported as unused
			return matched
		})
		if !covered[row] && i < 0 {
			t.Errorf("%s (%s) is neither covered nor excluded in cases.txt", row.Label(), row.Name)
		} else if !covered[row] {
			used[excluded[i]] = true
		}
	}
	for _, pattern := range excluded {
		if !used[pattern] {
			t.Errorf("%s excludes nothing", pattern)
		}
	}
}

// TestDifferential makes every call natively and recorded, with awkward arguments, and compares results and memory.
// The driver prints all that each call has changed, so a replay that prints the same has the same memory.
func TestDifferential(t *testing.T) {
	driver := fixture.Build(t, "differential/driver.c")
	lines, _ := readCases(t)
	wanted, random := regexp.MustCompile(*only), rand.New(rand.NewPCG(*seed, 0))
	var both, refused []*encoder
	for _, l := range append(lines, refusedLines()...) {
		for _, tr := range l.trials(random) {
			switch {
			case !wanted.MatchString(tr.String()):
			case l.refusal != 0:
				refused = append(refused, tr.encode())
			default:
				both = append(both, tr.encode())
			}
		}
	}
	all := slices.Concat(both, refused)
	t.Logf("%d trials", len(all))

	for name, args := range map[string][]string{"alone": nil, "threaded": {"threaded"}} {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), "work") // the same for each run, since getcwd shows it
			r := newRun(t, folder, both, driver, args)
			want := r.outcomes(r.native())
			for _, e := range refused {
				want = append(want, outcome{summary: summary([]int64{e.refusal}, 0, 0)})
			}
			for name, checksum := range map[string]bool{"fast path": false, "checksum": true} {
				t.Run(name, func(t *testing.T) {
					r := newRun(t, folder, all, driver, args)
					for i, got := range r.outcomes(r.recorded(checksum)) {
						if difference := got.differenceFrom(want[i]); difference != "" {
							t.Errorf("%v:\n%s", all[i].trial, difference)
						}
					}
				})
			}
		})
	}
}

// run is one run of the driver.
type run struct {
	t       *testing.T
	ctx     context.Context
	trials  []*encoder
	command []string
	output  *os.File
}

func newRun(t *testing.T, folder string, trials []*encoder, driver string, args []string) *run {
	const patience = 5 * time.Minute
	var script []byte
	for _, e := range trials {
		script = e.appendTo(script)
	}
	dir := t.TempDir()
	syscalls.Must(t, os.WriteFile(filepath.Join(dir, "script"), script, 0o600))
	output, err := os.Create(filepath.Join(dir, "output"))
	syscalls.Must(t, err)
	t.Cleanup(func() { output.Close() })
	syscalls.Must(t, os.RemoveAll(folder))
	syscalls.Must(t, os.Mkdir(folder, 0o700))
	t.Chdir(folder)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return &run{t, ctx, trials, append([]string{driver, filepath.Join(dir, "script")}, args...), output}
}

func (r *run) printed() []byte {
	printed, err := os.ReadFile(r.output.Name())
	syscalls.Must(r.t, err)
	return printed
}

func (r *run) native() []byte {
	driver := exec.CommandContext(r.ctx, r.command[0], r.command[1:]...)
	driver.Stdout, driver.Stderr = r.output, os.Stderr
	if err := driver.Run(); err != nil {
		r.t.Errorf("the native run: %v", err)
	}
	return r.printed()
}

// recorded also replays the recording.
func (r *run) recorded(checksum bool) []byte {
	dir := filepath.Join(r.t.TempDir(), "recording")
	status, err := engine.Record(r.ctx, engine.RecordOptions{Dir: dir, Command: r.command, Stdout: r.output, Checksum: checksum})
	if status != 0 || err != nil {
		r.t.Errorf("the recorded run: status %d, %v", status, err)
		return r.printed()
	}
	recording, err := engine.Open(dir)
	syscalls.Must(r.t, err)
	defer recording.Close()
	var replayed bytes.Buffer
	err = recording.Verify(r.ctx, &replayed, os.Stderr, engine.ReplayOptions{})
	if err != nil || !bytes.Equal(replayed.Bytes(), r.printed()) {
		done := min(len(reports(replayed.Bytes())), len(r.trials)-1)
		r.t.Errorf("the replay went wrong at %v: %v", r.trials[done].trial, err)
	}
	return r.printed()
}

// reports splits the driver's output into what it printed for each trial.
func reports(printed []byte) (all [][]byte) {
	for len(printed) > 0 {
		size := 8 * binary.LittleEndian.Uint64(printed)
		all, printed = append(all, printed[8:size]), printed[size:]
	}
	return all
}

// outcome is what must be the same in every run of a trial.
type outcome struct {
	summary string
	memory  []string
}

func summary(results []int64, handled, unread int64) string {
	var texts []string
	for _, result := range results {
		if result < 0 {
			texts = append(texts, syscalls.ErrnoName(result))
		} else {
			texts = append(texts, fmt.Sprint(result))
		}
	}
	return fmt.Sprintf("%s; signals handled %d, bytes unread %d", strings.Join(texts, ", "), handled, unread)
}

func (r *run) outcomes(printed []byte) (all []outcome) {
	for i, report := range reports(printed) {
		all = append(all, r.trials[i].outcome(report))
	}
	if len(all) < len(r.trials) {
		r.t.Fatalf("the driver ended at %v", r.trials[len(all)].trial)
	}
	return all
}

func (e *encoder) outcome(report []byte) outcome {
	numbers := make([]int64, len(e.calls)+2)
	size, _ := binary.Decode(report, binary.LittleEndian, numbers) // the driver always prints that many
	results := numbers[:len(e.calls)]
	for i := range results {
		if e.unsteady {
			results[i] = min(results[i], 0)
		}
	}
	o := outcome{summary: summary(results, numbers[len(results)], numbers[len(results)+1])}
	for block := range slices.Chunk(report[size:], 8+blockSize) {
		span, data := base.Span{Addr: base.Addr(binary.LittleEndian.Uint64(block)), Len: blockSize}, block[8:]
		if !e.varies {
			o.memory = append(o.memory, fmt.Sprintf("%#x: %x", span.Addr, data))
			continue
		}
		for _, output := range e.outputs {
			part := output.Intersect(span)
			if part.Len > 0 && bytes.Count(data[part.Addr-span.Addr:][:part.Len], []byte{poison}) < int(part.Len) {
				o.memory = slices.Compact(append(o.memory, fmt.Sprintf("something in the buffer at %#x", output.Addr)))
			}
		}
	}
	return o
}

func (o outcome) differenceFrom(native outcome) string {
	got, want := append([]string{o.summary}, o.memory...), append([]string{native.summary}, native.memory...)
	got, want = append(got, "no more changes"), append(want, "no more changes")
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Sprintf("recorded: %s\nnative:   %s", got[i], want[i])
		}
	}
	return ""
}
