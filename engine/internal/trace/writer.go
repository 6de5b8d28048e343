package trace

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	frameTarget = 1 << 20  // a frame is cut before it passes this, unless it is one record
	maxBuffered = 16 << 20 // in all streams together
)

// Writer makes a recording. Its methods, and those of its streams, are for one goroutine.
//
// No method but Close waits for compression, unless the background has fallen far behind. After a failure, which Err
// reports, new records are dropped and what is on disk stays a prefix.
type Writer struct {
	dir     string
	header  storedHeader
	started time.Time
	spool   *spool
	blobs   blobStore
	lock    *os.File // see InProgress

	dirty      map[*Stream]struct{} // the streams that hold records
	buffered   int
	lastOutput base.EventNumber
	part       partNumber
	warnings   int
	closed     bool
}

// Create starts a recording in a new directory. A maxSize of zero sets no limit.
func Create(dir string, h Header, maxSize uint64) (*Writer, error) {
	started := time.Now()
	if err := createDir(dir); err != nil {
		return nil, err
	}
	h.Version = Version
	rand.Read(h.ID[:])
	w := &Writer{dir: dir, header: storedHeader{Header: h}, started: started, dirty: map[*Stream]struct{}{}}
	w.blobs = blobStore{stored: map[BlobID]partNumber{}, known: map[fileKey]BlobID{}, named: map[File]bool{}, siblings: siblings{own: dir}}
	w.lock, _ = lockDir(dir, syscall.LOCK_EX) // a file system without locks can still hold a recording
	if err := w.createFiles(maxSize); err != nil {
		w.lock.Close()
		os.RemoveAll(dir)
		return nil, fmt.Errorf("cannot create %s: %w", dir, withoutPath(err))
	}
	return w, nil
}

func createDir(dir string) error {
	if err := os.Mkdir(dir, 0o700); errors.Is(err, fs.ErrExist) {
		return Errorf(fs.ErrExist, "%s already exists, and ttd never overwrites", dir)
	} else if err != nil {
		return fmt.Errorf("cannot create %s: %w", dir, withoutPath(err))
	}
	return nil
}

// createFiles writes the header last, so that a directory that has one has everything.
func (w *Writer) createFiles(maxSize uint64) (err error) {
	if err := os.Mkdir(filepath.Join(w.dir, blobsDir), 0o700); err != nil {
		return err
	}
	header := w.header.encode()
	if w.spool, err = newSpool(w.dir, &w.header.Header, maxSize, len(header)); err != nil {
		return err
	}
	if err := replaceFile(filepath.Join(w.dir, headerFile), header); err != nil {
		w.spool.close()
		return err
	}
	return nil
}

// Err returns the first failure: a full disk, say, or ErrMaxSize. It costs one load.
func (w *Writer) Err() error { return w.spool.err() }

// Warn keeps a warning with the recording. It works after a failure too, if there is room.
func (w *Writer) Warn(text string) {
	w.warnings++
	if w.warnings <= maxWarnings {
		w.spool.put(job{entry: &warningEntry{text}})
	}
}

// Flush hands all records to the background, which writes them at once.
// Records with output must reach Append in number order, across all streams, for Reader.Horizon to hold.
func (w *Writer) Flush() {
	for s := range w.dirty {
		s.submit()
	}
	w.mark()
}

// mark notes the horizon that holds once all that has been submitted is on disk.
func (w *Writer) mark() {
	horizon := w.lastOutput + 1
	for s := range w.dirty {
		if s.firstOutput != 0 {
			horizon = min(horizon, s.firstOutput)
		}
	}
	w.spool.put(job{entry: &markEntry{horizon, time.Since(w.started)}})
}

// Close writes what is left and marks the recording complete. After a failure it leaves a prefix and returns Err.
func (w *Writer) Close(status int) error {
	if w.closed {
		return w.Err()
	}
	w.closed = true
	defer w.lock.Close()
	w.Flush()
	w.spool.close()
	if w.Err() != nil {
		return w.Err()
	}
	w.header.seal = seal{true, status, time.Since(w.started), w.spool.index.size, w.spool.events.size}
	if err := w.spool.withRoom(func() error { return replaceFile(filepath.Join(w.dir, headerFile), w.header.encode()) }); err != nil {
		w.spool.fail(err)
	}
	return w.Err()
}

// Discard removes the recording.
func (w *Writer) Discard() {
	if !w.closed {
		w.closed = true
		defer w.lock.Close()
		w.spool.close()
	}
	os.RemoveAll(w.dir)
}

// Stream takes the records of one image.
type Stream struct {
	w           *Writer
	id          base.ImageID
	buf         []byte
	firstOutput base.EventNumber // in buf
	written     summary          // of the last frame; the background owns it
}

// NewStream starts an image. It touches no file.
func (w *Writer) NewStream(info ImageInfo) *Stream {
	if w.Err() == nil {
		// The entry is encoded later, and the caller may reuse its slice.
		info.Command = append([]string(nil), info.Command...)
		w.spool.put(job{entry: &info})
	}
	return &Stream{w: w, id: info.ID}
}

// Append copies whole records, laid end to end. Event numbers must rise and ticks must not fall.
func (s *Stream) Append(records []byte) {
	for len(records) > 0 && s.w.Err() == nil {
		n, err := s.take(records)
		if err != nil {
			s.w.spool.fail(fmt.Errorf("image %d: %w", s.id, err))
			return
		}
		if records = records[n:]; len(records) > 0 {
			s.submit()
			s.w.mark()
			s.adopt(s.w.spool.buffer())
		}
		if s.w.buffered > maxBuffered {
			s.w.Flush()
		}
	}
}

// take copies as many records as the frame has room for, and returns their size.
func (s *Stream) take(records []byte) (int, error) {
	n := 0
	for n < len(records) {
		r, err := cut(records[n:])
		if err != nil {
			return 0, err
		}
		if held := len(s.buf) + n; held > 0 && held+len(r) > frameTarget {
			break
		}
		if r.hasOutput() {
			s.w.lastOutput = max(s.w.lastOutput, r.Event())
			if s.firstOutput == 0 {
				s.firstOutput = r.Event()
			}
		}
		n += len(r)
	}
	if need := len(s.buf) + n; need > cap(s.buf) && need > frameTarget/8 && need <= frameTarget {
		// A busy stream moves to a buffer of full size, and so is not copied again and again as it grows.
		s.adopt(append(s.w.spool.buffer(), s.buf...))
	}
	s.adopt(append(s.buf, records[:n]...))
	return n, nil
}

// adopt replaces the buffer and keeps the writer's accounts.
func (s *Stream) adopt(buf []byte) {
	if s.buf == nil {
		s.w.dirty[s] = struct{}{}
	}
	s.w.buffered += cap(buf) - cap(s.buf)
	s.buf = buf
}

func (s *Stream) submit() {
	if len(s.buf) > 0 {
		s.w.spool.put(job{stream: s, records: s.buf})
	}
	s.w.buffered -= cap(s.buf)
	s.buf, s.firstOutput = nil, 0
	delete(s.w.dirty, s)
}

// End follows an image's last record. ended is false if the process went on by exec.
func (s *Stream) End(status syscall.WaitStatus, ended bool) {
	s.submit()
	if s.w.Err() == nil {
		s.w.spool.put(job{entry: &endEntry{s.id, ended, status}})
	}
}
