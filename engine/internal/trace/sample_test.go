package trace

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/x86"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func record(kind Kind, event base.EventNumber) Record {
	return NewRecord(nil, Head{Kind: kind, Event: event, Tick: base.Tick(3 * event), PC: 0x1000 + base.Addr(event), TID: 100})
}

func create(t testing.TB, maxSize uint64) (*Writer, string) {
	dir := filepath.Join(t.TempDir(), "recording")
	w := must(Create(dir, sampleHeader, maxSize))
	t.Cleanup(func() { w.Close(0) })
	return w, dir
}

func open(t testing.TB, path string) *Reader {
	t.Helper()
	r, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

// abandon leaves what a killed recorder would: what has been handed to the background, and no more.
func abandon(w *Writer) {
	w.closed = true
	w.spool.close()
}

func tempFile(t testing.TB, data []byte) *os.File {
	f := must(os.Create(filepath.Join(t.TempDir(), "file")))
	t.Cleanup(func() { f.Close() })
	must(f.Write(data))
	return f
}

var sampleHeader = Header{
	Command: []string{"prog", "", "not \xff text"}, Dir: "/home/é", Started: time.Unix(1e9, 5), CPU: "x86-64-v3", Model: "A CPU",
	Features: []string{"avx2"}, Chaos: true, Seed: 1 << 63, Checksum: true, Reserved: []base.Span{{Addr: 0x70000000, Len: 1 << 20}},
}

type logged struct {
	image  base.ImageID
	record Record
}

// fill writes three interleaved images: the first forks the second, which execs the third.
func fill(t testing.TB, w *Writer, events, dataSize int) (log []logged) {
	random := rand.New(rand.NewPCG(1, 2))
	streams := map[base.ImageID]*Stream{}
	var n base.EventNumber
	next := func(kind Kind) Record {
		n += 1 + base.EventNumber(random.IntN(2))
		return record(kind, n)
	}
	add := func(image base.ImageID, r Record) {
		streams[image].Append(r)
		log = append(log, logged{image, r})
	}
	start := func(info ImageInfo) {
		streams[info.ID] = w.NewStream(info)
		add(info.ID, next(Start).AddRegisters(&x86.Regs{Rip: 0x1000}))
	}
	run := func(images ...base.ImageID) {
		for range events / 2 {
			r := next(Syscall).Add(Write, 0x2000, noise(byte(n), random.IntN(dataSize)))
			if random.IntN(8) == 0 {
				r = r.AddSent(base.Span{Addr: 0x3000, Len: 9}).Add(Output, 1, fmt.Append(nil, n))
			}
			add(images[random.IntN(len(images))], r)
			if random.IntN(events/4) == 0 {
				w.Flush()
			}
		}
	}
	blob := must(w.StoreWhole(tempFile(t, append(noise(1, 5000), make([]byte, 9000)...)), "/bin/prog"))
	start(ImageInfo{ID: 1, PID: 100, Program: "/bin/prog", Command: []string{"prog"}})
	add(1, next(Syscall).AddMapping(MapOp{MapFields{Action: Map, Span: base.Span{Addr: 0x1000, Len: 0x4000}, Blob: blob}, "/bin/prog"}))
	add(1, next(Syscall).AddChild(Child{TID: 101, PID: 100}).AddChild(Child{TID: 102, PID: 102}))
	add(1, next(Progress))
	add(1, next(Syscall).AddChild(Child{TID: 200, PID: 200, Image: 2}))
	start(ImageInfo{ID: 2, Parent: 1, PID: 200, Forked: true, ParentEvent: n})
	run(1, 2)
	add(2, next(Exec))
	streams[2].End(0, false)
	start(ImageInfo{ID: 3, Parent: 2, PID: 200, ParentEvent: n})
	run(1, 3)
	w.Warn("a warning")
	for _, image := range []base.ImageID{3, 1} {
		add(image, next(Exit))
		streams[image].End(7<<8, true)
	}
	return log
}

func sample(t testing.TB, events, dataSize int) (dir string, log []logged) {
	w, dir := create(t, 0)
	log = fill(t, w, events, dataSize)
	check(w.Close(7))
	return dir, log
}

func collect(r *Reader, image base.ImageID, from base.EventNumber, reverse bool) (log []logged, err error) {
	for item, err := range r.Records(image, from, reverse) {
		if err != nil {
			return log, err
		}
		log = append(log, logged{item.Image.ID, item.Record})
	}
	return log, nil
}

func sameRecord(a, b logged) bool { return a.image == b.image && bytes.Equal(a.record, b.record) }

func only(log []logged, keep func(logged) bool) (kept []logged) {
	for _, l := range log {
		if keep(l) {
			kept = append(kept, l)
		}
	}
	return kept
}

func ofImage(log []logged, image base.ImageID) []logged {
	return only(log, func(l logged) bool { return image == 0 || l.image == image })
}

type outputRef struct {
	image base.ImageID
	event base.EventNumber
}

func outputsOf(log []logged) (refs []outputRef) {
	for _, l := range log {
		if _, ok := l.record.Find(Output); ok {
			refs = append(refs, outputRef{l.image, l.record.Event()})
		}
	}
	return refs
}

func outputs(r *Reader) (refs []outputRef) {
	for item, err := range r.Outputs() {
		refs = append(refs, outputRef{must(item, err).Image.ID, item.Record.Event()})
	}
	return refs
}
