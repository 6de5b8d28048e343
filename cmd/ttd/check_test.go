package main

import (
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestCheck(t *testing.T) {
	const stale = "ui/stale.c"
	u := newUser(t)
	u.ttd(0, "record", "-o", "stale", fixture.Build(t, stale))
	type site struct{ Line int }
	type finding struct {
		Kind        string
		Line, Count int
		Block       struct {
			Size  int
			Freed site
		}
	}
	want := finding{Kind: "use-after-free", Line: fixture.Line(t, stale, "stale"), Count: 1}
	want.Block.Size, want.Block.Freed.Line = 24, fixture.Line(t, stale, "free")
	found := jsonLines[finding](u, u.ttd(6, "check", "--json", "stale").out)
	u.equal("findings", len(found), 1)
	u.equal("the finding", found[0], want)
	u.contains(u.ttd(6, "check", "stale").out, "read of 8 bytes at offset 8 of a freed 24-byte block")

	u.ttd(0, "record", "-o", "sound", "sh", "-c", "ls -l /usr | sort | wc")
	u.equal("a pipeline's findings", u.ttd(0, "check", "sound").out, "")
	u.ttd(0, "record", "-o", "stripped", fixture.Build(t, stale, "-static", "-s"))
	u.contains(u.ttd(0, "check", "stripped").err, "no allocator that ttd knows")
}
