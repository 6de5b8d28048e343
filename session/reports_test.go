package session

import (
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// piped is a command whose output goes through a pipe, as under a test runner, so that the log has only the start of each write.
func piped(command ...string) []string {
	return append([]string{"bash", "-c", `set -o pipefail; "$@" 2>&1 | cat`, "-"}, command...)
}

func (d driver) onlyEnds(reason string) {
	d.Helper()
	d.ask("goto failure")
	equal(d, "the reason", d.State().Reason(), reason)
}

func TestRustTestsThatAreMeantToPanic(t *testing.T) {
	const source = "session/libtest.rs"
	program := fixture.Build(t, source)
	for _, mode := range []string{"--color=always", "--show-output", "--nocapture"} {
		run := func(test string) driver {
			return open(t, record(t, "", program, "--test-threads=1", mode, test, "meant"), source)
		}
		for test, index := range map[string]string{"fails": "3", "spawns": "5"} {
			d := run(test)
			d.failsAt("pick", "the index is "+index)
			d.prints("index", index)
		}
		run("quotes").failsAt("quote", "it said")
		run("returns").onlyEnds("end: exit 101")
	}
	d := open(t, record(t, "", piped(program)...), source)
	d.failsAt("pick", "the index is 3")
	d.prints("index", "3")
	open(t, record(t, "", program), source).selects("printed picking 3", "print")
}

func TestGoTestsThatOverlap(t *testing.T) {
	run := goTests(t)
	for _, mode := range []string{"false", "true", "test2json"} {
		d := run("Overlap", "-test.v="+mode)
		d.selects("goto failure", "sooner")
		equal(t, "the reason", d.State().Reason(), "--- FAIL: TestOverlap/first: sooner")
	}
}

func TestAHandlerThatRaisesTheSignalAgain(t *testing.T) {
	const source = "session/reraise.c"
	program := fixture.Build(t, source)
	for _, way := range []string{"blocked", "nodefer"} {
		d := open(t, record(t, "", program, way), source)
		d.explains("crash", "SIGSEGV accessing 0x0?", "fault:failure", "null:origin")
		d.failsAt("fault", "SIGSEGV accessing 0x0")
	}
	open(t, record(t, "", program, "later"), source).failsAt("later", "SIGSEGV")
}

func TestASignalInCgo(t *testing.T) {
	const source = "session/cfault/main.go"
	fixture.Need(t, "cc")
	t.Setenv("CGO_ENABLED", "1")
	program := fixture.Build(t, source)
	d := open(t, record(t, "", program), source)
	d.explains("crash", "SIGSEGV accessing 0x0?", "fault:failure")
	d.failsAt("fault", "SIGSEGV accessing 0x0")
	d.explains("crash", "SIGSEGV accessing 0x0?", "fault:failure")
	open(t, record(t, "", program, "abort"), source).failsAt("abort", "SIGABRT")
}

func TestGoogleTest(t *testing.T) {
	const source = "session/googletest.cc"
	fixture.NeedFile(t, "/usr/include/gtest/gtest.h")
	program := fixture.Build(t, source)
	for _, command := range [][]string{{program}, piped(program, "--gtest_color=yes", "--gtest_death_test_style=threadsafe")} {
		d := open(t, record(t, "", command...), source)
		d.selects("goto failure", "first")
		equal(t, "the reason", d.State().Reason(), "test failed: Expected equality of these values: got Which is: 6 10")
		d.prints("got", "6")
		d.explains("exit", "", "first:failure", "add:computed")
	}
	open(t, record(t, "", program, "--gtest_filter=*Throws"), source).failsAt("throw", `"refused"`)
	d := open(t, record(t, "", program, "--gtest_filter=*Passes"), source)
	equal(t, "a death test that passes has failed", d.Session.Failed(), false)
	d.explains("none", "")
}

func TestCatch2(t *testing.T) {
	const source = "session/catch2.cc"
	fixture.NeedFile(t, "/usr/include/catch2/catch.hpp")
	program := fixture.Build(t, source)
	for _, command := range [][]string{{program, "fails"}, piped(program, "fails", "--success", "--use-colour=yes")} {
		d := open(t, record(t, "", command...), source)
		d.failsAt("first", "test failed: CHECK( got == 10 ) with expansion: 6 == 10")
		d.explains("exit", "", "first:failure", "set:origin")
	}
	open(t, record(t, "", program, "throws"), source).failsAt("throw", "refused")
	open(t, record(t, "", program, "crashes"), source).failsAt("fault", "SIGSEGV accessing 0x0")
	open(t, record(t, "", program, "may,throws"), source).onlyEnds("end: exit 1")
}

func TestASanitizerThatLetsTheProgramEndWell(t *testing.T) {
	d := debug(t, "session/undefined.c")
	d.explains("exit", "signed integer overflow?", "first:failure")
	d.failsAt("first", "signed integer overflow: 1073741824 * 4")
	open(t, record(t, "", "sh", "-c", "echo 'a.c:1:2: runtime error: quoted' >&2"), "").onlyEnds("end: exit 0")
}

func TestExplainingAddressSanitizer(t *testing.T) {
	const source = "explain/sanitized.c"
	program := fixture.Build(t, source)
	for _, c := range []struct{ way, cause, steps string }{
		{"use", "uses a block that was freed in main", "use:failure free:freed malloc:allocated"},
		{"copy", "uses a block that was freed in main", "copy:failure free:freed malloc:allocated"},
		{"twice", "freed twice, first in main", "twice:failure free:freed malloc:allocated"},
		{"past", "past the end of an 8-byte block", "past:failure malloc:allocated"},
		{"stack", "", "stack:failure index:store"},
	} {
		e := open(t, record(t, "", program, c.way), source).explains("exit", c.cause, strings.Fields(c.steps)...)
		if strings.Contains(e.Text(), "free comes by") || e.Facts[1].Role == "test" && e.Facts[1].Own.Line == e.Facts[0].Own.Line {
			t.Errorf("%s: it follows the shadow:\n%s", c.way, e.Text())
		}
	}
}
