package engine_test

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/ttd/ttd/engine"
	"github.com/ttd/ttd/testdata/fixture"
)

func TestSavedTranslations(t *testing.T) {
	dir, program := filepath.Join(t.TempDir(), "cache"), fixture.Build(t, "programs/signal_segv_context.c")
	// try records with the saved code, and replays both with it and with the reference translation.
	try := func() {
		t.Helper()
		k := recordRun(t, RecordOptions{CacheDir: dir}, 0, program)
		k.verify(t, ReplayOptions{CacheDir: dir})
		k.verify(t, ReplayOptions{Reference: true})
	}
	try()
	paths, _ := filepath.Glob(dir + "/*")
	if len(paths) < 2 {
		t.Fatalf("libc and the loader should be among %q", paths)
	}

	long := time.Now().Add(-time.Hour)
	for _, path := range paths {
		check(t, os.Chtimes(path, long, long))
	}
	before, err := os.Stat(paths[0])
	check(t, err)
	try()
	if after, err := os.Stat(paths[0]); err != nil || !os.SameFile(before, after) || !after.ModTime().After(long.Add(time.Minute)) {
		t.Errorf("%s was not used as it is (%v)", paths[0], err)
	}

	random := rand.New(rand.NewPCG(1, 2))
	for name, damage := range map[string]func([]byte) []byte{
		"head": func(data []byte) []byte { data[random.IntN(40)] ^= 0x40; return data },
		"code": func(data []byte) []byte { clear(data[len(data)/2:][:len(data)/4]); return data },
		"cut":  func(data []byte) []byte { return data[:random.IntN(len(data))] },
	} {
		var damaged []byte
		for _, path := range paths {
			data, err := os.ReadFile(path)
			check(t, err)
			damaged = damage(data)
			check(t, os.WriteFile(path, damaged, 0o600))
		}
		try()
		if now, _ := os.ReadFile(paths[len(paths)-1]); bytes.Equal(now, damaged) {
			t.Errorf("a file with a damaged %s was not replaced", name)
		}
	}
}

func TestOnlyRecordingSavesTranslationsAndOnlyInPrivate(t *testing.T) {
	open, private := t.TempDir(), t.TempDir()
	check(t, os.Chmod(open, 0o777))
	check(t, os.Chmod(private, 0o700))
	recordRun(t, RecordOptions{CacheDir: open}, 0, "true").verify(t, ReplayOptions{CacheDir: private})
	for _, dir := range []string{open, private} {
		if saved, _ := os.ReadDir(dir); len(saved) > 0 {
			t.Errorf("%s has %v", dir, saved)
		}
	}
}
