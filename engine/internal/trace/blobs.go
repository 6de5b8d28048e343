package trace

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ttd/ttd/engine/internal/base"
)

// heldSize is how much of a blob waits in memory. A small one that turns out to be stored already costs no file.
const heldSize = 1 << 20

// blobStore is what a writer remembers of its blobs.
type blobStore struct {
	stored map[BlobID]partNumber // the part in which each was last mapped
	known  map[fileKey]BlobID
	named  map[File]bool
	held   []byte

	siblings siblings
}

// fileKey changes whenever a file's content does, to within the grain of the file system's clock.
type fileKey struct {
	device, inode uint64
	size          int64
	mtime, ctime  syscall.Timespec
}

func keyOf(stat *syscall.Stat_t) fileKey {
	return fileKey{stat.Dev, stat.Ino, stat.Size, stat.Mtim, stat.Ctim}
}

// writtenBack is twice the time for which Linux lets a page stay dirty, by default.
const writtenBack = 70 * time.Second

var inMemory = []int64{unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.HUGETLBFS_MAGIC}

// settled reports whether any change from now on would give the file another key.
func settled(f *os.File, stat *syscall.Stat_t, now time.Time) bool {
	grain := 25 * time.Millisecond // timestamps may lag the clock by a timer interrupt
	if stat.Ctim.Nsec == 0 {
		grain = 2 * time.Second // the file system keeps whole seconds, or even ones
	}
	// A store through a mapping changes the times only if its page has been written back since the last, which in memory it
	// never is. Of programs, libraries and read-only files, which are too many to read each time, only a recorded writer is noticed.
	var system unix.Statfs_t
	var magic [4]byte
	if _, _ = f.ReadAt(magic[:], 0); string(magic[:]) != "\x7fELF" && stat.Mode&0o222 != 0 {
		if unix.Fstatfs(int(f.Fd()), &system) != nil || slices.Contains(inMemory, system.Type) {
			return false
		}
		grain = writtenBack
	}
	return stat.Nlink > 0 && now.Sub(time.Unix(stat.Ctim.Unix())) > grain
}

// StoreWhole stores all of a file, and lists it under name. For a file that it has seen before it costs one fstat.
func (w *Writer) StoreWhole(f *os.File, name string) (BlobID, error) {
	now := time.Now()
	stat, err := statOf(f)
	if err != nil {
		return BlobID{}, err
	}
	key := keyOf(stat)
	id, ok := w.blobs.known[key]
	if !ok {
		if id, err = w.StoreFile(f, 0, math.MaxUint64); err != nil {
			return BlobID{}, err
		}
		if settled(f, stat, now) {
			w.blobs.known[key] = id
		}
	}
	w.reuse(id)
	if file := (File{name, id}); !w.blobs.named[file] {
		w.blobs.named[file] = true
		w.spool.put(job{entry: &File{name, id}})
	}
	return id, nil
}

// Forget has StoreWhole read a file again, since it is about to change in a way that its times may not show.
func (w *Writer) Forget(f *os.File) {
	if stat, err := statOf(f); err == nil {
		delete(w.blobs.known, keyOf(stat))
	}
}

// StoreFile stores a range of a file, cut at the file's end. It leaves the file's offset alone.
// A failure to read f is only returned; a failure to write becomes Err as well.
func (w *Writer) StoreFile(f *os.File, offset, length uint64) (BlobID, error) {
	stat, err := statOf(f)
	if err != nil {
		return BlobID{}, err
	}
	size := uint64(stat.Size)
	length = min(length, size-min(offset, size))
	if id, ok := w.share(f, offset, length); ok {
		return id, nil
	}
	return w.store(length, func(visit visitor) error { return readSparse(f, offset, length, visit) })
}

// OpenBlob opens a blob that has been stored.
func (w *Writer) OpenBlob(id BlobID) (*os.File, error) {
	return os.Open(filepath.Join(w.spool.dir, blobsDir, id.String()))
}

// StorePages stores length bytes that are zero but for the given runs, which come by rising offset.
func (w *Writer) StorePages(length uint64, pages iter.Seq2[uint64, []byte]) (BlobID, error) {
	return w.store(length, func(visit visitor) error {
		p := pager{visit: withoutZeros(visit)}
		for offset, data := range pages {
			if offset < p.end || offset > length || uint64(len(data)) > length-offset {
				return fmt.Errorf("%d bytes at offset %d are out of order, or outside a blob of %d", len(data), offset, length)
			}
			if err := p.add(offset, data); err != nil {
				return err
			}
		}
		return p.flush(length)
	})
}

// pager turns runs at any offsets into whole pages.
type pager struct {
	visit   visitor
	end     uint64
	start   uint64 // of partial
	partial []byte
}

func (p *pager) add(offset uint64, data []byte) error {
	p.end = offset + uint64(len(data))
	for len(data) > 0 {
		within, n := offset%base.PageSize, len(data)&^(base.PageSize-1)
		if offset-within != p.start {
			if err := p.flush(math.MaxUint64); err != nil {
				return err
			}
		}
		if within == 0 && n > 0 {
			if err := p.visit(offset, data[:n]); err != nil {
				return err
			}
		} else {
			if p.partial == nil {
				p.start, p.partial = offset-within, make([]byte, base.PageSize)
			}
			n = copy(p.partial[within:], data)
		}
		offset, data = offset+uint64(n), data[n:]
	}
	return nil
}

func (p *pager) flush(length uint64) error {
	page := p.partial
	p.partial = nil
	if page == nil {
		return nil
	}
	return p.visit(p.start, page[:min(base.PageSize, length-p.start)])
}

func (w *Writer) store(length uint64, source func(visitor) error) (BlobID, error) {
	if err := w.Err(); err != nil {
		return BlobID{}, err
	}
	if length > maxBlob {
		return BlobID{}, fmt.Errorf("cannot store %d bytes in one piece: the limit is %d", length, uint64(maxBlob))
	}
	d := draft{spool: w.spool, held: w.blobs.held[:0]}
	defer d.abandon()
	err := source(d.add)
	w.blobs.held = d.held
	if err != nil {
		return BlobID{}, err
	}
	id := d.hash.sum(length)
	if w.reuse(id) {
		return id, nil
	}
	if err := d.keep(id, length); err != nil {
		return BlobID{}, w.spool.fail(err)
	}
	w.listBlob(id, d.stored)
	return id, nil
}

// listBlob notes a blob whose file is in place.
func (w *Writer) listBlob(id BlobID, stored uint64) {
	w.blobs.stored[id] = w.part
	w.spool.put(job{entry: &blobEntry{id, stored}})
}

// reuse reports whether a blob is stored, and notes that it is still needed.
func (w *Writer) reuse(id BlobID) bool {
	_, stored := w.blobs.stored[id]
	if stored {
		w.blobs.stored[id] = w.part
	}
	return stored
}

// draft is a blob whose name is not known yet.
type draft struct {
	spool  *spool
	hash   blobHash
	held   []byte
	runs   []base.Span // where the held bytes belong
	file   *os.File
	stored uint64
	full   bool // it passed the size limit; that is no failure if it turns out to be stored already
	kept   bool
}

func (d *draft) path(name string) string { return filepath.Join(d.spool.dir, blobsDir, name) }

func (d *draft) add(offset uint64, data []byte) error {
	d.hash.add(offset, data)
	if d.file == nil && len(d.held)+len(data) <= heldSize {
		d.held = append(d.held, data...)
		d.runs = append(d.runs, base.Span{Addr: base.Addr(offset), Len: uint64(len(data))})
		return nil
	}
	err := d.spill()
	if err == nil {
		err = d.write(offset, data)
	}
	if err != nil {
		return d.spool.fail(err)
	}
	return nil
}

// spill creates the file, if need be, with what has been held.
func (d *draft) spill() (err error) {
	if d.file != nil {
		return nil
	}
	if d.file, err = createNew(d.path(".draft")); err != nil {
		return err
	}
	held := d.held
	for _, run := range d.runs {
		if err := d.write(uint64(run.Addr), held[:run.Len]); err != nil {
			return err
		}
		held = held[run.Len:]
	}
	return nil
}

func (d *draft) write(offset uint64, data []byte) error {
	if d.full = d.full || errors.Is(d.spool.reserve(uint64(len(data))), ErrMaxSize); d.full {
		return nil
	}
	d.stored += uint64(len(data))
	return d.spool.withRoom(func() error {
		_, err := d.file.WriteAt(data, int64(offset))
		return err
	})
}

func (d *draft) keep(id BlobID, length uint64) error {
	if err := d.spill(); err != nil {
		return err
	}
	if d.full {
		return ErrMaxSize
	}
	err := cmp.Or(d.file.Truncate(int64(length)), d.file.Close())
	if err == nil {
		err = os.Rename(d.file.Name(), d.path(id.String()))
	}
	d.kept = err == nil
	return err
}

func (d *draft) abandon() {
	if d.file != nil && !d.kept {
		d.file.Close()
		os.Remove(d.file.Name())
		d.spool.release(d.stored)
	}
}
