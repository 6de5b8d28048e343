package symbols_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ttd/ttd/symbols"
	"github.com/ttd/ttd/testdata/fixture"
)

// thread is a stopped thread of a live process.
type thread struct {
	Tid     int
	Integer symbols.Registers
	Low     [16]uint64 // of each xmm register
	memory  *os.File
}

func (t *thread) ID() int                               { return t.Tid }
func (t *thread) Registers() (symbols.Registers, error) { return t.Integer, nil }

func (t *thread) ReadMemory(address uint64, p []byte) (int, error) {
	return t.memory.ReadAt(p, int64(address))
}

func (t *thread) FloatRegisters() (r symbols.FloatRegisters, err error) {
	for i, low := range t.Low {
		binary.LittleEndian.PutUint64(r.XMM[i][:], low)
	}
	return r, nil
}

func mappingsOf(t testing.TB, pid int) (mappings []symbols.Mapping) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	check(t, err)
	for line := range strings.Lines(string(text)) {
		var m symbols.Mapping
		var unused string
		if n, _ := fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &m.Start, &m.End, &unused, &m.Offset, &unused, &unused, &m.Path); n == 7 && m.Path[0] == '/' {
			m.Copy = m.Path
			mappings = append(mappings, m)
		}
	}
	return mappings
}

// debuggee is a program that runs under gdb, which is both the means of stopping it and the oracle.
type debuggee struct {
	*symbols.Program
	t        testing.TB
	source   string
	cache    *symbols.Cache
	requests *json.Encoder
	answers  *json.Decoder
	mappings []symbols.Mapping
	threads  []symbols.Thread // the one that stopped is first; none once the program has ended
	stack    *symbols.Stack
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func launch(t testing.TB, source, program string, arguments ...string) *debuggee {
	t.Helper()
	requests, toGDB, err := os.Pipe()
	check(t, err)
	fromGDB, answers, err := os.Pipe()
	check(t, err)
	options := []string{"-nx", "-batch", "-iex", "set auto-load python-scripts off", "-x", fixture.Path("symbols/oracle.py"), "--args", program}
	gdb := exec.Command(fixture.Need(t, "gdb"), append(options, arguments...)...)
	// With a signal to preempt it, a Go program would reach its handler at any moment.
	gdb.Env = append(os.Environ(), "GODEBUG=asyncpreemptoff=1")
	gdb.ExtraFiles = []*os.File{requests, answers}
	check(t, gdb.Start())
	requests.Close()
	answers.Close()
	d := &debuggee{t: t, source: source, cache: symbols.NewCache(symbols.Options{}), requests: json.NewEncoder(toGDB), answers: json.NewDecoder(fromGDB)}
	t.Cleanup(func() {
		toGDB.Close() // gdb then ends the program, and itself
		_ = gdb.Wait()
		fromGDB.Close()
		if warnings := d.cache.Warnings(); len(warnings) > 0 {
			t.Errorf("warnings: %q", warnings)
		}
		d.cache.Close()
	})
	return d
}

// stopped builds a program and runs it to a marked line.
func stopped(t testing.TB, source, mark string, flags ...string) *debuggee {
	t.Helper()
	d := launch(t, source, fixture.Build(t, source, flags...))
	d.do("tbreak "+d.at(mark), "run")
	if len(d.threads) == 0 {
		t.Fatalf("%s ended without reaching %s", source, d.at(mark))
	}
	return d
}

func (d *debuggee) at(mark string) string {
	return fmt.Sprintf("%s:%d", filepath.Base(d.source), fixture.Line(d.t, d.source, mark))
}

func ask[T any](d *debuggee, request ...string) T {
	d.t.Helper()
	var answer struct {
		Result T
		Error  string
	}
	check(d.t, d.requests.Encode(request))
	check(d.t, d.answers.Decode(&answer))
	if answer.Error != "" {
		d.t.Fatalf("gdb: %s: %s", request, answer.Error)
	}
	return answer.Result
}

// do runs gdb commands, and takes a new view of the program.
func (d *debuggee) do(commands ...string) {
	d.t.Helper()
	for _, command := range commands {
		state := ask[struct {
			Pid     int
			Threads []*thread
		}](d, "run", command)
		d.threads = nil
		if state.Pid == 0 {
			continue
		}
		memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", state.Pid))
		check(d.t, err)
		d.t.Cleanup(func() { memory.Close() })
		for _, t := range state.Threads {
			t.memory = memory
			d.threads = append(d.threads, t)
		}
		d.mappings = mappingsOf(d.t, state.Pid)
		d.Program = d.cache.Program(d.mappings)
		d.stack = d.Stack(d.threads[0])
	}
}

func (d *debuggee) top() *symbols.Frame { return d.stack.Frame(0) }

func evaluate(f *symbols.Frame, text string) (*symbols.Value, error) {
	e, err := symbols.Parse(text)
	if err != nil {
		return nil, err
	}
	return f.Evaluate(e)
}

func mustEvaluate(t testing.TB, f *symbols.Frame, text string) *symbols.Value {
	t.Helper()
	v, err := evaluate(f, text)
	check(t, err)
	return v
}

// expect checks a table of "expression => text" lines. In the text "…" matches anything,
// and an error is written as "error: " and its message.
func expect(t *testing.T, f *symbols.Frame, table string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(table)) {
		expression, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		var got string
		if v, err := evaluate(f, expression); err != nil {
			got = "error: " + err.Error()
		} else {
			got = v.Text()
		}
		if !matches(got, want) {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
}

func matches(got, want string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
}

// expectStack checks the function names of a whole stack, joined by " < ".
func expectStack(t *testing.T, s *symbols.Stack, want string) {
	t.Helper()
	frames, note := s.Frames(1000)
	var functions []string
	for _, f := range frames {
		functions = append(functions, f.Function)
	}
	if got := strings.TrimSpace(strings.Join(functions, " < ") + " " + note); !matches(got, want) {
		t.Errorf("the stack is %s, want %s", got, want)
	}
}

// expectTree checks that each part of each variable has an expression that leads back to it.
func expectTree(t *testing.T, f *symbols.Frame, values []*symbols.Value, depth int) {
	t.Helper()
	for _, v := range values {
		if v.Expression != "" {
			if again, err := evaluate(f, v.Expression); err != nil && !strings.HasPrefix(v.Text(), "<") {
				t.Errorf("%s: %v", v.Expression, err)
			} else if err == nil && again.Text() != v.Text() {
				t.Errorf("%s is %s, but as a child it is %s", v.Expression, again.Text(), v.Text())
			}
		}
		if depth > 0 {
			expectTree(t, f, v.Children(0, 5), depth-1)
		}
	}
}
