package trace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestPackStandsAlone(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir, log := sample(t, 500, 8000)
	source := tempFile(t, []byte("int main;")).Name()
	first, second := filepath.Join(t.TempDir(), "a pack é"), filepath.Join(t.TempDir(), "again")
	r := open(t, dir)
	check(r.SaveNote("marks", []byte("one")))
	check(r.Pack(first, map[string]string{source: source, "/no/such/file": "/no/such/file", dir: dir}))
	if err := r.Pack(first, nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("packing over a file: %v", err)
	}
	check(errors.Join(os.RemoveAll(dir), os.Remove(source)))

	r = open(t, first)
	if note := must(r.LoadNote("marks")); string(note) != "one" || !IsRecording(first) {
		t.Errorf("the packed note is %q", note)
	}
	check(r.SaveNote("marks", []byte("two")))
	check(open(t, first).Pack(second, map[string]string{source: source}))
	check(r.Close())
	if _, err := os.Stat(r.dir); err == nil {
		t.Error("Close left the unpacked files")
	}

	t.Setenv("XDG_STATE_HOME", t.TempDir())
	r = open(t, second)
	id, _ := r.Extra(filepath.Dir(source) + "/./file")
	if text := must(os.ReadFile(must(r.BlobPath(id)))); string(text) != "int main;" || len(r.extras) != 1 {
		t.Errorf("the source is %q, among %v", text, r.extras)
	}
	if note := must(r.LoadNote("marks")); string(note) != "two" {
		t.Errorf("the note is %q", note)
	}
	if !slices.EqualFunc(must(collect(r, 0, 0, false)), log, sameRecord) || !r.Complete() || r.Check() != nil {
		t.Error("the records differ")
	}
}

func TestPackRefusesDamage(t *testing.T) {
	dir, _ := sample(t, 10, 10)
	check(os.RemoveAll(filepath.Join(dir, blobsDir)))
	pack := filepath.Join(t.TempDir(), "pack")
	err := open(t, dir).Pack(pack, nil)
	if _, statErr := os.Stat(pack); !errors.Is(err, ErrDamaged) || statErr == nil {
		t.Errorf("Pack returned %v, and the file %v", err, statErr)
	}
}

func TestUnpackStaysInside(t *testing.T) {
	outer := t.TempDir()
	scratch := filepath.Join(outer, "scratch")
	check(os.Mkdir(scratch, 0o700))
	named := func(name string) func(*packer) { return func(p *packer) { p.addBytes(name, []byte("x")) } }
	cases := map[string]func(*packer){
		"parent":     named("../../escaped"),
		"absolute":   named(filepath.Join(outer, "escaped")),
		"notes":      named("notes/../../../escaped"),
		"twice":      func(p *packer) { named(indexFile)(p); named(indexFile)(p) },
		"past size":  func(p *packer) { p.begin(indexFile, 1); p.run(4096, make([]byte, 4096)) },
		"past total": func(p *packer) { named(indexFile)(p); p.stored = 0 },
		"huge total": func(p *packer) { p.stored = 1 << 62 },
		"unfinished": func(p *packer) { p.begin(indexFile, 1) },
	}
	for name, members := range cases {
		f := tempFile(t, nil)
		t.Setenv("TMPDIR", scratch)
		check(writePack(f, func(p *packer) error { members(p); return nil }))
		if _, err := Open(f.Name()); err == nil || !strings.Contains(err.Error(), f.Name()) {
			t.Errorf("%s: %v", name, err)
		}
		if len(must(os.ReadDir(outer))) != 1 || len(must(os.ReadDir(scratch))) != 0 {
			t.Fatalf("%s left files", name)
		}
	}
}

func TestAbandonedScratchIsSwept(t *testing.T) {
	dir, _ := sample(t, 10, 10)
	pack := filepath.Join(t.TempDir(), "pack")
	check(open(t, dir).Pack(pack, nil))
	t.Setenv("TMPDIR", t.TempDir())
	live, dead := open(t, pack), open(t, pack)
	dead.unpack.lock.Close()
	old := time.Now().Add(-time.Hour)
	check(errors.Join(os.Chtimes(live.dir, old, old), os.Chtimes(dead.dir, old, old)))
	open(t, pack)
	if !IsRecording(live.dir) || IsRecording(dead.dir) {
		t.Errorf("in use: kept %v; abandoned: kept %v", IsRecording(live.dir), IsRecording(dead.dir))
	}
}

func TestNotes(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir, _ := sample(t, 10, 10)
	r := open(t, dir)
	if data, err := r.LoadNote("marks"); data != nil || err != nil {
		t.Errorf("an absent note: %q, %v", data, err)
	}
	for _, name := range []string{"", "..", "../header", "a/b"} {
		if r.SaveNote(name, nil) == nil {
			t.Errorf("saved a note named %q", name)
		}
	}
	elsewhere := t.TempDir()
	check(os.Symlink(elsewhere, filepath.Join(dir, notesDir)))
	check(r.SaveNote("marks", []byte("kept")))
	if string(must(r.LoadNote("marks"))) != "kept" || len(must(os.ReadDir(elsewhere))) != 0 {
		t.Error("the note was lost, or followed a link")
	}
}

func TestReadOnlyRecording(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir, _ := sample(t, 10, 10)
	check(os.Chmod(dir, 0o500))
	defer os.Chmod(dir, 0o700)
	check(open(t, dir).SaveNote("marks", []byte("kept")))
	if note := must(open(t, dir).LoadNote("marks")); string(note) != "kept" {
		t.Errorf("the note is %q", note)
	}
}
