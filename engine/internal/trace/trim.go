package trace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/ttd/ttd/engine/internal/base"
)

// Trim writes a recording that starts at a position, into a new directory. Each other image that is alive then
// starts at its next event. save has to write a snapshot of each start.
func (r *Reader) Trim(ctx context.Context, from base.Position, out string, save func(base.Position, *SnapshotStore) error) error {
	return r.derive(out, func(c *copier) error {
		t := &trimmer{copier: c, starts: map[base.ImageID]*resumeEntry{}, kept: map[base.ImageID]bool{}, blobs: map[BlobID]bool{}}
		store := NewSnapshotStore(c.path(snapshotsDir), r.header.ID)
		for _, image := range r.Images() {
			if err := t.admit(&image, from, store, save); err != nil {
				return err
			}
		}
		if err := t.writeLogs(ctx); err != nil {
			return err
		}
		return c.addSnapshots(func(at base.Position) bool {
			start := t.starts[at.Image]
			return t.kept[at.Image] && (start == nil || at.Compare(start.at) > 0)
		})
	})
}

// trimmer writes the logs of a recording that starts later than its original.
type trimmer struct {
	*copier
	starts map[base.ImageID]*resumeEntry
	kept   map[base.ImageID]bool
	blobs  map[BlobID]bool

	index   []byte
	events  *bufio.Writer
	encoder *zstd.Encoder
	mark    *markEntry // the latest, until a frame has been written
}

// admit decides whether an image is dropped, kept whole, or begun at a snapshot.
func (t *trimmer) admit(image *Image, from base.Position, store *SnapshotStore, save func(base.Position, *SnapshotStore) error) error {
	t.kept[image.ID] = image.End.Event >= from.Event
	begins := image.frames[0].first
	if image.Forked {
		begins = image.ParentEvent
	}
	if !t.kept[image.ID] || image.ID != from.Image && !image.Resumed && begins >= from.Event {
		return nil
	}
	at := from
	if image.ID != from.Image {
		next, err := t.from.Cursor(image.ID, max(from.Event, image.Start.Event)).Peek()
		if err != nil {
			return err
		}
		at = next.Position(image.ID)
	}
	if err := save(at, store); err != nil {
		return err
	}
	snapshot, err := store.read(at)
	if err != nil {
		return err
	}
	t.starts[image.ID] = newResumeEntry(snapshot)
	for _, id := range snapshot.Blobs() {
		t.blobs[id] = true
	}
	return nil
}

// entries yields what the index had when the recording was opened. Frames know their places.
func (r *Reader) entries(visit func(entry) error) error {
	size := r.catalog.indexSize - magicSize
	entries, again := entryReader{in: bufio.NewReader(io.NewSectionReader(r.index, magicSize, size)), left: size}, newCatalog()
	for entries.left > 0 {
		e, err := entries.next()
		if err == nil {
			err = e.load(&again)
		}
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *trimmer) writeLogs(ctx context.Context) (err error) {
	if t.encoder, err = newFrameEncoder(); err != nil {
		return err
	}
	f, err := createNew(t.path(eventsFile))
	if err != nil {
		return err
	}
	defer f.Close()
	t.index, t.events = []byte(indexMagic), bufio.NewWriter(f)
	t.events.WriteString(eventsMagic) // a failure sticks, and Flush reports it
	t.header.Version, t.header.eventsSize = Version, magicSize
	// Which blobs are needed is known only when all frames have been read.
	err = t.from.entries(func(e entry) error { return errors.Join(ctx.Err(), t.addEntry(e)) })
	if err == nil {
		err = t.from.entries(t.addStored)
	}
	if err != nil {
		return err
	}
	t.header.indexSize = int64(len(t.index))
	return cmp.Or(t.events.Flush(), f.Close(), replaceFile(t.path(indexFile), t.index))
}

func (t *trimmer) keep(e entry, wanted bool) {
	if wanted {
		t.index = appendEntry(t.index, e)
	}
}

func (t *trimmer) addEntry(e entry) error {
	switch e := e.(type) {
	case *ImageInfo:
		t.keep(e, t.kept[e.ID])
		t.keep(t.starts[e.ID], t.starts[e.ID] != nil)
	case *frameEntry:
		if start := t.starts[e.image]; t.kept[e.image] && (start == nil || e.last >= start.at.Event) {
			return t.addFrame(&e.frame)
		}
	case *endEntry:
		t.keep(e, t.kept[e.image])
	case *markEntry:
		t.mark = e
		t.keep(e, t.header.eventsSize > magicSize)
	case *warningEntry, *floorEntry:
		t.keep(e, true)
	}
	return nil
}

// addFrame writes a frame again, without the records before its image's start.
func (t *trimmer) addFrame(f *frame) error {
	d, err := t.from.decode(f)
	if err != nil {
		return err
	}
	first := 0
	if start := t.starts[f.image]; start != nil {
		first = d.search(start.at.Event)
	}
	for i := first; i < len(d.offsets); i++ {
		for c := range d.record(i).Chunks() {
			if c.Role == Mapping {
				t.blobs[c.MapOp().Blob] = true
			}
		}
	}
	e, packed, err := encodeFrame(t.encoder, f.image, slices.Clone(d.data[d.offsets[first]:]), nil)
	if err != nil {
		return err
	}
	t.keep(t.mark, t.mark != nil && t.header.eventsSize == magicSize)
	t.keep(e, true)
	t.header.eventsSize += int64(len(packed))
	_, err = t.events.Write(packed)
	return err
}

func (t *trimmer) addStored(e entry) error {
	switch e := e.(type) {
	case *File:
		t.keep(e, t.blobs[e.Blob])
	case *blobEntry:
		t.keep(e, t.blobs[e.id])
		if t.blobs[e.id] {
			return t.addFile(blobsDir, e.id.String())
		}
	}
	return nil
}
