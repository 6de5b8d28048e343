package trace

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// storeIn makes a recording that holds one file, and returns the path of its copy.
func storeIn(dir string, f *os.File) string {
	w := must(Create(dir, Header{}, 0))
	id := must(w.StoreWhole(f, "program"))
	check(w.Close(0))
	return filepath.Join(dir, blobsDir, id.String())
}

func sameFile(a, b string) bool { return os.SameFile(must(os.Lstat(a)), must(os.Lstat(b))) }

func TestSiblingsShareAndStandAlone(t *testing.T) {
	folder, content := t.TempDir(), noise(1, 3*heldSize)
	for i := range 100 {
		check(os.Mkdir(filepath.Join(folder, fmt.Sprint("other", i)), 0o700))
	}
	f := tempFile(t, content)
	first, second := storeIn(folder+"/first", f), storeIn(folder+"/second", f)
	if !sameFile(first, second) || sameFile(second, f.Name()) {
		t.Fatal("the second recording does not share the first one's copy")
	}
	size := open(t, folder+"/first").Size()
	check(os.RemoveAll(folder + "/first"))
	must(f.WriteAt([]byte("rebuilt"), 0))
	r := open(t, folder+"/second")
	check(r.Check())
	if !bytes.Equal(must(os.ReadFile(second)), content) || max(r.Size(), size)-min(r.Size(), size) > 16 {
		t.Errorf("the copy has changed, or the size is %d against %d", r.Size(), size)
	}
}

func TestUnsoundCopiesAreNotShared(t *testing.T) {
	content := noise(1, 100_000)
	replace := func(with func(original, blob string) error) func(string, string) error {
		return func(original, blob string) error { return errors.Join(os.Remove(blob), with(original, blob)) }
	}
	for name, spoil := range map[string]func(original, blob string) error{
		"damaged":      func(_, blob string) error { return os.WriteFile(blob, noise(2, len(content)), 0o600) },
		"half written": func(_, blob string) error { return os.Truncate(blob, 50_000) },
		"writable":     func(_, blob string) error { return os.Chmod(blob, 0o666) },
		"the original": replace(os.Link),
		"a symlink":    replace(os.Symlink),
		"a FIFO":       replace(func(_, blob string) error { return syscall.Mkfifo(blob, 0o600) }),
	} {
		folder, f := t.TempDir(), tempFile(t, content)
		check(f.Chmod(0o600))
		first := storeIn(folder+"/first", f)
		check(spoil(f.Name(), first))
		second, third := storeIn(folder+"/second", f), storeIn(folder+"/third", f)
		if sameFile(first, second) || !sameFile(second, third) || !bytes.Equal(must(os.ReadFile(third)), content) {
			t.Errorf("%s: the later recordings do not share a sound copy of their own", name)
		}
		if files := must(os.ReadDir(filepath.Dir(second))); len(files) != 1 {
			t.Errorf("%s: %d files are left", name, len(files))
		}
	}
}

func TestSharedBlobsCountTowardsTheLimit(t *testing.T) {
	folder, f := t.TempDir(), tempFile(t, noise(1, 2<<20))
	storeIn(folder+"/first", f)
	w := must(Create(folder+"/second", Header{}, 1<<20))
	defer w.Discard()
	if _, err := w.StoreWhole(f, "program"); !errors.Is(err, ErrMaxSize) {
		t.Errorf("got %v", err)
	}
}
