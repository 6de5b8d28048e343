package engine_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/engine/internal/trace"
	"github.com/ttd/ttd/testdata/fixture"
)

var remake = flag.Bool("remake", false, "record the newest file of testdata/recordings again; never do so once it is released")

// TestCommittedRecordings shows that recordings made by an earlier ttd, on another machine, still replay.
func TestCommittedRecordings(t *testing.T) {
	for version := 1; version <= trace.Version; version++ {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			name := fixture.Path(fmt.Sprint("recordings/version", version))
			if *remake && version == trace.Version {
				remakeRecording(t, name+".ttd", name+".txt")
			}
			checkCommitted(t, version, name+".ttd", name+".txt")
		})
	}
}

func checkCommitted(t *testing.T, version int, packed, printed string) {
	stdout, err := os.ReadFile(printed)
	check(t, err)
	k := &take{Recording: openRecording(t, packed), stdout: stdout}
	if info := k.Info(); info.Version != version || !info.Complete || info.Status != 7 || info.Processes != 2 {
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
	_, err = Record(patient(t), RecordOptions{Dir: dir, Command: []string{program}, Env: []string{}, Stdout: stdout, CPU: "x86-64-v2"}.WithSnapshots(2))
	check(t, err)
	// Trimming makes it start at a snapshot.
	c, trimmed := newCursor(t, openRecording(t, dir), 1, ReplayOptions{}), dir+"-trimmed"
	c.step(Forward, 1)
	check(t, c.Trim(c.ctx, c.at(), trimmed))
	check(t, os.RemoveAll(packed))
	check(t, openRecording(t, trimmed).Pack(packed, nil))
}
