package engine_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

var remake = flag.Bool("remake", false, "record testdata/recordings/version1.ttd again, which defeats its purpose")

// TestCommittedRecording shows that a recording made by an earlier ttd, on another machine, still replays.
func TestCommittedRecording(t *testing.T) {
	packed, printed := fixture.Path("recordings/version1.ttd"), fixture.Path("recordings/version1.txt")
	if *remake {
		remakeRecording(t, packed, printed)
	}
	stdout, err := os.ReadFile(printed)
	check(t, err)
	k := &take{Recording: openRecording(t, packed), stdout: stdout}
	if info := k.Info(); info.Version != 1 || !info.Complete || info.Status != 7 || info.Processes != 2 {
		t.Fatalf("the recording is %+v", info)
	}
	again := filepath.Join(t.TempDir(), "again")
	check(t, k.Pack(again, nil))
	(&take{Recording: openRecording(t, again), stdout: stdout}).verify(t, ReplayOptions{})
	inBothModes(t, func(t *testing.T, options ReplayOptions) {
		k.verify(t, options)
		lines := strings.Fields(string(stdout))
		for id, want := range map[ImageID]string{2: lines[0], 1: lines[1]} {
			c := newCursor(t, k.Recording, id, options)
			c.seek(c.image.End)
			if got := fmt.Sprintf("%016x", c.word(c.symbol("witness").Addr)); got != want {
				t.Errorf("image %d ends with the witness %s, and printed %s", id, got, want)
			}
		}
	})
}

// remakeRecording records in /tmp with an empty environment, so that the file says nothing of where it was made.
func remakeRecording(t *testing.T, packed, printed string) {
	const program = "/tmp/ttd-tiny"
	check(t, os.Rename(fixture.Build(t, "recordings/tiny.c"), program))
	defer os.Remove(program)
	stdout, err := os.Create(printed)
	check(t, err)
	defer stdout.Close()
	dir := filepath.Join(t.TempDir(), "recording")
	t.Chdir("/tmp")
	_, err = Record(patient(t), RecordOptions{Dir: dir, Command: []string{program}, Env: []string{}, Stdout: stdout, CPU: "x86-64-v2"})
	check(t, err)
	check(t, os.RemoveAll(packed))
	check(t, openRecording(t, dir).Pack(packed, nil))
}
