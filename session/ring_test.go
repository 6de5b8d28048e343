package session

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestOperationsOfIOUringAreEvents(t *testing.T) {
	program := fixture.Build(t, "session/ring.c")
	if native, err := exec.Command(program).Output(); err == nil && strings.HasPrefix(string(native), "witness") {
		t.Skip("io_uring is refused here")
	}
	d := open(t, record(t, "", program), "")
	found := d.find("far-in")
	equal(t, "the data", namesOf(found), "IORING_OP_WRITE IORING_OP_READV")
	equal(t, "a descriptor that was reused meanwhile", strings.Contains(found[1].Text, "<pipe:"), true)
	equal(t, "the refused", namesOf(d.find("EINVAL")), "IORING_OP_SPLICE IORING_OP_SPLICE io_uring_setup")
	equal(t, "the exit", namesOf(d.find("exit_group(0)")), "exit_group")
	d.ask("goto end")
	equal(t, "the last write", d.ask("last-write got[200]").At.Event, uint64(found[1].Number))

	recording := must(engine.Open(d.path))
	defer recording.Close()
	var output strings.Builder
	equal(t, "the replay", recording.Verify(t.Context(), &output, &output, engine.ReplayOptions{}), nil)
	equal(t, "the output", output.String(), "printed\n")
	equal(t, "the warnings", len(recording.Info().Warnings), 2)
}
