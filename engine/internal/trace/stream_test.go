package trace

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
)

func TestDescription(t *testing.T) {
	dir, log := sample(t, 100, 50)
	r := open(t, dir)
	want := sampleHeader
	want.Version, want.ID = Version, r.Header().ID
	if !reflect.DeepEqual(r.Header(), want) || want.ID == (RecordingID{}) {
		t.Errorf("header %+v, want %+v", r.Header(), want)
	}
	if !r.Complete() || r.Status() != 7 || !slices.Equal(r.Warnings(), []string{"a warning"}) || r.Duration() <= 0 {
		t.Errorf("complete %v, status %d, warnings %q, duration %v", r.Complete(), r.Status(), r.Warnings(), r.Duration())
	}
	for _, image := range r.Images() {
		own := ofImage(log, image.ID)
		start := own[0].record.Position(image.ID)
		start.Event = own[1].record.Event()
		if image.Start != start || image.End != own[len(own)-1].record.Position(image.ID) || int(image.Records) != len(own) {
			t.Errorf("image %d: %+v", image.ID, image)
		}
	}
	first, second := r.Images()[0], r.Images()[1]
	if !slices.Equal(first.Threads, []base.TID{100, 101, 102}) || first.ProcessOf(101) != 100 || first.ProcessOf(102) != 102 ||
		first.Events != first.Records-1 || !first.Ended || first.Status.ExitStatus() != 7 || first.Next != 0 {
		t.Errorf("first image: %+v", first)
	}
	if second.Next != 3 || second.Ended || !second.Closed {
		t.Errorf("second image: %+v", second)
	}
}

func TestPrivateAndNeverOverwritten(t *testing.T) {
	dir, _ := sample(t, 10, 10)
	if _, err := Create(dir, Header{}, 0); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second Create: %v", err)
	}
	check(open(t, dir).SaveNote("marks", nil))
	check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	w, other := create(t, 0)
	w.Discard()
	if _, err := os.Stat(other); err == nil {
		t.Error("Discard left the directory")
	}
}

func TestRecordsFromAnywhere(t *testing.T) {
	dir, log := sample(t, 3000, 8000)
	r := open(t, dir)
	starts := []base.EventNumber{0, math.MaxUint64}
	for _, f := range r.forward() {
		starts = append(starts, f.first-1, f.first, (f.first+f.last)/2, f.last, f.last+1)
	}
	var group sync.WaitGroup
	for image := range base.ImageID(4) {
		group.Go(func() {
			for _, from := range starts {
				for _, reverse := range []bool{false, true} {
					want := only(ofImage(log, image), func(l logged) bool {
						return l.record.Event() == from || l.record.Event() < from == reverse
					})
					if reverse {
						slices.Reverse(want)
					}
					if got, err := collect(r, image, from, reverse); err != nil || !slices.EqualFunc(got, want, sameRecord) {
						t.Errorf("image %d from %d, reverse %v: %d records, want %d; %v", image, from, reverse, len(got), len(want), err)
					}
				}
			}
		})
	}
	group.Wait()
	if !slices.Equal(outputs(r), outputsOf(log)) {
		t.Error("the outputs differ")
	}
}

func TestCursor(t *testing.T) {
	dir, log := sample(t, 3000, 8000)
	r, log := open(t, dir), ofImage(log, 1)
	c := r.Cursor(1, 0)
	var skipped int
	for i, l := range log {
		saved, far := *c, r.Cursor(1, 0)
		c.Skip(len(l.record))
		for _, c := range []*Cursor{&saved, r.Cursor(1, l.record.Event())} {
			if !bytes.Equal(must(c.Peek()), l.record) || !bytes.HasPrefix(must(c.Rest()), l.record) {
				t.Fatalf("record %d differs", i)
			}
		}
		far.Skip(skipped)
		if !bytes.Equal(must(far.Peek()), l.record) {
			t.Fatalf("record %d differs after one long skip", i)
		}
		skipped += len(l.record)
	}
	if _, err := c.Peek(); err != io.EOF {
		t.Errorf("at the end: %v", err)
	}
	if _, err := r.Cursor(9, 0).Rest(); err == nil || err == io.EOF {
		t.Errorf("no such image: %v", err)
	}
}

func TestLargestRecordInABatch(t *testing.T) {
	w, dir := create(t, 0)
	large := record(Syscall, 2).Add(Write, 0x1000, noise(1, MaxRecord-HeadSize-ChunkHeadSize))
	batch := slices.Concat(record(Start, 1), large, record(Exit, 3))
	w.NewStream(ImageInfo{ID: 1}).Append(batch)
	check(w.Close(0))
	r := open(t, dir)
	got := must(collect(r, 1, 0, false))
	if len(got) != 3 || !bytes.Equal(got[1].record, large) || r.Images()[0].Start.Event != 2 {
		t.Errorf("%d records, start %v", len(got), r.Images()[0].Start)
	}
}

func TestWriterRefusesBadRecords(t *testing.T) {
	mapping := func(f MapFields) Record { return record(Syscall, 9).AddMapping(MapOp{MapFields: f}) }
	flagged := func(r Record) Record { r.Set(Simple); return r }
	overrun := record(Syscall, 9).Add(Write, 0, make([]byte, 8))
	overrun[HeadSize+ChunkLenAt] = 9
	for name, bad := range map[string]Record{
		"short":           record(Syscall, 9)[:50],
		"repeated number": record(Syscall, 5),
		"falling tick":    NewRecord(nil, Head{Kind: Syscall, Event: 9}),
		"second start":    record(Start, 9),
		"kind":            record(kindLimit, 9),
		"role":            record(Syscall, 9).Add(roleLimit, 0, nil),
		"overrun":         overrun,
		"registers":       record(Query, 9).Add(Registers, 0, make([]byte, 8)),
		"child":           record(Syscall, 9).Add(Spawn, 0, nil),
		"output stream":   record(Syscall, 9).Add(Output, 3, nil),
		"simple mapping":  flagged(mapping(MapFields{Action: Map, Span: base.Span{Addr: 4096, Len: 4096}})),
		"simple signal":   flagged(record(Signal, 9)),
		"kernel write":    record(Syscall, 9).Add(Write, math.MaxUint64, make([]byte, 8)),
		"action":          mapping(MapFields{}),
		"unaligned":       mapping(MapFields{Action: Map, Span: base.Span{Addr: 1, Len: 4096}}),
		"kernel mapping":  mapping(MapFields{Action: Map, Span: base.Span{Addr: 1 << 63, Len: 4096}}),
	} {
		w, dir := create(t, 0)
		s := w.NewStream(ImageInfo{ID: 1})
		s.Append(slices.Concat(record(Start, 1), record(Syscall, 5)))
		w.Flush()
		s.Append(bad)
		if err := w.Close(0); err == nil || !strings.Contains(err.Error(), "image 1") {
			t.Errorf("%s: Close returned %v", name, err)
		}
		if r := open(t, dir); r.Complete() || r.Images()[0].Records != 2 {
			t.Errorf("%s: the good records are not left as a prefix", name)
		}
	}
}

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryIsFlat(t *testing.T) {
	const images, rounds, together, limit = 3000, 20, 300, 80 << 20
	before, descriptors := liveHeap(), len(must(os.ReadDir("/proc/self/fd")))
	var n base.EventNumber
	measure := func(doing string) {
		if n%6000 != 0 {
			return
		}
		if grown := liveHeap() - before; grown > limit {
			t.Fatalf("%s event %d: the heap has grown by %d MB", doing, n, grown>>20)
		}
		if open := len(must(os.ReadDir("/proc/self/fd"))); open > descriptors+8 {
			t.Fatalf("%s event %d: %d descriptors", doing, n, open)
		}
	}
	w, dir := create(t, 0)
	data := make([]byte, 12<<10) // 700 MB in all
	for first := 1; first <= images; first += together {
		var streams [together]*Stream
		for i := range streams {
			streams[i] = w.NewStream(ImageInfo{ID: base.ImageID(first + i)})
			n++
			streams[i].Append(record(Start, n))
		}
		for i := range (rounds - 1) * together {
			n++
			streams[i%together].Append(record(Syscall, n).Add(Write, 0, data))
			measure("writing")
		}
		for _, s := range streams {
			s.End(0, true)
		}
	}
	check(w.Close(0))
	before, n = liveHeap(), 0
	for item, err := range open(t, dir).Records(0, 0, false) {
		n++
		if must(item, err).Record.Event() != n {
			t.Fatalf("event %d comes in place %d", item.Record.Event(), n)
		}
		measure("reading")
	}
	if n != images*rounds {
		t.Errorf("%d events", n)
	}
}
