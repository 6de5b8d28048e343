package translate

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"
)

// diskCache is a folder that keeps the modules of unmodified files from one run of ttd to the next.
// Whatever goes wrong with it only costs time.
type diskCache struct {
	dir  string
	salt string // all that a translation depends on besides its module's key
}

// diskCacheSize bounds the folder. The files that have been unused for longest go first.
const diskCacheSize = 256 << 20

// buildID names this build of ttd, and so its translator.
var buildID = sync.OnceValue(func() string {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return ""
	}
	defer self.Close()
	if note := self.Section(".note.go.buildid"); note != nil {
		id, _ := note.Data()
		return string(id)
	}
	return ""
})

// openDiskCache returns nil if there is to be none. shared is the routines that modules lead to.
func openDiskCache(options Options, shared []byte) *diskCache {
	if options.Dir == "" || options.Reference || options.FastPath == nil || buildID() == "" {
		return nil
	}
	if options.Content != nil {
		_ = os.MkdirAll(options.Dir, 0o700)
	}
	// Whoever can write here chooses the code that programs run.
	var st syscall.Stat_t
	if syscall.Stat(options.Dir, &st) != nil || int(st.Uid) != os.Geteuid() || st.Mode&0o022 != 0 {
		return nil
	}
	return &diskCache{options.Dir, fmt.Sprint(buildID(), options.XCR0, options.SaveArea, xxh3.Hash(shared))}
}

// accepts reports whether a module is of the kind that is kept. The receiver may be nil.
func (d *diskCache) accepts(m *module) bool {
	return d != nil && m.shareable() && !m.probed()
}

const diskCacheSuffix = ".ttd-code"

func (d *diskCache) path(m *module) string {
	return filepath.Join(d.dir, fmt.Sprintf("%x%s", xxh3.HashString128(fmt.Sprint(d.salt, m.moduleKey)).Bytes(), diskCacheSuffix))
}

// load fills an empty module, if it is on disk and its place in the code cache is free.
func (d *diskCache) load(m *module) bool {
	f, err := os.Open(d.path(m))
	if err != nil {
		return false
	}
	defer f.Close()
	if m.readFrom(f) != nil {
		return false
	}
	_ = os.Chtimes(f.Name(), time.Time{}, time.Now())
	return true
}

// save writes a module that no view uses, if enough of it is new.
func (d *diskCache) save(m *module) {
	const fewest, share = 1000, 32
	if m.fresh < max(fewest, m.steps/share) || m.size > diskCacheSize/2 {
		return
	}
	f, err := os.CreateTemp(d.dir, "*"+diskCacheSuffix)
	if err != nil {
		return
	}
	err = m.writeTo(f)
	if f.Close() != nil || err != nil || os.Rename(f.Name(), d.path(m)) != nil {
		os.Remove(f.Name())
	}
	d.trim()
}

func (d *diskCache) trim() {
	entries, _ := os.ReadDir(d.dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == diskCacheSuffix {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, info := range files {
		size += info.Size()
		if size > diskCacheSize {
			os.Remove(filepath.Join(d.dir, info.Name()))
		}
	}
}
