package timeline

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
	"github.com/ttd/ttd/engine/internal/replay"
	"github.com/ttd/ttd/engine/internal/trace"
)

const (
	// cacheSize bounds the snapshots of all recordings together. They also take no more than a tenth of the disk's room.
	cacheSize = 8 << 30
	// cacheGap is the least replay time between two of them.
	cacheGap = 2 * time.Second
)

// diskCache keeps some of a recording's checkpoints as snapshots, for later openings. Whatever goes wrong with it only
// costs time. The recordings that have been unopened for longest give way.
type diskCache struct {
	dir   string // this recording's
	store *trace.SnapshotStore
	found []base.Position
	gap   time.Duration

	// The timeline's store guards these.
	saving bool
	limit  uint64  // zero once the cache has failed
	shared float64 // the part of the last snapshot that others already had on disk
}

// newDiskCache returns nil if there is to be none.
func newDiskCache(options Options, reader *trace.Reader) *diskCache {
	self, err := os.Stat("/proc/self/exe")
	if options.CacheDir == "" || err != nil {
		return nil
	}
	// What another build of ttd has worked out is not trusted.
	name := fmt.Sprintf("%v-%x-%x", reader.Header().ID, reader.Fingerprint(), self.ModTime().UnixNano())
	c := &diskCache{dir: filepath.Join(options.CacheDir, name), gap: cmp.Or(options.CacheGap, cacheGap), limit: cacheSize}
	c.store = trace.NewSnapshotStore(c.dir, reader.Header().ID)
	c.store.ShareWith(reader.Snapshots())
	c.found, _ = c.store.List()
	_ = os.Chtimes(c.dir, time.Time{}, time.Now()) // most recordings have none
	return c
}

// Forget removes what a cache folder has of a recording.
func Forget(root string, id trace.RecordingID) {
	dirs, _ := filepath.Glob(filepath.Join(root, id.String()+"-*")) // the pattern is sound unless root is odd
	for _, dir := range dirs {
		os.RemoveAll(dir)
	}
}

func (c *diskCache) isSaving() bool { return c != nil && c.saving }

func (c *diskCache) snapshotsOf(image trace.Image) []base.Position {
	return slices.DeleteFunc(slices.Clone(c.found), func(at base.Position) bool {
		return at.Image != image.ID || at.Compare(image.Start) <= 0 || at.Compare(image.End) > 0
	})
}

// wants reports whether a moment is far enough from other snapshots to be saved, if they are to reach the image's end.
func (c *diskCache) wants(index *imageIndex, at snapshot, size uint64) bool {
	if c == nil || c.saving || size > c.limit {
		return false
	}
	n, last, image := index.snapshotsBefore(replay.Goal{Position: at.Position}), snapshot{Position: index.image.Start}, &index.image
	if n > 0 {
		last = index.snapshots[n-1]
	}
	ticks, elapsed := at.Tick-last.Tick, at.clock-last.clock
	if at.Position == image.End { // where failures are
		return ticks > 0 && elapsed >= c.gap/2
	}
	spread := float64(image.End.Tick-image.Start.Tick) * float64(size) * (1 - c.shared) / float64(c.limit)
	return elapsed >= c.gap && float64(ticks) >= spread && (n == len(index.snapshots) || index.snapshots[n].Tick-at.Tick >= ticks/2)
}

// makeRoom removes other recordings' snapshots until so many more bytes fit, and returns the room for this one's.
func (c *diskCache) makeRoom(need uint64) (limit uint64, fits bool) {
	root := filepath.Dir(c.dir)
	var disk unix.Statfs_t
	if os.MkdirAll(root, 0o700) != nil || unix.Statfs(root, &disk) != nil {
		return 0, false
	}
	entries, _ := os.ReadDir(root) // it has just been made
	var others []fs.FileInfo
	var total uint64
	sizes := map[string]uint64{}
	for _, entry := range entries {
		sizes[entry.Name()] = diskUse(filepath.Join(root, entry.Name()))
		total += sizes[entry.Name()]
		if info, err := entry.Info(); err == nil && entry.Name() != filepath.Base(c.dir) {
			others = append(others, info)
		}
	}
	limit = min(cacheSize, (total+disk.Bavail*uint64(disk.Bsize))/10)
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for ; total+need > limit && need <= limit && len(others) > 0; others = others[1:] {
		os.RemoveAll(filepath.Join(root, others[0].Name()))
		total -= sizes[others[0].Name()]
	}
	return limit, total+need <= limit
}

// diskUse leaves out the files that are linked from the recording.
func diskUse(dir string) (bytes uint64) {
	const blockSize = 512
	entries, _ := os.ReadDir(dir) // another ttd may be removing it
	for _, entry := range entries {
		var st unix.Stat_t
		if unix.Lstat(filepath.Join(dir, entry.Name()), &st) == nil && st.Nlink == 1 {
			bytes += uint64(st.Blocks) * blockSize
		}
	}
	return bytes
}

// claimCache reports whether the machine's moment is to be saved. If so, the caller passes a checkpoint to keep.
func (m *machine) claimCache() (claimed bool) {
	s := &m.tl.store
	s.mu.Lock()
	defer s.mu.Unlock()
	claimed = m.tl.cache.wants(m.index, snapshot{Position: m.Position(), clock: m.pacer.clock}, m.pacer.now.Filled)
	if claimed {
		m.tl.cache.saving = true
	}
	return claimed
}

// keep saves a pinned checkpoint in the cache, and unpins it.
func (tl *Timeline) keep(index *imageIndex, c *checkpoint, size uint64) {
	cache := tl.cache
	limit, saved := cache.makeRoom(size)
	before := diskUse(cache.dir)
	if saved {
		m, err := c.Restore()
		saved = err == nil && m.Save(tl.alive, cache.store) == nil
		m.Close()
	}
	tl.store.unpin(c)
	added := float64(diskUse(cache.dir)) - float64(before)
	tl.store.update(func() {
		cache.saving, cache.limit, cache.shared = false, 0, 1-min(added/float64(size+1), 1)
		if saved {
			n := index.snapshotsBefore(replay.Goal{Position: c.Position})
			cache.limit, index.snapshots = limit, slices.Insert(index.snapshots, n, snapshot{c.Position, cache.store, c.clock})
		}
	})
}
