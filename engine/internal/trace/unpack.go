package trace

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ttd/ttd/engine/internal/base"
)

const (
	maxMembers    = 1 << 22
	scratchPrefix = "ttd-unpacked-"
)

// memberName matches every name that a pack may hold. None of them leads out of the directory.
var memberName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(header|index|events(\.[0-9]{1,10})?|extras|blobs/[0-9a-f]{32}|snapshots/[0-9a-f-]{7,80}|notes/` + notePattern + `)$`)
})

// scratch is a private temporary directory. It is locked while in use, so one that a killed ttd left can be told apart.
type scratch struct {
	path     string
	lock     *os.File
	packSize uint64
}

func newScratch() (*scratch, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	sweepScratch(parent)
	s := &scratch{}
	if s.path, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
		return nil, err
	}
	s.lock, _ = lockDir(s.path, syscall.LOCK_EX|syscall.LOCK_NB) // where there are no locks, no sweep can get one either
	for _, dir := range []string{blobsDir, snapshotsDir, notesDir} {
		if err := os.Mkdir(filepath.Join(s.path, dir), 0o700); err != nil {
			s.remove()
			return nil, err
		}
	}
	return s, nil
}

// sweepScratch removes this user's abandoned directories. It spares new ones, which may be about to be locked.
func sweepScratch(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), scratchPrefix) {
			continue
		}
		path := filepath.Join(parent, e.Name())
		info, err := e.Info()
		if err != nil || time.Since(info.ModTime()) < time.Minute ||
			int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || !IsRecording(path) {
			continue
		}
		if lock, err := lockDir(path, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			(&scratch{path: path, lock: lock}).remove()
		}
	}
}

func (s *scratch) remove() error {
	defer s.lock.Close()
	return os.RemoveAll(s.path)
}

// unpack checks a pack and writes its members into a new scratch directory.
func unpack(path string) (*scratch, error) {
	f, size, err := openRegular(path)
	if err != nil && !errors.Is(err, errIrregular) {
		return nil, unreadable(path, err)
	}
	defer f.Close()
	if !hasMagic(path, packMagic) {
		return nil, Errorf(ErrDamaged, "%s is not a ttd recording", path)
	}
	body, _, err := checkEnvelope(f, size, packMagic)
	if err != nil {
		return nil, err
	}
	s, err := newScratch()
	if err != nil {
		return nil, fmt.Errorf("cannot unpack %s: %w; set TMPDIR to another directory", path, err)
	}
	s.packSize = uint64(size)
	if err = s.fill(body); err == nil {
		return s, nil
	}
	s.remove()
	if _, local := errors.AsType[*fs.PathError](err); local {
		return nil, fmt.Errorf("cannot unpack %s into %s: %w; set TMPDIR to another directory", path, os.TempDir(), withoutPath(err))
	}
	return nil, damaged(path, "%v", err)
}

// fill unpacks the body of a pack. The errors that are this machine's fault, not the pack's, are PathErrors.
func (s *scratch) fill(body *io.SectionReader) error {
	var total [8]byte
	end := body.Size() - int64(len(total))
	if _, err := body.ReadAt(total[:], end); err != nil {
		return io.ErrUnexpectedEOF
	}
	u := unpacker{dir: s.path, left: le.Uint64(total[:])}
	var disk syscall.Statfs_t
	if syscall.Statfs(s.path, &disk) == nil && disk.Blocks > 0 && u.left > disk.Bavail*uint64(disk.Bsize) {
		return &fs.PathError{Err: fmt.Errorf("it needs %d bytes: %w", u.left, syscall.ENOSPC)}
	}
	decoder, err := zstd.NewReader(io.NewSectionReader(body, 0, end), zstd.WithDecoderMaxWindow(packWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	u.in = bufio.NewReaderSize(decoder, blockSize)
	for range maxMembers {
		if _, err := u.in.Peek(1); err == io.EOF {
			return nil
		}
		if err := u.member(); err != nil {
			return err
		}
	}
	return fmt.Errorf("it has more than %d members", maxMembers)
}

type unpacker struct {
	dir  string
	in   *bufio.Reader
	left uint64 // of the bytes that the pack says it holds
}

func (u *unpacker) member() error {
	length, err := u.in.ReadByte()
	if err != nil {
		return err
	}
	head := make([]byte, int(length)+8)
	if _, err := io.ReadFull(u.in, head); err != nil {
		return err
	}
	name, size := string(head[:length]), le.Uint64(head[length:])
	if !memberName().MatchString(name) || size > maxBlob {
		return fmt.Errorf("no recording has a file %q of %d bytes", name, size)
	}
	f, err := createNew(filepath.Join(u.dir, name))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("it holds %s twice", name)
	} else if err != nil {
		return err
	}
	return cmp.Or(u.runs(f, size), f.Truncate(int64(size)), f.Close())
}

func (u *unpacker) runs(f *os.File, size uint64) error {
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	for end := uint64(0); ; {
		var head [16]byte
		if _, err := io.ReadFull(u.in, head[:]); err != nil {
			return err
		}
		offset, length := le.Uint64(head[:]), le.Uint64(head[8:])
		if length == 0 {
			return nil
		}
		// Only a member's last run may be less than whole pages, so a run takes no more disk than it counts for.
		if offset < end || offset%base.PageSize != 0 || offset > size || length > min(size-offset, u.left) ||
			length%base.PageSize != 0 && offset+length != size {
			return fmt.Errorf("%d bytes at offset %d do not fit %s", length, offset, filepath.Base(f.Name()))
		}
		end, u.left = offset+length, u.left-length
		n, err := io.CopyBuffer(io.NewOffsetWriter(f, int64(offset)), io.LimitReader(u.in, int64(length)), block[:])
		if uint64(n) < length {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
}
