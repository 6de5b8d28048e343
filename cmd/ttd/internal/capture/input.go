package capture

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// input gives each run of a hunt the same standard input.
type input interface {
	// open returns the input for one run. After the run, done reports whether it was all that it should be.
	open() (stdin *os.File, done func() error, err error)
}

// repeatInput saves a file too if runs go side by side, since they would share its offset.
func repeatInput(source *os.File, sideBySide bool) (input, error) {
	stat, err := source.Stat()
	if err != nil {
		return nil, err
	}
	if stat.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0 || sideBySide && stat.Mode().IsRegular() {
		return newSpool(source)
	}
	start, err := source.Seek(0, io.SeekCurrent)
	return sharedInput{source, start, err == nil && stat.Mode().IsRegular()}, nil
}

// sharedInput is handed to every run: a file is rewound first, and a terminal or other device is left as it is.
type sharedInput struct {
	file   *os.File
	start  int64
	rewind bool
}

func (in sharedInput) open() (stdin *os.File, done func() error, err error) {
	if in.rewind {
		_, err = in.file.Seek(in.start, io.SeekStart)
	}
	return in.file, func() error { return nil }, err
}

// spool saves a stream as far as any run has wanted it, so that an endless or idle stream holds nothing up.
type spool struct {
	source, saved *os.File

	mu      sync.Mutex
	size    int64
	end     error         // io.EOF, or why no more can be had
	arrived chan struct{} // closed when the read in progress ends; nil if there is none
}

const spoolChunk = 64 << 10

func newSpool(source *os.File) (*spool, error) {
	saved, err := os.CreateTemp("", "ttd-stdin-")
	if err != nil {
		return nil, err
	}
	return &spool{source: source, saved: saved}, os.Remove(saved.Name())
}

func (s *spool) open() (stdin *os.File, done func() error, err error) {
	// The program's end has to block, as a shell's pipe does. Ours must not, or closing it would not stop a write.
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	err = unix.SetNonblock(ends[1], true)
	theirs, ours := os.NewFile(uintptr(ends[0]), "stdin"), os.NewFile(uintptr(ends[1]), "stdin")
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close(), ours.Close())
	}
	stop, fed := make(chan struct{}), make(chan error, 1)
	go func() {
		defer ours.Close()
		fed <- s.feed(ours, stop)
	}()
	return theirs, func() error {
		close(stop)
		ours.Close()
		theirs.Close()
		return <-fed
	}, nil
}

// feed copies the stream from its start, until it ends or the run does.
func (s *spool) feed(pipe io.Writer, stop <-chan struct{}) error {
	buffer := make([]byte, spoolChunk)
	for offset := int64(0); ; {
		size, more, end := s.beyond(offset)
		switch {
		case size > offset:
			chunk := buffer[:min(size-offset, spoolChunk)]
			if _, err := s.saved.ReadAt(chunk, offset); err != nil {
				return err
			}
			if _, err := pipe.Write(chunk); err != nil {
				return nil // the run is over
			}
			offset += int64(len(chunk))
		case end == io.EOF:
			return nil
		case end != nil:
			return end
		default:
			select {
			case <-more:
			case <-stop:
				return nil
			}
		}
	}
}

// beyond reports how much is saved, and starts a read of the source if nothing past offset is.
func (s *spool) beyond(offset int64) (size int64, more <-chan struct{}, end error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size == offset && s.end == nil && s.arrived == nil {
		s.arrived = make(chan struct{})
		go s.readMore()
	}
	return s.size, s.arrived, s.end
}

// readMore may outlast the run that asked for it. What it gets then is there for the next.
func (s *spool) readMore() {
	buffer := make([]byte, spoolChunk)
	n, end := s.source.Read(buffer)
	n, err := s.saved.Write(buffer[:n])
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size += int64(n)
	s.end = cmp.Or(err, end)
	close(s.arrived)
	s.arrived = nil
}
