package app

import (
	"testing"

	"github.com/ttd/ttd/testdata/fixture"
)

func TestSearchingData(t *testing.T) {
	d := drive(t, record(t, fixture.Build(t, "session/transfers.c"), t.TempDir()))
	d.press("5 z home").shows("cpuid ×", "!cpuid(")
	d.press("/").write("kind:instruction").shows("cpuid(", "!cpuid ×").press("esc")
	d.press("/").write("name:sendmgs").shows("No event matches.", "did you mean sendmsg?").press("esc")
	d.press("/").write("name:sendfile|pwritev by-vector").shows("1 match; not searched: what sendfile").press("esc")

	here := d.press("/").enter("name:write plain").position()
	d.press("D").shows("write, event", "4,000 bytes, match at 2,995", `..Plain\r\n`, `\e[2J..`)
	d.press("D").shows("/bb0 2e 2e 2e 50 6c 61 69 6e 0d 0a 1b 5b 32 4a 2e 2e  ...Plain...[2J..")
	if got := d.position(); got != here {
		t.Errorf("the cursor has moved from %v to %v", here, got)
	}
	d.press("z esc *").shows("/life:", "8 matches").press("z").shows("openat(", "sendfile(", "!sendmsg(")

	d.press("/").enter("name:pread64 far-away").press("D").shows("41,943,040 bytes", "far-a")
	d.press("home").shows("!far-a", "       0 2e 2e").press("end").shows("27ffff0 2e 2e")
}

func TestBlockedThreads(t *testing.T) {
	d := drive(t, record(t, fixture.Build(t, "session/blocked.c"), "abort"))
	d.press("2 2 2 z").shows(`reader\x1b[2J and  waits in read`, "sleeper waits in pause", `blocked: ending\x07`)
	d.press("5 end").shows("pause() = ?").press("k enter").heads("pause")
}
