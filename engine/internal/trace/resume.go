package trace

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/ttd/ttd/engine/internal/base"
)

// Snapshots returns the recording's own snapshots.
func (w *Writer) Snapshots() *SnapshotStore { return w.spool.snapshots }

// SaveSnapshot saves one if that leaves room to spare. A failure is no failure of the recording.
// It may be called from any goroutine.
func (w *Writer) SaveSnapshot(snapshot *Snapshot, changes []Changes, mem base.Memory, cores int) error {
	s, need := w.spool, Total(changes)
	if s.maxSize != 0 && s.size.Load()+s.snapshots.Size()+need > s.maxSize {
		return Errorf(ErrMaxSize, "a snapshot of %d bytes does not fit in the size limit of %d", need, s.maxSize)
	}
	var disk syscall.Statfs_t // the program may need the disk too
	if syscall.Statfs(w.dir, &disk) == nil && disk.Blocks > 0 && 2*need > disk.Bavail*uint64(disk.Bsize) {
		return fmt.Errorf("no room for a snapshot of %d bytes: %w", need, syscall.ENOSPC)
	}
	return s.snapshots.Save(snapshot, changes, mem, cores)
}

// Protect keeps a full disk from taking a snapshot that an image is to start at. Call it before saving that.
func (w *Writer) Protect(at base.Position) (undo func()) {
	w.spool.starts.Store(at, true)
	return func() { w.spool.starts.Delete(at) }
}

// reclaim drops the oldest snapshot that the recording can do without, and reports whether there was one.
func (s *spool) reclaim() bool {
	whole, _ := s.snapshots.List()
	whole = slices.DeleteFunc(whole, func(at base.Position) bool {
		_, needed := s.starts.Load(at)
		return needed
	})
	if len(whole) > 0 {
		s.snapshots.Remove(slices.MinFunc(whole, base.Position.Compare))
	}
	return len(whole) > 0
}

// withRoom repeats a write for as long as the disk is full and snapshots can make room.
func (s *spool) withRoom(write func() error) error {
	for {
		err := write()
		if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) || !s.reclaim() {
			return err
		}
	}
}

// Resume makes a protected snapshot the image's start. It comes before any record, and there is no Start record.
func (s *Stream) Resume(snapshot *Snapshot) {
	entry := newResumeEntry(snapshot)
	s.written = entry.before()
	s.w.spool.put(job{entry: entry})
}

// resumeEntry says that an image's stream begins at a snapshot.
type resumeEntry struct {
	at      base.Position
	threads []thread
}

func newResumeEntry(snapshot *Snapshot) *resumeEntry {
	e := &resumeEntry{at: snapshot.Position}
	for _, t := range snapshot.Threads {
		e.threads = append(e.threads, thread{t.TID, t.PID})
	}
	return e
}

func (*resumeEntry) tag() entryTag { return resumeTag }
func (e *resumeEntry) fields(c *codec) {
	c.position(&e.at)
	sequence(c, &e.threads, func(t *thread) {
		number(c, &t.tid)
		number(c, &t.pid)
	})
}

// before stands for the part of the stream that is not there.
func (e *resumeEntry) before() summary {
	return summary{records: 1, last: e.at.Event - 1, lastTick: e.at.Tick}
}

func (e *resumeEntry) load(c *catalog) error {
	image, err := c.openImage(e.at.Image)
	if err != nil {
		return err
	}
	if image.Resumed || image.Records > 0 || e.at.Event == 0 || len(e.threads) == 0 {
		return fmt.Errorf("image %d cannot begin at %v", image.ID, e.at)
	}
	image.Resumed, image.Forked, image.Start, image.before = true, false, e.at, e.before()
	image.addThreads(e.threads)
	return nil
}

// Snapshots returns the recording's own snapshots. Some may lie beyond the end of a prefix: see SnapshotsOf.
func (r *Reader) Snapshots() *SnapshotStore { return r.snapshots }

// SnapshotsOf returns where an image has snapshots after its start, in order.
func (r *Reader) SnapshotsOf(id base.ImageID) []base.Position { return r.snapshotsByImage()[id] }

func (r *Reader) listSnapshots() map[base.ImageID][]base.Position {
	byImage := map[base.ImageID][]base.Position{}
	whole, _ := r.snapshots.List()
	for _, at := range whole {
		if image := r.catalog.byID[at.Image]; image != nil && at.Compare(image.Start) > 0 && at.Compare(image.End) <= 0 {
			byImage[at.Image] = append(byImage[at.Image], at)
		}
	}
	return byImage
}
