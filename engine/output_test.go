package engine_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestOutputOfManyProcessesKeepsItsOrder(t *testing.T) {
	k := recordRun(t, RecordOptions{}, 0, fixture.Build(t, "engine/chatter.c"))
	if lines := bytes.Count(k.stderr, []byte("\n")); lines != 4*600 {
		t.Errorf("%d lines on standard error", lines)
	}
	inBothModes(t, k.verify)
}

func TestOutputGoesOnWhenItsWriterIsKilled(t *testing.T) {
	var readers, writers [2]*os.File
	for i := range readers {
		var ends [2]int
		check(t, syscall.Pipe2(ends[:], syscall.O_CLOEXEC)) // those of os.Pipe do not block
		readers[i], writers[i] = os.NewFile(uintptr(ends[0]), "reader"), os.NewFile(uintptr(ends[1]), "writer")
		defer readers[i].Close()
	}
	printed := make(chan []byte)
	go func() {
		_, _ = readers[1].Read(make([]byte, 1)) // the writer has been killed
		all, _ := io.ReadAll(readers[0])
		printed <- all
	}()
	options := RecordOptions{
		Dir: filepath.Join(t.TempDir(), "recording"), Command: []string{fixture.Build(t, "engine/chatter.c"), "block"},
		Stdout: writers[0], Stderr: writers[1],
	}
	_, err := Record(patient(t), options)
	writers[0].Close()
	writers[1].Close()
	check(t, err)
	k := &take{Recording: openRecording(t, options.Dir), stdout: <-printed, stderr: []byte("!")}
	if !bytes.HasSuffix(k.stdout, []byte("xdone\n")) {
		t.Errorf("the output has %d bytes, and lacks its last line", len(k.stdout))
	}
	k.verify(t, ReplayOptions{})
}
