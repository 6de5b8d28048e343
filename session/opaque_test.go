package session

import (
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestAnOpaqueTypeIsDefinedByItsLibrary(t *testing.T) {
	const source = "session/opaque.c"
	library := fixture.Build(t, source, "-DLIBRARY", "-shared", "-fPIC")
	d := debug(t, source, "-Wl,--no-as-needed", library)
	d.ask("run-to opaque.c:%d", fixture.Line(t, source, "opened"))
	equal(d, "a member", d.ask("print mine->coins").Value, "42")
	equal(d, "the whole", d.ask("print *mine").Value, "{owner = 1, coins = 42}")
}
