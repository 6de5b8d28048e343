package trace

import (
	"math"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	copyRecords = 4 << 20
	copyBatch   = 4096
)

// writeCopyLoop logs what dd does with small blocks, in batches as the fast path gives them.
func writeCopyLoop(b *testing.B) (dir string, size int64) {
	w, dir := create(b, 0)
	s := w.NewStream(ImageInfo{ID: 1})
	s.Append(record(Start, 1))
	var batch []byte
	for range copyBatch / 2 {
		read := NewRecord(nil, Head{Kind: Syscall, Flags: Simple, Result: 64}).Add(Write, 0x5000, make([]byte, 64))
		write := NewRecord(nil, Head{Kind: Syscall, Flags: Simple, Number: 1, Result: 64}).
			Add(Note, 0x5000, make([]byte, 64)).AddSent(base.Span{Addr: 0x5000, Len: 64})
		batch = append(append(batch, read...), write...)
	}
	for n := base.EventNumber(2); n < copyRecords; size += int64(len(batch)) {
		for rest := batch; len(rest) > 0; n++ {
			r := First(rest)
			r.setClock(n, base.Tick(7*n))
			rest = rest[len(r):]
		}
		s.Append(batch)
	}
	check(w.Close(0))
	return dir, size
}

func BenchmarkWrite(b *testing.B) {
	for b.Loop() {
		dir, size := writeCopyLoop(b)
		b.SetBytes(size)
		b.ReportMetric(float64(open(b, dir).Size()), "bytes-on-disk")
	}
}

func BenchmarkRead(b *testing.B) {
	dir, size := writeCopyLoop(b)
	b.SetBytes(size)
	for b.Loop() {
		c := open(b, dir).Cursor(1, 0)
		for rest, err := c.Rest(); err == nil; rest, err = c.Rest() {
			c.Skip(len(rest))
		}
	}
}

func BenchmarkNewStream(b *testing.B) {
	w, _ := create(b, 0)
	var id base.ImageID
	for b.Loop() {
		id++
		w.NewStream(ImageInfo{ID: id, Program: "/bin/sh", Command: []string{"sh", "-c", "true"}})
	}
}

func BenchmarkStoreFile(b *testing.B) {
	const size = 30 << 20
	f := tempFile(b, noise(1, size))
	b.SetBytes(size)
	for b.Loop() {
		w, _ := create(b, 0)
		must(w.StoreFile(f, 0, math.MaxUint64))
		b.StopTimer()
		w.Discard()
		b.StartTimer()
	}
}
