package trace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/ttd/ttd/engine/internal/base"
)

// Reader is an open recording. It is safe for concurrent use, and the slices that it returns must not be changed.
type Reader struct {
	dir     string
	unpack  *scratch // where a pack was unpacked, or nil
	header  storedHeader
	catalog catalog
	extras  map[string]BlobID
	index   *os.File
	parts   map[partNumber]*os.File
	cache   frameCache

	snapshots        *SnapshotStore
	snapshotsByImage func() map[base.ImageID][]base.Position

	forward, backward func() []*frame // all frames, in the order that a merge takes them up

	mu       sync.Mutex
	verified map[BlobID]func() error
}

// Open opens a recording's directory, or a pack. It reads the header and the index, and no frames or blobs.
func Open(path string) (r *Reader, err error) {
	err = whileDropping(path, func() error {
		r, err = openOnce(path)
		return err
	})
	return r, err
}

// whileDropping repeats work that has failed because a flight recorder has dropped files under it.
func whileDropping(dir string, work func() error) error {
	const tries = 10
	for try := 1; ; try++ {
		before, _ := os.Stat(filepath.Join(dir, indexFile)) // a pack has none
		err := work()
		after, _ := os.Stat(filepath.Join(dir, indexFile))
		if err == nil || before == nil || os.SameFile(before, after) || try == tries {
			return err
		}
	}
}

func openOnce(path string) (*Reader, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the recording %s: %w", path, withoutPath(err))
	}
	r := &Reader{verified: map[BlobID]func() error{}}
	if info.IsDir() {
		r.dir, err = filepath.Abs(path)
	} else if r.unpack, err = unpack(path); err == nil {
		r.dir = r.unpack.path
	}
	if err == nil {
		err = r.load()
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	r.snapshots, r.snapshotsByImage = NewSnapshotStore(r.path(snapshotsDir), r.header.ID), sync.OnceValue(r.listSnapshots)
	r.forward = sync.OnceValue(func() []*frame { return r.allFrames(forward) })
	r.backward = sync.OnceValue(func() []*frame { return r.allFrames(backward) })
	return r, nil
}

func (r *Reader) path(name ...string) string { return filepath.Join(r.dir, filepath.Join(name...)) }

func (r *Reader) load() error {
	if err := r.header.read(r.path(headerFile)); err != nil {
		if errors.Is(err, fs.ErrPermission) || IsRecording(r.dir) {
			return err
		}
		return Errorf(ErrDamaged, "%s is not a ttd recording", r.dir)
	}
	index, size, err := r.openLog(indexFile, indexMagic, r.Complete(), r.header.indexSize)
	if err != nil {
		return err
	}
	r.index = index
	if err := r.catalog.read(index, size, r.Complete()); err != nil {
		return damaged(index.Name(), "%v", err)
	}
	if err := r.openParts(); err != nil {
		return err
	}
	return r.loadExtras()
}

// openLog opens one of the files that grow, and reads past its magic string.
func (r *Reader) openLog(name, magic string, sealed bool, sealedSize int64) (*os.File, int64, error) {
	path := r.path(name)
	f, size, err := openRegular(path)
	if err != nil {
		return nil, 0, unreadable(path, err)
	}
	var head [magicSize]byte
	if sealed && size != sealedSize {
		err = damaged(path, "it has %d bytes, and should have %d", size, sealedSize)
	} else if _, err = io.ReadFull(f, head[:]); err != nil {
		err = unreadable(path, err)
	} else if string(head[:]) != magic {
		err = damaged(path, "its first bytes are wrong")
	}
	if err != nil {
		f.Close()
		return nil, 0, err
	}
	return f, size, nil
}

// Close releases the recording. The paths that BlobPath gave for a pack are gone after it.
func (r *Reader) Close() error {
	r.index.Close()
	for _, f := range r.parts {
		f.Close()
	}
	r.cache.clear()
	if r.unpack != nil {
		return r.unpack.remove()
	}
	return nil
}

// Header returns what was known when recording began.
func (r *Reader) Header() Header { return r.header.Header }

// Fingerprint tells apart two recordings with the same ID, such as a prefix and the whole.
func (r *Reader) Fingerprint() uint64 {
	var sum xxh3.Hasher
	for _, f := range r.forward() {
		sum.Write(le.AppendUint32(nil, f.checksum))
	}
	return sum.Sum64()
}

// Complete reports whether the recorder closed the recording. Otherwise it is a prefix.
func (r *Reader) Complete() bool { return r.header.complete }

// Status returns what was given to Writer.Close. It is zero for a prefix.
func (r *Reader) Status() int { return r.header.status }

// Duration returns how long the recorded part took.
func (r *Reader) Duration() time.Duration { return max(r.header.duration, r.catalog.mark.elapsed) }

// Size returns the bytes that the recording takes on disk, not counting holes. For a pack it is the file's size.
func (r *Reader) Size() uint64 {
	if r.unpack != nil {
		return r.unpack.packSize
	}
	size := uint64(len(r.header.encode())) + uint64(r.catalog.indexSize) + r.catalog.blobBytes + r.snapshots.Size()
	for _, part := range r.catalog.partSizes {
		size += uint64(part)
	}
	return size
}

// Warnings returns the recorder's warnings in order.
func (r *Reader) Warnings() []string { return r.catalog.warnings }

// Files returns what was given to Writer.StoreWhole, in order. A name comes again if its content changed.
func (r *Reader) Files() []File { return r.catalog.files }

// Blobs lists the blobs that the recorder stored.
func (r *Reader) Blobs() []BlobID { return r.catalog.blobs }

// Horizon returns a number below which no event with output is missing. If none is missing at all, it is above every
// event with output.
func (r *Reader) Horizon() base.EventNumber { return r.catalog.mark.horizon }

// Images returns the images that can be replayed, by ID. The parent of one that began by exec may be absent.
func (r *Reader) Images() []Image { return r.catalog.images }

// Image finds one of Images.
func (r *Reader) Image(id base.ImageID) (Image, bool) {
	if image := r.catalog.byID[id]; image != nil {
		return *image, true
	}
	return Image{}, false
}

// BlobPath returns the absolute path of a blob. The first call for each checks its content.
func (r *Reader) BlobPath(id BlobID) (string, error) {
	path := r.path(blobsDir, id.String())
	r.mu.Lock()
	verify := r.verified[id]
	if verify == nil {
		verify = sync.OnceValue(func() error { return verifyBlob(path, id) })
		r.verified[id] = verify
	}
	r.mu.Unlock()
	if err := verify(); err != nil {
		return "", r.nameBlob(id, err)
	}
	return path, nil
}

func (r *Reader) nameBlob(id BlobID, err error) error {
	for _, file := range r.Files() {
		if file.Blob == id {
			return fmt.Errorf("%w (it is the copy of %q)", err, file.Name)
		}
	}
	return err
}

func verifyBlob(path string, id BlobID) error {
	f, size, err := openRegular(path)
	if err != nil {
		return unreadable(path, err)
	}
	defer f.Close()
	if got, err := hashFile(f, size); err != nil {
		return unreadable(path, err)
	} else if got != id {
		return damaged(path, "its content does not match its name")
	}
	return nil
}

// Check reads every frame and blob, and returns the first damage that it finds.
func (r *Reader) Check() error {
	for _, f := range r.forward() {
		if _, err := r.decode(f); err != nil {
			return err
		}
	}
	for _, id := range r.Blobs() {
		if _, err := r.BlobPath(id); err != nil {
			return err
		}
	}
	return nil
}
