package trace

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ttd/ttd/engine/internal/base"
)

// A Cut is a way to begin a recording part way through: a snapshot of each image that was alive at about one time.
// A flight recorder makes one every so often, and drops what is older than the newest that is old enough.
type Cut struct {
	part   partNumber // the one that was begun for it
	starts map[base.ImageID]*resumeEntry
	floor  base.EventNumber
}

// BeginCut begins a cut, for a Writer that was created to drop its past. Every live image has to be added to it,
// and so has any that one of those forks before it is added.
func (w *Writer) BeginCut() *Cut {
	w.Flush()
	w.part++
	w.spool.put(job{entry: &placeEntry{place{w.part, magicSize}}})
	return &Cut{part: w.part, starts: map[base.ImageID]*resumeEntry{}}
}

// EndFrame makes the next record the first of a frame. A snapshot can join a Cut only there.
func (s *Stream) EndFrame() { s.submit() }

// AddToCut adds a snapshot that has been protected and saved.
func (w *Writer) AddToCut(cut *Cut, snapshot *Snapshot) {
	cut.starts[snapshot.Position.Image], cut.floor = newResumeEntry(snapshot), max(cut.floor, snapshot.Position.Event)
	for _, id := range snapshot.Blobs() {
		w.reuse(id)
	}
}

// Abandon drops a cut that cannot be finished.
func (w *Writer) Abandon(cut *Cut) {
	for _, start := range cut.starts {
		w.spool.dropSnapshot(start.at)
	}
}

func (s *spool) dropSnapshot(at base.Position) {
	s.starts.Delete(at)
	s.snapshots.Remove(at)
}

// DropBefore makes the recording begin at a finished cut.
func (w *Writer) DropBefore(cut *Cut) {
	w.Flush()
	d := &drop{Cut: cut, unused: w.blobs.forget(cut.part), blobsGone: make(chan struct{})}
	w.spool.put(job{drop: d})
	if len(d.unused) > 0 { // the program may map one of them again
		<-d.blobsGone
	}
}

// forget returns the blobs that were last mapped before a part began.
func (b *blobStore) forget(before partNumber) map[BlobID]bool {
	unused := map[BlobID]bool{}
	for id, last := range b.stored {
		if last < before {
			unused[id] = true
			delete(b.stored, id)
		}
	}
	maps.DeleteFunc(b.known, func(_ fileKey, id BlobID) bool { return unused[id] })
	maps.DeleteFunc(b.named, func(file File, _ bool) bool { return unused[file.Blob] })
	return unused
}

// drop is the work of one DropBefore.
type drop struct {
	*Cut
	unused    map[BlobID]bool
	blobsGone chan struct{}

	passed bool                              // the entries now being looked at came after the cut began
	from   map[base.ImageID]base.EventNumber // the first event of each image that is kept
	gone   map[base.ImageID]bool
	kept   []entry
	end    place // of the frames in kept
}

// sift works out the entries of the index that is left.
func (d *drop) sift(entries []entry, end place) {
	d.from, d.gone, d.end = map[base.ImageID]base.EventNumber{}, map[base.ImageID]bool{}, place{offset: magicSize}
	d.kept = []entry{&floorEntry{d.floor}}
	for _, e := range entries {
		if d.keeps(e) {
			d.kept = append(d.kept, e)
		}
	}
	d.goTo(end)
}

func (d *drop) goTo(next place) {
	if d.end != next {
		d.kept, d.end = append(d.kept, &placeEntry{next}), next
	}
}

func (d *drop) keeps(e entry) bool {
	switch e := e.(type) {
	case *placeEntry:
		d.passed = e.part >= d.part
		if d.passed && e.part > d.end.part { // a later cut is told by the part that it began
			d.goTo(e.place)
		}
	case *ImageInfo:
		d.admit(e)
	case *frameEntry:
		if d.gone[e.image] || e.first < d.from[e.image] {
			return false
		}
		d.goTo(e.place)
		d.end.offset += int64(e.packedSize)
		return true
	case *resumeEntry:
		return !d.gone[e.at.Image] && d.starts[e.at.Image] == nil
	case *endEntry:
		return !d.gone[e.image]
	case *blobEntry:
		return !d.unused[e.id]
	case *File:
		return !d.unused[e.Blob]
	case *warningEntry:
		return true
	case *markEntry:
		return d.passed
	}
	return false
}

func (d *drop) admit(image *ImageInfo) {
	parentFrom, parentKept := d.from[image.Parent]
	switch start := d.starts[image.ID]; {
	case start != nil:
		d.from[image.ID], d.kept = start.at.Event, append(d.kept, image, start)
	case d.passed && (!image.Forked || parentKept && image.ParentEvent >= parentFrom):
		d.from[image.ID], d.kept = 0, append(d.kept, image)
	default:
		d.gone[image.ID] = true
	}
}

// doDrop replaces the index, and then removes what it no longer names.
func (s *spool) doDrop(d *drop) error {
	err := s.err()
	if err == nil {
		err = s.replaceIndex(d)
	}
	if err != nil {
		close(d.blobsGone)
		return err
	}
	for id := range d.unused {
		os.Remove(filepath.Join(s.dir, blobsDir, id.String()))
	}
	close(d.blobsGone)
	s.sweep(d)
	return nil
}

func (s *spool) replaceIndex(d *drop) error {
	d.sift(s.entryLog, s.end())
	data := []byte(indexMagic)
	for _, e := range d.kept {
		data = appendEntry(data, e)
	}
	path := filepath.Join(s.dir, indexFile)
	if err := s.withRoom(func() error { return replaceFile(path, data) }); err != nil {
		return err
	}
	s.index.file.Close()
	s.index.file, s.index.err = os.OpenFile(path, os.O_WRONLY, 0)
	s.release(uint64(s.index.size) + uint64(len(s.pending)))
	s.size.Add(uint64(len(data)))
	s.index.size, s.pending = int64(len(data)), s.pending[:0]
	maps.Copy(s.dropped, d.gone)
	for _, e := range s.entryLog {
		if blob, ok := e.(*blobEntry); ok && d.unused[blob.id] {
			s.release(blob.stored)
		} else if end, ok := e.(*endEntry); ok {
			delete(s.dropped, end.image)
		}
	}
	s.entryLog, s.counts = d.kept, counts{}
	for _, e := range d.kept {
		s.counts.add(e)
	}
	return s.index.err
}

// sweep removes the parts and snapshots that are older than a cut.
func (s *spool) sweep(d *drop) {
	for _, n := range slices.Sorted(maps.Keys(s.closedParts)) {
		if n < d.part {
			os.Remove(filepath.Join(s.dir, n.name()))
			s.release(uint64(s.closedParts[n]))
			delete(s.closedParts, n)
		}
	}
	whole, _ := s.snapshots.List()
	for _, at := range whole {
		if d.gone[at.Image] || at.Event < d.from[at.Image] {
			s.dropSnapshot(at)
		}
	}
}

func (s *spool) end() place { return place{s.part, s.events.size} }

// beginPart closes the file that takes frames, and starts the next.
func (s *spool) beginPart(n partNumber) error {
	s.closedParts[s.part], s.part = s.events.size, n
	if err := s.events.file.Close(); err != nil {
		return err
	}
	s.events.size = 0
	s.size.Add(magicSize)
	return s.events.create(filepath.Join(s.dir, n.name()), eventsMagic)
}
