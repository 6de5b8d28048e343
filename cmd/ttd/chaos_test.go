package main

import (
	"os"
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestChaosFindsNarrowRaces(t *testing.T) {
	const aborted, panicked = 134, 2
	u := newUser(t)
	for _, test := range []struct {
		source string
		status int
		bugs   []string
	}{
		{"races/races.c", aborted, []string{"refcount", "statistics", "rotation"}},
		{"races/races.go", panicked, []string{"copy_on_write", "replica_report"}},
	} {
		program, err := os.ReadFile(fixture.Build(t, test.source))
		u.check(err)
		u.write("races", string(program), 0o755)
		for _, bug := range test.bugs {
			u.ttd(test.status, "record", "--until-fail", "--seed", "0", "--max-runs", "100", "-o", bug, "./races", bug)
			u.ttd(0, "replay", "-a", bug)
		}
	}
}
