package trace

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func diskUse(path string) int64 {
	f := must(os.Open(path))
	defer f.Close()
	return must(statOf(f)).Blocks * 512
}

func TestBlobsAreNamedByContent(t *testing.T) {
	w, dir := create(t, 0)
	random := rand.New(rand.NewPCG(3, 4))
	want := map[BlobID][]byte{}
	for _, size := range []int{0, 1, 4095, 4096, 4097, blockSize + 1, 3*heldSize + 77} {
		content := make([]byte, size)
		var runs [][2]int
		for at := 0; at < size; at += random.IntN(3) * random.IntN(9000) {
			end := min(size, at+1+random.IntN(1<<random.IntN(18)))
			copy(content[at:], noise(byte(at), end-at))
			runs, at = append(runs, [2]int{at, end}), end
		}
		f := tempFile(t, slices.Concat(noise(9, 100), content))
		fromFile := must(w.StoreFile(f, 100, math.MaxUint64))
		fromPages := must(w.StorePages(uint64(size), func(yield func(uint64, []byte) bool) {
			for _, run := range runs {
				yield(uint64(run[0]), content[run[0]:run[1]])
			}
		}))
		if fromFile != fromPages || fromFile == (BlobID{}) {
			t.Errorf("%d bytes: %v from a file, %v from pages", size, fromFile, fromPages)
		}
		want[fromFile] = content
	}
	if id := must(w.StoreFile(tempFile(t, noise(1, 10)), 4096, 4096)); len(want[id]) != 0 {
		t.Error("a range past the end is not empty")
	}
	if _, err := w.StorePages(4, func(yield func(uint64, []byte) bool) { yield(2, []byte("abc")) }); err == nil {
		t.Error("a run past the end was stored")
	}
	check(w.Close(0))
	r := open(t, dir)
	for id, content := range want {
		if !bytes.Equal(must(os.ReadFile(must(r.BlobPath(id)))), content) {
			t.Errorf("the blob of %d bytes differs", len(content))
		}
	}
	if files := must(os.ReadDir(filepath.Join(dir, blobsDir))); len(files) != len(want) {
		t.Errorf("%d files for %d blobs", len(files), len(want))
	}
}

func TestHolesCostNothing(t *testing.T) {
	const size, middle = 100 << 30, 50<<30 + 5
	f := tempFile(t, make([]byte, 4<<20))
	must(f.WriteAt([]byte("middle"), middle))
	check(f.Truncate(size))
	w, dir := create(t, 0)
	id := must(w.StoreWhole(f, "sparse"))
	if offset := must(f.Seek(0, io.SeekCurrent)); offset != 4<<20 {
		t.Errorf("the file's offset moved to %d", offset)
	}
	check(w.Close(0))
	pack := filepath.Join(t.TempDir(), "pack")
	check(open(t, dir).Pack(pack, nil))
	for _, path := range []string{dir, pack} {
		blob := must(os.Open(must(open(t, path).BlobPath(id))))
		defer blob.Close()
		got := make([]byte, 6)
		must(blob.ReadAt(got, middle))
		if string(got) != "middle" || must(blob.Stat()).Size() != size || diskUse(blob.Name()) > 1<<20 {
			t.Errorf("%s holds %q and takes %d bytes", blob.Name(), got, diskUse(blob.Name()))
		}
	}
}

func TestStoreWholeSeesEveryChange(t *testing.T) {
	w, dir := create(t, 0)
	f := tempFile(t, nil)
	seen := map[BlobID]bool{}
	for i := range 50 {
		must(f.WriteAt([]byte{byte(i)}, 0))
		if i%10 == 0 {
			time.Sleep(40 * time.Millisecond) // long enough to be remembered
		}
		id := must(w.StoreWhole(f, "changing"))
		if seen[id] || must(w.StoreWhole(f, "changing")) != id {
			t.Fatalf("version %d has a stale name", i)
		}
		seen[id] = true
	}
	check(w.Close(0))
	if files := open(t, dir).Files(); len(files) != 50 {
		t.Errorf("%d files", len(files))
	}
}

func TestBlobOverTheLimit(t *testing.T) {
	w, dir := create(t, 3<<20)
	f := tempFile(t, noise(1, 2<<20))
	for range 2 {
		if _, err := w.StoreFile(f, 0, math.MaxUint64); err != nil {
			t.Fatalf("a blob that fits: %v", err)
		}
	}
	if _, err := w.StoreFile(f, 1, math.MaxUint64); !errors.Is(err, ErrMaxSize) || !errors.Is(w.Close(0), ErrMaxSize) {
		t.Errorf("a blob that does not fit: %v", err)
	}
	if files := must(os.ReadDir(filepath.Join(dir, blobsDir))); len(files) != 1 {
		t.Errorf("%d files are left", len(files))
	}
}

func TestDamagedBlobIsNamed(t *testing.T) {
	dir, _ := sample(t, 10, 10)
	r := open(t, dir)
	id := r.Files()[0].Blob
	check(os.Truncate(filepath.Join(dir, blobsDir, id.String()), 8192))
	_, err := r.BlobPath(id)
	if !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), id.String()) || !strings.Contains(err.Error(), "/bin/prog") {
		t.Errorf("got %v", err)
	}
}
