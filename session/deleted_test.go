package session

import (
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestAProgramThatHasNoNameKeepsItsSymbols(t *testing.T) {
	t.Parallel()
	const source = "session/fibers.c"
	d := open(t, record(t, "", "sh", "-c", `exec 5<"$0"; rm "$0"; exec /proc/self/fd/5`, fixture.Build(t, source)), source)
	equal(t, "function", d.reach("first").At.Function, "task")
}
