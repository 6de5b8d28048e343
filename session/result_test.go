package session

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

// resembles compares a text with a pattern in which "…" matches anything.
func resembles(got, want string) bool {
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
}

func TestFinishGivesTheResult(t *testing.T) {
	stated := regexp.MustCompile(`(?m)\b(r_\w+)[(\[].*// => (.*?)( or nothing)?$`)
	for _, build := range [][]string{
		{"results.cc", "-O0"}, {"results.cc", "-O2", "-fno-ipa-pure-const"}, {"results.cc", "-O0", fixture.Clang},
		{"results.rs", "-Copt-level=0"}, {"results.rs", "-Copt-level=2"}, {"results.go"},
	} {
		t.Run(strings.Join(build, " "), func(t *testing.T) {
			source := "session/" + build[0]
			d := debug(t, source, build[1:]...)
			optimised := slices.Contains(build, "-O2") || slices.Contains(build, "-Copt-level=2")
			for _, m := range stated.FindAllStringSubmatch(string(must(os.ReadFile(fixture.Path(source)))), -1) {
				name, want, mayBeUnknown := m[1], m[2], m[3] != "" && optimised
				d.ask("break %s", name)
				d.ask("continue")
				d.ask("delete")
				_, got, _ := strings.Cut(d.ask("finish").Note, " returned ")
				if !resembles(got, want) && !(got == "" && mayBeUnknown) {
					t.Errorf("%s returned %s, want %s", name, got, want)
				}
			}
		})
	}
}

// The program claims to be of an older rustc, which would have passed one of these in another way.
func TestResultsThatOlderRustPassesOtherwiseAreLeftOut(t *testing.T) {
	const source = "session/results.rs"
	program := must(os.ReadFile(fixture.Build(t, source, "-Copt-level=0")))
	older := filepath.Join(t.TempDir(), "older")
	version := regexp.MustCompile(`rustc version 1\.\d\d\.`)
	equal(t, "writing it", os.WriteFile(older, version.ReplaceAll(program, []byte("rustc version 1.70.")), 0o755), nil)
	d := open(t, record(t, "", older), source)
	for _, c := range []struct{ function, want string }{{"r_huge", "1180591620717411303424"}, {"r_same", ""}} {
		d.ask("break %s", c.function)
		d.ask("continue")
		_, got, _ := strings.Cut(d.ask("finish").Note, " returned ")
		equal(t, c.function, got, c.want)
	}
}
