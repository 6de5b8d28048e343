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

// shelf is a folder that keeps the modules of unmodified files from one run of ttd to the next.
// Whatever goes wrong with it only costs time.
type shelf struct {
	dir  string
	salt string // all that a translation depends on besides its module's key
}

// shelfSize bounds the folder. The files that have been unused for longest go first.
const shelfSize = 256 << 20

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

// openShelf returns nil if there is to be none. shared is the routines that modules lead to.
func openShelf(options Options, shared []byte) *shelf {
	if options.Dir == "" || options.Reference || options.Syscalls == nil || buildID() == "" {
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
	return &shelf{options.Dir, fmt.Sprint(buildID(), options.XCR0, options.SaveArea, xxh3.Hash(shared))}
}

// takes reports whether a module is of the kind that is kept. The shelf may be nil.
func (s *shelf) takes(m *module) bool {
	return s != nil && m.shareable() && !m.stores && m.breaks == ""
}

const shelfSuffix = ".ttd-code"

func (s *shelf) path(m *module) string {
	return filepath.Join(s.dir, fmt.Sprintf("%x%s", xxh3.HashString128(fmt.Sprint(s.salt, m.moduleKey)).Bytes(), shelfSuffix))
}

// load fills an empty module, if it is on the shelf and its place in the cache is free.
func (s *shelf) load(m *module) bool {
	f, err := os.Open(s.path(m))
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

// keep saves a module that no view uses, if enough of it is new.
func (s *shelf) keep(m *module) {
	const fewest, share = 1000, 32
	if m.fresh < max(fewest, m.steps/share) || m.size > shelfSize/2 {
		return
	}
	f, err := os.CreateTemp(s.dir, "*"+shelfSuffix)
	if err != nil {
		return
	}
	if err = m.writeTo(f); f.Close() != nil || err != nil || os.Rename(f.Name(), s.path(m)) != nil {
		os.Remove(f.Name())
	}
	s.trim()
}

func (s *shelf) trim() {
	entries, _ := os.ReadDir(s.dir)
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && filepath.Ext(entry.Name()) == shelfSuffix {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, info := range files {
		if size += info.Size(); size > shelfSize {
			os.Remove(filepath.Join(s.dir, info.Name()))
		}
	}
}
