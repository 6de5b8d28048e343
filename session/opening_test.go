package session

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

const (
	printsSource, throwsSource = "session/prints.c", "session/throws.cc"
	panicsSource, suiteSource  = "session/panics.rs", "session/suite/suite_test.go"
)

// selects runs a command, after which the selected frame must be on a marked line.
func (d driver) selects(command, mark string) {
	d.Helper()
	d.ask("%s", command)
	f := d.State().Frame
	equal(d, command, fmt.Sprintf("%s:%d", filepath.Base(f.File), f.Line), d.location(mark))
}

func (d driver) failsAt(mark, reason string) {
	d.Helper()
	d.selects("goto failure", mark)
	if got := d.State().Reason(); !strings.Contains(got, reason) {
		d.Errorf("the reason at @%s: got %q, want %q in it", mark, got, reason)
	}
}

func (d driver) opensIn(function string) {
	d.Helper()
	equal(d, "the opening", must(d.SeekOpening(d.Context())).Frame.Function, function)
}

func TestOpeningAndPrintedInC(t *testing.T) {
	program := fixture.Build(t, printsSource, "-O0")
	open(t, record(t, "", "sh", "-c", "/bin/true; env "+program+"; exit 0"), printsSource).selects("goto main", "main")
	d := open(t, record(t, "", program), printsSource)
	d.opensIn("main")
	for _, row := range []string{"999", "3", "262"} { // the last is split between two writes
		d.selects(`printed "row `+row+` of many\n"`, "print")
		d.prints("row", row)
	}
	d.ask("goto start")
	for _, row := range []string{"1", "10", "11"} {
		d.selects("printed row 1", "print")
		d.prints("row", row)
	}
	d.selects("printed constant", "constant")
	d.selects("printed made 1", "made")
	d.refuses("printed row 1000", "is not in what the program wrote")
	d.refuses(`printed ""`, "usage")
	d.refuses("goto panic", "logged no panic")

	lines := must(d.Output(t.Context(), d.Processes()[0].Images[0].End, 2))
	must(d.SeekPrinted(t.Context(), lines[0]))
	d.prints("row", "998")

	d.ask("search name:write fd:2")
	equal(d, "a script's frame", d.State().Frame.Number, 0)
	d = d.followingSource()
	d.selects("search name:write fd:2", "constant")
	d.ask("goto end")
	d.selects("reverse-search name:write fd:2", "constant")
	d.ask("frame 0")
	d.selects(fmt.Sprint("thread ", d.State().TID), "constant")

	d.Session = must(Open(d.path, Options{Own: []string{"!prints.c"}}))
	defer d.Close()
	d.ask("search name:write fd:2")
	equal(t, "the frame with no own code", d.State().Frame.Number, 0)
}

func TestFailureThroughWrappers(t *testing.T) {
	const source = "session/failures.c"
	program := fixture.Build(t, source)
	d := open(t, record(t, "", "timeout", "60", "sh", "-c", program+" null; "+program+" assert || exit 1"), source)
	d.failsAt("assert", "SIGABRT: Assertion `")

	d = open(t, record(t, "", "sh", "-c", "/bin/false; /bin/true; exit 1"), source)
	equal(t, "a shell that went on", d.ask("goto failure").At.PID, int(d.Processes()[0].PID))
	d = open(t, record(t, "", "timeout", "60", "sh", "-c", "/bin/true; /bin/false || exit 3"), source)
	equal(t, "a plain status", d.ask("goto failure").At.PID, int(d.Processes()[3].PID))
}

func TestFailureAndPrintedInCPlusPlus(t *testing.T) {
	program := fixture.Build(t, throwsSource)
	open(t, record(t, "", program, "range"), throwsSource).failsAt("range", "std::out_of_range")
	open(t, record(t, "", program, "rethrow"), throwsSource).failsAt("rethrow", "refused 2")
	d := open(t, record(t, "", program), throwsSource)
	d.selects("printed row 1", "print")
	d.selects("printed beware", "direct")
}

func TestFailureAndPrintedInRust(t *testing.T) {
	program := fixture.Build(t, panicsSource)
	open(t, record(t, "", program, "unwrap"), panicsSource).failsAt("unwrap", "on a `None` value")
	open(t, record(t, "", program, "thread"), panicsSource).failsAt("thread", "worker 1")
	open(t, record(t, "", fixture.Build(t, panicsSource, "--test"), "--test-threads=1"), panicsSource).failsAt("test", "left == right")
	d := open(t, record(t, "", program), panicsSource)
	d.opensIn("panics::main")
	d.selects("printed row 1", "print")
	d.prints("row", "1")
	d.selects("printed open", "partial")
	d.selects("printed held 7", "buffered")

	// What was made before a recording begins can be followed only as far as its write.
	trimmed := filepath.Join(t.TempDir(), "trimmed")
	d.ask("next")
	if err := d.replayer.Trim(t.Context(), d.State().Position, trimmed); err != nil {
		t.Fatal(err)
	}
	d = open(t, trimmed, panicsSource)
	equal(t, "the opening with no main", must(d.SeekOpening(t.Context())).Stop, StopStart)
	d.refuses("goto main", "no start of main")
	equal(t, "text from before the start", d.ask("printed held 7").At.Position, d.ask("goto event %d", d.State().Position.Event).At.Position)
}

// goTests builds the suite as plain go test does, with no DWARF, and returns a function that records some of it.
func goTests(t *testing.T, flags ...string) func(pattern string, flags ...string) driver {
	program := filepath.Join(t.TempDir(), "suite.test")
	arguments := append([]string{"test", "-c", "-vet=off", "-ldflags=-s -w", "-o", program}, flags...)
	if text, err := exec.Command("go", append(arguments, fixture.Path(suiteSource))...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return func(pattern string, flags ...string) driver {
		return open(t, record(t, "", append([]string{program, "-test.run=" + pattern}, flags...)...), suiteSource)
	}
}

func TestGoTests(t *testing.T) {
	run := goTests(t)
	d := run("Passes")
	d.opensIn("command-line-arguments.TestPasses")
	d.reach("yield")
	d.walk("next", "print", "next", "flush", "reverse-next", "print")
	d.selects("printed held 7", "buffered")
	d.selects("printed direct 8", "print")

	d = run("Errors|Fatal")
	d.failsAt("error", "--- FAIL: TestErrors")
	d.selects("printed starting 9", "log")
	run("Errors", "-test.v").failsAt("error", "--- FAIL: TestErrors")
	run("Passes|Fatal").failsAt("fatal", "no use")

	// The limit runs from before the test starts, and has to outlast its way to the hang on a busy machine.
	d = run("Hangs", "-test.timeout=3s").followingSource()
	d.failsAt("hang", "test timed out")
	hung := d.State().Goroutine
	d.ask("goroutine 1")
	d.selects(fmt.Sprint("goroutine ", hung), "hang")

	d = run("Recovers")
	equal(t, "the offer", strings.HasSuffix(must(d.Recovered(t.Context())), "assignment to entry in nil map"), true)
	d.selects("goto panic", "recovered")
	d.failsAt("recovered", "recovered: panic: ")
}

func TestAFatalPanicIsNotCalledRecovered(t *testing.T) {
	d := debug(t, "explain/length.go")
	d.selects("goto panic", "use")
	equal(t, "the reason", strings.HasPrefix(d.State().Reason(), "panic: runtime error: "), true)
}

func TestGoRace(t *testing.T) {
	goTests(t, "-race")("Races").failsAt("race", "DATA RACE")
}
