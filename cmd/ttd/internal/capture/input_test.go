package capture

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

func TestPipeIsRepeatedHoweverMuchEachRunReads(t *testing.T) {
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	go func() {
		defer writer.Close()
		_, _ = writer.Write(data)
	}()
	in, err := repeatInput(reader, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, limit := range []int{0, 10, 300_000, 1, 2 * len(data), 2 * len(data)} {
		stdin, done, err := in.open()
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(io.LimitReader(stdin, int64(limit)))
		if err != nil || !bytes.Equal(got, data[:min(limit, len(data))]) {
			t.Errorf("a run that wanted %d bytes got %d wrong ones, and %v", limit, len(got), err)
		}
		if err := done(); err != nil {
			t.Error(err)
		}
	}
}
