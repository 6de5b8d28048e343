package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	maxQueued    = 16 << 20 // the tracer waits when the background is this far behind
	jobOverhead  = 256      // what a job counts for besides its records
	spareBuffers = 8
	closingRoom  = 1024 // kept free under a size limit, for the header's seal and a last warning
)

// job is an entry for the index, records to make a frame of, or a drop.
type job struct {
	entry   entry
	stream  *Stream
	records []byte
	drop    *drop
}

func (j job) cost() int { return cap(j.records) + jobOverhead }

// canWait reports whether the job can be left until the next mark. Each process has several such jobs, and to wake
// the background for them would take a processor just when the next process needs it.
func (j job) canWait() bool {
	switch j.entry.(type) {
	case *ImageInfo, *endEntry:
		return true
	}
	return j.records != nil
}

// spool is a writer's background half. It does its jobs in order, so any cut of its files is consistent.
type spool struct {
	dir       string
	maxSize   uint64
	size      atomic.Uint64
	failure   atomic.Pointer[error]
	snapshots *SnapshotStore
	starts    sync.Map // the positions of the snapshots at which images begin
	spare     chan []byte
	done      chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	queue   []job
	queued  int
	closing bool

	// The rest belongs to the goroutine.
	index, events   appendFile
	encoder         *zstd.Encoder
	packed, pending []byte
	counts
	stopped     bool // a job was lost, so only warnings may follow
	part        partNumber
	closedParts map[partNumber]int64  // their sizes
	dropped     map[base.ImageID]bool // images that were dropped before their ends came
	entryLog    []entry               // what the index has, if the past is to be dropped; else nil
}

// counts are what the format limits.
type counts struct{ entries, frames, images int }

func (c *counts) add(e entry) {
	c.entries++
	switch e.tag() {
	case frameTag:
		c.frames++
	case imageTag:
		c.images++
	}
}

func (c *counts) check() error {
	if c.entries > maxEntries || c.frames > maxFrames || c.images > maxImages {
		return fmt.Errorf("the format holds at most %d images, %d frames and %d entries", maxImages, maxFrames, maxEntries)
	}
	return nil
}

// appendFile is a file that takes nothing more once a write has failed, since that may have torn it.
type appendFile struct {
	file  *os.File
	size  int64
	err   error
	spool *spool
}

func (f *appendFile) create(path, magic string) error {
	if f.file, f.err = createNew(path); f.err != nil {
		return f.err
	}
	return f.write([]byte(magic))
}

func (f *appendFile) write(data []byte) error {
	if f.err == nil && len(data) > 0 {
		f.err = f.spool.withRoom(func() error {
			_, err := f.file.WriteAt(data, f.size)
			return err
		})
		f.size += int64(len(data))
	}
	return f.err
}

func newSpool(dir string, h *Header, maxSize uint64, headerSize int) (*spool, error) {
	s := &spool{dir: dir, maxSize: maxSize, spare: make(chan []byte, spareBuffers), done: make(chan struct{})}
	s.changed.L, s.index.spool, s.events.spool = &s.mu, s, s
	s.snapshots = NewSnapshotStore(filepath.Join(dir, snapshotsDir), h.ID)
	if h.Last != 0 {
		s.entryLog, s.closedParts, s.dropped = []entry{}, map[partNumber]int64{}, map[base.ImageID]bool{}
	}
	s.size.Store(uint64(headerSize) + 2*magicSize + closingRoom)
	err := s.index.create(filepath.Join(dir, indexFile), indexMagic)
	if err == nil {
		err = s.events.create(filepath.Join(dir, eventsFile), eventsMagic)
	}
	if err == nil {
		s.encoder, err = newFrameEncoder()
	}
	if err != nil {
		s.index.file.Close()
		s.events.file.Close()
		return nil, err
	}
	go s.run()
	return s, nil
}

func (s *spool) err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// fail keeps the first failure, and returns it.
func (s *spool) fail(cause error) error {
	err := fmt.Errorf("cannot write the recording %s: %w", s.dir, withoutPath(cause))
	if cause == ErrMaxSize {
		err = Errorf(ErrMaxSize, "the recording %s reached its size limit of %d bytes", s.dir, s.maxSize)
	}
	s.failure.CompareAndSwap(nil, &err)
	return s.err()
}

// reserve counts bytes that are about to be written, unless they would pass the limit.
func (s *spool) reserve(n uint64) error {
	for size := s.size.Add(n); s.maxSize != 0 && size+s.snapshots.Size() > s.maxSize; {
		if !s.reclaim() {
			s.release(n)
			return ErrMaxSize
		}
	}
	return nil
}

func (s *spool) release(n uint64) { s.size.Add(-n) }

func (s *spool) buffer() []byte {
	select {
	case buf := <-s.spare:
		return buf
	default:
		return make([]byte, 0, frameTarget)
	}
}

func (s *spool) recycle(buf []byte) {
	if cap(buf) == frameTarget {
		select {
		case s.spare <- buf[:0]:
		default:
		}
	}
}

func (s *spool) put(j job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.queued > maxQueued {
		s.changed.Wait()
	}
	if !s.closing {
		s.queue = append(s.queue, j)
		s.queued += j.cost()
		if !j.canWait() || s.queued > maxQueued/4 {
			s.changed.Broadcast()
		}
	}
}

// close returns when every job has been done.
func (s *spool) close() {
	s.mu.Lock()
	s.closing = true
	s.changed.Broadcast()
	s.mu.Unlock()
	<-s.done
}

// take waits for jobs. It returns none when there will be no more.
func (s *spool) take() (jobs []job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) == 0 && !s.closing {
		s.changed.Wait()
		s.holdBack()
	}
	jobs, s.queue = s.queue, nil
	return jobs
}

// holdBack lets the program go on first. Jobs come while it is stopped, so the kernel wakes the background on the
// program's own processor, and would then queue the program behind it.
func (s *spool) holdBack() {
	const while = 300 * time.Microsecond
	if !s.closing {
		s.mu.Unlock()
		defer s.mu.Lock()
		time.Sleep(while)
	}
}

func (s *spool) finished(j job) {
	s.recycle(j.records)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queued -= j.cost()
	s.changed.Broadcast()
}

func (s *spool) run() {
	defer close(s.done)
	for jobs := s.take(); len(jobs) > 0; jobs = s.take() {
		for i, j := range jobs {
			s.check(s.do(j))
			// The index keeps up with the frames, or a full disk would leave no room to describe them.
			if _, mark := j.entry.(*markEntry); mark || i == len(jobs)-1 {
				s.check(s.index.write(s.pending))
				s.pending = s.pending[:0]
			}
			jobs[i] = job{}
			s.finished(j)
		}
	}
	s.check(s.events.file.Close())
	s.check(s.index.file.Close())
}

func (s *spool) check(err error) {
	if err != nil {
		s.stopped = true
		s.fail(err)
	}
}

func (s *spool) do(j job) error {
	if j.drop != nil {
		return s.doDrop(j.drop)
	}
	if _, warning := j.entry.(*warningEntry); s.stopped && !warning {
		return nil
	}
	if end, ok := j.entry.(*endEntry); ok && s.dropped[end.image] {
		delete(s.dropped, end.image)
		return nil
	}
	if next, ok := j.entry.(*placeEntry); ok {
		if err := s.beginPart(next.part); err != nil {
			return err
		}
	}
	if j.entry != nil {
		return s.add(j.entry, nil)
	}
	e, packed, err := encodeFrame(s.encoder, j.stream.id, j.records, s.packed[:0])
	if err == nil {
		err = e.follows(&j.stream.written)
	}
	if err != nil {
		return fmt.Errorf("image %d: %w", j.stream.id, err)
	}
	j.stream.written, e.place, s.packed = e.summary, s.end(), packed
	return s.add(e, packed)
}

// add writes a frame's bytes, if any, and then lines its entry up for the index.
func (s *spool) add(e entry, packed []byte) error {
	pending := appendEntry(s.pending, e)
	size := len(pending) - len(s.pending)
	if size-entryHead > maxEntry {
		return fmt.Errorf("an entry of the index holds at most %d bytes", maxEntry)
	}
	s.counts.add(e)
	if err := s.counts.check(); err != nil {
		return err
	}
	if _, warning := e.(*warningEntry); warning {
		s.size.Add(uint64(size))
	} else if err := s.reserve(uint64(size + len(packed))); err != nil {
		return err
	}
	if len(packed) > 0 {
		if err := s.events.write(packed); err != nil {
			return err
		}
	}
	s.pending = pending
	if s.entryLog != nil {
		s.entryLog = append(s.entryLog, e)
	}
	return nil
}
