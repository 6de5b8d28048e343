package trace

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ttd/ttd/engine/internal/base"
)

func readAll(path string) error {
	r, err := Open(path)
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err := r.LoadNote("marks"); err != nil {
		return err
	}
	return r.Check()
}

func wantDamage(t *testing.T, path, victim, what string) {
	t.Helper()
	if err := readAll(path); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), victim) {
		t.Fatalf("%s of %s: got %v", what, victim, err)
	}
}

func TestAllDamageIsReportedByName(t *testing.T) {
	dir, _ := sample(t, 20, 20)
	r := open(t, dir)
	check(r.SaveNote("marks", []byte("a bookmark")))
	pack := filepath.Join(t.TempDir(), "pack")
	check(r.Pack(pack, nil))
	victims := map[string]string{pack: pack}
	check(filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if !e.IsDir() {
			victims[path] = dir
		}
		return err
	}))
	for victim, recording := range victims {
		random := rand.New(rand.NewPCG(5, 6))
		good := must(os.ReadFile(victim))
		for at := 0; at < len(good); at += 1 + random.IntN(1+len(good)/300) {
			bad := bytes.Clone(good)
			bad[at] ^= 1 << random.IntN(8)
			check(os.WriteFile(victim, bad, 0o600))
			wantDamage(t, recording, victim, "a flipped bit")
			check(os.WriteFile(victim, good[:at], 0o600))
			wantDamage(t, recording, victim, "a cut")
		}
		check(os.WriteFile(victim, append(bytes.Clone(good), 0), 0o600))
		wantDamage(t, recording, victim, "growth")
		check(os.Remove(victim))
		if recording == dir && filepath.Base(victim) != "marks" {
			wantDamage(t, recording, victim, "the loss")
			if !IsRecording(dir) {
				t.Errorf("without %s it is no recording", victim)
			}
			check(syscall.Mkfifo(victim, 0o600))
			wantDamage(t, recording, victim, "a FIFO in place")
			check(os.Remove(victim))
		}
		check(os.WriteFile(victim, good, 0o600))
		check(readAll(recording))
	}
}

func TestOtherThingsAreNoRecordings(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{headerFile, indexFile, eventsFile} {
		check(os.WriteFile(filepath.Join(dir, name), []byte("somebody else's file"), 0o600))
	}
	for _, path := range []string{dir, t.TempDir(), filepath.Join(dir, indexFile), os.DevNull} {
		if _, err := Open(path); IsRecording(path) || err == nil || !strings.Contains(err.Error(), "not a ttd recording") {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestNewerVersion(t *testing.T) {
	dir, _ := sample(t, 10, 10)
	pack := filepath.Join(t.TempDir(), "pack")
	check(open(t, dir).Pack(pack, nil))
	for file, recording := range map[string]string{filepath.Join(dir, headerFile): dir, pack: pack} {
		data := must(os.ReadFile(file))
		data = data[:len(data)-checksumSize]
		data[magicSize]++
		check(os.WriteFile(file, le.AppendUint32(data, checksum(data)), 0o600))
		if _, err := Open(recording); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), "newer ttd") {
			t.Errorf("%s: %v", file, err)
		}
	}
}

// checkPrefix requires each stream, and the output of all together, to be a prefix of what was written.
func checkPrefix(t *testing.T, r *Reader, log []logged) (outputCount int) {
	t.Helper()
	if err := r.Check(); err != nil || r.Complete() {
		t.Fatalf("complete %v, %v", r.Complete(), err)
	}
	for _, image := range r.Images() {
		got := must(collect(r, image.ID, 0, false))
		if len(got) < 2 || !slices.EqualFunc(got, ofImage(log, image.ID)[:len(got)], sameRecord) {
			t.Fatalf("image %d is not a prefix", image.ID)
		}
		if parent, _ := r.Image(image.Parent); image.Forked && parent.End.Event < image.ParentEvent {
			t.Fatalf("image %d cannot be reached", image.ID)
		}
	}
	got := outputs(r)
	if want := outputsOf(only(log, func(l logged) bool { return l.record.Event() < r.Horizon() })); !slices.Equal(got, want) {
		t.Fatalf("%d outputs below the horizon %d, want %d", len(got), r.Horizon(), len(want))
	}
	return len(got)
}

func TestKilledAtAnyByte(t *testing.T) {
	w, dir := create(t, 0)
	log := fill(t, w, 200, 60000)
	w.Flush()
	abandon(w)
	if n := checkPrefix(t, open(t, dir), log); n != len(outputsOf(log)) {
		t.Errorf("%d outputs survive a flush, of %d", n, len(outputsOf(log)))
	}
	index := filepath.Join(dir, indexFile)
	good := must(os.ReadFile(index))
	for size := len(good) - 1; size >= magicSize; size -= 7 {
		bad := bytes.Clone(good)
		bad[size] ^= 0x10
		check(os.WriteFile(index, bad, 0o600))
		wantDamage(t, dir, index, "a flipped bit")
		check(os.WriteFile(index, good[:size], 0o600))
		r := open(t, dir)
		checkPrefix(t, r, log)
		r.Close()
	}
}

func TestOrphanTakesItsOutputAway(t *testing.T) {
	w, dir := create(t, 0)
	parent := w.NewStream(ImageInfo{ID: 1})
	parent.Append(slices.Concat(record(Start, 1), record(Syscall, 2).Add(Output, 1, []byte("a"))))
	w.Flush()
	parent.Append(record(Syscall, 3))
	child := w.NewStream(ImageInfo{ID: 2, Parent: 1, Forked: true, ParentEvent: 3})
	child.Append(slices.Concat(record(Start, 4), record(Syscall, 5).Add(Output, 1, []byte("b"))))
	child.End(0, true)
	other := w.NewStream(ImageInfo{ID: 3, Parent: 2})
	other.Append(slices.Concat(record(Start, 6), record(Syscall, 7).Add(Output, 1, []byte("c"))))
	other.End(0, true)
	w.mark()
	abandon(w)
	r := open(t, dir)
	if _, kept := r.Image(2); kept || len(r.Images()) != 2 || !slices.Equal(outputs(r), []outputRef{{1, 2}}) {
		t.Errorf("images %+v, outputs %v", r.Images(), outputs(r))
	}
}

func TestMaxSize(t *testing.T) {
	const limit = 5 << 20
	w, dir := create(t, limit)
	log := fill(t, w, 2000, 10000)
	if err := w.Close(0); !errors.Is(err, ErrMaxSize) {
		t.Fatalf("Close returned %v", err)
	}
	r := open(t, dir)
	if n := checkPrefix(t, r, log); n == 0 || r.Size() > limit || r.Size() < limit-2*frameTarget {
		t.Errorf("%d outputs in %d bytes", n, r.Size())
	}
}

func TestFullDisk(t *testing.T) {
	var old syscall.Rlimit
	check(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	w, dir := create(t, 0)
	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 5 << 20, Max: old.Max}))
	log := fill(t, w, 2000, 10000)
	err := w.Close(0)
	check(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old))
	if !errors.Is(err, syscall.EFBIG) || !strings.Contains(err.Error(), dir) {
		t.Fatalf("Close returned %v", err)
	}
	if r := open(t, dir); checkPrefix(t, r, log) == 0 || len(r.Warnings()) != 1 {
		t.Errorf("the prefix has no output, or has the warnings %q", r.Warnings())
	}
}

func TestLimitsRefuseAtOnce(t *testing.T) {
	framed := func(s summary) []byte { return appendEntry(nil, &frameEntry{frame: frame{image: 1, summary: s}}) }
	long := le.AppendUint64(nil, maxEntry+1)
	for name, entry := range map[string][]byte{
		"frame size":   framed(summary{size: maxFrame + 8, records: 2, opens: true, first: 1, last: 2}),
		"record count": framed(summary{size: 4096, records: 1 << 31, opens: true, first: 1, last: 2}),
		"entry size":   le.AppendUint32(long, checksum(long)),
		"own parent":   appendEntry(nil, &ImageInfo{ID: 2, Parent: 2, Forked: true}),
		"no image":     appendEntry(nil, &endEntry{image: base.ImageID(5)}),
	} {
		w, dir := create(t, 0)
		abandon(w)
		index := append(appendEntry([]byte(indexMagic), &ImageInfo{ID: 1}), entry...)
		check(os.WriteFile(filepath.Join(dir, indexFile), index, 0o600))
		if _, err := Open(dir); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
