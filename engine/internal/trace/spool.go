package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"
)

const (
	maxQueued    = 16 << 20 // the tracer waits when the background is this far behind
	jobOverhead  = 256      // what a job counts for besides its records
	spareBuffers = 8
	closingRoom  = 1024 // kept free under a size limit, for the header's seal and a last warning
)

// job is an entry for the index, or records to make a frame of.
type job struct {
	entry   entry
	stream  *Stream
	records []byte
}

func (j job) cost() int { return cap(j.records) + jobOverhead }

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
	frames, entries int
	stopped         bool // a job was lost, so only warnings may follow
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

func newSpool(dir string, id RecordingID, maxSize uint64, headerSize int) (*spool, error) {
	s := &spool{dir: dir, maxSize: maxSize, spare: make(chan []byte, spareBuffers), done: make(chan struct{})}
	s.changed.L, s.index.spool, s.events.spool = &s.mu, s, s
	s.snapshots = NewSnapshotStore(filepath.Join(dir, snapshotsDir), id)
	s.size.Store(uint64(headerSize) + 2*magicSize + closingRoom)
	err := s.index.create(filepath.Join(dir, indexFile), indexMagic)
	if err == nil {
		err = s.events.create(filepath.Join(dir, eventsFile), eventsMagic)
	}
	if err == nil {
		s.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(frameTarget))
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
		s.changed.Broadcast()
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
	}
	jobs, s.queue = s.queue, nil
	return jobs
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
	if _, warning := j.entry.(*warningEntry); s.stopped && !warning {
		return nil
	}
	if j.entry != nil {
		return s.add(j.entry, nil)
	}
	var scan scanner
	err := scan.toDeltas(j.records)
	if err == nil {
		err = scan.follows(&j.stream.written)
	}
	if err != nil {
		return fmt.Errorf("image %d: %w", j.stream.id, err)
	}
	if s.frames++; s.frames > maxFrames {
		return fmt.Errorf("the format holds at most %d frames", maxFrames)
	}
	j.stream.written = scan.summary
	s.packed = s.encoder.EncodeAll(j.records, s.packed[:0])
	f := frame{image: j.stream.id, packedSize: uint32(len(s.packed)), checksum: checksum(s.packed), summary: scan.summary}
	return s.add(&frameEntry{f, scan.threads}, s.packed)
}

// add writes a frame's bytes, if any, and then lines its entry up for the index.
func (s *spool) add(e entry, packed []byte) error {
	pending := appendEntry(s.pending, e)
	size := len(pending) - len(s.pending)
	if s.entries++; s.entries > maxEntries || size-entryHead > maxEntry {
		return fmt.Errorf("the index holds at most %d entries of %d bytes", maxEntries, maxEntry)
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
	return nil
}
