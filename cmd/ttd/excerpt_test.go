package main

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestTrimKeepsTheEnd(t *testing.T) {
	u := newUser(t)
	u.ttd(3, "record", "-o", "whole", "sh", "-c", "echo one; /bin/echo two; echo three; exit 3")
	second := jsonLines[struct{ Position string }](u, u.ttd(0, "events", "--json", "-q", "name:write two", "whole").out)[0].Position
	u.ttd(0, "query", "-e", "goto end", "-e", "bookmark last", "whole")
	u.ttd(0, "trim", "whole", "--from", second, "-o", "end")
	u.refused(1, "already exists", "trim", "whole", "--from", "50%", "-o", "end")
	u.refused(1, "no event", "trim", "whole", "--from", "event 999999", "-o", "nothing")
	u.ttd(2, "trim", "whole", "-o", "nothing")
	u.equal("a folder after a failure", u.exists("nothing"), false)
	u.ttd(0, "rm", "whole")
	u.equal("the output", u.ttd(0, "replay", "-a", "end").out, "two\nthree\n")
	u.equal("the status", *u.info("end").Status, 3)
	u.contains(u.ttd(0, "query", "-e", "bookmarks", "end").out, "last")
}

func TestSaveCopiesAFlightRecording(t *testing.T) {
	u := newUser(t)
	u.ttd(2, "record", "--last", "0s", "true")
	recorder := u.start("record", "--last", "100ms", "-o", "live", "sh", "-c", "echo first; while :; do echo again; sleep 0.02; done")
	recorder.out.await(u, "first")
	u.eventually(func() bool {
		u.check(os.RemoveAll(u.path("copy")))
		u.ttd(0, "save", "live", "-o", "copy")
		return strings.HasPrefix(u.ttd(4, "replay", "-a", "copy").out, "again\n")
	}, "the start is never dropped")
	u.refused(1, "already exists", "save", "live", "-o", "copy")
	recorder.signalGroup(syscall.SIGINT)
	recorder.wait(130)
	u.ttd(0, "replay", "-a", "live")
}
